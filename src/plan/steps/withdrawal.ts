import { releaseGuard } from '../../actions/machine.ts';
import { unpreferMachine } from '../../actions/pool.ts';
import { whyKeepGuard } from '../../analysis/guard.ts';
import { isLoweredFor, poolOf, recordOn } from '../../analysis/pool-change.ts';
import { guardOn, isDeleting } from '../../model/machine.ts';
import type { PlanStep } from '../../model/plan.ts';
import type { Withdrawal, WithdrawnTarget } from './goal.ts';
import type { Journal } from './journal.ts';
import { changeFor } from './pool.ts';
import { Sequence } from './sequence.ts';
import { findMachine, type MachineSubject, type World } from './world.ts';

export function withdrawalSteps(goal: Withdrawal, world: World, journal: Journal): PlanStep[] {
  return goal.targets.flatMap((target) => {
    const about = findMachine(world, target.subject);
    // If it is deleting by now, the guard was no leftover: another run is at work.
    if (about === 'gone' || (about !== 'unknown' && about.machine.deletion && !target.wasWorkedOn)) return [];
    const sequence = new Sequence(world, journal, { subject: target.subject, clusterId: target.cluster.id });
    if (about === 'unknown') sequence.wait('read', `the ${target.subject.kind} cannot be read`);
    else withdraw(sequence.with(about), goal, target);
    return sequence.steps;
  });
}

/** A guard stays only where the instance still holds something, or where the owner would replace the Machine. */
function withdraw(sequence: Sequence<MachineSubject>, goal: Withdrawal, target: WithdrawnTarget): void {
  const { cluster, machine, subject } = sequence.about;
  const isShrinking = changeFor(goal, subject)?.shrinking.has(subject.uid);
  const record = recordOn(poolOf(cluster, machine));
  const isLowered = record !== undefined && (isLoweredFor(record, subject) || target.isScalingUnanswered);
  if (isShrinking && record && !isLowered) sequence.write(unpreferMachine(cluster, machine));

  const guard = guardOn(machine);
  const isNeeded = isDeleting(machine)
    ? whyKeepGuard(cluster, machine, { otherHooks: true }) || (isShrinking && !isLowered)
    : isShrinking && (isLowered || !record);
  sequence.write(guard && !isNeeded && releaseGuard(cluster, machine, guard), {
    milestone: 'pre-terminate hook taken back',
  });
}
