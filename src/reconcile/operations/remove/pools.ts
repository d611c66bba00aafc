import { machinesOf } from '../../../analysis/owners.ts';
import { isOutgoing, poolOf, recordOn, successorsIn } from '../../../analysis/pool-change.ts';
import { groupBy, present } from '../../../model/collections.ts';
import type { Owner } from '../../../model/graph.ts';
import type { Machine } from '../../../model/machine.ts';
import type { Request } from '../../../model/request.ts';
import { formatTime } from '../../../model/time.ts';
import { planChange } from '../../../plan/pools/change.ts';
import type { Removal } from '../../../plan/steps/goal.ts';
import { findCluster, type World } from '../../../plan/steps/world.ts';
import { parseName } from '../../names.ts';

/**
 * Adds the owners to a `replace` or a `delete --shrink`. Where an earlier run has left its record, the Machines that
 * were created since are its successors. They are left out if they were only selected along with all that is still to go.
 * Any other request keeps them, and so gets a preflight that refuses it.
 */
export function withPools(goal: Removal, world: World, { stuckAfterMs, selection }: Request): Removal {
  const subjects = goal.targets.flatMap(({ shown }) => (shown?.machine ? shown : []));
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
  const names = new Set(selection.names.map((name) => parseName(name).name));
  const isNamed = ({ name, nodeName = '' }: Machine) => names.has(name) || names.has(nodeName);
  // A control plane finishes a change by itself. Its record then must not stand in the way of the next.
  const spentOn = (owner: Owner) => {
    const [record, cluster] = [recordOn(owner), clusters.get(owner)];
    if (!record || !cluster || owner.role !== 'control-plane') return undefined;
    const { all, ready } = successorsIn(cluster, owner, record);
    const isOver =
      ready >= Number(record.outgoing) && !machinesOf(cluster, owner).some((one) => isOutgoing(one, record));
    const isNewRequest = byOwner.get(owner)?.some(({ machine }) => isNamed(machine) || !all.includes(machine));
    return isOver && isNewRequest ? record.at : undefined;
  };
  const ongoingOn = (owner: Owner | undefined) => (owner && spentOn(owner) ? undefined : recordOn(owner));
  const [earlier] = present([...clusters.keys()].map(ongoingOn));
  const isSuccessor = ({ cluster, machine }: (typeof subjects)[number]) => {
    const owner = poolOf(cluster, machine);
    const record = ongoingOn(owner);
    if (goal.options.pool === 'shrink' || !owner || !earlier || isNamed(machine)) return false;
    // A pool without a record has yet to begin, or has just ended.
    if (!record) return !isOutgoing(machine, earlier) && machine.createdAt >= Date.parse(earlier.at);
    const selected = (byOwner.get(owner) ?? []).map((about) => about.machine);
    const isSameChange = machinesOf(cluster, owner).every((one) => !isOutgoing(one, record) || selected.includes(one));
    return isSameChange && successorsIn(cluster, owner, record).all.includes(machine);
  };
  const pools = [...clusters].flatMap(([owner, cluster]) => {
    const machines = (byOwner.get(owner) ?? []).filter((about) => !isSuccessor(about)).map(({ machine }) => machine);
    const at = earlier?.at ?? formatTime(subjects[0]?.cluster.now ?? cluster.now);
    return machines.length > 0 || recordOn(owner)
      ? planChange(cluster, owner, machines, { ...goal.options, at, stuckAfterMs, supersedes: spentOn(owner) })
      : [];
  });
  const order = pools.flatMap(({ machines }) => machines.map(({ ref }) => ref.uid));
  const targets = goal.targets
    .filter(({ shown }) => !shown?.machine || !isSuccessor(shown))
    .toSorted((a, b) => order.indexOf(a.subject.uid) - order.indexOf(b.subject.uid));
  return { ...goal, targets, pools };
}
