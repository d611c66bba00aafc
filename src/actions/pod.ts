import type { ClusterNode } from '../analysis/cluster-node.ts';
import { isFinished, podName } from '../analysis/pods.ts';
import type { Action } from '../model/action.ts';
import type { App, Pod } from '../model/builtin-objects.ts';
import type { Node } from '../model/node.ts';
import { qualifiedName, refTo } from '../model/object.ts';
import { formatTime, parseTime, SECOND } from '../model/time.ts';

const RESTARTED_AT = 'kubectl.kubernetes.io/restartedAt';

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
    description: `Delete pod ${podName(pod)} in spite of its PodDisruptionBudget`,
    canLose: 'its application has fewer pods than it needs, and is down if this pod was the last',
  };
}

export function forceDeletePod(pod: Pod): Action {
  return {
    action: 'force-delete-pod',
    ...deletion(pod, 0),
    description: `Remove pod ${podName(pod)} without waiting for its kubelet`,
    canLose: isFinished(pod)
      ? 'its volumes stay mounted on the Node, so a replacement elsewhere still waits for them'
      : 'its containers may still run, and write, while a replacement starts',
  };
}

/** For a pod whose instance is gone. It is an eviction, since the roles grant no deletion of pods. */
export function removePod(pod: Pod): Action {
  const target = { ...refTo(pod), resourceVersion: undefined };
  return {
    action: 'remove-pod',
    risk: 'disruptive',
    target,
    side: 'workload',
    description: `Remove pod ${podName(pod)}, so that it can be made again elsewhere`,
    undo: 'Cannot be undone.',
    write: { verb: 'evict', target, gracePeriodSeconds: 0 },
    doneWhen: 'written',
  };
}

export function drain(node: Node): Action {
  return {
    action: 'drain',
    risk: 'disruptive',
    target: node.ref,
    side: 'workload',
    description: `Drain Node ${node.name}, honouring PodDisruptionBudgets`,
    undo: 'Uncordon the Node. Evicted pods do not move back.',
    write: undefined,
    doneWhen: 'written',
  };
}

/** Pinned by uid alone: a pod's status changes all the time, and that is no reason to hold back. */
export function eviction(
  node: Node,
  pod: Pod,
  options: { dryRun?: boolean; gracePeriodSeconds?: number | undefined } = {},
) {
  const target = { ...refTo(pod), resourceVersion: undefined };
  // No kubelet is there to use a grace period.
  const gracePeriodSeconds = node.ready === 'Unknown' ? 1 : options.gracePeriodSeconds;
  return {
    action: 'evict',
    risk: 'disruptive',
    target,
    side: 'workload',
    description: `Evict pod ${podName(pod)}`,
    undo: 'Cannot be undone. Its controller, if it has one, starts another.',
    write: { verb: 'evict', target, gracePeriodSeconds, dryRun: options.dryRun },
    doneWhen: 'target-gone',
  } as const satisfies Action;
}

/** As `kubectl rollout restart`. Undefined once the template is newer than the pod, so that a rerun only waits. */
export function restartApp({ workload }: ClusterNode, app: App): Action {
  const restartedAt = app.spec?.template?.metadata?.annotations?.[RESTARTED_AT];
  const target = refTo(app);
  const annotations = { [RESTARTED_AT]: formatTime(Math.max(workload.now, (parseTime(restartedAt) ?? 0) + SECOND)) };
  return {
    action: 'restart-app',
    risk: 'disruptive',
    target,
    side: 'workload',
    description: `Restart Deployment ${qualifiedName(target)}, so that its one pod moves without going down`,
    undo: 'Nothing to undo: its new pod runs elsewhere.',
    write: { verb: 'patch', target, patch: { spec: { template: { metadata: { annotations } } } } },
    doneWhen: 'written',
  };
}
