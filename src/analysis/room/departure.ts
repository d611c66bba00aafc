import type { Pod } from '../../model/builtin-objects.ts';
import { once } from '../../model/collections.ts';
import type { Node } from '../../model/node.ts';
import { isTerminating } from '../pods.ts';
import type { Tally } from './census.ts';

/** A tally once the Nodes have been drained. What stays on them, or is terminating, may or may not be there by then. */
export interface Remaining {
  readonly key: string;
  least: (domain: string) => number;
  most: (domain: string) => number;
  /** The domains in which the count has changed. */
  readonly changed: readonly string[];
  /** The other pods of the tally that are looking for a Node too. */
  readonly rivals: readonly Pod[];
}

/** The Nodes that go, and the pods that need another. */
export class Departure {
  readonly current: Node;
  /** With the Nodes of a batch's earlier Machines. */
  readonly nodes: ReadonlySet<Node>;
  /** Where a trial has put pods. Undefined: nowhere. */
  readonly placed = new Map<Pod, Node | undefined>();
  readonly #evicted: ReadonlySet<Pod>;
  readonly #seeking: ReadonlySet<Pod>;

  constructor(current: Node, earlier: readonly Node[], evicted: readonly Pod[], seeking: readonly Pod[]) {
    this.current = current;
    this.nodes = new Set([...earlier, current]);
    this.#evicted = new Set(evicted);
    this.#seeking = new Set(seeking);
  }

  readonly #leaving = once(({ byNode }: Tally) =>
    [...this.nodes].flatMap((node) => (byNode.get(node) ?? []).map((pod) => ({ pod, node }))),
  );

  /** As `asking` will find it. */
  remaining(tally: Tally, asking: Pod): Remaining {
    const { key, byDomain } = tally;
    const changes = new Map<string, { least: number; most: number }>();
    const change = (node: Node, least: number, most: number) => {
      const domain = tally.domainOf(node);
      if (domain === undefined) return;
      const before = changes.get(domain);
      changes.set(domain, { least: (before?.least ?? 0) + least, most: (before?.most ?? 0) + most });
    };
    const leaving = this.#leaving(tally);
    for (const { pod, node } of leaving) change(node, isTerminating(pod) ? 0 : -1, this.#evicted.has(pod) ? -1 : 0);
    const others = [...leaving.map(({ pod }) => pod), ...tally.unscheduled].filter(
      (pod) => pod !== asking && this.#seeking.has(pod),
    );
    for (const pod of others) {
      const target = this.placed.get(pod);
      if (target) change(target, 1, 1);
    }
    return {
      key,
      least: (domain) => (byDomain.get(domain)?.lasting ?? 0) + (changes.get(domain)?.least ?? 0),
      most: (domain) => (byDomain.get(domain)?.all ?? 0) + (changes.get(domain)?.most ?? 0),
      changed: [...changes.keys()],
      rivals: others.filter((pod) => !this.placed.has(pod)),
    };
  }
}
