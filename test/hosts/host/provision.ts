import { randomBytes } from 'node:crypto';
import { until } from '../../lab/wait.ts';
import type { Host } from './host.ts';
import { IMAGE, imageArchive } from './image.ts';
import { CNI_PLUGINS } from './install.ts';

export const KUBELET_CONFIG = { apiVersion: 'kubelet.config.k8s.io/v1beta1', kind: 'KubeletConfiguration' };

const CONTAINERD = `
version = 2
disabled_plugins = ["io.containerd.internal.v1.opt", "io.containerd.snapshotter.v1.aufs"]
[plugins."io.containerd.grpc.v1.cri"]
sandbox_image = "${IMAGE}"
restrict_oom_score_adj = true
disable_apparmor = true
disable_hugetlb_controller = true
cni.bin_dir = "${CNI_PLUGINS}"
`;

/** A kubelet that shares its machine with others must not tune it, nor clean up after them. */
const KUBELET = {
  ...KUBELET_CONFIG,
  cgroupDriver: 'cgroupfs',
  protectKernelDefaults: true,
  oomScoreAdj: 0,
  makeIPTablesUtilChains: false,
  failSwapOn: false,
  resolvConf: '',
  volumePluginDir: '/var/lib/kubelet/volume-plugins',
  evictionHard: { 'nodefs.available': '1Mi' },
  imageGCHighThresholdPercent: 100,
  // A static pod that came before its Node gets into the API only at the next sync.
  syncFrequency: '10s',
};

/** As in kubeadm's unit for systemd, but a kubelet that was given a token asks for no certificate. */
const KUBELET_ARGS = [
  '--config=/var/lib/kubelet/config.yaml',
  '--config-dir=/etc/kubelet.d',
  '--kubeconfig=/etc/kubernetes/kubelet.conf',
  '$(find /etc/kubernetes -name bootstrap-kubelet.conf -printf --bootstrap-kubeconfig=%p)',
];

export const providerIdOf = ({ name }: { name: string }) => `lab:///${name}`;

/** What a machine image would bring. The kubelet starts once /var/lib/kubelet/config.yaml exists. */
export async function provision(host: Host) {
  const ipam = { type: 'host-local', subnet: `10.244.${host.number}.0/24` };
  host.write('/etc/machine-id', `${randomBytes(16).toString('hex')}\n`);
  host.write('/etc/cni/net.d/pods.conflist', {
    cniVersion: '1.0.0',
    name: 'pods',
    plugins: [{ type: 'bridge', ipam }],
  });
  host.write('/etc/default/kubelet', `KUBELET_ARGS="${KUBELET_ARGS.join(' ')} --node-ip=${host.address}"`);
  host.write('/etc/kubelet.d/10-lab.conf', { ...KUBELET, providerID: providerIdOf(host) });
  host.write('/etc/containerd/config.toml', CONTAINERD);
  const archive = await imageArchive();
  await until(`containerd on ${host.name}`, () => host.run(`ctr --namespace k8s.io images import ${archive}`), 120_000);
}

/** Changes the kubelet's configuration, and restarts it. */
export function reconfigureKubelet(host: Host, settings: object) {
  host.write('/etc/kubelet.d/20-test.conf', { ...KUBELET_CONFIG, ...settings });
  return host.signal('kubelet', 'KILL');
}
