import type { Pod } from '../../model/builtin-objects.ts';
import type { Node } from '../../model/node.ts';
import { controllerOf } from '../../model/object.ts';
import { servesItsNode } from '../applications.ts';
import { nodeNamed } from '../placement.ts';
import { isFinished, isTerminating } from '../pods.ts';

/** A DaemonSet makes no pod for another Node. */
export const isMadeAgain = (pod: Pod) => !isFinished(pod) && (controllerOf(pod)?.kind ?? 'DaemonSet') !== 'DaemonSet';

/** A ReplicaSet has replaced a terminating pod already. Others wait until it has ended. */
export const isAwaited = (pod: Pod) => !isTerminating(pod) || controllerOf(pod)?.kind !== 'ReplicaSet';

/** The pods of a Node that is gone are collected within about a minute. These then come in their place, and need a Node. */
export function replacementsFor(pods: readonly Pod[], nodes: readonly Node[]): Pod[] {
  return pods
    .filter(({ spec }) => spec?.nodeName && !nodeNamed(nodes, spec.nodeName))
    .filter((pod) => isMadeAgain(pod) && isAwaited(pod) && !servesItsNode(pod))
    .map((pod) => ({
      ...pod,
      metadata: { ...pod.metadata, deletionTimestamp: undefined },
      spec: { ...pod.spec, nodeName: undefined },
      status: { phase: 'Pending' },
    }));
}
