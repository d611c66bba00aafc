import { releaseGuard } from '../../actions/machine.ts';
import { returnToService } from '../../actions/node.ts';
import { endChange, preferMachine, restoreSize, unpreferMachine } from '../../actions/pool.ts';
import { exclusionsOn, isCordonedByPlugin, recordKeysIn, removeAnnotations, uncordon } from '../../actions/undo.ts';
import { machinesOf, ownerNamed, setsOf } from '../../analysis/owners.ts';
import { clusterNodeOf } from '../../analysis/pods.ts';
import { isLoweredFor, isOutgoing, poolOf, recordOn, successorsIn } from '../../analysis/pool-change.ts';
import { titleOf } from '../../analysis/replacement.ts';
import type { Cluster } from '../../model/cluster.ts';
import type { Owner } from '../../model/graph.ts';
import { guardOn, type Machine } from '../../model/machine.ts';
import type { PlanStep } from '../../model/plan.ts';
import { type Records, recordKey } from '../../model/records.ts';
import { wrongVictim } from '../pools/preflight.ts';
import type { Undo } from './goal.ts';
import type { Journal } from './journal.ts';
import { CACHE_LAG_MS } from './pool.ts';
import { Sequence } from './sequence.ts';
import { findCluster, findMachine, type MachineSubject, type World } from './world.ts';

export function undoSteps(goal: Undo, world: World, journal: Journal): PlanStep[] {
  const ofMachines = goal.targets.flatMap((target) => {
    const about = findMachine(world, target.machine);
    const sequence = new Sequence(world, journal, { subject: target.machine, clusterId: target.cluster.id });
    if (sequence.endIfStopped() || about === 'gone') return sequence.steps;
    if (about === 'unknown') sequence.wait('read', `the ${target.machine.kind} cannot be read`);
    else undoMachine(sequence.with(about), goal);
    return sequence.steps;
  });
  const ofPools = goal.pools.flatMap((pool) => {
    const cluster = findCluster(world, pool.cluster);
    const owner = cluster && ownerNamed(cluster, pool.owner.ref);
    const sequence = new Sequence(world, journal, { subject: pool.owner.ref, clusterId: pool.cluster.id, cluster });
    if (sequence.endIfStopped()) return sequence.steps;
    if (cluster && owner) undoPool(sequence, cluster, owner);
    else sequence.wait('read', `${titleOf(pool.owner.ref)} cannot be read`);
    return sequence.steps;
  });
  return [...ofPools, ...ofMachines];
}

/** Its deletion has begun, or its owner's size has been lowered for it. */
export function isPastReturn(cluster: Cluster, machine: Machine): boolean {
  const record = recordOn(poolOf(cluster, machine));
  return machine.deletion !== undefined || (record !== undefined && isLoweredFor(record, machine.ref));
}

/** The owner whose unfinished change this Machine is part of, unless that is being undone too. */
export function changeLeftFor({ cluster, machine }: MachineSubject, { pools }: Undo): Owner | undefined {
  const owner = poolOf(cluster, machine);
  const record = recordOn(owner);
  const isUndone = pools.some((pool) => pool.owner.ref.uid === owner?.ref.uid);
  return record && isOutgoing(machine, record) && !isUndone ? owner : undefined;
}

function undoMachine(sequence: Sequence<MachineSubject>, goal: Undo): void {
  const { cluster, machine } = sequence.about;
  const node = clusterNodeOf(cluster, machine)?.node;
  // What protects a deletion that is under way stays. What would let it skip a step does not.
  const recordsBut = (annotations: Machine['annotations'], ...kept: (keyof Records | false | undefined)[]) =>
    isPastReturn(cluster, machine)
      ? []
      : recordKeysIn(annotations).filter((key) => !kept.some((name) => name && key === recordKey(name)));
  const guard = guardOn(machine);
  const [unprefer, release] = [unpreferMachine(cluster, machine), guard && releaseGuard(cluster, machine, guard)];
  const untaint = node && returnToService(node);
  if (!isPastReturn(cluster, machine)) {
    for (const action of [unprefer, release, untaint, node && uncordon(node)]) sequence.write(action);
  }
  if (node) {
    const records = recordsBut(node.annotations, isCordonedByPlugin(node) && 'cordoned', untaint && 'tainted');
    sequence.write(removeAnnotations(node.ref, 'workload', [...exclusionsOn(cluster, node), ...records]));
  }
  const records = recordsBut(
    machine.annotations,
    unprefer && 'preferred',
    release && 'guarded',
    changeLeftFor(sequence.about, goal) && 'outgoing',
  );
  sequence.write(removeAnnotations(machine.ref, 'management', [...exclusionsOn(cluster, machine), ...records]));
}

/**
 * The Machines that restoring the size would take away, if none of them has a Node. Undefined when the size is not to
 * be touched: a Node may have pods by now, and only a delete drains it first.
 */
export function unusedSuccessors(cluster: Cluster, owner: Owner, record: Records['pool']): Machine[] | undefined {
  const isRaised =
    record.method === 'surge' && owner.desired === Number(record.replicas) && owner.desired > Number(record.size);
  const extra = machinesOf(cluster, owner).filter(({ deletion }) => !deletion).length - Number(record.size);
  const unused = successorsIn(cluster, owner, record).all.filter(
    (machine) => !machine.joined && !clusterNodeOf(cluster, machine),
  );
  const victims = unused.slice(0, Math.max(0, extra));
  return isRaised && cluster.workload.read && victims.length >= extra && !wrongVictim(cluster, owner, victims)
    ? victims
    : undefined;
}

function undoPool(sequence: Sequence, cluster: Cluster, owner: Owner): void {
  const record = recordOn(owner);
  const victims = record && unusedSuccessors(cluster, owner, record);
  for (const machine of victims ?? []) sequence.write(preferMachine(cluster, machine));
  if (record && victims) {
    sequence.write(restoreSize(owner, record, victims), { afterMs: victims.length > 0 ? CACHE_LAG_MS : 0 });
  }
  for (const one of [...(victims ? [] : [owner]), ...setsOf(cluster, owner)]) {
    sequence.write(recordKey('pool') in one.annotations && endChange(one));
  }
}
