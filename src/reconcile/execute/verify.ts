import { isGone, type Machine } from '../../model/machine.ts';
import { isAbsent } from '../../model/named-reads.ts';
import type { ObjectRef } from '../../model/object.ts';
import type { Reader } from '../../model/reader.ts';
import type { Result } from '../../model/report.ts';
import { formatDuration, SECOND } from '../../model/time.ts';
import { findMachine } from '../survey.ts';
import { apiFor, type Execution } from './executor.ts';
import { type Run, selectionFor } from './run.ts';
import { readAgain } from './written.ts';

/** Cluster API ignores a Machine for 20 seconds after an unfinished drain, whatever happens to it. */
export const CONTROLLER_PATIENCE_MS = 30 * SECOND;
/** And it takes at most one step a second, so a Machine that is quiet for longer has come to rest. */
const QUIET_MS = 1.5 * SECOND;

/** With its cluster away, it tries for 10 seconds to delete the Node, and says nothing meanwhile. */
const NODE_DELETION_MS = 12 * SECOND;

/** Safety rule 8, done means seen done. Replaces the run's result with one that says whether the effect showed. */
export async function verify(
  run: Run,
  { result, written }: Execution,
  patienceMs = CONTROLLER_PATIENCE_MS,
): Promise<Result> {
  if (!written || result.verified || result.reason) return result;
  const { cluster, machine, action } = written.intent;
  const giveUpAt = performance.now() + patienceMs;
  const replace = (previous: Result, next: Result) => {
    run.results[run.results.indexOf(previous)] = next;
    return next;
  };
  const pending = replace(result, { ...result, reason: 'stopped before the effect showed' });
  run.waiting(result.subject, 'verify', `${action.action}: waiting for its effect`);

  let problem: string | undefined;
  if (action.doneWhen === 'machine-moves-on' && machine) {
    const version =
      action.target.kind === 'Machine' ? written.object?.metadata.resourceVersion : machine.ref.resourceVersion;
    const moved = await movesOn(run, selectionFor(cluster, machine.ref), machine, version, giveUpAt);
    problem = moved ? undefined : `the controller did not react within ${formatDuration(patienceMs)}`;
  } else {
    const api = await apiFor(run, cluster, action.side);
    const gone = api.read && (await waitUntilGone(run, api.value, action.target, giveUpAt));
    problem = gone
      ? undefined
      : `${action.target.kind} ${action.target.name} was not seen to go within ${formatDuration(patienceMs)}`;
  }
  run.operator.progress({ type: 'finished', subject: result.subject.name });
  return replace(pending, { ...result, verified: problem === undefined, reason: problem });
}

export async function waitUntilGone(
  { deadline }: Run,
  reader: Reader,
  ref: ObjectRef,
  giveUpAt = Infinity,
): Promise<boolean> {
  for (let pauseMs = 25; performance.now() < giveUpAt; pauseMs = Math.min(2 * pauseMs, SECOND)) {
    if (isAbsent(await deadline.within(() => readAgain(reader, ref)))) return true;
    await deadline.sleep(pauseMs);
  }
  return false;
}

/** Our own patch also changes the Machine, so a new step counts only under a later resourceVersion. */
function movesOn(
  run: Run,
  selection: ReturnType<typeof selectionFor>,
  before: Machine,
  writtenVersion: string | undefined,
  giveUpAt: number,
) {
  const ours = [before.ref.resourceVersion, writtenVersion];
  let last = { position: positionOf(before), at: Infinity };
  return run.until(selection, (seen) => {
    const current = findMachine(seen, before.ref);
    if (current === 'gone') return true;
    if (current !== 'unknown') {
      const { machine } = current;
      const isNews = !ours.includes(machine.ref.resourceVersion) || dependentsOf(machine) !== dependentsOf(before);
      if (isNews && positionOf(machine) !== last.position && unreadIn(machine) === unreadIn(before)) {
        last = { position: positionOf(machine), at: performance.now() };
      }
    }
    const isAtNode =
      current !== 'unknown' && !current.cluster.workload.read && current.machine.dependents.every(isGone);
    if (performance.now() > last.at + (isAtNode ? NODE_DELETION_MS : QUIET_MS)) return true;
    return performance.now() > giveUpAt ? last.at < Infinity : undefined;
  });
}

/** A read that starts or stops failing is no progress. */
function unreadIn({ dependents }: Machine): string {
  return dependents.map(({ state }) => state.read).join();
}

function dependentsOf({ dependents }: Machine): string {
  return JSON.stringify(
    dependents.map(({ state }) => state.read && (state.value ? Boolean(state.value.deletingSince) : 'gone')),
  );
}

function positionOf(machine: Machine): string {
  const { deletion, finalizers, joined, phase } = machine;
  return JSON.stringify([deletion?.step, finalizers.length, joined, phase, dependentsOf(machine)]);
}
