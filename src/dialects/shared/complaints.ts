import { uniqueBy } from '../../model/collections.ts';
import type { MachineEvent } from '../../model/machine.ts';
import type { Condition } from '../../model/object.ts';
import { quote } from '../../model/words.ts';

const MOST_WARNINGS = 2;

/** Conditions for which False is the good state. */
const NEGATIVE_POLARITY = new Set(['Paused', 'Deleting', 'Updating', 'RollingOut', 'ScalingUp', 'ScalingDown']);

function describeCondition({ type, status, reason, message }: Condition): string {
  return `${type}=${status}${reason ? ` (${reason})` : ''}${message ? `: ${quote(message)}` : ''}`;
}

/** Those with a message first. A summary such as Ready repeats another's message, which is then given once. */
export function failingConditions(conditions: readonly Condition[]): string[] {
  const failing = conditions
    .filter(({ type, status }) => status === 'False' && !NEGATIVE_POLARITY.has(type))
    .sort((a, b) => Number(!a.message) - Number(!b.message) || Number(a.type === 'Ready') - Number(b.type === 'Ready'));
  return uniqueBy(failing, ({ type, reason, message }) => message || reason || type).map(describeCondition);
}

export function recentWarnings(events: readonly MachineEvent[], since = 0): string[] {
  const warnings = events.filter((event) => event.warning && event.at >= since);
  return uniqueBy(warnings, (event) => event.reason)
    .slice(0, MOST_WARNINGS)
    .map(({ reason, message }) => `event ${reason}: ${quote(message)}`);
}
