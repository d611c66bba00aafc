import { workloadOf } from '../../../model/cluster.ts';
import { uniqueBy } from '../../../model/collections.ts';
import type { PlanStep } from '../../../model/plan.ts';
import type { Result } from '../../../model/report.ts';
import { whyUnverified } from '../../../plan/steps/effects.ts';
import type { Attempt } from '../../../plan/steps/journal.ts';
import type { Source } from '../../../sources/source.ts';

function resultOf(
  step: PlanStep,
  { management }: Source,
  outcome: Pick<Result, 'outcome'> & Partial<Result>,
): Result[] {
  const { action, cluster, subject, check } = step;
  if (!action) return [];
  const { risk, target, description, canLose, undo } = action;
  const server = action.side === 'workload' ? cluster && workloadOf(cluster)?.server : management.server;
  const where = { cluster: step.clusterId, server, subject, check };
  return [
    {
      action: action.action,
      risk,
      target,
      description,
      canLose,
      undo,
      ...where,
      verified: false,
      reason: undefined,
      ...outcome,
    },
  ];
}

/** The writes of a plan, as the dry run and the prompt show them. With `refusal`, none of them will be made. */
export function previewOf(steps: readonly PlanStep[], source: Source, refusal?: string): Result[] {
  // A drain is recorded before the DELETE and again after it. Any other write that stands twice is made once.
  const distinct = uniqueBy(steps, (step) => (step.action?.action === 'record-drain' ? step : step.id));
  return distinct.flatMap((step) => {
    const reason = step.state === 'refused' ? step.reason : refusal;
    return resultOf(step, source, { outcome: reason ? 'skipped' : 'planned', reason, condition: step.condition });
  });
}

/** What became of each write that was tried, and of those in the last plan that were refused. */
export function resultsOf(
  attempts: readonly Attempt[],
  last: readonly PlanStep[],
  source: Source,
  now: number,
): Result[] {
  const [tried, planned] = [new Set(attempts.map(({ step }) => step.id)), new Set(last.map(({ id }) => id))];
  return [
    ...attempts.flatMap((attempt) => {
      const { step, outcome, retry, verified = false } = attempt;
      // It did not go through at first, and then was no longer needed.
      if (retry && !planned.has(step.id)) return [];
      const reason = attempt.reason ?? (verified ? undefined : whyUnverified(attempt, now));
      return resultOf(step, source, { outcome, verified, reason });
    }),
    ...previewOf(
      last.filter(({ id, state }) => state === 'refused' && !tried.has(id)),
      source,
    ),
  ];
}
