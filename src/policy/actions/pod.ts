import type { Action } from '../../model/action.ts';
import type { Pod } from '../../model/builtin-objects.ts';
import type { Node } from '../../model/node.ts';
import { refTo } from '../../model/object.ts';
import { podName } from '../pods.ts';

function deletion(pod: Pod, gracePeriodSeconds?: number) {
  const target = refTo(pod);
  return {
    risk: 'dangerous',
    target,
    side: 'workload',
    names: [podName(pod), pod.metadata.name],
    undo: 'Cannot be undone.',
    write: { verb: 'delete', target, gracePeriodSeconds },
    doneWhen: 'target-gone',
  } as const;
}

/** A budget that may recover by itself is bypassed only for a pod that the operator names. */
export function deletePod(pod: Pod, mayRecover = false): Action {
  return {
    action: 'delete-pod',
    onlyByName: mayRecover,
    ...deletion(pod),
    description: `Delete pod ${podName(pod)} past its budget`,
    canLose: 'its application drops below its budget, and is down if this pod was the last',
  };
}

export function forceDeletePod(pod: Pod): Action {
  return {
    action: 'force-delete-pod',
    ...deletion(pod, 0),
    description: `Remove pod ${podName(pod)} without waiting for its kubelet`,
    canLose: 'its containers may still run, and write, while a replacement starts',
  };
}

export function drain(node: Node): Action {
  return {
    action: 'drain',
    risk: 'disruptive',
    target: node.ref,
    side: 'workload',
    description: `Evict the pods of Node ${node.name}, honouring their budgets`,
    undo: 'Uncordon the Node. Evicted pods do not move back.',
    write: undefined,
    doneWhen: 'written',
  };
}

/** Pinned by uid alone: a pod's status changes all the time, and that is no reason to hold back. */
export function eviction(node: Node, pod: Pod, dryRun = false) {
  const target = { ...refTo(pod), resourceVersion: undefined };
  // No kubelet is there to use a grace period.
  const gracePeriodSeconds = node.ready === 'Unknown' ? 1 : undefined;
  return {
    action: 'evict',
    risk: 'disruptive',
    target,
    side: 'workload',
    description: `Evict pod ${podName(pod)}`,
    undo: 'Cannot be undone. Its controller, if it has one, starts another.',
    write: { verb: 'evict', target, gracePeriodSeconds, dryRun },
    doneWhen: 'written',
  } as const satisfies Action;
}
