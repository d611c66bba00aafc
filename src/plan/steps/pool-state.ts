import { ownerNamed } from '../../analysis/owners.ts';
import { recordOn } from '../../analysis/pool-change.ts';
import { titleOf } from '../../analysis/replacement.ts';
import type { Cluster } from '../../model/cluster.ts';
import type { Owner } from '../../model/graph.ts';
import type { Records } from '../../model/records.ts';
import { agree, listOf } from '../../model/words.ts';
import type { PoolChange } from '../pools/change.ts';
import { strayVictims } from '../pools/victims.ts';
import { hasReached, type Journal } from './journal.ts';
import type { Sequence } from './sequence.ts';
import { findCluster } from './world.ts';

/** The point at which this run has seen its record on the owner. */
export const BEGUN = 'begun';

export interface Pool {
  readonly cluster: Cluster;
  readonly owner: Owner;
  readonly record: Records['pool'];
  /** Why its size is no longer this run's to set. */
  readonly objection?: string | undefined;
}

/** The owner as it is now. Nothing goes on while it cannot be read. */
export function readPool(sequence: Sequence, change: PoolChange): Pool {
  const cluster = findCluster(sequence.world, change.cluster);
  const owner = cluster && ownerNamed(cluster, change.owner.ref);
  const title = titleOf(change.owner.ref);
  if (!cluster || owner?.ref.uid !== change.owner.ref.uid || !owner) {
    sequence.wait('read', `${title} cannot be read, or is gone`);
    return change;
  }
  const record = recordOn(owner)?.at === change.supersedes ? undefined : recordOn(owner);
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

/** The first time that this run sent a lower size to the owner. Only such writes name Machines. */
export function firstDecrease({ attempts }: Journal, { ref }: Owner) {
  return [...attempts.values()].find(
    ({ outcome, step: { action } }) =>
      outcome !== 'skipped' && action?.action === 'scale' && action.names && action.target.uid === ref.uid,
  )?.step;
}

/** Says which Machines have gone, unnamed, since the size was lowered. A sentence. */
export function whoElseWent({ journal }: Sequence, change: PoolChange, { cluster, owner, record }: Pool) {
  const before = record.lowered && (firstDecrease(journal, owner)?.cluster ?? change.cluster);
  const names = before ? strayVictims(before, cluster, owner, change.machines).map(({ name }) => name) : [];
  return names.length > 0
    ? `${listOf(names)} ${agree(names.length, 'was', 'were')} not named, and went after the size of ${titleOf(owner.ref)} was lowered. Check the applications that ran there.`
    : undefined;
}
