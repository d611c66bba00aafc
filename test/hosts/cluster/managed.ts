import { onTestFinished } from 'vitest';
import { parse } from 'yaml';
import { CAPI, CLUSTER, capiObject } from '../../builders/cluster-api.ts';
import { namespaced, type Raw } from '../../builders/object.ts';
import { CRDS, installCrds } from '../../lab/crds.ts';
import { inform, workQueue } from '../../lab/informer.ts';
import { environmentFor, installPlugin, startProgram } from '../../lab/plugin.ts';
import { startRealController } from '../../lab/real-controller.ts';
import { startServers } from '../../lab/servers/control-plane.ts';
import { until } from '../../lab/wait.ts';
import { Host } from '../host/host.ts';
import { providerIdOf } from '../host/provision.ts';
import { startEndpoint } from './endpoint.ts';
import { connectTo, etcdMembers, kubeadmSettings, prepareMember, VERSION } from './kubeadm.ts';

/** By the label that their CRDs and webhooks have. */
const MANAGERS = {
  'cluster-api': process.env.LAB_CONTROLLER,
  'bootstrap-kubeadm': process.env.LAB_BOOTSTRAP_CONTROLLER,
  'control-plane-kubeadm': process.env.LAB_CONTROL_PLANE_CONTROLLER,
};

export const HAS_MANAGERS = Object.values(MANAGERS).every(Boolean);

const referenceTo = ({ apiVersion, kind, metadata }: Raw) => ({
  apiGroup: apiVersion.split('/')[0],
  kind,
  name: metadata.name,
});

function clusterObjects(endpoint: string, replicas: number) {
  const [host, port] = endpoint.split(':');
  const infrastructure = namespaced(CAPI.infrastructure, 'LabCluster', CLUSTER, {
    spec: { controlPlaneEndpoint: { host, port: Number(port) } },
    status: { ready: true },
  });
  const template = namespaced(CAPI.infrastructure, 'LabMachineTemplate', 'cp', { spec: { template: { spec: {} } } });
  const annotations = {
    'controlplane.cluster.x-k8s.io/skip-coredns': '',
    'controlplane.cluster.x-k8s.io/skip-kube-proxy': '',
  };
  const machineTemplate = { spec: { infrastructureRef: referenceTo(template) } };
  const controlPlane = namespaced('controlplane.cluster.x-k8s.io/v1beta2', 'KubeadmControlPlane', 'cp', {
    metadata: { annotations },
    spec: { replicas, version: VERSION, machineTemplate, kubeadmConfigSpec: kubeadmSettings() },
  });
  const spec = { infrastructureRef: referenceTo(infrastructure), controlPlaneRef: referenceTo(controlPlane) };
  return { infrastructure, template, controlPlane, cluster: capiObject('v1beta2', 'Cluster', CLUSTER, { spec }) };
}

/** As cloud-init would. */
async function bootstrap(host: Host, secret: Raw) {
  const { write_files: files, runcmd } = parse(Buffer.from(secret.data.value, 'base64').toString());
  await prepareMember(host);
  for (const { path, content } of files) host.write(path, content);
  await host.run(runcmd.join('\n'));
}

/** A control plane that the real managers of Cluster API run. The lab is only its provider and its load balancer. */
export async function startManagedControlPlane(replicas: number) {
  /** Every host that it has ever had. */
  const hosts: Host[] = [];
  /** Each host that was terminated while etcd still counted on it. */
  const endedAsMembers: string[] = [];
  const serving = new Set<Host>();
  const members = () => etcdMembers([...serving][0]);

  const servers = await startServers();
  const stop = new AbortController();
  onTestFinished(() => (stop.abort(), Promise.all([servers.stop(), ...hosts.map((host) => host.powerOff())])));
  const server = await servers.addApiServer('management');
  const { api } = server;
  await installCrds(api, CRDS.provider);
  for (const [provider, binary] of Object.entries(MANAGERS)) {
    servers.own(await startRealController(server, binary, provider));
  }
  const endpoint = servers.own(
    await startEndpoint(() => [...serving].map(({ address }) => ({ host: address, port: 6443 }))),
  );

  const enqueue = workQueue(stop.signal, async (name) => {
    const [machine, own] = await Promise.all([
      api.get(capiObject('v1beta2', 'Machine', name, {})),
      api.get(namespaced(CAPI.infrastructure, 'LabMachine', name)),
    ]);
    const host = hosts.find((one) => one.name === name);
    if (machine?.metadata.deletionTimestamp && serving.delete(host)) endpoint.dropConnections();
    if (own?.metadata.deletionTimestamp) {
      if (host?.isOn && (await members()).includes(name)) endedAsMembers.push(name);
      await host?.powerOff();
      await api.removeFinalizer(own, CAPI.providerFinalizer);
    } else if (own && !host && machine?.spec.bootstrap.dataSecretName) {
      const secret = await api.get(namespaced('v1', 'Secret', machine.spec.bootstrap.dataSecretName));
      const started = new Host(name);
      const spec = { providerID: providerIdOf(started) };
      await api.patch(own, { metadata: { finalizers: [CAPI.providerFinalizer] }, spec });
      await api.patchStatus(own, { ready: true });
      hosts.push(started);
      serving.add(started);
      await bootstrap(started, secret).catch((error) => console.error(`${name} did not join: ${error.message}`));
    }
  });
  await inform(api, 'cluster.x-k8s.io/v1beta2', 'Machine', stop.signal, ({ metadata }) => enqueue(metadata.name));
  await inform(api, CAPI.infrastructure, 'LabMachine', stop.signal, ({ metadata }) => enqueue(metadata.name));

  const objects = clusterObjects(endpoint.address, replicas);
  for (const one of Object.values(objects)) await api.create(one);
  // Left alone, the controller notices a healthy member only minutes later.
  const nudge = () => api.annotate(objects.controlPlane, { 'lab.example.com/nudge': String(Date.now()) });
  const nudging = setInterval(() => void nudge().catch(() => {}), 4000);
  onTestFinished(() => clearInterval(nudging));
  const isUp = async () => {
    const { readyReplicas, conditions } = (await api.get(objects.controlPlane)).status;
    const holds = (type: string) => conditions.some((one) => one.type === type && one.status === 'True');
    return readyReplicas === replicas && ['EtcdClusterHealthy', 'ControlPlaneComponentsHealthy'].every(holds);
  };
  await until('the control plane', isUp, 1_200_000);

  const env = environmentFor(installPlugin(servers.directory, servers.binaries.kubectl), server.kubeconfig);
  return {
    hosts,
    endedAsMembers,
    members,
    workload: (await connectTo(hosts[0], endpoint.address)).api,
    plugin: (args: string) => startProgram('kubectl', ['machine', ...args.split(' ')], { env }),
  };
}
