import { ATTACH_DETACH, CSI_DRIVER, node } from '../../builders/builtin.ts';
import { condition, object, type Raw, timestamp } from '../../builders/object.ts';
import type { Api } from '../api.ts';

/** Where a kubelet can fail while its host runs. Without any, it starts and stops pods at once. */
export interface KubeletFaults {
  /** Its pods use their whole grace period. */
  stopsSlowly?: boolean;
  /** The CSI driver's node plugin is down: nothing is mounted or unmounted, and a pod that has exited stays. */
  plugin?: boolean;
  /** A process keeps the mounts busy: pods go, and their volumes stay in `volumesInUse`. */
  busyMounts?: boolean;
  /** The container runtime is down: the Node is not Ready and heartbeats, and pods run on. */
  runtime?: boolean;
  /** It has enableControllerAttachDetach off, so no CSI volume is mounted. */
  attachesItself?: boolean;
}

const now = () => timestamp(Date.now());

/** A StatefulSet's claims, `data-NAME-N`, are local volumes here, which nothing attaches. */
const volumesOf = (pod: Raw): string[] =>
  (pod.spec.volumes ?? [])
    .flatMap((volume) => volume.persistentVolumeClaim?.claimName ?? [])
    .filter((claim) => !claim.startsWith('data-'));

/** What a kubelet that has just started writes about itself. */
export async function reportKubelet(api: Api, nodeName: string, faults: KubeletFaults) {
  const drivers = faults.plugin ? [] : [{ name: CSI_DRIVER, nodeID: nodeName }];
  const message = faults.runtime ? 'container runtime is down' : undefined;
  const target = node(nodeName);
  await api.patch(object('storage.k8s.io/v1', 'CSINode', nodeName), { spec: { drivers } });
  await api.patch(target, { metadata: { annotations: { [ATTACH_DETACH]: faults.attachesItself ? null : 'true' } } });
  await api.patchStatus(target, { conditions: [condition('Ready', !faults.runtime, { since: now(), message })] });
  await reportMounts(api, nodeName, faults.plugin || faults.busyMounts || faults.runtime);
}

/** `volumesInUse` holds a detach back. To spare writes, it is reported only where an unmount will not follow at once. */
export async function reportMounts(api: Api, nodeName: string, areHeld: boolean) {
  const attachments = areHeld ? await api.list('storage.k8s.io/v1', 'VolumeAttachment') : [];
  const volumesInUse = attachments
    .filter(({ spec }) => spec.nodeName === nodeName)
    .map(({ spec }) => `kubernetes.io/csi/${CSI_DRIVER}^${spec.source.persistentVolumeName}`);
  await api.patchStatus(node(nodeName), { volumesInUse });
}

/** One pass over a pod. Resolves to the time at which it wants another, if any. */
export async function syncPod(
  api: Api,
  pod: Raw,
  faults: KubeletFaults,
  { mayStart, isAttached }: { mayStart: (pod: Raw) => boolean; isAttached: (volume: string) => boolean },
): Promise<number | undefined> {
  const { deletionTimestamp, deletionGracePeriodSeconds, uid } = pod.metadata;
  const volumes = volumesOf(pod);
  const report = (phase: string) =>
    api.patchStatus(pod, { phase, conditions: [condition('Ready', phase === 'Running', { since: now() })] });
  if (faults.runtime) return undefined;
  if (!deletionTimestamp) {
    const mounts = (volume: string) => !faults.plugin && !faults.attachesItself && isAttached(volume);
    if (pod.status.phase === 'Pending' && mayStart(pod) && volumes.every(mounts)) await report('Running');
  } else if (faults.stopsSlowly && Date.now() < Date.parse(deletionTimestamp)) {
    return Date.parse(deletionTimestamp);
  } else if (faults.plugin && volumes.length > 0 && pod.status.phase !== 'Pending') {
    if (pod.status.phase === 'Running') await report('Failed');
  } else if (deletionGracePeriodSeconds > 0) {
    await api.delete(pod, { gracePeriodSeconds: 0, preconditions: { uid } });
  }
  return undefined;
}
