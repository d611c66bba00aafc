import { type Condition, conditionOf } from '../../model/object.ts';
import { parseTime } from '../../model/time.ts';
import { quote } from '../../model/words.ts';

interface Reporter {
  readonly status?: { readonly conditions?: readonly Condition[] };
}

/** These say only that another condition is not True, or that nothing is known yet. */
const SAYS_NOTHING = new Set(['AwaitingReconciliation', 'ReconcilingDependents', 'UnhealthyDependents']);

export const conditionOn = ({ status }: Reporter, type: string) => conditionOf(status?.conditions, type);
export const changedAt = (condition: Condition | undefined) => parseTime(condition?.lastTransitionTime);

export function trueSince(object: Reporter, type: string): number | undefined {
  const condition = conditionOn(object, type);
  return condition?.status === 'True' ? (changedAt(condition) ?? 0) : undefined;
}

export function describe({ type, status, reason, message }: Condition): string {
  return `${type}=${status}${reason ? ` (${reason})` : ''}${message && message !== reason ? `: ${quote(message)}` : ''}`;
}

/** Karpenter writes Unknown both while it waits and when it fails. The reason tells them apart. */
export function unmet({ status }: Reporter, types?: readonly string[]): Condition[] {
  return (status?.conditions ?? []).filter(
    ({ type, status: value, reason = '' }) =>
      value !== 'True' && !SAYS_NOTHING.has(reason) && (types?.includes(type) ?? true),
  );
}
