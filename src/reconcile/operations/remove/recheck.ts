import { podsLeft } from '../../../analysis/pods.ts';
import { SECOND } from '../../../model/time.ts';
import type { Removal, Target } from '../../../plan/steps/goal.ts';
import { REMOVED, stepId } from '../../../plan/steps/journal.ts';
import { findSubject, hostOf, type World } from '../../../plan/steps/world.ts';
import { Runner, type Setting } from '../run/runner.ts';
import { hasInstanceLeft } from './notes.ts';

const RECHECK_MS = 30 * SECOND;
const AFTER_INTERRUPT_MS = 3 * SECOND;

/**
 * The last lines are the operator's word that a host can go down, and the first Node of a batch may have been emptied
 * an hour before them. Gives the reason for each that cannot be vouched for any more.
 */
export async function recheckEmptied(runner: Runner, setting: Setting, goal: Removal): Promise<Map<Target, string>> {
  const { journal } = runner.recorder;
  const endedAt = runner.deadline.signal.aborted ? Infinity : (runner.recorder.lastWorld?.now ?? Infinity);
  const targets = goal.targets.filter((target) => {
    const emptiedAt = journal.attempts.get(stepId(target.subject, REMOVED))?.at ?? Infinity;
    return emptiedAt < endedAt && (goal.type === 'drain' || hasInstanceLeft(runner, target));
  });
  if (targets.length === 0) return new Map();
  // It has time of its own, since the command's may have run out.
  const own = new Runner(
    { ...setting, request: { ...setting.request, signal: new AbortController().signal } },
    setting.request.signal.aborted ? AFTER_INTERRUPT_MS : RECHECK_MS,
  );
  let world: World | undefined;
  await own.stopOf(async () => {
    world = await own.look({ ...goal, targets }, true, 'machines');
  });
  own.close();
  return new Map(
    targets.flatMap((target) => {
      const doubt = doubtAbout(target, world);
      return doubt ? [[target, doubt] as const] : [];
    }),
  );
}

function doubtAbout({ subject, shown }: Target, world: World | undefined): string | undefined {
  const about = world ? findSubject(world, subject) : 'unknown';
  if (!shown?.host) return undefined;
  if (about === 'gone') return 'it has been deleted since';
  if (about === 'unknown' || !about.cluster.workload.read) return 'it could not be checked again at the end';
  const host = hostOf(about);
  if (!host) return 'its Node has been deleted since';
  if (!host.node.cordoned) return 'somebody has uncordoned it since';
  const left = podsLeft(host);
  if (!left.read) return `its pods could not be checked again at the end: ${left.reason}`;
  return left.value.length > 0 ? 'pods have landed on it since' : undefined;
}
