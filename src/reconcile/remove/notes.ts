import type { BlindSpot } from '../../model/cluster.ts';
import { listOf } from '../../model/words.ts';
import { unreadyApps } from '../../policy/steps/apps.ts';
import { FINISHED, REMOVED } from '../../policy/steps/batch.ts';
import type { Removal, Target } from '../../policy/steps/goal.ts';
import { attemptsAbout, hasReached, hasStopped, stepId } from '../../policy/steps/journal.ts';
import { NODE_UNCHECKED } from '../../policy/steps/leftovers.ts';
import { readApps } from '../run/look.ts';
import type { Runner, Setting } from '../run/runner.ts';
import { commandLineOf } from '../survey.ts';

export function uncheckedNodes({ recorder: { journal } }: Runner, { targets }: Removal): BlindSpot[] {
  return targets.flatMap(({ machine, cluster }) => {
    const reason = journal.attempts.get(stepId(machine, NODE_UNCHECKED))?.step.reason;
    return reason === undefined ? [] : { cluster: cluster.id, resource: 'nodes', reason };
  });
}

/** Says how each Machine ended. Safety rule 7: also what was left cordoned, and that the same command goes on. */
export async function noteOutcomes(runner: Runner, setting: Setting, goal: Removal): Promise<void> {
  const { journal } = runner.recorder;
  if (journal.attempts.size === 0) return;
  for (const target of goal.targets) {
    const { machine } = target;
    const attempts = attemptsAbout(journal, machine);
    for (const { step, reason } of attempts.filter(hasStopped)) {
      runner.note(step.action && step.state !== 'refused' ? `${step.action.description}: ${reason}.` : (reason ?? ''));
    }
    if (hasReached(journal, machine, NODE_UNCHECKED)) {
      runner.note(
        `${machine.kind} ${machine.name} is gone, but its Node could not be checked. Run this again when the cluster answers.`,
      );
    } else if (hasReached(journal, machine, REMOVED)) {
      const drained = attempts.some(({ step }) => step.action) ? 'is drained' : 'was already drained';
      runner.note(`${machine.name} ${goal.type === 'drain' ? drained : 'is deleted, with nothing left behind'}.`);
    }
    if (!hasReached(journal, machine, FINISHED)) noteHowToGoOn(runner, setting, goal, target);
  }
  const memories = goal.targets.flatMap(({ machine }) =>
    hasReached(journal, machine, FINISHED) && !hasReached(journal, machine, NODE_UNCHECKED)
      ? (journal.machines.get(machine.uid) ?? [])
      : [],
  );
  await runner.stopOf(async () => {
    const apps = await runner.deadline.within(() => readApps(setting.source, memories));
    const unready = unreadyApps(
      apps,
      journal,
      memories.flatMap((memory) => memory.apps ?? []),
    );
    if (unready.length > 0) runner.note(`Not Ready again yet: ${listOf(unready, 10)}.`);
  });
}

function noteHowToGoOn(
  runner: Runner,
  { source, request }: Setting,
  { type }: Removal,
  { machine, shown }: Target,
): void {
  const { journal } = runner.recorder;
  const own = runner.steps.filter(({ subject }) => subject.uid === machine.uid);
  const waiting = own.findLast(({ state, reason }) => state === 'waiting' && reason);
  if (waiting)
    runner.note(
      `It was waiting for: ${[`${waiting.title ?? 'a step'}, ${waiting.reason}.`, ...(waiting.items ?? []).slice(0, 5)].join(' ')}`,
    );
  if (hasReached(journal, machine, REMOVED)) {
    return runner.note(
      `The applications of ${machine.name} are not as ready as before. --no-wait-for-apps goes on regardless.`,
    );
  }
  const memory = journal.machines.get(machine.uid);
  const attemptAt = (name: string) => attemptsAbout(journal, machine).find(({ step }) => step.action?.action === name);
  const deletion = attemptAt('delete-machine');
  const isDeleting = memory?.wasDeleting || deletion?.outcome === 'applied';
  if (isDeleting || deletion?.retry?.failure === 'uncertain') {
    return runner.note(
      `${machine.name} ${isDeleting ? 'is' : 'may be'} being deleted. Run the same command again to see it through.`,
    );
  }
  const hasVanished = attemptsAbout(journal, machine).some((attempt) => hasStopped(attempt) && !attempt.step.machine);
  if (!hasVanished)
    runner.note(
      `${machine.name} was not ${type === 'drain' ? 'drained' : 'deleted'}. Run the same command again to go on.`,
    );
  const node = memory?.node;
  if (!shown || !node || !(node.cordoned || attemptAt('cordon')?.retry?.failure === 'uncertain')) return;
  if (hasVanished)
    return runner.note(`Node ${node.name} is left cordoned. kubectl uncordon, in its own cluster, undoes that.`);
  runner.note(
    `Node ${node.name} is left cordoned. To undo that:`,
    commandLineOf(source, request).workload(shown.cluster, 'uncordon', node.name),
  );
}
