import { releaseGuard } from '../../actions/machine.ts';
import { returnToService } from '../../actions/node.ts';
import {
  callOffChange,
  endChange,
  preferMachine,
  restoreSize,
  stopRollout,
  unpreferMachine,
} from '../../actions/pool.ts';
import { exclusionsOn, recordKeysIn, removeAnnotations, uncordon } from '../../actions/undo.ts';
import { holdsOn, isCordonedByPlugin } from '../../analysis/maintenance.ts';
import { machinesOf, ownerNamed, setsOf } from '../../analysis/owners.ts';
import { CALLED_OFF, isOutgoing, isOwedToDecrease, poolOf, recordOn } from '../../analysis/pool-change.ts';
import { titleOf } from '../../analysis/replacement.ts';
import type { Cluster } from '../../model/cluster.ts';
import type { Owner } from '../../model/graph.ts';
import { guardOn, type Machine } from '../../model/machine.ts';
import type { PlanStep } from '../../model/plan.ts';
import { type Records, recordKey } from '../../model/records.ts';
import { listOf } from '../../model/words.ts';
import { planUndo } from '../pools/undo.ts';
import { strayVictims } from '../pools/victims.ts';
import type { Undo } from './goal.ts';
import type { Journal } from './journal.ts';
import { liftHolds } from './maintenance.ts';
import { CACHE_LAG_MS } from './pool.ts';
import { firstDecrease } from './pool-state.ts';
import { Sequence } from './sequence.ts';
import { type DrainSubject, drainableOf, findCluster, findSubject, hostOf, type World } from './world.ts';

export function undoSteps(goal: Undo, world: World, journal: Journal): PlanStep[] {
  const ofMachines = goal.targets.flatMap((target) => {
    const about = findSubject(world, target.subject);
    const sequence = new Sequence(world, journal, { subject: target.subject, clusterId: target.cluster.id });
    if (sequence.endIfStopped() || about === 'gone') return sequence.steps;
    if (about === 'unknown') sequence.wait('read', `the ${target.subject.kind} cannot be read`);
    else undoSubject(sequence.with(about), goal);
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
export function isPastReturn(cluster: Cluster, machine: Machine | undefined): boolean {
  return machine !== undefined && (machine.deletion !== undefined || isOwedToDecrease(cluster, machine));
}

/** The owner whose unfinished change this Machine is part of, unless that is being undone too. */
export function changeLeftFor({ cluster, machine }: DrainSubject, { pools }: Undo): Owner | undefined {
  if (!machine) return undefined;
  const owner = poolOf(cluster, machine);
  const record = recordOn(owner);
  if (!owner || !record || !isOutgoing(machine, record)) return undefined;
  const isNamed = pools.some((pool) => pool.owner.ref.uid === owner.ref.uid);
  return isNamed && planUndo(cluster, owner)?.type !== 'goes-on' ? undefined : owner;
}

function undoSubject(sequence: Sequence<DrainSubject>, goal: Undo): void {
  const { cluster, machine } = sequence.about;
  const isOwnerNeeded = machine && recordKey('outgoing') in machine.annotations && !poolOf(cluster, machine);
  sequence.refuse(
    isOwnerNeeded &&
      cluster.unreadOwners &&
      `The size of its owner may have been lowered for ${machine.name}, and was not read: ${cluster.unreadOwners.reason}.`,
  );
  const node = hostOf(sequence.about)?.node;
  // What protects a deletion that is under way stays. What would let it skip a step does not.
  const recordsBut = (annotations: Machine['annotations'], ...kept: (keyof Records | false | undefined)[]) =>
    isPastReturn(cluster, machine)
      ? []
      : recordKeysIn(annotations).filter((key) => !kept.some((name) => name && key === recordKey(name)));
  const guard = machine && guardOn(machine);
  const [unprefer, release] = [
    machine && unpreferMachine(cluster, machine),
    machine && guard && releaseGuard(cluster, machine, guard),
  ];
  const untaint = node && returnToService(node);
  if (!isPastReturn(cluster, machine)) {
    for (const action of [unprefer, release, untaint, node && uncordon(node)]) sequence.write(action);
    liftHolds(sequence);
  }
  const held = holdsOn(cluster, drainableOf(sequence.about)).map(({ against }) => `held-${against}` as const);
  if (node) {
    const records = recordsBut(node.annotations, isCordonedByPlugin(node) && 'cordoned', untaint && 'tainted', ...held);
    sequence.write(removeAnnotations(node.ref, 'workload', [...exclusionsOn(cluster, node), ...records]));
  }
  if (!machine) return;
  const records = recordsBut(
    machine.annotations,
    unprefer && 'preferred',
    release && 'guarded',
    changeLeftFor(sequence.about, goal) && 'outgoing',
    ...held,
  );
  sequence.write(removeAnnotations(machine.ref, 'management', [...exclusionsOn(cluster, machine), ...records]));
}

function undoPool(sequence: Sequence, cluster: Cluster, owner: Owner): void {
  const undo = planUndo(cluster, owner);
  if (undo?.type === 'goes-on') return;
  if (undo?.type === 'call-off') return sequence.write(callOffChange(owner, undo.record));
  if (undo?.type === 'stop-rollout') sequence.write(stopRollout(cluster, owner, undo.record, undo.rest));
  if (undo?.type === 'stop-rollout' || (undo?.record.method === CALLED_OFF && owner.role === 'control-plane')) {
    // Its controller may have begun a step just before it saw the rollout stopped.
    sequence.wait('owner', owner.isBehind && !owner.pause && `waiting for ${titleOf(owner.ref)} to see that`);
    return sequence.write(endChange(owner), { afterMs: CACHE_LAG_MS, condition: 'if no step is under way' });
  }
  if (undo?.type === 'restore') {
    for (const machine of undo.victims) sequence.write(preferMachine(cluster, machine));
    // With no victim, the pause lets a Machine show that its set is about to create.
    sequence.write(restoreSize(owner, undo.record, undo.victims), { afterMs: CACHE_LAG_MS });
  }
  for (const one of [...(undo?.type === 'restore' ? [] : [owner]), ...setsOf(cluster, owner)]) {
    sequence.write(recordKey('pool') in one.annotations && endChange(one));
  }
  verifyDecrease(sequence, cluster, owner);
}

/** Waits until the owner has acted on its lower size, and sees what it took. */
function verifyDecrease(sequence: Sequence, cluster: Cluster, owner: Owner): void {
  const before = firstDecrease(sequence.journal, owner)?.cluster;
  const earlier = before && ownerNamed(before, owner.ref);
  const undo = before && earlier && planUndo(before, earlier);
  if (!before || undo?.type !== 'restore') return;
  const title = titleOf(owner.ref);
  const strays = strayVictims(before, cluster, owner, undo.victims).map(({ name }) => name);
  sequence.refuse(
    strays.length > 0 &&
      `${listOf(strays)} went after the size of ${title} was lowered, and was not meant to. Check the applications that ran there.`,
  );
  const running = machinesOf(cluster, owner).filter(({ deletion }) => !deletion);
  sequence.wait('owner', running.length > (owner.desired ?? 0) && `waiting for ${title} to delete the extra Machine`);
}
