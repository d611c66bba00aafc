import type { Pod } from '../../model/builtin-objects.ts';
import { groupBy, once, remembered } from '../../model/collections.ts';
import type { Node } from '../../model/node.ts';
import { type Amounts, minus, sum } from '../resources.ts';
import { hasHostPorts, sharesHostPort } from './needs.ts';
import type { Branch } from './node-tree.ts';
import type { Rule } from './rule.ts';
import type { Seeker } from './seeker.ts';
import type { Candidates, Vacancies } from './vacancies.ts';

const GROWTH = 4;
/** One roomy Node can be proof enough. Trying that costs a look at each rival, and seldom holds against a large batch. */
const MOST_TRIED_ALONE = 8;
const MANY_RIVALS = 256;

/**
 * The scheduler takes pods in any order, and puts each on any Node that fits. So a pod is sure of a place only if it has
 * more Nodes to go to than its rivals could close, wherever they went.
 */
export class Rivalry {
  readonly #vacancies: Vacancies;
  readonly #seekers: readonly Seeker[];
  readonly #demand: Amounts;
  readonly #byDemand = once((_: Candidates) => new Map<string, boolean>());

  constructor(vacancies: Vacancies, seekers: readonly Seeker[]) {
    this.#vacancies = vacancies;
    this.#seekers = seekers;
    this.#demand = sum(seekers.map(({ demand }) => demand));
  }

  /** For one of the seekers. */
  isSureOfPlace(seeker: Seeker): boolean {
    if (seeker.rules.length > 0 || hasHostPorts(seeker.pod)) return this.#isSure(seeker);
    // Most pods ask only for resources, and those that ask alike fare alike.
    return remembered(this.#byDemand(seeker.candidates), JSON.stringify(seeker.demand), () => this.#isSure(seeker));
  }

  #isSure(seeker: Seeker): boolean {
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

  /** Tries ever more Nodes against a quick bound, which in most clusters one or two pass, and then a closer one. */
  #keepsPlace(seeker: Seeker, rules: readonly Rule[], trees?: Branch[]): boolean {
    const { freeOn } = this.#vacancies;
    const others = this.#seekers.length - 1;
    const demand = minus(this.#demand, seeker.demand);
    const withSamePort = countSamePort(seeker.pod, this.#seekers);
    const enough = rules.reduce((total, { rivals }) => total + rivals.length, others + 1);
    const spareOn = (nodes: readonly Node[]) => spareBeside(seeker.demand, nodes.map(freeOn));
    const notClosed = (nodes: readonly Node[]) => nodes.length - mostClosed(rules, nodes);

    let places: Node[] = [];
    for (let most = 1; most < GROWTH * GROWTH * enough; most *= GROWTH) {
      const more = seeker.surePlaces(most, rules, trees);
      if (more.length === places.length) break;
      places = more;
      if (Math.min(others, withSamePort + mostFilled(spareOn(places), demand)) < notClosed(places)) return true;
    }
    const alone = others < MANY_RIVALS ? places.slice(0, MOST_TRIED_ALONE) : [];
    return [places, ...alone.map((node) => [node])].some((nodes) => {
      const open = notClosed(nodes);
      if (open <= 0) return false;
      const rivals = this.#seekers.filter(
        (other) => other !== seeker && nodes.some((node) => other.mayBeBoundTo(node)),
      );
      const [spare, demands] = [spareOn(nodes), rivals.map((rival) => rival.demand)];
      const filled = Math.min(mostFilled(spare, sum(demands)), mostFilledJointly(spare, demands));
      return Math.min(rivals.length, countSamePort(seeker.pod, rivals) + filled) < open;
    });
  }
}

/** For each resource that a pod asks for, what would be left of it on each Node beside that pod. */
type Spare = readonly (readonly [resource: string, byNode: readonly number[]])[];

function spareBeside(demand: Amounts, free: readonly Amounts[]): Spare {
  return Object.entries(demand)
    .filter(([, amount]) => amount > 0)
    .map(([resource, amount]) => [resource, free.map((one) => (one[resource] ?? 0) - amount)]);
}

/** An upper bound on how many Nodes the rivals can leave too full: some with their CPU, others with their memory. */
function mostFilled(spare: Spare, demand: Amounts): number {
  return spare.reduce((filled, [resource, byNode]) => filled + mostExceeded(byNode, demand[resource] ?? 0), 0);
}

/**
 * Another such bound, by which a rival cannot fill one Node with its CPU and a second with its memory. Amounts become
 * shares of what a Node has spare on average. A rival counts with its largest share, and a Node with its smallest.
 */
function mostFilledJointly(spare: Spare, demands: readonly Amounts[]): number {
  const units = spare.flatMap(([resource, byNode]) => {
    const limited = byNode.filter(Number.isFinite);
    const unit = Math.max(ROUNDING, limited.reduce((a, b) => a + b, 0) / limited.length);
    return limited.length > 0 ? { resource, byNode, unit } : [];
  });
  const shareOf = (demand: Amounts) => Math.max(...units.map(({ resource, unit }) => (demand[resource] ?? 0) / unit));
  const limits = (units[0]?.byNode ?? []).map((_, index) =>
    Math.min(...units.map(({ byNode, unit }) => (byNode[index] ?? 0) / unit)),
  );
  return mostExceeded(
    limits,
    demands.reduce((total, demand) => total + shareOf(demand), 0),
    0,
  );
}

function countSamePort(pod: Pod, seekers: readonly Seeker[]): number {
  return hasHostPorts(pod) ? seekers.filter((other) => other.pod !== pod && sharesHostPort(pod, other.pod)).length : 0;
}

/** Sums of fractions of a core are not exact. */
const ROUNDING = 1e-9;

/** How many of the limits can be exceeded by sharing out `total`, when each takes at least `step` more than its limit. */
function mostExceeded(limits: readonly number[], total: number, step = ROUNDING): number {
  let left = total;
  const beyond = Float64Array.from(limits)
    .sort()
    .findIndex((limit) => (left -= limit + step) < 0);
  return beyond < 0 ? limits.length : beyond;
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
