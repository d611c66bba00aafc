import type { Report } from '../../model/report.ts';
import type { WriteOptions } from '../../model/request.ts';
import { count } from '../../model/words.ts';
import { hasNothingToShow } from '../../plan/steps/effects.ts';
import { reportOf } from '../report/report.ts';
import { requireMachines } from '../survey.ts';
import { worldOf } from './run/look.ts';
import { previewOf } from './run/results.ts';
import { Runner, type Setting } from './run/runner.ts';

/** Makes the controller look at the named Machines again, and reports whether they then moved on. */
export async function resync(setting: Setting, options: WriteOptions): Promise<Report> {
  const { source, request } = setting;
  const runner = new Runner(setting, options.timeoutMs);
  try {
    let seen = await runner.survey(request.selection);
    requireMachines(seen);
    const goal = {
      type: 'resync',
      targets: seen.members.map(({ cluster, machine }) => ({ cluster, subject: machine.ref })),
    } as const;
    const shown = runner.plan(
      goal,
      worldOf([seen], { now: runner.deadline.clock.now(), isLive: true, depth: 'cluster' }),
    );
    for (const { cluster } of seen.members.filter(({ cluster }) => !cluster.dialect.patches.reactsToAnnotations)) {
      runner.note(
        `${cluster.dialect.title} ignores changed annotations, so it cannot be made to look again. It retries by itself within 10 minutes.`,
      );
    }
    const due = shown.filter(({ state }) => state === 'due');
    const refused = due.length < goal.targets.length ? 'refused' : undefined;
    if (options.dryRun || due.length === 0) {
      return reportOf(source, seen, { results: previewOf(shown, source), stopped: refused, notes: runner.notes });
    }
    const stopped = await runner.stopOf(async () => {
      await runner.confirm(shown, `Resync ${count(due.length, 'Machine')}?`);
      await runner.pursue(goal);
      seen = await runner.survey({ ...request.selection, ignoreNotFound: true });
    });
    const unheeded = runner.recorder.attempts.filter(({ outcome, verified }) => outcome !== 'skipped' && !verified);
    const settled = unheeded.filter(({ step, outcome }) => outcome === 'applied' && hasNothingToShow(step));
    for (const { step } of settled) {
      runner.note(`${step.subject.name} waits for nothing, so the controller had no change to show.`);
    }
    const failed = unheeded.length > settled.length ? 'failed' : undefined;
    return reportOf(source, seen, {
      results: runner.results(),
      stopped: stopped ?? refused ?? failed,
      notes: runner.notes,
    });
  } finally {
    runner.close();
  }
}
