import { cpSync, existsSync, mkdirSync, readdirSync, readFileSync, renameSync } from 'node:fs';
import { join } from 'node:path';
import { CSI_DRIVER, daemonSet } from '../../builders/builtin.ts';
import { object, type Raw, timestamp } from '../../builders/object.ts';
import type { Api } from '../../lab/api.ts';
import { inform, workQueue } from '../../lab/informer.ts';
import { until } from '../../lab/wait.ts';
import { type Host, sharedFolder } from '../host/host.ts';
import { IMAGE } from '../host/image.ts';

const FINALIZER = 'external-attacher/disk-csi-example-com';
const CRASH_FILE = '/var/lib/kubelet/crash-the-node-plugin';
const DISKS = '/var/lib/shared/disks';

function nodePlugin() {
  const labels = { app: 'csi-disk-node' };
  const paths = { kubelet: '/var/lib/kubelet', disks: DISKS, node: process.execPath };
  const container = {
    name: 'plugin',
    image: IMAGE,
    command: ['node', '/node-plugin.mjs'],
    securityContext: { privileged: true },
    env: [
      ...Object.entries({ DRIVER: CSI_DRIVER, DISKS, CRASH_FILE }).map(([name, value]) => ({ name, value })),
      { name: 'NODE_NAME', valueFrom: { fieldRef: { fieldPath: 'spec.nodeName' } } },
    ],
    volumeMounts: [
      { name: 'kubelet', mountPath: paths.kubelet, mountPropagation: 'Bidirectional' },
      { name: 'disks', mountPath: DISKS },
      { name: 'node', mountPath: '/programs/node' },
    ],
  };
  const volumes = [
    ...Object.entries(paths).map(([name, path]) => ({ name, hostPath: { path } })),
    // The plugin reaches it through the mount above. Real drivers name it, and are recognized by that.
    { name: 'socket', hostPath: { path: `/var/lib/kubelet/plugins/${CSI_DRIVER}`, type: 'DirectoryOrCreate' } },
    { name: 'registration', hostPath: { path: '/var/lib/kubelet/plugins_registry' } },
  ];
  const template = { metadata: { labels }, spec: { hostNetwork: true, containers: [container], volumes } };
  return daemonSet(labels.app, { namespace: 'kube-system', spec: { selector: { matchLabels: labels }, template } });
}

/** The disk wherever it is now: on a Node, or detached. */
function currentCopyOf(volume: string) {
  const disk = sharedFolder('disks', volume);
  mkdirSync(join(disk, 'old'), { recursive: true });
  const name = readdirSync(disk).find((entry) => entry !== 'old');
  if (!name) mkdirSync(join(disk, 'detached'));
  return join(disk, name ?? 'detached');
}

export const readDisk = (volume: string, file: string) => readFileSync(join(currentCopyOf(volume), file), 'utf8');

/** Installs the node plugin, and plays the attacher and the storage service. */
export async function startDriver(api: Api, hostNamed: (name: string) => Host | undefined, signal: AbortSignal) {
  /** Each disk that was taken from a host that had it mounted. */
  const detachedInUse: string[] = [];

  async function attach(attachment: Raw, volume: string, nodeName: string) {
    if (!attachment.metadata.finalizers) await api.patch(attachment, { metadata: { finalizers: [FINALIZER] } });
    const [copy, wanted] = [currentCopyOf(volume), sharedFolder('disks', volume, `on-${nodeName}`)];
    if (copy.endsWith('/detached')) renameSync(copy, wanted);
    if (existsSync(wanted)) return api.patchStatus(attachment, { attached: true, attachError: null });
    const attachError = { message: 'The disk is attached to another instance', time: timestamp(Date.now()) };
    return attachment.status.attachError ?? api.patchStatus(attachment, { attachError });
  }

  /** A host that still has the disk mounted is left with an old copy, so whatever it writes from now on is lost. */
  function detach(volume: string, nodeName: string) {
    const disk = sharedFolder('disks', volume);
    const [attached, old] = [join(disk, `on-${nodeName}`), join(disk, 'old', String(Date.now()))];
    if (!existsSync(attached)) return;
    if (hostNamed(nodeName)?.mounts().includes(`/${volume}/on-`)) detachedInUse.push(`${volume} from ${nodeName}`);
    renameSync(attached, old);
    cpSync(old, join(disk, 'detached'), { recursive: true });
  }

  const enqueue = workQueue(signal, async () => {
    for (const attachment of attachments.all()) {
      const { metadata, spec, status } = attachment;
      if (metadata.deletionTimestamp) {
        detach(spec.source.persistentVolumeName, spec.nodeName);
        await api.removeFinalizer(attachment, FINALIZER);
      } else if (!status.attached) await attach(attachment, spec.source.persistentVolumeName, spec.nodeName);
    }
  });
  mkdirSync(sharedFolder('disks'), { recursive: true });
  await api.apply(object('storage.k8s.io/v1', 'CSIDriver', CSI_DRIVER, { spec: { attachRequired: true } }));
  await api.apply(nodePlugin());
  const attachments = await inform(api, 'storage.k8s.io/v1', 'VolumeAttachment', signal, () => enqueue('all'));

  const isRegisteredOn = async ({ name }: Host) =>
    (await api.get(object('storage.k8s.io/v1', 'CSINode', name))).spec.drivers?.length > 0;
  const untilRegisteredOn = (host: Host) => until(`the plugin on ${host.name}`, () => isRegisteredOn(host), 180_000);
  const pluginOn = async ({ name }: Host) =>
    (await api.list('v1', 'Pod', { labelSelector: 'app=csi-disk-node', fieldSelector: `spec.nodeName=${name}` }))[0];
  return {
    detachedInUse,
    untilRegisteredOn,
    pluginOn,
    /** The plugin crash-loops from now on. */
    async crashOn(host: Host) {
      host.write(CRASH_FILE, '');
      await until(`the plugin on ${host.name} to crash`, async () => {
        const [{ ready, restartCount }] = (await pluginOn(host)).status.containerStatuses;
        return !ready && restartCount > 0 && !(await isRegisteredOn(host));
      });
    },
    async mendOn(host: Host) {
      await host.run(`rm ${CRASH_FILE}`);
      await api.delete(await pluginOn(host));
      await untilRegisteredOn(host);
    },
  };
}
