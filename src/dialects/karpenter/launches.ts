import type { EventObject } from '../../model/builtin-objects.ts';
import { groupBy, present, uniqueBy } from '../../model/collections.ts';
import type { FailedLaunches } from '../../model/node-pool.ts';
import { refTo } from '../../model/object.ts';
import { fromCondition, fromEvent, fromStatus, type Observation } from '../../model/observation.ts';
import { latest, MINUTE, parseTime } from '../../model/time.ts';
import { toMachineEvent } from '../shared/events.ts';
import { poolNameOf } from './claim.ts';
import { changedAt, conditionOn, trueSince, unmet } from './conditions.ts';
import { GROUP, type NodeClaim, type NodePoolObject } from './kinds.ts';

/** One NodeClaim's try at becoming a Node. Those that are still under way, with no error, are left out. */
export interface Attempt {
  readonly name: string;
  readonly pool: string | undefined;
  readonly at: number;
  /** Undefined when it succeeded. */
  readonly failure: Observation | undefined;
  /** It became a Node, which was removed again as empty. */
  readonly wasEmpty?: boolean;
}

/** Karpenter deletes a claim at once with these, so its Events are all that is left of it. */
const GIVES_UP = new Set(['InsufficientCapacityError', 'NodeClassNotReady']);
/** A claim that is outdated this soon was outdated from the start, and so will its successor be. */
const AT_ONCE_MS = 5 * MINUTE;

const claimRef = (name: string) => ({ apiVersion: `${GROUP}/v1`, kind: 'NodeClaim', name });

export function attemptsByPool(claims: readonly NodeClaim[], events: readonly EventObject[]) {
  const existing = new Set<string | undefined>(claims.map(({ metadata }) => metadata.name));
  const gone = groupBy(events, ({ involvedObject: about }) => (existing.has(about?.name) ? undefined : about?.name));
  const attempts = [...claims.map(attemptOf), ...[...gone].map(([name, own]) => pastAttempt(name, own))];
  return groupBy(present(attempts), ({ pool }) => pool);
}

function attemptOf(claim: NodeClaim): Attempt | undefined {
  const { name, creationTimestamp } = claim.metadata;
  const attempt = { name, pool: poolNameOf(claim), at: parseTime(creationTimestamp) ?? 0 };
  const [error] = unmet(claim, ['Launched']);
  if (error) return { ...attempt, failure: error };
  const hasSettled = trueSince(claim, 'Registered') !== undefined && trueSince(claim, 'Drifted') === undefined;
  return hasSettled ? { ...attempt, failure: undefined } : undefined;
}

/** Each change of a condition leaves an Event, whose reason is the condition's type. */
function pastAttempt(name: string, objects: readonly EventObject[]): Attempt | undefined {
  const events = objects.map(toMachineEvent).sort((a, b) => a.at - b.at);
  const turnedTrue = (type: string) =>
    events.find(({ reason, message }) => reason === type && message.includes('-> True'));
  const [launched, registered, drifted] = ['Launched', 'Registered', 'Drifted'].map(turnedTrue);
  // A claim's name is its pool's, plus a random suffix.
  const attempt = { name, pool: name.replace(/-[^-]+$/, ''), at: events[0]?.at ?? 0 };
  const refusal = events.find(({ reason }) => GIVES_UP.has(reason) || (reason === 'Launched' && !launched));
  const ref = claimRef(name);
  if (refusal) {
    const message = refusal.message.replace(`NodeClaim ${name} event: `, '');
    return { ...attempt, failure: fromEvent(ref, { ...refusal, message }) };
  }
  if (!launched) return undefined;
  if (!registered) {
    return { ...attempt, failure: fromStatus(ref, { meaning: 'its instance was launched, but no Node registered' }) };
  }
  const isOutdated = drifted && drifted.at - launched.at < AT_ONCE_MS;
  const wasEmpty = events.some(
    ({ reason, message }) => reason === 'DisruptionTerminating' && message.includes('Empty'),
  );
  return {
    ...attempt,
    wasEmpty,
    failure: isOutdated ? { ...fromEvent(ref, drifted), meaning: 'it drifted at once' } : undefined,
  };
}

/** Failures that a later success has followed are ordinary: Karpenter falls back on other instance types. */
export function failedLaunchesOf(pool: NodePoolObject, attempts: readonly Attempt[]): FailedLaunches | undefined {
  const lastSuccess = attempts.reduce((last, { at, failure }) => (failure ? last : latest(last, at)), 0);
  const failed = attempts.filter(({ at, failure }) => failure && at > lastSuccess).sort((a, b) => b.at - a.at);
  const health = conditionOn(pool, 'NodeRegistrationHealthy');
  const unhealthySince = health?.status === 'False' ? (changedAt(health) ?? 0) : undefined;
  const verdict = health && unhealthySince !== undefined && unhealthySince >= lastSuccess ? health : undefined;
  if (!verdict && failed.length < 2) return undefined;
  return {
    since: Math.min(failed.at(-1)?.at ?? Infinity, (verdict && unhealthySince) ?? Infinity),
    lastAt: latest(0, failed[0]?.at, unhealthySince),
    machines: failed.map(({ name }) => claimRef(name)),
    reported: present([
      ...uniqueBy(
        present(failed.map(({ failure }) => failure)),
        ({ reason, message = '' }) => `${reason} ${message.slice(0, 40)}`,
      ),
      verdict && fromCondition(refTo(pool), verdict),
    ]),
  };
}
