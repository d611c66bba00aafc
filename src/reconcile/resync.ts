import type { Operator } from '../model/progress.ts';
import type { Report } from '../model/report.ts';
import type { Request, WriteOptions } from '../model/request.ts';
import { SECOND } from '../model/time.ts';
import { count } from '../model/words.ts';
import { resync as resyncAction } from '../policy/actions/machine.ts';
import { vetoOf } from '../policy/safety.ts';
import { waitOf } from '../policy/timeline.ts';
import type { LiveSource } from '../sources/source.ts';
import { Stopped } from './deadline.ts';
import { type Execution, execute, type Intent, resultOf } from './execute/executor.ts';
import { Run, selectionFor } from './execute/run.ts';
import { verify } from './execute/verify.ts';
import { reportOf } from './report.ts';
import type { Member } from './selection.ts';
import { findMachine, requireMachines } from './survey.ts';

/** A controller with nothing to do leaves no trace of having looked, so there is little to wait for. */
const SETTLED_PATIENCE_MS = SECOND;

/** Nudges the named Machines whether or not a check asks for it, and however often they were nudged before. */
export async function resync(
  source: LiveSource,
  request: Request,
  options: WriteOptions,
  operator: Operator,
): Promise<Report> {
  const run = new Run(source, request, options, operator);
  let seen = await run.look(request.selection);
  requireMachines(seen);
  const intents = seen.members.flatMap((member) => intentFor(member) ?? []);
  const plan = intents.map((intent) => {
    const veto = vetoOf(intent.cluster, intent.machine, intent.action);
    return resultOf(intent, veto ? 'skipped' : 'planned', source.management.server, veto);
  });
  const deaf = seen.members.filter((member) => !intentFor(member));
  for (const { cluster } of deaf) {
    run.note(
      `${cluster.dialect.title} ignores changed annotations, so it cannot be nudged. It retries by itself within 10 minutes.`,
    );
  }
  let stopped: Report['stopped'] =
    deaf.length > 0 || plan.some(({ outcome }) => outcome === 'skipped') ? 'refused' : undefined;
  if (options.dryRun || !plan.some(({ outcome }) => outcome === 'planned')) {
    return reportOf(source, seen, { results: plan, stopped, notes: run.notes });
  }
  try {
    await run.confirm({ plan, preflight: undefined, question: `Nudge ${count(intents.length, 'Machine')}?` });
    const executions: Execution[] = [];
    for (const intent of intents) executions.push(await execute(run, intent, () => lookAgain(run, intent)));
    const heeded = await Promise.all(executions.map((execution) => verifyNudge(run, execution)));
    if (heeded.includes(false)) stopped ??= 'failed';
    seen = await run.look({ ...request.selection, ignoreNotFound: true });
  } catch (error) {
    if (!(error instanceof Stopped)) throw error;
    stopped = error.why;
  } finally {
    run.close();
  }
  return reportOf(source, seen, { results: run.results, stopped, notes: run.notes });
}

function intentFor({ cluster, machine }: Member): Intent | undefined {
  const action = resyncAction(cluster, machine, 'asked');
  return action && { cluster, machine, subject: machine.ref, action };
}

async function lookAgain(run: Run, { cluster, subject }: Intent): Promise<Intent | string> {
  const member = findMachine(await run.look(selectionFor(cluster, subject)), subject);
  return (
    (typeof member === 'object' && intentFor(member)) || `the Machine is ${member === 'gone' ? 'gone' : 'not readable'}`
  );
}

async function verifyNudge(run: Run, execution: Execution): Promise<boolean> {
  const { cluster, machine } = execution.written?.intent ?? {};
  if (!cluster || !machine) return execution.result.outcome === 'skipped';
  if (waitOf(cluster, machine)) return (await verify(run, execution)).verified;
  if (!(await verify(run, execution, SETTLED_PATIENCE_MS)).verified) {
    run.note(`${machine.name} waits for nothing, so the controller had no change to show.`);
  }
  return true;
}
