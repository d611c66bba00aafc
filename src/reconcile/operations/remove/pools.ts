import { machinesOf } from '../../../analysis/owners.ts';
import { isOutgoing, poolOf, recordOn, successorsIn } from '../../../analysis/pool-change.ts';
import { groupBy, present } from '../../../model/collections.ts';
import type { Request } from '../../../model/request.ts';
import { formatTime } from '../../../model/time.ts';
import { planChange } from '../../../plan/pools/change.ts';
import type { Removal } from '../../../plan/steps/goal.ts';
import { findCluster, type World } from '../../../plan/steps/world.ts';

/**
 * Adds the owners to a `replace` or a `delete --shrink`. Where an earlier run has left its record, the Machines that
 * were created since are its successors, and are left out.
 */
export function withPools(goal: Removal, world: World, { stuckAfterMs }: Request): Removal {
  const subjects = present(goal.targets.map(({ shown }) => shown));
  const byOwner = groupBy(subjects, ({ cluster, machine }) => poolOf(cluster, machine));
  // All that is left of a change whose Machines are gone is to end it.
  const unended = goal.targets
    .flatMap(({ shown, cluster }) => (shown ? [] : (findCluster(world, cluster) ?? [])))
    .flatMap((cluster) => (cluster.owners ?? []).map((owner) => ({ cluster, owner, record: recordOn(owner) })))
    .filter(
      ({ cluster, owner, record }) =>
        record && !owner.parent && !machinesOf(cluster, owner).some((machine) => isOutgoing(machine, record)),
    );
  const clusters = new Map([
    ...[...byOwner].flatMap(([owner, [first]]) => (first ? [[owner, first.cluster] as const] : [])),
    ...unended.map(({ owner, cluster }) => [owner, cluster] as const),
  ]);
  const [earlier] = present([...clusters.keys()].map(recordOn));
  const isSuccessor = ({ cluster, machine }: (typeof subjects)[number]) => {
    const owner = poolOf(cluster, machine);
    const record = recordOn(owner);
    if (goal.options.pool === 'shrink' || !owner || !earlier) return false;
    // A pool without a record has yet to begin, or has just ended.
    if (!record) return !isOutgoing(machine, earlier) && machine.createdAt >= Date.parse(earlier.at);
    return successorsIn(cluster, owner, record).all.includes(machine);
  };
  const pools = [...clusters].flatMap(([owner, cluster]) => {
    const machines = (byOwner.get(owner) ?? []).filter((about) => !isSuccessor(about)).map(({ machine }) => machine);
    const at = earlier?.at ?? formatTime(subjects[0]?.cluster.now ?? cluster.now);
    return machines.length > 0 || recordOn(owner)
      ? planChange(cluster, owner, machines, { ...goal.options, at, stuckAfterMs })
      : [];
  });
  const order = pools.flatMap(({ machines }) => machines.map(({ ref }) => ref.uid));
  const targets = goal.targets
    .filter(({ shown }) => !shown || !isSuccessor(shown))
    .toSorted((a, b) => order.indexOf(a.machine.uid) - order.indexOf(b.machine.uid));
  return { ...goal, targets, pools };
}
