import { isAllowed, OVER_THE_LIMIT } from '../../actions/permission.ts';
import { ACTIONS, type Allowance } from '../../model/action.ts';
import { usageError } from '../../model/errors.ts';
import { keyOf } from '../../model/object.ts';
import type { PlanStep } from '../../model/plan.ts';
import type { Note, Report, Result } from '../../model/report.ts';
import type { Request, WriteOptions } from '../../model/request.ts';
import { count } from '../../model/words.ts';
import type { Repair } from '../../plan/steps/goal.ts';
import { emptyJournal } from '../../plan/steps/journal.ts';
import { stepsToward } from '../../plan/steps/plan.ts';
import type { Source } from '../../sources/source.ts';
import { namesCluster } from '../names.ts';
import { reportOf } from '../report/report.ts';
import { type Survey, survey } from '../survey.ts';
import { worldOf } from './run/look.ts';
import { previewOf } from './run/results.ts';
import { Runner, type Setting } from './run/runner.ts';

/** The plan alone. It needs no cluster, so it also works on a snapshot. */
export async function planRepair(source: Source, request: Request, options: WriteOptions): Promise<Report> {
  requireNames(request, options.allow);
  const seen = await survey(source, request);
  const world = worldOf([seen], { now: 0, isLive: false, depth: 'cluster' });
  const steps = stepsToward(goalOf(seen, request, options), world, emptyJournal());
  const results = previewOf(steps, source);
  return reportOf(source, seen, { results, notes: notesOn(steps, results, options) });
}

/** Diagnoses, confirms, applies and verifies, and goes on for as long as a repair uncovers another. */
export async function repair(setting: Setting, options: WriteOptions): Promise<Report> {
  const { source, request } = setting;
  const runner = new Runner(setting, options.timeoutMs);
  try {
    if (options.dryRun) return await runner.deadline.within(() => planRepair(source, request, options));
    requireNames(request, options.allow);
    let seen = await runner.survey(request.selection);
    const goal = goalOf(seen, request, options);
    const shown = runner.plan(
      goal,
      worldOf([seen], { now: runner.deadline.clock.now(), isLive: true, depth: 'cluster' }),
    );
    const due = shown.filter(({ state, partOf, action }) => state === 'due' && !(partOf && action?.write));
    // Only the clusters that have something to repair are read again between the writes.
    const clusterNames =
      request.selection.names.length > 0
        ? request.selection.clusterNames
        : [...new Set(shown.map(({ clusterId }) => clusterId))];
    const stopped = await runner.stopOf(async () => {
      if (due.length === 0) return;
      await runner.confirm(shown, `Apply ${count(due.length, 'repair')}?`);
      await runner.pursue({ ...goal, selection: { ...goal.selection, clusterNames } });
      seen = await runner.survey(goal.selection, {
        repaired: new Set(runner.recorder.attempts.map(({ step }) => keyOf(step.subject))),
      });
    });
    const results = runner.results();
    // Whether a pod has stopped is for its kubelet to show, and the drain that it is part of has a result of its own.
    const hasFailed = results.some(
      ({ outcome, verified, action }) =>
        outcome === 'failed' || (outcome === 'applied' && !verified && action !== 'evict'),
    );
    const notes = [...runner.notes, ...notesOn(shown, results, options)];
    return reportOf(source, seen, { results, stopped: stopped ?? (hasFailed ? 'failed' : undefined), notes });
  } finally {
    runner.close();
  }
}

function goalOf({ findings, named }: Survey, { selection }: Request, options: WriteOptions): Repair {
  const wholes = named.filter((one) => one.owner ?? one.nodeGroup ?? namesCluster(one));
  return {
    type: 'repair',
    selection: { ...selection, ignoreNotFound: true },
    permission: {
      ...options,
      named: named.length > 0 && wholes.length === 0,
      namedOwners: new Set(wholes.map(({ ref }) => keyOf(ref))),
    },
    named: new Set(named.flatMap(({ ref, machine }) => [ref.uid, (machine?.ref ?? ref).uid])),
    known: new Set(findings.map(({ id }) => id)),
  };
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

function notesOn(
  shown: readonly PlanStep[],
  results: readonly Result[],
  { allow, maxDisruptions }: WriteOptions,
): Note[] {
  const isUsed = (entry: Allowance) =>
    shown.some(({ action }) => action && isAllowed(action, [entry])) ||
    results.some(({ action }) => action === entry.action);
  const notes = allow
    .filter((entry) => !isUsed(entry))
    .map(
      ({ action, what }) =>
        `--allow ${what ? `${action}=${what}` : action} matched nothing that a finding offers. Dangerous actions run only for objects that are named${action === 'delete-pod' && !what ? ', and a budget that may recover is bypassed only with --allow delete-pod=POD' : ''}.`,
    );
  const over = results.filter(({ reason }) => reason === OVER_THE_LIMIT).length;
  if (over > 0) {
    notes.push(
      `Stopped at ${count(maxDisruptions, 'disruption')} a cluster, with ${over} to go. Run it again, or raise --max-disruptions.`,
    );
  }
  return notes.map((text) => ({ text }));
}
