import type { Action } from '../../model/action.ts';
import type { VolumeAttachment } from '../../model/builtin-objects.ts';
import type { Cluster, Workload } from '../../model/cluster.ts';
import { present } from '../../model/collections.ts';
import { hasTaint, NODE_KEYS, type Node } from '../../model/node.ts';
import { refTo } from '../../model/object.ts';
import { count } from '../../model/words.ts';
import { heartbeats } from '../leases.ts';
import { attachedVolumes } from '../volumes.ts';
import { onNode } from './machine.ts';

/** Safety rule 3: each reason why deleting this Node is dangerous. With none, it is proven dead and unowned. */
export function doubtsAboutDeleting({ links, dialect }: Cluster, workload: Workload, node: Node): string[] {
  const [claim] = links.claimsOn(node.name);
  const volumes = attachedVolumes(workload, node);
  const cascade = dialect.traits.nodeDeletionDeletesMachine ? 'will' : 'may';
  return present([
    claim && `${claim.by.kind} ${claim.by.name} claims it, and ${cascade} be deleted with it`,
    !claim && !links.settled && 'not every Machine and pool that could claim it was read',
    !claim && !node.mark && 'nothing shows that it came from a Machine',
    heartbeats(workload, node) && 'its kubelet may be alive, and its pods would be cut off undrained',
    !volumes.read && 'its VolumeAttachments were not read',
    volumes.read &&
      volumes.value.length > 0 &&
      `${count(volumes.value.length, 'attached volume')} would be detached by force`,
    // K3s and RKE2 remove the etcd member of a Node that is deleted.
    'node-role.kubernetes.io/etcd' in node.labels && 'it may be an etcd member',
  ]);
}

export function deleteNode(node: Node, doubts: readonly string[]): Action | undefined {
  if (node.deletingSince !== undefined) return undefined;
  return {
    action: 'delete-node',
    risk: doubts.length > 0 ? 'dangerous' : 'disruptive',
    target: node.ref,
    side: 'workload',
    names: [node.name],
    description: `Delete Node ${node.name}`,
    canLose: doubts.join('; ') || undefined,
    undo: 'Cannot be undone. A kubelet that still runs registers again only when it is restarted.',
    write: { verb: 'delete', target: node.ref },
    doneWhen: 'target-gone',
  };
}

export function enableAttachDetach(node: Node, isConfirmed: boolean): Action {
  return {
    action: 'enable-attach-detach',
    risk: isConfirmed ? 'safe' : 'dangerous',
    ...onNode(node, { metadata: { annotations: { [NODE_KEYS.attachDetach]: 'true' } } }),
    names: [node.name],
    description: `Hand the volumes of Node ${node.name} to the attach/detach controller`,
    canLose: isConfirmed ? undefined : 'if the kubelet attaches volumes itself, the two will fight over them',
    undo: `Remove the annotation ${NODE_KEYS.attachDetach}; the controller notices that only when it restarts.`,
    doneWhen: 'written',
  };
}

/** The taint acts even on a Ready Node, so it is offered only on one that is not. */
export function outOfService(node: Node): Action | undefined {
  if (node.ready === 'True' || hasTaint(node, NODE_KEYS.outOfService)) return undefined;
  const taints = [...node.taints, { key: NODE_KEYS.outOfService, value: 'nodeshutdown', effect: 'NoExecute' }];
  return {
    action: 'out-of-service',
    risk: 'dangerous',
    ...onNode(node, { spec: { taints } }),
    names: [node.name],
    description: `Declare Node ${node.name} powered off, so that its pods and volumes are let go`,
    canLose: 'if the instance still runs, two writers can corrupt its volumes',
    undo: `Remove the taint ${NODE_KEYS.outOfService}. Pods and volumes that were let go do not return.`,
    doneWhen: 'written',
  };
}

/** Its finalizer stays, so the CSI driver really detaches the disk. */
export function deleteAttachment(attachment: VolumeAttachment, isProven: boolean): Action | undefined {
  if (attachment.metadata.deletionTimestamp) return undefined;
  const target = refTo(attachment);
  return {
    action: 'delete-attachment',
    risk: isProven ? 'disruptive' : 'dangerous',
    target,
    side: 'workload',
    names: [target.name],
    description: `Delete VolumeAttachment ${target.name}, which detaches its volume`,
    canLose: isProven ? undefined : 'the instance may still run and write to the volume',
    undo: 'Cannot be undone. The volume attaches again wherever a pod needs it.',
    write: { verb: 'delete', target },
    doneWhen: 'target-gone',
  };
}
