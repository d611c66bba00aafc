import { beginChange, endChange, lowerSize, preferMachine, recordOutgoing } from '../../actions/pool.ts';
import { deleteMachine } from '../../actions/stages.ts';
import { isMidRollout, machinesOf, setsOf } from '../../analysis/owners.ts';
import { isLoweredFor, isOutgoing, isOwedToDecrease, successorsIn } from '../../analysis/pool-change.ts';
import { deadEndWithout, isInControlPlane, quorumRisk } from '../../analysis/quorum.ts';
import { titleOf } from '../../analysis/replacement.ts';
import { present } from '../../model/collections.ts';
import type { Owner } from '../../model/graph.ts';
import { type ObjectRef, typedName } from '../../model/object.ts';
import type { PlanStep } from '../../model/plan.ts';
import { recordKey } from '../../model/records.ts';
import { SECOND } from '../../model/time.ts';
import { addsFirst, type PoolChange } from '../pools/change.ts';
import { doubtAbout, isAmong } from '../pools/victims.ts';
import type { Removal } from './goal.ts';
import { attemptsAbout, hasReached, hasStopped, instanceRecord, stepId } from './journal.ts';
import { announceSuccessors, unsettledMembers } from './members.ts';
import { BEGUN, type Pool, readPool, whoElseWent } from './pool-state.ts';
import type { Sequence } from './sequence.ts';
import { hasWaitedLong, isObstacle, waitForSuccessors } from './successors.ts';
import { findMachine, type MachineSubject } from './world.ts';

/** The annotation and the size reach the owner's controller through separate caches. */
export const CACHE_LAG_MS = 2 * SECOND;

/** The point at which a pool is found to be ending with more replicas than it should. */
export const OVERSIZED = 'oversized';
/** The point at which it is found to have lost a Machine that nobody named. */
const UNNAMED_LOSS = 'unnamed loss';

export function changeFor({ pools }: Pick<Removal, 'pools'>, { uid }: ObjectRef): PoolChange | undefined {
  return pools.find(({ machines }) => machines.some(({ ref }) => ref.uid === uid));
}

/** Before a Machine's turn: records the change, and waits until its pool can spare it. */
export function makeRoom(sequence: Sequence<MachineSubject>, goal: Removal, change: PoolChange, ahead: number): void {
  const { world, journal, about } = sequence;
  const pool = readPool(sequence, change);
  const { cluster, owner, record } = pool;
  const outgoing = machinesOf(cluster, owner).filter(({ ref }) => changeFor(goal, ref) === change);
  sequence.refuse(pool.objection ?? (!about.machine.deletion && whoElseWent(sequence, change, pool)));
  // In every pool, before any owner has its record: a rerun that finds a record takes only these.
  for (const { machines, record: own } of goal.pools) {
    for (const { ref } of machines) {
      const other = findMachine(world, ref);
      if (typeof other === 'object') {
        // In a rollout, no later write of this plugin announces the deletion.
        const announcement = own.method === 'rollout' ? instanceRecord(other, journal) : undefined;
        sequence.with({ ...other, subject: about.subject }).write(recordOutgoing(other.machine, own), { announcement });
      }
    }
  }
  const beginning = beginChange(cluster, owner, change.record, change.machines);
  const begun = change.method === 'rollout' ? `${titleOf(owner.ref)} told to replace its members` : 'size raised';
  // Where a rollout adds a member before it takes one, the quorum of today's members is no reason against it.
  sequence
    .with(change.method === 'rollout' && addsFirst(change) ? { ...about, machine: undefined } : about)
    .write(beginning, { milestone: beginning?.risk === 'safe' ? undefined : begun });
  sequence.with({ ...about, subject: owner.ref }).reach(BEGUN);
  if (about.machine.deletion) return;
  announceSuccessors(sequence, pool);

  const waiting = outgoing.filter(({ deletion, ref }) => !deletion && !hasReached(journal, ref, 'preflight'));
  const taken = Number(record.outgoing) - waiting.length;
  if (change.method === 'surge') waitForSuccessors(sequence, change, pool, taken + 1);
  if (change.method === 'delete-first') waitForSuccessors(sequence, change, pool, taken - ahead);
  const risk =
    taken > 0 &&
    change.method === 'delete-first' &&
    isInControlPlane(about.machine) &&
    (quorumRisk(cluster, about.machine) ?? deadEndWithout(cluster, about.machine));
  sequence.wait('etcd', risk);
}

