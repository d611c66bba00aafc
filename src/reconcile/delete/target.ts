import type { Action } from '../../model/action.ts';
import type { ObjectRef } from '../../model/object.ts';
import { type Host, hostOf } from '../../policy/pods.ts';
import { Stopped } from '../deadline.ts';
import { execute, type Intent } from '../execute/executor.ts';
import { type ClusterKey, type Run, selectionFor } from '../execute/run.ts';
import type { Member } from '../selection.ts';
import { findMachine, type Survey, type SurveyOptions } from '../survey.ts';

/** The very Machine and Node that the operator agreed on. Objects that take their names later are not them. */
export interface Target {
  readonly cluster: ClusterKey;
  readonly machine: ObjectRef;
  readonly node: ObjectRef | undefined;
}

export interface Sighting extends Member {
  readonly host: Host | undefined;
  readonly seen: Survey;
}

export function sight(seen: Survey, target: Target): Sighting | 'gone' | 'unknown' {
  const member = findMachine(seen, target.machine);
  if (typeof member === 'string') return member;
  const host = hostOf(member.cluster, member.machine);
  if (host && target.node && host.node.ref.uid !== target.node.uid) {
    throw new Stopped('failed', `Node ${host.node.name} has been replaced since the preflight.`);
  }
  return { ...member, host, seen };
}

const MOST_LOOKS = 5;

/** A live look that rides out a few failed reads. */
export async function lookAt(run: Run, target: Target, options?: SurveyOptions): Promise<Sighting | 'gone'> {
  for (let looks = 1; ; looks++) {
    const seen = await run.look(selectionFor(target.cluster, target.machine), options);
    const sighting = sight(seen, target);
    if (sighting !== 'unknown') return sighting;
    if (looks === MOST_LOOKS) {
      throw new Stopped('failed', `The Machine cannot be read: ${seen.fleet.blindSpots[0]?.reason}`);
    }
    await run.deadline.sleep(100 * looks);
  }
}

/**
 * Makes one write of a drain or a deletion, if a live look still calls for it. `decide` returns undefined when there
 * is nothing to do, which is how a rerun skips what is done.
 */
export async function stage(
  run: Run,
  target: Target,
  decide: (sighting: Sighting) => Action | undefined,
  { milestone, focus, eventAnnotations, mayBeRefused = false }: StageOptions = {},
): Promise<void> {
  const look = async (): Promise<Intent | string> => {
    const sighting = await lookAt(run, target, { focus });
    const action = sighting === 'gone' ? undefined : decide(sighting);
    if (sighting === 'gone' || !action) return NOT_NEEDED;
    return { cluster: sighting.cluster, machine: sighting.machine, subject: target.machine, action };
  };
  const first = await look();
  if (typeof first === 'string') return;
  // The look that decided on the write is the fresh one for its first attempt.
  const unused = [first];
  const { result } = await execute(run, first, async () => unused.pop() ?? look(), eventAnnotations);
  if (result.outcome === 'applied' && !result.reason) {
    if (milestone) run.milestone(target.machine, milestone);
    return;
  }
  if (result.reason === NOT_NEEDED) run.results.splice(run.results.indexOf(result), 1);
  if (result.reason === NOT_NEEDED || (mayBeRefused && result.outcome === 'skipped')) return;
  throw new Stopped(result.outcome === 'skipped' ? 'refused' : 'failed', `${result.description}: ${result.reason}.`);
}

const NOT_NEEDED = 'it was no longer needed';

interface StageOptions extends SurveyOptions {
  readonly milestone?: string;
  readonly eventAnnotations?: Record<string, string>;
  /** A safety rule that forbids it for now is waited out, not an error. */
  readonly mayBeRefused?: boolean;
}
