import type { EventObject, Pod } from '../../model/builtin-objects.ts';
import type { Workload } from '../../model/cluster.ts';
import { groupBy, leastBy, once } from '../../model/collections.ts';
import { eventSpan } from '../../model/event.ts';
import { NOT_ASKED } from '../../model/named-reads.ts';
import { conditionOf, qualifiedName } from '../../model/object.ts';
import { mapRead, type Read } from '../../model/read.ts';
import { parseTime } from '../../model/time.ts';
import { PLATFORMS } from '../../model/vendors.ts';
import { pinOf, selectsNode, tolerates } from '../placement.ts';
import { isTerminating, podName } from '../pods.ts';
import { GROUP_LABEL, type Group, platformNameOf } from './groups.ts';

/** A pod that the scheduler finds no Node for. */
export interface Waiting {
  readonly pod: Pod;
  readonly since: number;
  /** Why the autoscaler last added no Node for it: what rules out how many of its groups. */
  readonly refusal: string | undefined;
}

export const NOT_TRIGGERED = 'NotTriggerScaleUp';
export const AT_MAXIMUM = /max node group size reached/;
export const HELD_BACK = /in backoff after failed scale-up|not ready for scale-up/;

/** Placeholders of negative priority are there to wait. */
export const waitingPodsOf = once(({ autoscaling }: Workload): Read<Waiting[]> => {
  const refusals = groupBy(
    (autoscaling?.events ?? []).filter(({ reason }) => reason === NOT_TRIGGERED),
    ({ involvedObject: { namespace, name = '' } = {} }) => qualifiedName({ namespace, name }),
  );
  const newest = (events: readonly EventObject[] = []) => leastBy(events, (event) => -eventSpan(event).lastAt);
  return mapRead(autoscaling?.pendingPods ?? NOT_ASKED, (pods) =>
    pods.flatMap((pod): Waiting | [] => {
      const scheduled = conditionOf(pod.status?.conditions, 'PodScheduled');
      const wantsNode = scheduled?.reason === 'Unschedulable' && !pod.spec?.nodeName && !pod.status?.nominatedNodeName;
      if (!wantsNode || isTerminating(pod) || pinOf(pod, undefined) || (pod.spec?.priority ?? 0) < 0) return [];
      const since = parseTime(scheduled.lastTransitionTime ?? pod.metadata.creationTimestamp) ?? 0;
      return { pod, since, refusal: newest(refusals.get(podName(pod)))?.message };
    }),
  );
});

/** These come and go with a Node's state, so a new Node would not have them. */
const PASSING_TAINT = /^node\.(cloudprovider\.)?kubernetes\.io\/|ClusterAutoscaler$/;

/** By the labels and taints of the Nodes that it has. An empty group shows only its name. */
export function couldTake(group: Group, pod: Pod, all: readonly Group[]): boolean {
  if (group.nodes.length === 0) {
    const name = platformNameOf(group);
    const others = all.flatMap((other) => (other === group ? [] : other.name));
    const namesAnother = ([key, value]: [string, string]) =>
      name && PLATFORMS.some(({ groupLabel }) => groupLabel === key)
        ? value !== name
        : GROUP_LABEL.test(key) && others.includes(value);
    return !Object.entries(pod.spec?.nodeSelector ?? {}).some(namesAnother);
  }
  return group.nodes.some(
    (node) =>
      selectsNode(pod, node) &&
      node.taints.every(
        (one) => one.effect === 'PreferNoSchedule' || PASSING_TAINT.test(one.key) || tolerates(pod, one),
      ),
  );
}
