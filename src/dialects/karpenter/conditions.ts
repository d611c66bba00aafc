import { type Condition, conditionOf, type KubeObject, refTo } from '../../model/object.ts';
import { fromCondition, type Observation } from '../../model/observation.ts';
import { parseTime } from '../../model/time.ts';

interface Reporter extends KubeObject {
  readonly status?: { readonly conditions?: readonly Condition[] };
}

/** These say only that another condition is not True, that there is no Node yet, or that nothing is known yet. */
const SAYS_NOTHING = new Set([
  'AwaitingReconciliation',
  'ReconcilingDependents',
  'UnhealthyDependents',
  'NodeNotFound',
]);

export const conditionOn = ({ status }: Reporter, type: string) => conditionOf(status?.conditions, type);
export const changedAt = (condition: Condition | undefined) => parseTime(condition?.lastTransitionTime);

export function trueSince(object: Reporter, type: string): number | undefined {
  const condition = conditionOn(object, type);
  return condition?.status === 'True' ? (changedAt(condition) ?? 0) : undefined;
}

/** Karpenter writes Unknown both while it waits and when it fails. The reason tells them apart. */
export function unmet(object: Reporter, types?: readonly string[]): Observation[] {
  return (object.status?.conditions ?? [])
    .filter(
      ({ type, status, reason = '' }) =>
        status !== 'True' && !SAYS_NOTHING.has(reason) && (types?.includes(type) ?? true),
    )
    .map((condition) => fromCondition(refTo(object), condition));
}
