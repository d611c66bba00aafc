import { rolloutTime } from '../../actions/pool.ts';
import { ailmentOf, membersOf } from '../../analysis/etcd-members.ts';
import { machinesOf, ownersOf } from '../../analysis/owners.ts';
import { isLoweredFor, isOnDemand, isServing, recordOn, sharedTaints } from '../../analysis/pool-change.ts';
import type { Cluster } from '../../model/cluster.ts';
import type { Owner } from '../../model/graph.ts';
import type { Machine } from '../../model/machine.ts';
import type { Records } from '../../model/records.ts';
import type { DeleteOptions } from '../../model/request.ts';
import { formatTime } from '../../model/time.ts';
import { listOf } from '../../model/words.ts';
import { compareSets, whyRival } from './victims.ts';

const METHODS = [
  /** Raise the size, wait for the new Node, take an old Machine away, and lower the size with the last ones. */
  'surge',
  /** Delete an old Machine, and wait for the one that its owner makes instead. The size is left alone. */
  'delete-first',
  /** Delete an old Machine. Its owner has no size, and makes one if pods need it. */
  'on-demand',
  /** Have a control plane replace its own members. */
  'rollout',
  /** Take Machines away, and lower the size for each. */
  'shrink',
] as const;

export type PoolOptions = Pick<DeleteOptions, 'pool' | 'parallel' | 'waitForApps'>;

export type Method = (typeof METHODS)[number];

/** What `replace` or `delete --shrink` does to one owner. */
export interface PoolChange {
  /** As they were when the plan was shown. */
  readonly cluster: Cluster;
  readonly owner: Owner;
  readonly machines: readonly Machine[];
  readonly method: Method;
  /** The record that an earlier run left on the owner, or the one that this run will write. */
  readonly record: Records['pool'];
  readonly isResumed: boolean;
  /** The `at` of a record that has run its course, and that this change overwrites. */
  readonly supersedes: string | undefined;
  readonly stuckAfterMs: number;
  /** The uids of the Machines that take the size down with them. */
  readonly shrinking: ReadonlySet<string | undefined>;
  /** A successor with any other taint is no place for the pods that are to move. */
  readonly usualTaints: readonly string[] | undefined;
}

/** An owner that has a record goes on as it began. `at` is when the change began, which is the same for all its pools. */
export function planChange(
  cluster: Cluster,
  owner: Owner,
  named: readonly Machine[],
  {
    at,
    stuckAfterMs,
    supersedes,
    ...options
  }: PoolOptions & { readonly at: string; readonly stuckAfterMs: number; readonly supersedes?: string | undefined },
): PoolChange {
  const earlier = supersedes ? undefined : recordOn(owner);
  const resumed = METHODS.find((method) => method === earlier?.method);
  const method = resumed ?? methodFor(cluster, owner, named, options);
  const machines = inTurn(cluster, named);
  const record = resumed && earlier ? earlier : { ...firstRecord(cluster, owner, machines, method, options), at };

  const surplus = Number(record.replicas) - Number(record.size);
  const lowered = machines.filter(({ ref }) => isLoweredFor(record, ref));
  const last = surplus > 0 ? machines.filter((machine) => !lowered.includes(machine)).slice(-surplus) : [];
  const shrinking = new Set([...lowered, ...last].map(({ ref }) => ref.uid));
  const peers = machines.length > 0 ? machinesOf(cluster, owner) : [];
  const usualTaints = sharedTaints(cluster, machines) ?? sharedTaints(cluster, peers);
  const isResumed = resumed !== undefined;
  return { cluster, owner, machines, method, record, isResumed, supersedes, stuckAfterMs, shrinking, usualTaints };
}

/** In the order in which their owner would take them, so that none is in the way of another's decrease. */
function inTurn(cluster: Cluster, machines: readonly Machine[]): Machine[] {
  const sick = sickMembers(cluster);
  return machines.toSorted(
    (a, b) =>
      Number(!a.deletion) - Number(!b.deletion) ||
      Number(!sick.includes(a)) - Number(!sick.includes(b)) ||
      compareSets(ownersOf(cluster, a)[0], ownersOf(cluster, b)[0]) ||
      Number(!whyRival(cluster, a)) - Number(!whyRival(cluster, b)),
  );
}

/** Whether a successor is there before the Machine that it replaces goes. */
export function addsFirst({ method, owner }: PoolChange): boolean {
  return method === 'surge' || (method === 'rollout' && !owner.rollout?.removesFirst);
}

function sickMembers(cluster: Cluster): Machine[] {
  return membersOf(cluster).flatMap((member) => (ailmentOf(member) && member.machine) || []);
}

/** Why a control plane cannot replace just these members by its own rollout. A clause about it. */
export function whyNoRollout(cluster: Cluster, owner: Owner, named: readonly Machine[]): string | undefined {
  const names = (machines: readonly Machine[]) => listOf(machines.map(({ name }) => name));
  if (!cluster.dialect.patches.rollOut?.(owner.ref, null)) return 'has no known way to add a member first';
  const sick = sickMembers(cluster);
  if (sick.length > 0) return `adds no member beside the unhealthy ${names(sick)}`;
  const older = machinesOf(cluster, owner).filter((one) => !named.includes(one) && one.createdAt < rolloutTime(named));
  return older.length > 0
    ? `adds a member first only in a rollout, which would take the older ${names(older)} too`
    : undefined;
}

function methodFor(cluster: Cluster, owner: Owner, named: readonly Machine[], { pool }: PoolOptions): Method {
  const { dialect } = cluster;
  if (pool === 'shrink') return 'shrink';
  if (owner.role === 'control-plane') {
    return pool === 'replace' && !whyNoRollout(cluster, owner, named) ? 'rollout' : 'delete-first';
  }
  if (isOnDemand(cluster, owner)) return 'on-demand';
  const canSurge =
    owner.desired !== undefined && !owner.sizer && owner.role !== 'pool' && dialect.patches.scaleDownFirst;
  return pool === 'replace' && canSurge ? 'surge' : 'delete-first';
}

function firstRecord(
  cluster: Cluster,
  owner: Owner,
  machines: readonly Machine[],
  method: Method,
  { parallel }: PoolOptions,
) {
  const desired = owner.desired ?? 0;
  const sizes = {
    surge: [desired, desired + Math.min(parallel, machines.length)],
    shrink: [desired - machines.length, desired],
  };
  const [size = '', replicas = ''] = method === 'surge' || method === 'shrink' ? sizes[method].map(String) : [];
  const others = machinesOf(cluster, owner).filter((machine) => !machines.includes(machine) && !machine.deletion);
  const ready = others.filter((machine) => isServing(cluster, machine));
  const counts = { outgoing: String(machines.length), others: String(others.length), ready: String(ready.length) };
  const after = method === 'rollout' ? owner.rollout?.after : undefined;
  return { method, size, replicas, ...counts, lowered: '', ...(after && { rolloutBefore: formatTime(after) }) };
}
