import type { Pod } from '../model/builtin-objects.ts';
import { NODE_KEYS } from '../model/node.ts';
import { conditionOf, controllerOf } from '../model/object.ts';
import { parseTime } from '../model/time.ts';
import type { ClusterNode } from './cluster-node.ts';
import { matchesNode, mayRunOn } from './placement.ts';
import { claimsOf, isFinished, isTerminating, podsOn } from './pods.ts';
import { amountsOf, covers, minus, requestsOf, sum } from './resources.ts';
import { claimOf, isLocalTo, volumesOfPod } from './volumes.ts';

/** A pod that the scheduler cannot place, and that a cordoned Node would take. */
export interface StrandedPod {
  readonly pod: Pod;
  readonly since: number;
  /** A clause: why no other Node will ever do. Undefined where the others only lack room for it. */
  readonly tie: string | undefined;
}

/** The scheduler's reasons that pass when other pods end, or when a Node is added. */
const LACK_OF_ROOM = /Insufficient|Too many pods|anti-affinity|topology spread|free ports|volume count/;

export function strandedBy(host: ClusterNode): StrandedPod[] {
  const { workload, node } = host;
  const running = podsOn(workload, node);
  if (node.ready !== 'True' || !running.read) return [];
  const present = running.value.filter((pod) => !isFinished(pod));
  const free = minus(amountsOf(node.allocatable), sum(present.map(requestsOf)));
  const opened = { ...node, taints: node.taints.filter(({ key }) => key !== NODE_KEYS.unschedulable) };
  const admits = (pod: Pod) =>
    mayRunOn(pod, opened) &&
    volumesOfPod(workload, pod).every(({ spec }) => matchesNode(spec?.nodeAffinity?.required, opened));

  return workload.drainers.unscheduledPods.flatMap((pod) => {
    const scheduled = conditionOf(pod.status?.conditions, 'PodScheduled');
    // The scheduler counts the cordoned Nodes only if it got as far as looking at Nodes.
    const blamesCordon = scheduled?.status === 'False' && /unschedulable/.test(scheduled.message ?? 'unschedulable');
    if (!blamesCordon || isTerminating(pod) || !admits(pod) || !covers(free, requestsOf(pod))) return [];
    if (avoidsSibling(pod, present) || (claimsOf(pod).length > 0 && !workload.volumes.read)) return [];
    const local = volumesOfPod(workload, pod).find((one) => isLocalTo(node, one));
    const tie = local
      ? `its claim ${claimOf(local)} is volume ${local.metadata.name}, on this Node's own disks`
      : LACK_OF_ROOM.test(scheduled.message ?? '')
        ? undefined
        : 'no other Node fits its selectors, tolerations and volumes';
    const since = parseTime(scheduled.lastTransitionTime ?? pod.metadata.creationTimestamp) ?? workload.now;
    return { pod, since, tie };
  });
}

function avoidsSibling(pod: Pod, present: readonly Pod[]): boolean {
  const owner = controllerOf(pod)?.uid;
  const rules = pod.spec?.affinity?.podAntiAffinity?.requiredDuringSchedulingIgnoredDuringExecution ?? [];
  return rules.length > 0 && present.some((other) => controllerOf(other)?.uid === owner);
}
