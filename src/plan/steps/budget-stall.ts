import { applicationOf } from '../../analysis/applications.ts';
import type { ClusterNode } from '../../analysis/cluster-node.ts';
import { isTerminating, podsLeft } from '../../analysis/pods.ts';
import type { Pod } from '../../model/builtin-objects.ts';
import { conditionOf } from '../../model/object.ts';
import { whatWasRead } from '../../model/read.ts';
import { stalledBudgets } from '../preflight/pod-items.ts';
import { foreseenFor } from './foresight.ts';
import type { Removal } from './goal.ts';
import type { Sequence } from './sequence.ts';
import { appId } from './world.ts';

interface Draining {
  readonly host: ClusterNode;
  readonly shown: ClusterNode | undefined;
  readonly goal?: Removal;
}

const isUnschedulable = ({ status }: Pod) => conditionOf(status?.conditions, 'PodScheduled')?.status === 'False';

/**
 * A budget stalls for good once it has been spent on pods that cannot be replaced. Room can appear after the plan was
 * shown, so for a lack of room that takes the scheduler's word.
 */
export function stallOf(
  { world, about }: Sequence,
  { host, shown, goal }: Draining,
  pod: Pod,
): 'will stall' | 'stalled' | undefined {
  if (!shown || !goal) return undefined;
  const { pods: outlooks } = foreseenFor(goal, about.subject);
  const isThis = ({ metadata }: Pod) => metadata.uid === pod.metadata.uid;
  const stall = stalledBudgets(shown)(outlooks).find(({ covered }) => covered.some(isThis));
  if (!stall) return undefined;
  const running = new Set(
    whatWasRead(podsLeft(host)).flatMap(({ pod }) => (isTerminating(pod) ? [] : pod.metadata.uid)),
  );
  const unschedulableFor = (evicted: Pod) => {
    const app = applicationOf(shown.workload, evicted);
    const now = app && world.apps.get(appId(about.clusterId, app));
    return now?.read ? now.value.unready.filter(isUnschedulable) : [];
  };
  const isNotReplaced = (lost: Pod) =>
    !applicationOf(shown.workload, lost) ||
    outlooks.some((one) => one.pod === lost && one.isPinned) ||
    unschedulableFor(lost).length > 0;
  const hasLeft = ({ metadata }: Pod) => !running.has(metadata.uid);
  // Where pods compete, the one that finds no room need not be the one that was forecast to.
  const left = stall.covered.filter(hasLeft);
  const pending = Math.min(left.length, new Set(left.flatMap(unschedulableFor)).size);
  const spent = Math.max(pending, stall.lost.filter(hasLeft).filter(isNotReplaced).length);
  return spent >= stall.allowed ? 'stalled' : 'will stall';
}
