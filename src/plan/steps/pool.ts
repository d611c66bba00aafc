import { beginChange, endChange, lowerSize, preferMachine, recordOutgoing } from '../../actions/pool.ts';
import { deleteMachine } from '../../actions/stages.ts';
import { isMidRollout, machinesOf, ownerNamed, setsOf } from '../../analysis/owners.ts';
import { isLoweredFor, isOutgoing, recordOn, successorsIn } from '../../analysis/pool-change.ts';
import { isInControlPlane, quorumRisk } from '../../analysis/quorum.ts';
import { titleOf } from '../../analysis/replacement.ts';
import type { Cluster } from '../../model/cluster.ts';
import { affectedBy, type Finding } from '../../model/finding.ts';
import type { Owner } from '../../model/graph.ts';
import type { Machine } from '../../model/machine.ts';
import type { ObjectRef } from '../../model/object.ts';
import type { PlanStep } from '../../model/plan.ts';
import { type Records, recordKey } from '../../model/records.ts';
import { MINUTE, SECOND } from '../../model/time.ts';
import type { PoolChange } from '../pools/change.ts';
import { wrongVictim } from '../pools/preflight.ts';
import type { Removal } from './goal.ts';
import { attemptsAbout, hasReached, hasStopped, stepId } from './journal.ts';
import type { Sequence } from './sequence.ts';
import { findCluster, findMachine, type MachineSubject } from './world.ts';

/** The annotation and the size reach the owner's controller through separate caches. */
export const CACHE_LAG_MS = 2 * SECOND;

/** The point at which a pool is found to be ending with more replicas than it should. */
export const OVERSIZED = 'oversized';
const BEGUN = 'begun';

export function changeFor({ pools }: Pick<Removal, 'pools'>, { uid }: ObjectRef): PoolChange | undefined {
  return pools.find(({ machines }) => machines.some(({ ref }) => ref.uid === uid));
}

interface Pool {
  readonly cluster: Cluster;
  readonly owner: Owner;
  readonly record: Records['pool'];
  /** Why its size is no longer this run's to set. */
  readonly objection?: string | undefined;
}

/** The owner as it is now. Nothing goes on while it cannot be read. */
function readPool(sequence: Sequence, change: PoolChange): Pool {
  const cluster = findCluster(sequence.world, change.cluster);
  const owner = cluster && ownerNamed(cluster, change.owner.ref);
  const title = titleOf(change.owner.ref);
  if (!cluster || owner?.ref.uid !== change.owner.ref.uid || !owner) {
    sequence.wait('read', `${title} cannot be read, or is gone`);
    return change;
  }
  const record = recordOn(owner);
  const pool = { cluster, owner, record: record ?? change.record };
  if (record ? record.at !== change.record.at : change.isResumed || hasReached(sequence.journal, owner.ref, BEGUN)) {
    return { ...pool, objection: `Somebody else has ended the change to ${title}, or begun another.` };
  }
  const isForeign =
    change.record.replicas !== '' && owner.desired !== (record ? Number(record.replicas) : change.owner.desired);
  return {
    ...pool,
    objection: isForeign
      ? `Somebody else has set ${title} to ${owner.desired} replicas, so its size is left to them.`
      : undefined,
  };
}

/** Before a Machine's turn: records the change, and waits until its pool can spare it. */
export function makeRoom(sequence: Sequence<MachineSubject>, goal: Removal, change: PoolChange, ahead: number): void {
  const { world, journal, about } = sequence;
  const pool = readPool(sequence, change);
  const { cluster, owner, record } = pool;
  const outgoing = machinesOf(cluster, owner).filter(({ ref }) => changeFor(goal, ref) === change);
  sequence.refuse(pool.objection);
  // In every pool, before any owner has its record: a rerun that finds a record takes only these.
  for (const { machines, record: own } of goal.pools) {
    for (const { ref } of machines) {
      const other = findMachine(world, ref);
      if (typeof other === 'object') {
        sequence.with({ ...other, subject: about.subject }).write(recordOutgoing(other.machine, own));
      }
    }
  }
  const beginning = beginChange(cluster, owner, change.record, change.machines);
  // A rollout adds a member before it takes one, so the quorum of today's members is no reason against it.
  sequence
    .with(change.method === 'rollout' ? { ...about, machine: undefined } : about)
    .write(beginning, { milestone: beginning?.risk === 'safe' ? undefined : beginning?.description });
  sequence.with({ ...about, subject: owner.ref }).reach(BEGUN);
  if (about.machine.deletion) return;

  const waiting = outgoing.filter(({ deletion, ref }) => !deletion && !hasReached(journal, ref, 'preflight'));
  const taken = Number(record.outgoing) - waiting.length;
  if (change.method === 'surge') waitForSuccessors(sequence, change, pool, taken + 1);
  if (change.method === 'delete-first') waitForSuccessors(sequence, change, pool, taken - ahead);
  const risk =
    taken > 0 &&
    change.method === 'delete-first' &&
    isInControlPlane(about.machine) &&
    quorumRisk(cluster, about.machine);
  sequence.wait('etcd', risk);
}