/** Whether the owner, not this plugin, sends the DELETE. */
export function isTakenByOwner({ method, shrinking, cluster }: PoolChange, { uid }: ObjectRef): boolean {
  return method === 'rollout' || (shrinking.has(uid) && !cluster.dialect.traits.countsDeletingMachines);
}

/**
 * Where a deleted Machine is replaced at once, deleting it and then lowering the size would cost a second one. So it is
 * annotated, and the owner deletes it. `lastLook` adds the preflight that comes before any deletion.
 */
export function shrinkAway(
  sequence: Sequence<MachineSubject>,
  change: PoolChange,
  details: Partial<PlanStep>,
  lastLook: () => void,
): void {
  const { machine } = sequence.about;
  const pool = readPool(sequence, change);
  const { cluster, owner, record } = pool;
  if (isLoweredFor(record, machine.ref)) {
    const outcome = `${titleOf(owner.ref)} has reached its lower size, and kept ${machine.name}.`;
    const advice = `End the change with undo ${typedName(owner.ref)}.`;
    sequence.refuse(
      !isOwedToDecrease(cluster, machine) &&
        (pool.objection ?? present([outcome, whoElseWent(sequence, change, pool), advice]).join(' ')),
    );
    return;
  }
  sequence.write(preferMachine(cluster, machine), { announcement: details.announcement });
  lastLook();
  requireRightVictim(sequence, change);
  sequence.write(lowerSize(cluster, owner, record, machine), {
    depth: 'pods',
    afterMs: CACHE_LAG_MS,
    milestone: 'size lowered (no way back)',
  });
}

/** One decrease at a time, and after the plain deletions, so that each takes the Machine that it is meant for. */
export function shrinkInTurn(sequence: Sequence<MachineSubject>, change: PoolChange): void {
  const { cluster, owner, record } = readPool(sequence, change);
  const order = change.machines.map(({ ref }) => ref.uid);
  const isAhead = ({ uid }: ObjectRef) =>
    order.includes(uid) && order.indexOf(uid) < order.indexOf(sequence.about.subject.uid);
  const machines = machinesOf(cluster, owner);
  const first = machines.find(
    ({ ref, deletion }) => isAhead(ref) && !(deletion && (isLoweredFor(record, ref) || !change.shrinking.has(ref.uid))),
  );
  if (first) {
    sequence.refuse(attemptsAbout(sequence.journal, first.ref).some(hasStopped) && `${first.name} had to go first.`);
    sequence.wait('turn', `${first.name} goes first`);
  }
  // An owner that has yet to make up for a plain deletion would count that as the decrease.
  const isBehind =
    change.method === 'surge' &&
    isTakenByOwner(change, sequence.about.subject) &&
    machines.filter(({ deletion }) => !deletion).length < (owner.desired ?? 0);
  sequence.wait('owner', isBehind && `waiting for ${titleOf(owner.ref)} to create a successor`);
}

/** An outgoing Machine that is deleting has had its own decrease, or gets none. */
export function requireRightVictim(sequence: Sequence<MachineSubject>, change: PoolChange): void {
  const pool = readPool(sequence, change);
  const { cluster, record } = pool;
  sequence.refuse(pool.objection ?? whoElseWent(sequence, change, pool));
  const unsettled = goingIn(pool).find(({ ref }) => !isLoweredFor(record, ref));
  sequence.wait('turn', cluster.dialect.traits.countsDeletingMachines && unsettled && `${unsettled.name} goes first`);
  requireNoDoubt(sequence, change, pool);
}

function goingIn({ cluster, owner, record }: Pool) {
  return machinesOf(cluster, owner).filter((machine) => machine.deletion && isOutgoing(machine, record));
}

/** A successor ranks as unhealthy until its Machine reports the Node, so that one gets time. */
function requireNoDoubt(sequence: Sequence<MachineSubject>, change: PoolChange, pool: Pool): void {
  if (!sequence.isCurrent) return;
  const { cluster, owner, record } = pool;
  const doubt = doubtAbout(cluster, owner, { chosen: [sequence.about.machine], earlier: goingIn(pool) });
  if (!doubt) return;
  const isStarting = doubt.rival && isAmong(successorsIn(cluster, owner, record).all, doubt.rival);
  sequence.wait('successor', isStarting && !hasWaitedLong(sequence, change, 'successor') && doubt.text);
  sequence.refuse(`Stopped, since ${doubt.text}. ${doubt.advice}`);
}

