import type { Pod } from '../../model/builtin-objects.ts';
import { groupBy } from '../../model/collections.ts';
import type { Node } from '../../model/node.ts';
import { type Amounts, covers, minus, sum } from '../resources.ts';
import { hasHostPorts, sharesHostPort } from './needs.ts';
import type { Rule } from './rule.ts';
import type { Seeker } from './seeker.ts';
import type { Branch, Vacancies } from './vacancies.ts';

/** What the other pods that look for a Node can take away. */
interface Threat {
  readonly pods: number;
  readonly demand: Amounts;
  readonly withSamePort: number;
}

/**
 * The scheduler takes pods in any order, and puts each on any Node that fits. So a pod is sure of a place only if it has
 * more Nodes to go to than its rivals could close, wherever they went.
 */
export class Rivalry {
  readonly #vacancies: Vacancies;
  readonly #seekers: readonly Seeker[];
  readonly #demand: Amounts;

  constructor(vacancies: Vacancies, seekers: readonly Seeker[]) {
    this.#vacancies = vacancies;
    this.#seekers = seekers;
    this.#demand = sum(seekers.map(({ demand }) => demand));
  }

  /** For one of the seekers. */
  isSureOfPlace(seeker: Seeker): boolean {
    return (
      this.#keepsPlace(seeker, seeker.rules) ||
      seeker.spread.some((spread) => {
        const others = seeker.rules.filter((rule) => rule !== spread);
        return spread.leavesOneOf((domain) => {
          const tree = seeker.candidates.byDomain(spread.key).get(domain);
          return tree !== undefined && this.#keepsPlace(seeker, others, [tree]);
        });
      })
    );
  }

  /** Tries ever more Nodes, since one or two are enough in most clusters. */
  #keepsPlace(seeker: Seeker, rules: readonly Rule[], trees?: Branch[]): boolean {
    const fromAll = {
      pods: this.#seekers.length - 1,
      demand: minus(this.#demand, seeker.demand),
      withSamePort: countSamePort(seeker.pod, this.#seekers),
    };
    const enough = fromAll.pods + rules.reduce((total, { rivals }) => total + rivals.length, 1);
    const outlasts = (nodes: readonly Node[], threat: Threat) =>
      this.#mostFilled(seeker, nodes, threat) + mostClosed(rules, nodes) < nodes.length;
    let places: Node[] = [];
    for (let most = 1; most < 4 * enough; most *= 2) {
      const more = seeker.surePlaces(most, rules, trees);
      if (more.length === places.length) break;
      places = more;
      if (places.some((node) => outlasts([node], fromAll)) || outlasts(places, fromAll)) return true;
    }
    return [places, ...places.map((node) => [node])].some((nodes) => outlasts(nodes, this.#threatTo(seeker, nodes)));
  }

  /** Only from the pods that could use one of these Nodes. */
  #threatTo(seeker: Seeker, nodes: readonly Node[]): Threat {
    const rivals = this.#seekers.filter(
      (other) =>
        other !== seeker &&
        nodes.some((node) => other.candidates.nodes.has(node) && covers(this.#vacancies.freeOn(node), other.demand)),
    );
    return {
      pods: rivals.length,
      demand: sum(rivals.map(({ demand }) => demand)),
      withSamePort: countSamePort(seeker.pod, rivals),
    };
  }

  /** An upper bound on how many of the Nodes the rivals can leave without the resources or ports that the pod needs. */
  #mostFilled({ demand }: Seeker, nodes: readonly Node[], threat: Threat): number {
    let filled = threat.withSamePort;
    for (const [resource, amount] of Object.entries(demand)) {
      if (amount <= 0) continue;
      const spare = nodes.map((node) => (this.#vacancies.freeOn(node)[resource] ?? 0) - amount);
      filled += mostExceeded(spare, threat.demand[resource] ?? 0);
    }
    return Math.min(filled, threat.pods);
  }
}

function countSamePort(pod: Pod, seekers: readonly Seeker[]): number {
  return hasHostPorts(pod) ? seekers.filter((other) => other.pod !== pod && sharesHostPort(pod, other.pod)).length : 0;
}

/** Sums of fractions of a core are not exact. */
const ROUNDING = 1e-9;

/** How many of the limits can be exceeded by sharing out `total`, when each takes at least `step` more than its limit. */
function mostExceeded(limits: readonly number[], total: number, step = ROUNDING): number {
  let left = total;
  return limits.toSorted((a, b) => a - b).filter((limit) => (left -= limit + step) >= 0).length;
}

/** An upper bound on how many of the Nodes lie in domains that the rivals can close. */
function mostClosed(rules: readonly Rule[], nodes: readonly Node[]): number {
  // Replicas repel each other by their own terms and by the other's, and still close one domain each.
  const contests = groupBy(
    rules.filter(({ rivals }) => rivals.length > 0),
    (rule) => (rule.slack ? rule : rule.key),
  );
  let closed = 0;
  for (const [first, ...rest] of contests.values()) {
    if (!first) continue;
    const rivals = new Set([first, ...rest].flatMap((rule) => rule.rivals));
    const domains = groupBy(nodes, ({ labels }) => labels[first.key]);
    const slacks = [...domains.keys()].map((domain) => first.slack?.(domain) ?? 0);
    const sizes = [...domains.values()].map(({ length }) => length).sort((a, b) => b - a);
    for (const size of sizes.slice(0, mostExceeded(slacks, rivals.size, 1))) closed += size;
  }
  return closed;
}
