import { listOf } from '../../model/words.ts';
import type { Drainer } from './drainer.ts';
import { cordonedAt } from './marks.ts';

/** A person, or a program that has no row of its own. `kubectl cordon` and `kubectl drain` leave the same mark. */
export const cordon: Drainer = {
  name: 'cordon',
  drainOf(node, traces) {
    if (!node.cordoned) return undefined;
    return {
      who: node.cordonedBy.length > 0 ? `somebody, with ${listOf(node.cordonedBy)},` : 'somebody',
      since: cordonedAt(node, traces) ?? traces.now,
      stage: 'cordoned',
    };
  },
};
