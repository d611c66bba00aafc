import type { EventObject } from '../../model/builtin-objects.ts';
import type { Owner } from '../../model/graph.ts';
import { found, isAbsent } from '../../model/named-reads.ts';
import type { DisruptionBudget, NodePool } from '../../model/node-pool.ts';
import { refTo } from '../../model/object.ts';
import { fromCondition, fromEvent } from '../../model/observation.ts';
import type { Read } from '../../model/read.ts';
import { HOUR, MINUTE, parseDuration, parseTime } from '../../model/time.ts';
import { toMachineEvent } from '../shared/events.ts';
import { deletingSince } from '../shared/machine.ts';
import { plainOwner } from '../shared/owners.ts';
import { changedAt, conditionOn, unmet } from './conditions.ts';
import { KEYS, type NodeClass, type NodePoolObject } from './kinds.ts';
import { type Attempt, failedLaunchesOf } from './launches.ts';

export interface Surroundings {
  readonly now: number;
  readonly nodeClass: Read<NodeClass | undefined>;
  readonly events: readonly EventObject[];
  readonly attempts: readonly Attempt[];
  readonly pending: NodePool['pending'];
}

const DAY = 24 * HOUR;
/** Karpenter repeats an Event more often than this for as long as its cause lasts. */
const CURRENT_MS = 10 * MINUTE;

export function toNodePool(pool: NodePoolObject, surroundings: Surroundings): NodePool {
  const { spec, status, metadata } = pool;
  const { group, kind, name } = spec?.template?.spec?.nodeClassRef ?? {};
  const nodeClass = found(surroundings.nodeClass);
  const labels = { ...spec?.template?.metadata?.labels, [KEYS.pool]: metadata.name };
  const { budgets = [{ nodes: '10%' }], consolidateAfter = '0s', consolidationPolicy } = spec?.disruption ?? {};
  const budgetsFor = (reason: string) =>
    budgets.filter(({ reasons }) => reasons?.includes(reason) ?? true).map(toBudget);
  return {
    ref: refTo(pool),
    annotations: metadata.annotations ?? {},
    classRef: nodeClass ? refTo(nodeClass) : kind && name ? { apiVersion: `${group}/`, kind, name } : undefined,
    size: spec?.replicas,
    fault: faultOf(pool, surroundings),
    limits: Object.entries(spec?.limits ?? {}).map(([resource, limit]) => ({
      resource,
      limit,
      used: status?.resources?.[resource] ?? '0',
    })),
    budgets: budgetsFor('Drifted'),
    consolidation: {
      after: consolidateAfter,
      onlyEmpty: consolidationPolicy === 'WhenEmpty',
      budgets: { empty: budgetsFor('Empty'), underutilized: budgetsFor('Underutilized') },
    },
    requirements: [
      ...Object.entries(labels).map(([key, value]) => ({ key, operator: 'In', values: [value] })),
      ...(spec?.template?.spec?.requirements ?? []),
    ],
    taints: spec?.template?.spec?.taints ?? [],
    pending: surroundings.pending,
    failedLaunches: failedLaunchesOf(pool, surroundings.attempts),
    emptyLaunches: surroundings.attempts.flatMap(({ at, wasEmpty }) => (wasEmpty ? at : [])),
    removesEmptyNodes: consolidateAfter !== 'Never' && spec?.replicas === undefined,
  };
}

/** Only a static pool has a size to fall short of. What its conditions say is the NodePool's `fault`. */
export function toOwner(pool: NodePoolObject): Owner {
  const desired = pool.spec?.replicas;
  const reported = { replicas: pool.status?.nodes ?? 0, ready: undefined, upToDate: undefined };
  return { ...plainOwner(pool, 'pool'), ...(desired !== undefined && { desired, reported }) };
}

function toBudget(budget: { nodes?: string; schedule?: string; duration?: string }): DisruptionBudget {
  const { nodes = '10%', schedule, duration = '' } = budget;
  if (!schedule) return { nodes, window: undefined };
  const periodMs = periodOf(schedule);
  const text = `for ${duration} from "${schedule}" (UTC)`;
  const durationMs = parseDuration(duration) ?? 0;
  return { nodes, window: { text, schedule, durationMs, periodMs, isAlwaysOn: durationMs >= periodMs } };
}

/** The longest that a cron schedule can take to come round, up to a month. */
function periodOf(schedule: string): number {
  if (/^@(hourly|daily|midnight)$|^\S+ \S+ \* \* \*$/.test(schedule)) return DAY;
  return /^@weekly$|^\S+ \S+ \* \* \S+$/.test(schedule) ? 7 * DAY : 31 * DAY;
}

/** The pool's own conditions say only that its class is at fault. The class says why. */
function faultOf(pool: NodePoolObject, { nodeClass, events, now }: Surroundings): NodePool['fault'] {
  const { kind = 'NodeClass', name = '' } = pool.spec?.template?.spec?.nodeClassRef ?? {};
  const object = found(nodeClass);
  const [ready, classReady] = [conditionOn(pool, 'Ready'), object && conditionOn(object, 'Ready')];
  const own = unmet(pool, ['ValidationSucceeded', 'NodeClassReady']);
  const fault = (why: string, since: number | undefined, reported = own) => ({
    why,
    since: since ?? parseTime(pool.metadata.creationTimestamp) ?? 0,
    reported,
  });
  if (deletingSince(pool) !== undefined) return undefined;
  if (deletingSince(object) !== undefined) {
    return fault(
      `its ${kind} ${name} is being deleted, and stays for as long as NodeClaims use it`,
      deletingSince(object),
    );
  }
  if (object && classReady && classReady.status !== 'True') {
    const causes = unmet(object);
    const reported = causes.length > 0 ? causes : [fromCondition(refTo(object), classReady)];
    return { ...fault(`its ${kind} ${name} is not ready`, changedAt(classReady), reported), isInClass: true };
  }
  if (ready && ready.status !== 'True') {
    const isMissing = isAbsent(nodeClass) || own.some(({ reason }) => reason === 'NodeClassNotFound');
    const why = isMissing ? `its ${kind} ${name} does not exist` : 'it is not ready';
    return fault(why, changedAt(ready), own.length > 0 ? own : [fromCondition(refTo(pool), ready)]);
  }
  const event = events.find(
    (one) => one.reason === 'NoCompatibleInstanceTypes' && now - toMachineEvent(one).at < CURRENT_MS,
  );
  return (
    event && {
      why: 'no instance type that is available meets its requirements',
      since: parseTime(event.firstTimestamp) ?? toMachineEvent(event).at,
      reported: [fromEvent(refTo(pool), toMachineEvent(event))],
    }
  );
}
