import type { PlanStep } from '../../model/plan.ts';
import { batchSteps } from './batch.ts';
import type { Goal } from './goal.ts';
import type { Journal } from './journal.ts';
import { repairSteps, resyncSteps } from './repair.ts';
import { silenceSteps } from './silence.ts';
import { undoSteps } from './undo.ts';
import { withdrawalSteps } from './withdrawal.ts';
import type { World } from './world.ts';

/** The one planner. The dry run, the prompt, the progress view and the run all read what it returns. */
export function stepsToward(goal: Goal, world: World, journal: Journal): PlanStep[] {
  switch (goal.type) {
    case 'drain':
    case 'delete':
      return batchSteps(goal, world, journal);
    case 'withdraw':
      return withdrawalSteps(goal, world, journal);
    case 'undo':
      return undoSteps(goal, world, journal);
    case 'repair':
      return repairSteps(goal, world, journal);
    case 'silence':
      return silenceSteps(goal, world, journal);
    case 'resync':
      return resyncSteps(goal, world, journal);
  }
}
