import { uniqueBy } from '../../model/collections.ts';
import type { Fault } from '../../model/graph.ts';
import type { MachineEvent } from '../../model/machine.ts';
import type { Condition, ObjectRef } from '../../model/object.ts';
import { fromCondition, fromEvent, type Observation } from '../../model/observation.ts';

const MOST_WARNINGS = 2;
/** Two passes of a controller wrote at once. The next goes through. */
const LOST_RACE = /the object has been modified/;

// Providers name their conditions freely, so only the last word tells which status is the bad one.
const BAD_WHEN_TRUE = /(Degraded|Failure|Failed|Failing|Error|Frozen|Stalled)$/;
const NEITHER =
  /(Paused|Deleting|Updating|Upgrading|Creating|RollingOut|Scaling(Up|Down)?|Remediating|Progressing|Reconciling|Terminating|Pressure|Disabled)$/;

/** These sum an object up. The others may be about something optional. */
const VERDICT = /^(Ready|Available)$|Healthy(Condition)?$/;
const PROGRESS_REASON =
  /^(Waiting|Creating|Provisioning|Updating|Upgrading|Scaling|RollingUpdate|Deleting|Cloning|PoweringOn)|(InProgress|Started|Creating|Updating|Provisioning|creating|updating)$/;
const ERROR_WORDS = /\b(fail(ed|ure|s)?|error|denied|forbidden|invalid|exceeded|unable|cannot)\b/i;

export function isFailing({ type, status, message, severity }: Condition): boolean {
  if (status === 'False' && severity === 'Error' && NEITHER.test(type)) return true;
  if (BAD_WHEN_TRUE.test(type)) return status === 'True';
  return !NEITHER.test(type) && (status === 'False' || (status === 'Unknown' && Boolean(message)));
}

/** A provider that is being throttled says nothing about what it manages. */
export function isThrottled(text: string): boolean {
  return /rate.?limit|throttl/i.test(text);
}

export function toFault(object: ObjectRef, condition: Condition): Fault {
  const { type, reason = '', severity, message = '' } = condition;
  const soundsLikeProgress = severity === 'Info' || (severity !== 'Error' && PROGRESS_REASON.test(reason));
  return {
    ...fromCondition(object, condition),
    isVerdict: (VERDICT.test(type) || BAD_WHEN_TRUE.test(type)) && !isThrottled(reason + message),
    isProgress: soundsLikeProgress && !namesAnError(condition),
  };
}

/** It says in so many words that something went wrong, where a False condition may only be a step on the way. */
export function namesAnError({ reason = '', message = '' }: Pick<Condition, 'reason' | 'message'>): boolean {
  return (/Fail|Error/.test(reason) || ERROR_WORDS.test(message)) && !LOST_RACE.test(message);
}

/**
 * Errors before waits, and those with a message first. A summary such as Ready repeats another's message, which is
 * then given once.
 */
export function faultsIn(object: ObjectRef, conditions: readonly Condition[]): Fault[] {
  const failing = conditions.filter(isFailing);
  if (failing.length === 0) return [];
  const ranked = failing.map((condition) => {
    const { type, status, reason, message } = condition;
    const fault = toFault(object, condition);
    const flaws = [!message, fault.isProgress, status === 'Unknown', type === 'Ready' || type === 'Available'];
    return { fault, says: message || reason || type, rank: flaws.reduce((sum, flaw) => 2 * sum + Number(flaw), 0) };
  });
  const verdicts = new Set(ranked.filter(({ fault }) => fault.isVerdict).map(({ says }) => says));
  return uniqueBy(
    ranked.sort((a, b) => a.rank - b.rank),
    ({ says }) => says,
  ).map(({ fault, says }) => ({ ...fault, isVerdict: verdicts.has(says) }));
}

export function recentWarnings(object: ObjectRef, events: readonly MachineEvent[], since = 0): Observation[] {
  const warnings = events.filter((event) => event.warning && event.at >= since && !LOST_RACE.test(event.message));
  if (warnings.length === 0) return [];
  return uniqueBy(warnings, (event) => event.reason)
    .slice(0, MOST_WARNINGS)
    .map((event) => fromEvent(object, event));
}
