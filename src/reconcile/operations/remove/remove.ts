import { groupBy, present } from '../../../model/collections.ts';
import { guardOn } from '../../../model/machine.ts';
import type { Preflight, Report, Result } from '../../../model/report.ts';
import type { DeleteOptions } from '../../../model/request.ts';
import { SECOND } from '../../../model/time.ts';
import { agree, count } from '../../../model/words.ts';
import type { Removal } from '../../../plan/steps/goal.ts';
import { attemptsAbout, hasReached, hasStopped, REMOVED } from '../../../plan/steps/journal.ts';
import { preflightsOf } from '../../../plan/steps/preflight.ts';
import { INSTANCE_REMAINS, isLeftOfInstance } from '../../../plan/steps/without-machine.ts';
import { isNodeRef } from '../../../plan/steps/world.ts';
import { Stopped } from '../../deadline.ts';
import { reportOf } from '../../report/report.ts';
import { previewOf } from '../run/results.ts';
import { Runner, type Setting } from '../run/runner.ts';
import { hasInstanceLeft, noteOutcomes, uncheckedNodes } from './notes.ts';
import { recheckEmptied } from './recheck.ts';
import { findTargets, settleGoal } from './targets.ts';

const CLEANUP_MS = 3 * SECOND;

/** `drain` and `delete`. The whole batch is one plan: it is refused, shown and agreed to as one. */
export async function removeMachines(setting: Setting, type: Removal['type'], options: DeleteOptions): Promise<Report> {
  const { source } = setting;
  const runner = new Runner(setting, options.timeoutMs);
  try {
    const { seen, targets } = await findTargets(runner, setting, { type, options });
    let goal: Removal = { type, targets, options, pools: [] };
    let preflights: Preflight[] = [];
    let preview: Result[] | undefined;
    let stopped = await runner.stopOf(async () => {
      if (targets.length === 0) return;
      // Successors are known only once their owners are read, and do not count.
      if (!options.pool) requireWithinBounds(goal);
      const settled = await settleGoal(runner, setting, goal);
      goal = settled.goal;
      requireWithinBounds(goal);
      preflights = preflightsOf(goal);
      const steps = runner.plan(goal, settled.world);
      const isRefused = preflights.some(({ passed }) => !passed);
      if (isRefused || options.dryRun) {
        preview = previewOf(steps, source, isRefused ? 'the preflight refused' : undefined);
      }
      if (isRefused) throw new Stopped('refused');
      if (options.dryRun) return;
      await runner.confirm(steps, questionFor(goal), preflights);
      await runner.pursue(goal);
    });

    const stop = runner.recorder.attempts.find(hasStopped);
    stopped ??= stop && (stop.outcome === 'failed' ? 'failed' : 'refused');
    const doubts = await recheckEmptied(runner, setting, goal);
    if (doubts.size > 0 || goal.targets.some((target) => hasInstanceLeft(runner, target))) stopped ??= 'refused';
    const late = stop?.step.preflight;
    const withdrawn = options.dryRun || stopped === 'declined' ? [] : await withdrawGuards(runner, setting, goal);
    if (!preview) noteOutcomes(runner, setting, goal, doubts);
    // Findings from before the work would be out of date, and the exit code is about the work alone.
    return reportOf(
      source,
      { ...seen, findings: present([stop?.step.finding]), waits: [] },
      {
        preflights: preflights.map((one) => (one.machine.uid === late?.machine.uid && late ? late : one)),
        results: [...(preview ?? runner.results().map((result) => asFinal(runner, goal, result))), ...withdrawn],
        notes: [...runner.notes, ...(options.dryRun ? goneAlready(goal) : [])],
        stopped,
        unconfirmed: options.dryRun && type === 'delete' && targets.length > 0 && !stopped,
        blindSpots: targets.length === 0 && !seen.machinesRead ? seen.fleet.blindSpots : uncheckedNodes(runner, goal),
      },
    );
  } finally {
    runner.close();
  }
}

