import { addSilence, liftSilence } from '../../actions/silence.ts';
import { silenceableOf } from '../../analysis/silences.ts';
import type { PlanStep } from '../../model/plan.ts';
import type { Silencing } from './goal.ts';
import type { Journal } from './journal.ts';
import { independentSteps } from './repair.ts';
import { findCluster, type World } from './world.ts';

/** One annotation on each subject, set or removed. */
export function silenceSteps({ subjects, check, silence }: Silencing, world: World, journal: Journal): PlanStep[] {
  const offers = subjects.flatMap(({ cluster: key, subject }) => {
    const cluster = findCluster(world, key);
    const object = cluster && silenceableOf(cluster, subject);
    if (!cluster || !object) return [];
    const action = silence ? addSilence(object, silence, cluster.now) : liftSilence(object, check, cluster.now);
    const machine = cluster.machines.find(({ ref }) => ref.uid === subject.uid);
    return action ? { subject, clusterId: cluster.id, cluster, machine, action, skipped: undefined } : [];
  });
  const milestone = silence ? 'silenced' : 'silence lifted';
  return independentSteps(offers, world, journal).map((step) => (step.milestone ? { ...step, milestone } : step));
}
