import { ACTIONS, type Allowance } from '../model/action.ts';
import { OperatorError, usageError } from '../model/errors.ts';
import { type Finding, findingId } from '../model/finding.ts';
import { keyOf } from '../model/object.ts';
import type { Operator } from '../model/progress.ts';
import type { Report, Result } from '../model/report.ts';
import type { Request, WriteOptions } from '../model/request.ts';
import { count } from '../model/words.ts';
import {
  actionId,
  isAllowed,
  isDisruption,
  OVER_THE_LIMIT,
  type Permission,
  type PlanStep,
  planRepairs,
} from '../policy/plan.ts';
import type { LiveSource, Source } from '../sources/source.ts';
import { Deadline, Stopped } from './deadline.ts';
import { applyPlan, previewOf } from './execute/apply-plan.ts';
import { Run } from './execute/run.ts';
import { CONTROLLER_PATIENCE_MS } from './execute/verify.ts';
import { reportOf } from './report.ts';
import { type Survey, survey } from './survey.ts';

/** Far more than any chain of causes, and a bound all the same. */
const MOST_ROUNDS = 10;

/** The plan alone. It needs no cluster, so it also works on a snapshot. */
export async function planRepair(source: Source, request: Request, options: WriteOptions): Promise<Report> {
  requireNames(request, options.allow);
  const seen = await survey(source, request);
  const plan = planRepairs(seen.findings, seen.waits, permissionOf(request, options, []));
  const results = plan.map((step) => previewOf(source, seen.fleet.clusters, step));
  return reportOf(source, seen, { results, notes: notesOn(plan, results, options) });
}

/** Diagnoses, confirms, applies and verifies, and repeats for as long as a repair uncovers another. */
export async function repair(
  source: LiveSource,
  request: Request,
  options: WriteOptions,
  operator: Operator,
): Promise<Report> {
  if (options.dryRun) {
    return new Deadline(request.signal, options.timeoutMs).within(() => planRepair(source, request, options));
  }
  requireNames(request, options.allow);
  const run = new Run(source, request, options, operator);
  const [tried, repaired] = [new Set<string>(), new Set<string>()];
  let seen = await run.look(request.selection);
  const firstPlan = planRepairs(seen.findings, seen.waits, permissionOf(request, options, []));
  let skipped: Result[] = [];
  let stopped: Report['stopped'];
  try {
    for (let round = 0; round < MOST_ROUNDS; round++) {
      const permission = permissionOf(request, options, run.results);
      const isUntried = (action: PlanStep['action']) => !tried.has(actionId(action));
      const untried = (findings: readonly Finding[]) =>
        findings.map((one) => ({ ...one, actions: one.actions.filter(isUntried) }));
      const plan = planRepairs(untried(seen.findings), untried(seen.waits), permission);
      const previews = plan.map((step) => previewOf(source, seen.fleet.clusters, step));
      skipped = previews.filter(({ outcome }) => outcome === 'skipped');
      const steps = plan.filter((step) => !step.skipped);
      if (steps.length === 0) break;
      await run.confirm({ plan: previews, preflight: undefined, question: `Apply ${count(steps.length, 'repair')}?` });
      for (const { action } of steps) tried.add(actionId(action));
      await applyPlan(run, seen.fleet.clusters, steps, permission, repaired);
      for (const { finding } of steps) repaired.add(keyOf(finding.subject));
      seen = await lookAfterRepairs(run, seen, repaired);
    }
    if (run.results.some(({ outcome, verified }) => outcome !== 'skipped' && !verified)) stopped = 'failed';
  } catch (error) {
    if (!(error instanceof Stopped || error instanceof OperatorError)) throw error;
    stopped = error instanceof Stopped ? error.why : 'failed';
    if (error.message) run.note(error.message);
  } finally {
    run.close();
  }
  const results = [...run.results, ...skipped];
  return reportOf(source, seen, { results, stopped, notes: [...run.notes, ...notesOn(firstPlan, results, options)] });
}

/** A controller that is unblocked notices only at its next retry. Until then its Machine looks stuck for no reason. */
async function lookAfterRepairs(run: Run, before: Survey, repaired: ReadonlySet<string>): Promise<Survey> {
  const selection = { ...run.request.selection, ignoreNotFound: true };
  const known = new Set(before.findings.map(findingId));
  const isCatchingUp = (finding: Finding) =>
    (finding.check === 'deletion-stuck' || finding.check === 'infrastructure-stuck') &&
    repaired.has(keyOf(finding.subject)) &&
    !known.has(findingId(finding)) &&
    !finding.actions.some(({ action }) => action === 'resync');
  const seen = await run.look(selection, { repaired });
  if (!seen.findings.some(isCatchingUp)) return seen;
  const giveUpAt = performance.now() + CONTROLLER_PATIENCE_MS;
  await run.until(selection, ({ findings }) => {
    const lagging = findings.find(isCatchingUp);
    return lagging && performance.now() < giveUpAt
      ? run.waiting(lagging.subject, 'verify', 'waiting for the controller to go on')
      : true;
  });
  return run.look(selection, { repaired });
}

function requireNames({ selection }: Request, allow: readonly Allowance[]): void {
  const dangerous = allow.find(({ action }) => ACTIONS[action] === 'dangerous');
  if (dangerous && selection.names.length === 0) {
    throw usageError(
      `--allow ${dangerous.action} is dangerous, and runs only for objects that are named.`,
      'Paste the command that doctor prints.',
    );
  }
}

function permissionOf({ selection }: Request, options: WriteOptions, done: readonly Result[]): Permission {
  const spent = (cluster: string) =>
    done.filter((result) => result.cluster === cluster && result.outcome !== 'skipped' && isDisruption(result)).length;
  return {
    allow: options.allow,
    instancesGone: options.instancesGone,
    named: selection.names.length > 0,
    unattended: false,
    disruptionsLeft: (cluster) => options.maxDisruptions - spent(cluster),
  };
}

function notesOn(plan: readonly PlanStep[], results: readonly Result[], { allow, maxDisruptions }: WriteOptions) {
  const unused = allow.filter(
    (entry) =>
      !plan.some(({ action }) => isAllowed(action, [entry])) && !results.some(({ action }) => action === entry.action),
  );
  const over = results.filter(({ reason }) => reason === OVER_THE_LIMIT).length;
  return [
    ...unused.map(({ action, what }) => ({
      text: `--allow ${what ? `${action}=${what}` : action} matched nothing that a finding offers. Dangerous actions run only for objects that are named.`,
    })),
    ...(over > 0
      ? [
          {
            text: `Stopped at ${count(maxDisruptions, 'disruption')} a cluster, with ${over} to go. Run it again, or raise --max-disruptions.`,
          },
        ]
      : []),
  ];
}
