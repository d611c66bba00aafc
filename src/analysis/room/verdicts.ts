import type { Pod } from '../../model/builtin-objects.ts';
import { present } from '../../model/collections.ts';
import type { Node } from '../../model/node.ts';
import { minus, sum } from '../resources.ts';
import { lacksCompany } from './affinity.ts';
import { sharesHostPort, whyUnforeseeable } from './needs.ts';
import { Rivalry } from './rivalry.ts';
import { HOST_PORT, Seeker, type Surroundings, shortageOf } from './seeker.ts';

export interface Move {
  readonly pod: Pod;
  /**
   * `moves`: its replacement gets a Node, whatever the scheduler does with the other pods. `no room`: none of today's
   * Nodes takes it, but a new one might. `pinned`: no other Node ever could.
   */
  readonly verdict: 'moves' | 'no room' | 'pinned' | 'unknown';
  /** A clause, such as `its anti-affinity rules out the 2 other Nodes`. Every verdict but `moves` has one. */
  readonly why?: string;
}

/** The verdicts of the `asked` pods by room alone. Those that are not sure of a place are tried in that order. */
export function judge(around: Surroundings, seekers: ReadonlyMap<Pod, Seeker>, asked: readonly Pod[]): Map<Pod, Move> {
  const homeless = new Set([...seekers.values()].filter((seeker) => !seeker.find()));
  const mayBeBound = (seeker: Seeker) =>
    !homeless.has(seeker) || seeker.isHeldBySpread || seeker.whyMayNotStart() || whyUnforeseeable(seeker.pod);
  const rivalry = new Rivalry(around.vacancies, [...seekers.values()].filter(mayBeBound));
  const moves = new Map<Pod, Move>();
  const contested: Pod[] = [];
  for (const seeker of present(asked.map((pod) => seekers.get(pod)))) {
    const { pod } = seeker;
    if (homeless.has(seeker) && lacksCompany(around.census, pod)) {
      moves.set(pod, { pod, verdict: 'pinned', why: 'its pod affinity matches no pod in the cluster' });
    } else if (homeless.has(seeker)) {
      moves.set(pod, { pod, verdict: 'no room', why: seeker.whyNoRoom() });
    } else if (rivalry.isSureOfPlace(seeker)) {
      const why = seeker.whyMayNotStart();
      moves.set(pod, why ? { pod, verdict: 'unknown', why } : { pod, verdict: 'moves' });
    } else {
      contested.push(pod);
    }
  }
  const reasons = leftOver(around, contested);
  for (const pod of contested) {
    const why = reasons.get(pod);
    const doubt = 'whether it fits depends on where the scheduler puts other pods';
    moves.set(pod, why ? { pod, verdict: 'no room', why } : { pod, verdict: 'unknown', why: doubt });
  }
  return moves;
}

/**
 * Places pods one after the other, and says why for each that is left over. When they do not all fit, the scheduler may
 * leave another of them over instead.
 */
function leftOver(around: Surroundings, pods: readonly Pod[]): Map<Pod, string> {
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
