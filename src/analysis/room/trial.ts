import type { Pod } from '../../model/builtin-objects.ts';
import type { Node } from '../../model/node.ts';
import { minus, sum } from '../resources.ts';
import { sharesHostPort } from './needs.ts';
import { HOST_PORT, Seeker, type Surroundings, shortageOf } from './seeker.ts';

/**
 * Places pods one after the other, and says why for each that is left over. When they do not all fit, the scheduler may
 * leave another of them over instead.
 */
export function leftOver(around: Surroundings, pods: readonly Pod[]): Map<Pod, string> {
  const arrivals = new Map<Node, Seeker[]>();
  const reasons = new Map<Pod, string>();
  for (const pod of pods) {
    const seeker = new Seeker(around, pod);
    const target = seeker.find((node) => {
      const earlier = arrivals.get(node) ?? [];
      if (earlier.some((other) => sharesHostPort(pod, other.pod))) return HOST_PORT;
      return shortageOf(minus(around.vacancies.freeOn(node), sum(earlier.map(({ demand }) => demand))), seeker.demand);
    });
    around.departure.placed.set(pod, target);
    if (target) arrivals.set(target, [...(arrivals.get(target) ?? []), seeker]);
    else reasons.set(pod, `${seeker.whyNoRoom()}, once the other evicted pods have moved`);
  }
  return reasons;
}