/** A successor that doctor has a finding about will not come by waiting. */
function waitForSuccessors(
  sequence: Sequence,
  change: PoolChange,
  { cluster, owner, record }: Pool,
  needed: number,
): void {
  if (needed <= 0 || !sequence.isCurrent) return;
  sequence.restOn(cluster.workload);
  const { ready, starting } = successorsIn(cluster, owner, record);
  if (ready >= needed) return;
  const suspects = new Set([...starting, owner, ...setsOf(cluster, owner)].map(({ ref }) => ref.uid));
  const concerns = (finding: Finding) =>
    isObstacle(finding) && [finding.subject, ...affectedBy(finding)].some(({ uid }) => suspects.has(uid));
  const describe = ({ subject, summary }: Finding) => `${subject.name}: ${summary}`;
  const isLate = hasWaitedLong(sequence, change, 'successor');
  const finding = sequence.world.findings.find(
    (one) => concerns(one) && (isLate || starting.some(({ ref }) => ref.uid === one.subject.uid)),
  );
  sequence.refuse(
    finding && `No successor became Ready, so no more Machines were taken away. ${describe(finding)} ${finding.advice}`,
    { finding },
  );
  // An ordinary start is not described as trouble.
  const isSlow = sequence.openFor(stepId(sequence.about.subject, 'successor')) >= MINUTE;
  const items = isSlow ? [...sequence.world.findings, ...sequence.world.waits].filter(concerns).map(describe) : [];
  sequence.wait('successor', `${Math.max(0, ready)} of ${needed} new Nodes are Ready`, {
    items: items.length > 0 ? items : starting.map(({ name }) => `${name}: starting`),
  });
}

const isObstacle = ({ severity, check }: Finding) => severity !== 'info' && check !== 'left-behind';

/** An owner does not always record when its size changed, so a finding about it can come too soon. */
function hasWaitedLong(sequence: Sequence, { stuckAfterMs }: PoolChange, title: string): boolean {
  return sequence.openFor(stepId(sequence.about.subject, title)) >= stuckAfterMs;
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
  const { cluster, owner, record } = readPool(sequence, change);
  const others = machinesOf(cluster, owner).filter(({ ref }) => ref.uid !== machine.ref.uid);
  if (isLoweredFor(record, machine.ref)) {
    const wasDeleting = ({ name }: Machine) =>
      change.cluster.machines.some((shown) => shown.name === name && shown.deletion);
    const wrong = others.find((other) => other.deletion && !isOutgoing(other, record) && !wasDeleting(other));
    sequence.refuse(
      wrong && `${titleOf(owner.ref)} took ${wrong.name} instead of ${machine.name} when its size was lowered.`,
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

/** One decrease at a time, so that each takes the Machine that it is meant for. */
export function shrinkInTurn(sequence: Sequence<MachineSubject>, change: PoolChange): void {
  const { cluster, owner, record } = readPool(sequence, change);
  const order = [...change.shrinking];
  const isAhead = ({ uid }: ObjectRef) =>
    order.includes(uid) && order.indexOf(uid) < order.indexOf(sequence.about.subject.uid);
  const first = machinesOf(cluster, owner).find(
    ({ ref, deletion }) => isAhead(ref) && !(deletion && isLoweredFor(record, ref)),
  );
  if (!first) return;
  sequence.refuse(attemptsAbout(sequence.journal, first.ref).some(hasStopped) && `${first.name} had to go first.`);
  sequence.wait('turn', `${first.name} goes first`);
}

/** An outgoing Machine that is deleting has had its own decrease, or gets none. */
export function requireRightVictim(sequence: Sequence<MachineSubject>, change: PoolChange): void {
  const { cluster, owner, record, objection } = readPool(sequence, change);
  sequence.refuse(objection);
  const going = machinesOf(cluster, owner).filter((machine) => machine.deletion && isOutgoing(machine, record));
  const unsettled = going.find(({ ref }) => !isLoweredFor(record, ref));
  sequence.wait('turn', cluster.dialect.traits.countsDeletingMachines && unsettled && `${unsettled.name} goes first`);
  const rival = wrongVictim(cluster, owner, [sequence.about.machine, ...going]);
  sequence.refuse(rival && `Stopped, since ${rival.text}.`);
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
  sequence.wait('owner', !isTaken && `waiting for ${title} to delete it`);
  sequence.reach('taken', { action, milestone: `${machine.ref.kind} deleted (no way back)` });
}

/** An owner that counts a deleting Machine replaces it only once it is gone, and the guard puts that off. */
export function lowerBehind(sequence: Sequence<MachineSubject>, change: PoolChange): void {
  const { machine } = sequence.about;
  if (!change.shrinking.has(machine.ref.uid) || isTakenByOwner(change, machine.ref)) return;
  const { cluster, owner, record, objection } = readPool(sequence, change);
  if (objection) return;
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
    const extra = Number(record.replicas) - Number(record.size);
    const reason = `${titleOf(owner.ref)} is left at ${record.replicas} replicas instead of ${record.size}, since a Machine went before its size could be lowered. delete NAME --shrink takes one away.`;
    if (extra > 0 && own.isCurrent) own.reach(OVERSIZED, { reason });
    if (change.method !== 'shrink' && change.method !== 'on-demand') {
      waitForSuccessors(own, change, pool, Number(record.outgoing));
    }
    own.wait(
      'rollout',
      change.method === 'rollout' && isMidRollout(cluster, owner) && 'the control plane has yet to finish',
    );
  }
  own.write((hasRecord(owner) || !own.isCurrent) && endChange(owner));
  if (own.isCurrent) for (const set of setsOf(cluster, owner).filter(hasRecord)) own.write(endChange(set));
  own.refuse(own.journal.attempts.get(stepId(owner.ref, OVERSIZED))?.step.reason);
}
