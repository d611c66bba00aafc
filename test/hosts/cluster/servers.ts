import { join } from 'node:path';
import { parse, stringify } from 'yaml';
import { CRDS, installCrds } from '../../lab/crds.ts';
import { kubeconfigText, writeKubeconfig } from '../../lab/kubeconfig.ts';
import { wipe } from '../../lab/lab.ts';
import { startServers } from '../../lab/servers/control-plane.ts';
import { type Daemon, startDaemon } from '../../lab/servers/process.ts';
import type { Host } from '../host/host.ts';
import { KUBELET_CONFIG } from '../host/provision.ts';
import { startEndpoint } from './endpoint.ts';

export type HostedControlPlane = Awaited<ReturnType<typeof startHostedControlPlane>>;

/** Half the usual, so that a silent Node is noticed sooner. */
export const LEASE_SECONDS = 20;

const CONTROLLERS = [
  'deployment',
  'replicaset',
  'daemonset',
  'disruption',
  'attachdetach',
  'persistentvolume-binder',
  'nodelifecycle',
  'taint-eviction-controller',
  'podgc',
];

/** The lab's servers as a control plane that hosts can join, at a fraction of kubeadm's cost. It holds the Machines too. */
export async function startHostedControlPlane() {
  const servers = await startServers();
  // With no egress selector it calls the kubelets itself, for logs and /configz.
  const server = await servers.addApiServer('workload', ['--allow-privileged', '--egress-selector-config-file=']);
  const endpoint = servers.own(await startEndpoint(() => [{ host: '127.0.0.1', port: server.port }]));
  const common = [
    `--kubeconfig=${writeKubeconfig(servers.directory, server.api.connection)}`,
    '--secure-port=0',
    '--leader-elect=false',
  ];
  const start = (name: 'kube-controller-manager' | 'kube-scheduler', ...flags: string[]) =>
    servers.own(startDaemon(servers.binaries[name], [...common, ...flags], join(servers.directory, `${name}.log`)));
  let controllers: Daemon | undefined;
  const startControllers = () =>
    start(
      'kube-controller-manager',
      `--controllers=${CONTROLLERS.join()}`,
      '--pvclaimbinder-sync-period=500ms',
      `--node-monitor-grace-period=${LEASE_SECONDS + 5}s`,
      `--flex-volume-plugin-dir=${join(servers.directory, 'flex')}`,
    );
  start('kube-scheduler');
  await installCrds(server.api, [...CRDS.clusterApi('v1beta2'), ...CRDS.provider]);

  const kubeconfig = parse(kubeconfigText({ ...server.api.connection, url: `https://${endpoint.address}` }));
  kubeconfig.clusters[0].cluster['tls-server-name'] = '127.0.0.1';
  return {
    ...servers,
    management: server,
    workload: server,
    /** For each test. The controller manager starts anew, since it would bring back the attachments that it remembers. */
    async reset() {
      await controllers?.stop();
      await wipe(servers);
      controllers = startControllers();
    },
    async join(host: Host) {
      host.write('/etc/kubernetes/kubelet.conf', stringify(kubeconfig));
      host.write('/var/lib/kubelet/config.yaml', {
        ...KUBELET_CONFIG,
        nodeLeaseDurationSeconds: LEASE_SECONDS,
        // Only the sandbox can reach it.
        authentication: { anonymous: { enabled: true }, webhook: { enabled: false } },
        authorization: { mode: 'AlwaysAllow' },
      });
    },
  };
}
