import { EXIT, type ExitCode, OperatorError, usageError } from '../../model/errors.ts';
import type { Operator } from '../../model/progress.ts';
import { exitCodeOf, type Report } from '../../model/report.ts';
import type { Request, WriteOptions } from '../../model/request.ts';
import { Stopped } from '../../reconcile/deadline.ts';
import { findContexts, type LiveSource, openLive, openStored, type Source } from '../../reconcile/open.ts';
import type { Setting } from '../../reconcile/operations/run/runner.ts';
import { isTerminal, openConsole } from '../../ui/console.ts';
import { printReport } from '../../ui/print.ts';
import type { ContextFlags } from './context-flags.ts';
import type { CommonFlags } from './flags.ts';
import { connectionOf, requestOf, writeOptionsOf } from './request.ts';

/** The ways in which a command calls the core. Each opens a source, prints the report and gives the exit code. */

export async function reading(
  flags: CommonFlags,
  names: readonly string[],
  work: (source: Source, request: Request) => Promise<Report>,
): Promise<ExitCode> {
  if (flags.from === '-' && isTerminal(process.stdin)) {
    throw usageError('--from - reads standard input, which is a terminal.', 'Pipe a dump in.');
  }
  const source = flags.from
    ? await openStored(flags.from, process.stdin, connectionOf(flags))
    : await openLive(connectionOf(flags));
  try {
    return await finish(flags, await work(source, requestOf(flags, names, new AbortController().signal)));
  } finally {
    source.close();
  }
}

/** `reading`, for a command that also takes several contexts. `arrange` gets the one report of them all. */
export async function readingContexts(
  flags: CommonFlags & Partial<ContextFlags>,
  names: readonly string[],
  work: (source: Source, request: Request) => Promise<Report>,
  arrange = (report: Report) => report,
): Promise<ExitCode> {
  if (!flags.contexts && !flags['all-contexts']) {
    return reading(flags, names, async (source, request) => arrange(await work(source, request)));
  }
  if (flags.output === 'name') {
    throw usageError('-o name cannot say which context a name is in.', 'Use -o json, or one --context.');
  }
  const connection = connectionOf(flags);
  const [{ acrossContexts }, contexts] = await Promise.all([
    import('../../reconcile/contexts/across.ts'),
    findContexts(connection, flags.contexts),
  ]);
  const request = requestOf(flags, names, new AbortController().signal);
  const report = await acrossContexts(contexts, (context) => openLive({ ...connection, context }), request, work);
  return finish(flags, arrange(report));
}

export async function waiting(
  flags: CommonFlags,
  names: readonly string[],
  work: (source: LiveSource, request: Request, operator: Operator) => Promise<Report>,
): Promise<ExitCode> {
  if (flags.from) throw usageError('--wait needs a live cluster: a snapshot never changes.');
  return finish(flags, await withConsole(flags, names, false, work));
}

export async function writing(
  flags: CommonFlags,
  names: readonly string[],
  work: (setting: Setting, options: WriteOptions) => Promise<Report>,
): Promise<ExitCode> {
  if (flags.from) {
    throw usageError('A snapshot cannot be written to.', 'Add --dry-run to see the plan, or drop --from.');
  }
  const lacksConsent = !flags['dry-run'] && !flags.yes && !(isTerminal(process.stdin) && isTerminal(process.stderr));
  const options = writeOptionsOf(flags, Boolean(flags['dry-run']) || lacksConsent);
  const report = await withConsole(flags, names, !flags.yes && !options.dryRun, (source, request, operator) =>
    work({ source, request, operator }, options),
  );
  const code = await finish(flags, report);
  if (
    lacksConsent &&
    (report.unconfirmed || report.results?.some(({ outcome, condition }) => outcome === 'planned' && !condition))
  ) {
    throw usageError('There is no terminal to confirm on, so nothing was written.', 'Pass --yes to go ahead.');
  }
  return code;
}

async function withConsole(
  flags: CommonFlags,
  names: readonly string[],
  asks: boolean,
  work: (source: LiveSource, request: Request, operator: Operator) => Promise<Report>,
): Promise<Report> {
  const source = await openLive(connectionOf(flags));
  const operator = await openConsole({ asks });
  const stop = interruption();
  try {
    return await work(source, requestOf(flags, names, stop.signal), operator);
  } catch (error) {
    if (!(error instanceof Stopped)) throw error;
    const [what, exitCode] =
      error.why === 'interrupted' ? ['Interrupted', EXIT.interrupted] : ['Time ran out', EXIT.findings];
    throw new OperatorError(`${what} before the cluster had been read. Nothing changed.`, { exitCode });
  } finally {
    source.close();
    await operator.close();
    stop.release();
  }
}

/** The first signal lets the command say what it leaves behind. A second one ends it at once. */
export function interruption(): AbortController & { release(): void } {
  const controller = new AbortController();
  const onSignal = () => (controller.signal.aborted ? process.exit(EXIT.interrupted) : controller.abort());
  // A terminal that closes sends this twice, through the kernel and through the shell.
  const onHangUp = () => controller.abort();
  process.on('SIGINT', onSignal).on('SIGTERM', onSignal).on('SIGHUP', onHangUp);
  const release = () => void process.off('SIGINT', onSignal).off('SIGTERM', onSignal).off('SIGHUP', onHangUp);
  return Object.assign(controller, { release });
}

async function finish(flags: CommonFlags, report: Report): Promise<ExitCode> {
  await printReport({ ...report, failOn: flags['fail-on'] }, flags.output, flags);
  // Only the commands that have --fail-on pass judgement on the fleet.
  return flags['fail-on'] ? exitCodeOf(report, flags['fail-on']) : exitCodeOf({ ...report, findings: [] }, 'error');
}