/** Safety rule 6. */
function requireWithinBounds({ targets, options: { maxDisruptions } }: Removal): void {
  for (const [cluster, own] of groupBy(targets, (target) => target.cluster.id)) {
    if (own.length <= maxDisruptions) continue;
    throw new Stopped(
      'refused',
      `${count(own.length, own.every(({ subject }) => isNodeRef(subject)) ? 'Node' : 'Machine')} of ${cluster} are more than --max-disruptions ${maxDisruptions}.`,
    );
  }
}

function questionFor(goal: Removal): string {
  const { type, targets, options, pools } = goal;
  if (pools.some(({ isResumed }) => isResumed)) return 'An earlier run began this. See it through?';
  const them = targets.length > 1 ? `these ${targets.length}` : 'it';
  if (type === 'drain') return `Drain ${them}?`;
  if (options.pool && options.pool !== 'shrink') return `Replace ${them}? There is no way back from a delete step.`;
  if (targets.every(({ shown }) => !shown || shown.machine?.deletion)) {
    return `${agree(targets.length, 'Its deletion has', 'Their deletions have')} begun already. See that through?`;
  }
  if (targets.every(({ shown }) => !shown?.machine && !(shown?.host && isLeftOfInstance(shown.host, goal)))) {
    return `Empty ${them}? Ending ${agree(targets.length, 'its instance', 'their instances')} is then up to you.`;
  }
  return `Delete ${them}? There is no way back from the delete step.`;
}

function goneAlready({ targets }: Removal) {
  return targets.flatMap(({ shown, subject }) =>
    shown
      ? []
      : {
          text: `${subject.name} is gone already.${isNodeRef(subject) ? '' : ' Without --dry-run, a Node that it left is deleted.'}`,
        },
  );
}

function asFinal({ recorder: { journal } }: Runner, { type }: Removal, result: Result): Result {
  if (['scale', 'roll-out', 'restart-app'].includes(result.action)) return result;
  const isGone =
    type === 'delete' &&
    result.outcome === 'applied' &&
    hasReached(journal, result.subject, REMOVED) &&
    !hasReached(journal, result.subject, INSTANCE_REMAINS);
  return isGone ? { ...result, undo: 'Cannot be undone: the instance is gone.' } : result;
}

/** Has a little time of its own, since it often runs because the command's has run out. */
async function withdrawGuards(
  runner: Runner,
  setting: Setting,
  { targets: all, type, pools }: Removal,
): Promise<Result[]> {
  const { journal } = runner.recorder;
  const targets = (type === 'delete' ? all : [])
    .filter(({ shown }) => pools.length > 0 || shown?.cluster.dialect.patches.addGuard)
    .filter(({ subject }) => !isNodeRef(subject))
    .map((target) => {
      const attempts = attemptsAbout(journal, target.subject);
      const isScalingUnanswered = attempts.some(
        ({ step, retry }) => step.action?.action === 'scale' && retry?.failure === 'uncertain',
      );
      return { ...target, wasWorkedOn: attempts.length > 0, isScalingUnanswered };
    })
    // A guard that a killed run left would get every other deletion in its control plane refused.
    .filter(({ subject, shown, wasWorkedOn }) =>
      wasWorkedOn
        ? !hasReached(journal, subject, REMOVED)
        : shown?.machine && !shown.machine.deletion && guardOn(shown.machine),
    );
  if (targets.length === 0) return [];
  const cleanup = new Runner(
    { ...setting, request: { ...setting.request, signal: new AbortController().signal } },
    CLEANUP_MS,
  );
  const stopped = await cleanup.stopOf(() => cleanup.pursue({ type: 'withdraw', targets, pools }));
  cleanup.close();
  const mayBeGuarded = targets.some(({ subject }) =>
    attemptsAbout(journal, subject).some(({ step }) => step.action?.action === 'add-guard'),
  );
  if (mayBeGuarded && (stopped || cleanup.recorder.attempts.some(hasStopped))) {
    runner.note("This plugin's pre-terminate hook may be left on the Machine. kubectl machine repair removes it.");
  }
  return cleanup.results();
}
