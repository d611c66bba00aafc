import { execFileSync } from 'node:child_process';
import { randomUUID } from 'node:crypto';
import { join } from 'node:path';
import { Api } from '../../lab/api.ts';
import { KUBERNETES_VERSION } from '../../lab/servers/install.ts';
import { until } from '../../lab/wait.ts';
import type { Host } from '../host/host.ts';
import { IMAGE } from '../host/image.ts';
import { KUBERNETES_PROGRAMS } from '../host/install.ts';
import { provision } from '../host/provision.ts';

const SERVERS = ['etcd', 'kube-apiserver', 'kube-controller-manager', 'kube-scheduler'];
const REPOSITORY = 'lab.example.com';
const PKI = '/etc/kubernetes/pki';
const ADMIN_TOKEN = randomUUID();
const BOOTSTRAP_TOKEN = 'labhst.0123456789abcdef';
const PATCHES = { directory: '/etc/kubeadm-patches' };

export const VERSION = `v${KUBERNETES_VERSION}`;

/** kubeadm chooses etcd's flags by its tag. */
const etcdTag = () =>
  /\d+\.\d+\.\d+/.exec(execFileSync(join(KUBERNETES_PROGRAMS, 'etcd'), ['--version'], { encoding: 'utf8' }))[0];

/** In the form that both kubeadm and a KubeadmControlPlane take. */
export const kubeadmSettings = () => ({
  clusterConfiguration: {
    imageRepository: REPOSITORY,
    etcd: { local: { imageTag: etcdTag() } },
    apiServer: { extraArgs: [{ name: 'token-auth-file', value: `${PKI}/tokens.csv` }] },
    controllerManager: { extraArgs: [{ name: 'flex-volume-plugin-dir', value: '/var/lib/kubelet/volume-plugins' }] },
  },
  initConfiguration: { skipPhases: ['preflight', 'addon'], patches: PATCHES },
  joinConfiguration: { skipPhases: ['preflight'], patches: PATCHES },
});

/** Boots a host on which kubeadm can make a member. */
export async function prepareMember(host: Host) {
  await provision(await host.boot());
  const tags = SERVERS.map((name) => `${REPOSITORY}/${name}:${name === 'etcd' ? etcdTag() : VERSION}`);
  await host.run(`ctr --namespace k8s.io images tag ${IMAGE} ${tags.join(' ')}`);
  host.write(`${PKI}/tokens.csv`, `${ADMIN_TOKEN},lab,lab,system:masters\n`);
  // The etcd of conda-forge is older than the paths that kubeadm probes.
  const health = { httpGet: { path: '/health' } };
  const sooner = { initialDelaySeconds: 1, periodSeconds: 2, failureThreshold: 120 };
  for (const name of SERVERS) {
    const probes =
      name === 'etcd'
        ? { livenessProbe: health, readinessProbe: health, startupProbe: { ...health, ...sooner } }
        : { startupProbe: sooner };
    const containers = [{ name, volumeMounts: [{ name: 'programs', mountPath: '/programs' }], ...probes }];
    const volumes = [{ name: 'programs', hostPath: { path: KUBERNETES_PROGRAMS } }];
    host.write(`${PATCHES.directory}/${name}.json`, { spec: { containers, volumes } });
  }
}

/** An administrator's connection to the cluster that `member` is in. */
export async function connectTo(member: Host, endpoint: string) {
  const connection = { url: `https://${endpoint}`, ca: await member.run(`cat ${PKI}/ca.crt`), token: ADMIN_TOKEN };
  return { ...connection, api: new Api(connection) };
}

function kubeadm(host: Host, command: string, documents: Record<string, object>) {
  const apiVersion = 'kubeadm.k8s.io/v1beta4';
  const texts = Object.entries(documents).map(([kind, fields]) => JSON.stringify({ apiVersion, kind, ...fields }));
  host.write('/run/kubeadm.yaml', texts.map((text) => `---\n${text}\n`).join(''));
  return host.run(`kubeadm ${command} --config /run/kubeadm.yaml`);
}

export async function initMember(host: Host, endpoint: string) {
  const { clusterConfiguration, initConfiguration } = kubeadmSettings();
  await kubeadm(host, 'init', {
    ClusterConfiguration: {
      ...clusterConfiguration,
      kubernetesVersion: VERSION,
      controlPlaneEndpoint: endpoint,
      // Through the load balancer, a Node stays Ready when its etcd fails, and only the pod shows it.
      featureGates: { ControlPlaneKubeletLocalMode: false },
    },
    InitConfiguration: { ...initConfiguration, bootstrapTokens: [{ token: BOOTSTRAP_TOKEN }] },
  });
}

export async function joinMember(host: Host, first: Host, endpoint: string) {
  for (const file of [
    'sa.pub',
    'sa.key',
    ...['ca', 'front-proxy-ca', 'etcd/ca'].flatMap((ca) => [`${ca}.crt`, `${ca}.key`]),
  ]) {
    host.write(`${PKI}/${file}`, await first.run(`cat ${PKI}/${file}`));
  }
  await joinHost(host, endpoint, { controlPlane: {} });
}

export async function joinHost(host: Host, endpoint: string, role = {}) {
  const bootstrapToken = { apiServerEndpoint: endpoint, token: BOOTSTRAP_TOKEN, unsafeSkipCAVerification: true };
  await kubeadm(host, 'join', {
    JoinConfiguration: { ...kubeadmSettings().joinConfiguration, ...role, discovery: { bootstrapToken } },
  });
}

/** The names of etcd's members, as etcd on this host has them. */
export async function etcdMembers(host: Host): Promise<string[]> {
  const tls = `--cacert ${PKI}/etcd/ca.crt --cert ${PKI}/etcd/peer.crt --key ${PKI}/etcd/peer.key`;
  const list = await until('the members of etcd', () => host.run(`etcdctl ${tls} member list --write-out json`));
  return JSON.parse(list).members.map(({ name }) => name);
}

/** etcd loses its key, so it crashes at every start. */
export const crashEtcd = (host: Host) => host.run(`rm ${PKI}/etcd/server.key; kill -s KILL "$(pidof etcd)"`);
