import { clusterNodeOf } from '../../analysis/cluster-node.ts';
import { machinesOf } from '../../analysis/owners.ts';
import {
  calledOffOn,
  isOutgoing,
  isOwedToDecrease,
  recordOn,
  successorsIn,
  surplusOf,
} from '../../analysis/pool-change.ts';
import { titleOf } from '../../analysis/replacement.ts';
import type { Cluster } from '../../model/cluster.ts';
import type { Owner } from '../../model/graph.ts';
import type { Machine } from '../../model/machine.ts';
import type { Records } from '../../model/records.ts';
import { parseTime, SECOND } from '../../model/time.ts';
import { agree, count, listOf } from '../../model/words.ts';
import { doubtAbout } from './victims.ts';

/** What `undo` can do about the change that an owner has a record of. */
export type PoolUndo = { readonly record: Records['pool'] } & (
  | /** Nothing but the record is left. */ { readonly type: 'end' }
  /** The size goes back, which takes these away. None has a Node. */
  | { readonly type: 'restore'; readonly victims: readonly Machine[] }
  /** The size stays raised. `extra` are the Machines that a `delete --shrink` can take away. `why` is in sentences. */
  | { readonly type: 'call-off'; readonly why: string; readonly extra: readonly Machine[] }
  /** A control plane's rollout is stopped. `rest` is what it still finishes. A clause. */
  | { readonly type: 'stop-rollout'; readonly rest: string | undefined }
  /** The owner is at work on it by itself. */
  | { readonly type: 'goes-on'; readonly why: string }
);

export function planUndo(cluster: Cluster, owner: Owner): PoolUndo | undefined {
  const record = recordOn(owner) ?? calledOffOn(owner);
  if (!record) return undefined;
  const [title, machines] = [titleOf(owner.ref), machinesOf(cluster, owner)];
  if (owner.role === 'control-plane' && record.method !== 'delete-first') return undoRollout(cluster, owner, record);
  const owed = machines.find((machine) => isOwedToDecrease(cluster, machine));
  if (owed) return { type: 'goes-on', record, why: `The size of ${title} has been lowered for ${owed.name} already.` };
  if (surplusOf(owner, record) === 0) return { type: 'end', record };

  const excess = Math.max(0, machines.filter(({ deletion }) => !deletion).length - Number(record.size));
  const isUnused = (machine: Machine) => !machine.joined && !clusterNodeOf(cluster, machine);
  const extra = successorsIn(cluster, owner, record)
    .all.toReversed()
    .sort((a, b) => Number(isUnused(b)) - Number(isUnused(a)))
    .slice(0, excess);
  const callOff = (why: string, movable: readonly Machine[] = []) =>
    ({ type: 'call-off', record, why, extra: movable }) as const;
  if (!cluster.workload.read) return callOff(`Its Nodes were not read: ${cluster.workload.reason}.`);
  if (owner.pause?.stops === 'everything') return callOff(`It is paused: ${owner.pause.reason}.`);
  if (extra.length < excess) return callOff('It has more Machines than the replace has added.');
  // An owner that still counts a deleting Machine has one to take, even with no extra Machine running.
  const counted = cluster.dialect.traits.countsDeletingMachines ? machines.filter(({ deletion }) => deletion) : [];
  const obstacle = doubtAbout(cluster, owner, { chosen: extra.length > 0 ? extra : counted });
  if (obstacle) return callOff(`It is not lowered, since ${obstacle.text}. ${obstacle.advice}`);

  const used = extra.filter((machine) => !isUnused(machine)).map(({ name }) => name);
  if (used.length > 0) {
    return callOff(
      `${listOf(used)} ${agree(used.length, 'has a Node', 'have Nodes')}, which may have pods by now.`,
      extra,
    );
  }
  const doubt = doubtAbout(cluster, owner, { chosen: extra, chosenBy: 'annotation' });
  return doubt
    ? callOff(`It is not lowered, since ${doubt.text}.`, extra)
    : { type: 'restore', record, victims: extra };
}

function undoRollout(cluster: Cluster, owner: Owner, record: Records['pool']): PoolUndo {
  const [title, machines] = [titleOf(owner.ref), machinesOf(cluster, owner)];
  const after = owner.rollout?.after ?? 0;
  const rest = stepUnderWay(owner, machines);
  const isToGo = (one: Machine) => !one.deletion && (isOutgoing(one, record) || one.createdAt < after);
  if (record.method === 'rollout' && machines.some(isToGo)) {
    // This plugin sets a time just after the creation of a member that was there when it began.
    return after > (parseTime(record.at) ?? 0) + SECOND
      ? { type: 'goes-on', record, why: `${title} goes on with a rollout that somebody else has asked for since.` }
      : { type: 'stop-rollout', record, rest };
  }
  return rest ? { type: 'goes-on', record, why: describeRest(owner, rest) } : { type: 'end', record };
}

export function describeRest({ ref }: Owner, rest: string): string {
  return `${titleOf(ref)} finishes the step that it has begun: ${rest}. Run this again afterwards.`;
}

function stepUnderWay({ desired }: Owner, machines: readonly Machine[]): string | undefined {
  const deleting = machines.find(({ deletion }) => deletion);
  if (deleting) return `${deleting.name} is being deleted`;
  if (desired === undefined || machines.length === desired) return undefined;
  return `it has ${count(machines.length, 'member')}, and ${machines.length > desired ? 'deletes one of its own choice' : 'creates one'} to get back to ${desired}`;
}
