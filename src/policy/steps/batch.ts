import { guardOn, isDeleting } from '../../model/machine.ts';
import type { PlanStep } from '../../model/plan.ts';
import { releaseGuard } from '../actions/machine.ts';
import { whyKeepGuard } from '../guard.ts';
import { hostOf } from '../pods.ts';
import { DISPLACED, waitForApps } from './apps.ts';
import { followController, prepareAndDelete } from './delete.ts';
import { detachVolumes, evictPods } from './drain.ts';
import type { Removal, Target, Withdrawal } from './goal.ts';
import { attemptsAbout, hasReached, hasStopped, type Journal } from './journal.ts';
import { removeLeftovers } from './leftovers.ts';
import { passPreflight } from './preflight.ts';
import { Sequence } from './sequence.ts';
import { findMachine, type MachineScene, type World } from './world.ts';

/** The point at which a Machine is drained, or is gone with nothing left of it. */
export const REMOVED = 'removed';
export const FINISHED = 'finished';

/** The Machines in turn, `--parallel` workers at a time. Once one has stopped, no other starts. */
export function batchSteps(goal: Removal, world: World, journal: Journal): PlanStep[] {
  const unfinished = goal.targets.filter(({ machine }) => !hasReached(journal, machine, FINISHED));
  const hasOneStopped = unfinished.some(({ machine }) => attemptsAbout(journal, machine).some(hasStopped));
  const isWorker = ({ shown }: Target) => shown?.machine.role === 'worker';
  const awaitsApps = ({ machine }: Target) => hasReached(journal, machine, DISPLACED);
  return unfinished.flatMap((target, ahead) => {
    const sequence = new Sequence(world, journal, { subject: target.machine, clusterId: target.cluster.id });
    if (sequence.endIfStopped()) return sequence.steps;
    const hasTurn = ahead < (isWorker(target) ? goal.options.parallel : 1) && !unfinished.some(awaitsApps);
    if (!sequence.hasReached('preflight') && (hasOneStopped || !hasTurn)) sequence.hold();
    removalSteps(sequence, goal, target);
    if (goal.targets.length > 1 && goal.options.waitForApps) waitForApps(sequence);
    sequence.reach(FINISHED);
    return sequence.steps;
  });
}

function removalSteps(sequence: Sequence, goal: Removal, target: Target): void {
  if (sequence.hasReached(REMOVED)) return;
  const scene = target.shown ? findMachine(sequence.world, target.machine) : 'gone';
  if (scene === 'unknown') {
    const reason = sequence.world.blindSpots[0]?.reason;
    return sequence.wait('read', `the ${target.machine.kind} cannot be read: ${reason}`);
  }
  if (scene === 'gone') sequence.reach('preflight');
  else machineSteps(sequence.with(scene), goal, target);
  if (goal.type === 'delete' || scene === 'gone') removeLeftovers(sequence, goal, target);
  sequence.reach(REMOVED);
}

function machineSteps(sequence: Sequence<MachineScene>, goal: Removal, target: Target): void {
  const { cluster, machine } = sequence.scene;
  const host = hostOf(cluster, machine);
  if (!sequence.hasReached('preflight')) passPreflight(sequence, goal);
  sequence.reach('preflight', { depth: 'pods' });

  const shownNode = target.shown?.host?.node;
  const isAnotherNode = host && shownNode && host.node.ref.uid !== shownNode.ref.uid;
  sequence.refuse(isAnotherNode && `Node ${host.node.name} has been replaced since the plan was shown.`);
  if (machine.pause && (!machine.deletion || machine.pause.moving)) {
    const move = machine.pause.moving ? '' : ' That is also how a cluster is moved to another management cluster.';
    sequence.refuse(`Stopped, since the Machine is paused: ${machine.pause.reason}.${move}`);
  }
  if (goal.type === 'drain') {
    if (host) evictPods(sequence, { options: goal.options, host, shown: target.shown?.host });
    return void detachVolumes(sequence, goal.options, host);
  }
  if (!machine.deletion) prepareAndDelete(sequence, goal, target, () => {});
  followController(sequence, goal, target);
}

/** A guard stays only on a deleting Machine whose instance still holds something. */
export function withdrawalSteps({ targets }: Withdrawal, world: World, journal: Journal): PlanStep[] {
  return targets.flatMap((target) => {
    const scene = findMachine(world, target.machine);
    if (scene === 'gone') return [];
    const sequence = new Sequence(world, journal, { subject: target.machine, clusterId: target.cluster.id });
    if (scene === 'unknown') sequence.wait('read', 'the Machine cannot be read');
    else {
      const { cluster, machine } = scene;
      const guard = guardOn(machine);
      const isNeeded = isDeleting(machine) && whyKeepGuard(cluster, machine, { otherHooks: true });
      const release = guard && !isNeeded && releaseGuard(cluster, machine, guard);
      sequence.with(scene).write(release, { milestone: 'guard withdrawn' });
    }
    return sequence.steps;
  });
}
