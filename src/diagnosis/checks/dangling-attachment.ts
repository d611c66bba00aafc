import { deleteAttachment } from '../../actions/node.ts';
import { appsDown, appsUsing } from '../../analysis/apps.ts';
import { isNameDead } from '../../analysis/instances.ts';
import { detachErrorOf, isShared, volumeOf } from '../../analysis/volumes.ts';
import type { VolumeAttachment } from '../../model/builtin-objects.ts';
import { type Cluster, type Workload, workloadOf } from '../../model/cluster.ts';
import { present } from '../../model/collections.ts';
import type { CommandLine } from '../../model/command-line.ts';
import { nodeRef } from '../../model/node.ts';
import { refTo } from '../../model/object.ts';
import { parseTime } from '../../model/time.ts';
import type { Candidate, Check } from './check.ts';

export const danglingAttachment: Check = {
  explanation: {
    name: 'dangling-attachment',
    title: 'A volume is still attached to a Node that is gone',
    when: 'A VolumeAttachment names a Node that is confirmed absent. A ReadWriteOnce volume then cannot attach elsewhere.',
    notWhen: 'The Node exists, or the Nodes could not be read.',
    causes: [
      'The instance was deleted before its volumes were detached.',
      'The CSI driver fails to detach from an instance that it cannot find.',
    ],
    repair:
      'Delete the attachment, and leave its finalizer so that the driver really detaches. That is dangerous while a Machine still refers to the Node, and in a cluster without a Machine API, where nothing shows that the instance is gone.',
    actions: ['delete-attachment'],
  },
  logs: ['storage'],
  find(cluster, commands) {
    const workload = workloadOf(cluster);
    if (!workload?.attachments.read || cluster.partial) return [];
    const existing = new Set(workload.nodes.map((node) => node.name));
    return [...workload.attachments.value]
      .filter(([nodeName]) => !existing.has(nodeName))
      .flatMap(([nodeName, attachments]) =>
        attachments.map((one) => dangling(cluster, workload, nodeName, one, commands)),
      );
  },
};

function dangling(
  cluster: Cluster,
  workload: Workload,
  nodeName: string,
  attachment: VolumeAttachment,
  commands: CommandLine,
): Candidate {
  const { name, deletionTimestamp, creationTimestamp } = attachment.metadata;
  const volume = volumeOf(workload, attachment);
  const referrers = cluster.links.referencesTo(nodeName);
  const heldClaim = isShared(volume.volume) ? undefined : volume.claim;
  const down = appsDown(heldClaim ? appsUsing(workload, heldClaim) : []);
  const error = detachErrorOf(volume);
  return {
    severity: down.length > 0 ? 'error' : 'warning',
    since: parseTime(deletionTimestamp ?? creationTimestamp) ?? 0,
    patience: 'stuck-after',
    subject: refTo(attachment),
    related: present([nodeRef(nodeName), volume.volume && refTo(volume.volume), ...referrers.map(({ by }) => by)]),
    state: deletionTimestamp ? 'detaching' : 'age',
    summary: `Volume ${volume.name} is still attached to Node ${nodeName}, which is gone${error ? `: ${error}` : ''}.`,
    evidence: [heldClaim && `Claim ${heldClaim} cannot be used on another Node.`],
    actor: deletionTimestamp ? 'storage' : 'operator',
    advice: deletionTimestamp
      ? 'The detach has been asked for. Check the CSI driver, or detach the disk in the cloud; removing the finalizer leaves it attached.'
      : cluster.dialect.traits.hasNoMachines
        ? 'Check that the instance is off or gone. Then delete the attachment, so that the CSI driver detaches the disk.'
        : 'Delete the attachment, so that the CSI driver detaches the disk.',
    command: deletionTimestamp && commands.workload(cluster, 'describe', `volumeattachment/${name}`),
    appsDown: down,
    actions: [deleteAttachment(attachment, isNameDead(cluster, nodeName))],
  };
}