/** Stands in the plan, and in the results, for a DELETE that the owner sends. */
export function awaitOwner(sequence: Sequence, change: PoolChange, isTaken: boolean): void {
  const machine = change.machines.find(({ ref }) => ref.uid === sequence.about.subject.uid);
  const deletion = machine && isTakenByOwner(change, machine.ref) && deleteMachine(machine);
  if (!deletion) return;
  const title = titleOf(change.owner.ref);
  const action = { ...deletion, write: undefined, description: `Let ${title} delete ${titleOf(machine.ref)}` };
  if (!isTaken && change.method === 'rollout' && hasWaitedLong(sequence, change, 'owner')) {
    const finding = sequence.world.findings.find(
      (one) => isObstacle(one) && [one.subject, ...(one.chain ?? [])].some(({ uid }) => uid === change.owner.ref.uid),
    );
    sequence.refuse(
      finding && `The rollout has stalled. ${finding.subject.name}: ${finding.summary} ${finding.advice}`,
      { finding },
    );
  }
  const pool = !isTaken && change.method === 'rollout' && sequence.isCurrent && readPool(sequence, change);
  if (pool) announceSuccessors(sequence, pool);
  sequence.wait('owner', !isTaken && `waiting to be deleted by ${title}`, {
    items: pool ? unsettledMembers(pool) : [],
  });
  sequence.reach('taken', { action, milestone: `${machine.ref.kind} deleted (no way back)` });
}

/** An owner that counts a deleting Machine replaces it only once it is gone, and the guard puts that off. */
export function lowerBehind(sequence: Sequence<MachineSubject>, change: PoolChange): void {
  const { machine } = sequence.about;
  if (!change.shrinking.has(machine.ref.uid) || isTakenByOwner(change, machine.ref)) return;
  const pool = readPool(sequence, change);
  const { cluster, owner, record } = pool;
  if (pool.objection) return;
  if (!isLoweredFor(record, machine.ref)) requireNoDoubt(sequence, change, pool);
  sequence.write(lowerSize(cluster, owner, record, machine), { milestone: 'size lowered' });
  const wanted = setsOf(cluster, owner).reduce((sum, { desired = 0 }) => sum + desired, 0);
  sequence.wait('owner', wanted > (owner.desired ?? 0) && `waiting for ${titleOf(owner.ref)} to pass its size on`);
}

/** After the last outgoing Machine. Removing the record is the very last write, since a rerun then starts afresh. */
export function endPoolChange(sequence: Sequence, change: PoolChange): void {
  const pool = readPool(sequence, change);
  const { cluster, owner, record } = pool;
  const hasRecord = ({ annotations }: Owner) => recordKey('pool') in annotations;
  const own = sequence.with({ ...sequence.about, cluster });
  if (hasRecord(owner)) {
    own.refuse(pool.objection);
    announceSuccessors(own, pool);
    const extra = Number(record.replicas) - Number(record.size);
    const reason = `${titleOf(owner.ref)} is left at ${record.replicas} replicas instead of ${record.size}, since a Machine went before its size could be lowered. delete NAME --shrink takes one away.`;
    if (extra > 0 && own.isCurrent) own.reach(OVERSIZED, { reason });
    const loss = whoElseWent(own, change, pool);
    if (loss && own.isCurrent) own.reach(UNNAMED_LOSS, { reason: loss });
    if (!loss && change.method !== 'shrink' && change.method !== 'on-demand') {
      waitForSuccessors(own, change, pool, Number(record.outgoing));
    }
    const items = unsettledMembers(pool);
    own.wait('etcd', items.length > 0 && 'waiting for the new member to be healthy', { items });
    own.wait(
      'rollout',
      change.method === 'rollout' && isMidRollout(cluster, owner) && 'the control plane has yet to finish',
    );
  }
  own.write((hasRecord(owner) || !own.isCurrent) && endChange(owner));
  if (own.isCurrent) for (const set of setsOf(cluster, owner).filter(hasRecord)) own.write(endChange(set));
  const reasonAt = (point: string) => own.journal.attempts.get(stepId(owner.ref, point))?.step.reason;
  own.refuse(present([UNNAMED_LOSS, OVERSIZED].map(reasonAt)).join(' '));
}
