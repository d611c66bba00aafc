import type { PersistentVolume, VolumeAttachment } from '../model/builtin-objects.ts';
import type { Workload } from '../model/cluster.ts';
import { uniqueBy } from '../model/collections.ts';
import type { Node } from '../model/node.ts';
import { mapRead, type Read, whatWasRead } from '../model/read.ts';
import { quote } from '../model/words.ts';
import { claimsOf, drainPlan, type Host } from './pods.ts';

export interface AttachedVolume {
  /** The PersistentVolume's name, or the Node's entry where none matches. */
  readonly name: string;
  readonly volume: PersistentVolume | undefined;
  readonly attachment: VolumeAttachment | undefined;
  /** `namespace/name` */
  readonly claim: string | undefined;
}

export function claimOf(volume: PersistentVolume | undefined): string | undefined {
  const claim = volume?.spec?.claimRef;
  return claim?.name && `${claim.namespace}/${claim.name}`;
}

export function volumeOf(workload: Workload, attachment: VolumeAttachment): AttachedVolume {
  const name = attachment.spec?.source?.persistentVolumeName ?? attachment.metadata.name;
  const volume = whatWasRead(workload.volumes).find(({ metadata }) => metadata.name === name);
  return { name, volume, attachment, claim: claimOf(volume) };
}

/**
 * Needs both sources: an entry leaves the Node's status before its detach starts, and in-tree volumes have no
 * VolumeAttachment. One that is not attached counts too, since an attach may be under way.
 */
export function attachedVolumes(workload: Workload, node: Node): Read<AttachedVolume[]> {
  const inStatus = node.volumesAttached.map((entry) => {
    const volume = whatWasRead(workload.volumes).find(
      ({ spec }) => spec?.csi && entry === `kubernetes.io/csi/${spec.csi.driver}^${spec.csi.volumeHandle}`,
    );
    return { name: volume?.metadata.name ?? entry, volume, attachment: undefined, claim: claimOf(volume) };
  });
  return mapRead(workload.attachments, (byNode) =>
    uniqueBy<AttachedVolume>(
      [...(byNode.get(node.name) ?? []).map((attachment) => volumeOf(workload, attachment)), ...inStatus],
      ({ name }) => name,
    ),
  );
}

/** Those that a drain waits for: a pod that stays on the Node keeps its volumes. */
export function volumesLeft(host: Host): Read<AttachedVolume[]> {
  const staying = whatWasRead(drainPlan(host)).filter(({ fate }) => fate === 'skip');
  const kept = new Set(staying.flatMap(({ pod }) => claimsOf(pod)));
  return mapRead(attachedVolumes(host.workload, host.node), (all) =>
    all.filter(({ claim }) => !claim || !kept.has(claim)),
  );
}

export function detachErrorOf({ attachment }: AttachedVolume): string | undefined {
  const message = attachment?.status?.detachError?.message;
  return message && `${quote(message)} (${attachment.spec?.attacher})`;
}
