import pLimit from 'p-limit';
import type { Cluster } from '../../model/cluster.ts';
import { keyOf } from '../../model/object.ts';
import type { Result } from '../../model/report.ts';
import { actionId, type Permission, type PlanStep, planRepairs } from '../../policy/plan.ts';
import { type Source } from '../../sources/source.ts';
import { Stopped } from '../deadline.ts';
import { Evictions } from '../delete/evictions.ts';
import { type Execution, execute, type Intent, resultOf } from './executor.ts';
import { type Run, selectionFor } from './run.ts';
import { verify } from './verify.ts';

/** Each verification holds a few watches open. */
const MOST_VERIFICATIONS = 16;

export function intentOf(clusters: readonly Cluster[], { finding, action }: PlanStep): Intent {
  const { subject, check } = finding;
  const isSubject = ({ ref }: { ref: typeof subject }) => keyOf(ref) === keyOf(subject);
  // Two dialects can have a cluster of one name.
  const namesakes = clusters.filter(({ id }) => id === finding.cluster);
  const cluster = namesakes.find(({ machines }) => machines.some(isSubject)) ?? namesakes[0];
  if (!cluster) throw new Error(`A finding names the cluster ${finding.cluster}, which was not observed.`);
  return { cluster, machine: cluster.machines.find(isSubject), subject, check, action };
}

/** The result of a step that is not run: it is planned, or skipped for its reason. */
export function previewOf({ management }: Source, clusters: readonly Cluster[], step: PlanStep): Result {
  return resultOf(intentOf(clusters, step), step.skipped ? 'skipped' : 'planned', management.server, step.skipped);
}

/** Writes one at a time, and waits for the effects side by side. `repair`, `watch` and `delete` all come through here. */
export async function applyPlan(
  run: Run,
  clusters: readonly Cluster[],
  steps: readonly PlanStep[],
  permission: Permission,
  repaired?: ReadonlySet<string>,
): Promise<Result[]> {
  const limit = pLimit(MOST_VERIFICATIONS);
  const verifications: Promise<Result>[] = [];
  try {
    for (const step of steps) {
      const execution = await applyStep(run, intentOf(clusters, step), permission, repaired);
      const verification = limit(() => verify(run, execution));
      verification.catch(() => {});
      verifications.push(verification);
    }
  } finally {
    await Promise.allSettled(verifications);
  }
  return Promise.all(verifications);
}

export async function applyStep(
  run: Run,
  planned: Intent,
  permission: Permission,
  repaired?: ReadonlySet<string>,
): Promise<Execution> {
  const lookAgain = async (): Promise<Intent | string> => {
    const seen = await run.look(selectionFor(planned.cluster, planned.subject), { repaired });
    // The bound was applied to the whole plan. What the operator agreed to must not have become riskier since.
    const step = planRepairs(seen.findings, seen.waits, { ...permission, disruptionsLeft: () => Infinity }).find(
      ({ action }) => actionId(action) === actionId(planned.action) && action.risk === planned.action.risk,
    );
    const [blindSpot] = seen.fleet.blindSpots;
    if (step) return step.skipped ?? intentOf(seen.fleet.clusters, step);
    return blindSpot
      ? `it could not be confirmed: ${blindSpot.resource} not read (${blindSpot.reason})`
      : 'a second look showed that it no longer applies';
  };
  const execution = planned.action.write
    ? await execute(run, planned, lookAgain)
    : await drain(run, planned, await lookAgain());
  if (execution.written) run.milestone(planned.subject, planned.action.description);
  return execution;
}

/** The one action that is many writes: the evictions that the controller has not made. */
async function drain(run: Run, planned: Intent, fresh: Intent | string): Promise<Execution> {
  const finish = (outcome: Result['outcome'], reason?: string) => {
    const result = { ...resultOf(planned, outcome, undefined, reason), verified: outcome === 'applied' };
    run.results.push(result);
    return { result };
  };
  if (typeof fresh === 'string') return finish('skipped', fresh);
  try {
    await new Evictions(run, { cluster: fresh.cluster, machine: fresh.subject, node: fresh.action.target }).untilGone();
    return finish('applied');
  } catch (error) {
    if (!(error instanceof Stopped)) throw error;
    const failed = finish('failed', error.message || 'stopped before the pods were gone');
    if (run.deadline.signal.aborted) throw error;
    return failed;
  }
}
