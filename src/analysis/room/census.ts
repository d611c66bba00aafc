import type { Pod } from '../../model/builtin-objects.ts';
import type { Workload } from '../../model/cluster.ts';
import { groupBy, groupByEach, leastBy, once, remembered } from '../../model/collections.ts';
import type { Node } from '../../model/node.ts';
import type { KubeObject, StringMap } from '../../model/object.ts';
import { known, mapRead, type Read } from '../../model/read.ts';
import type { AffinityTerm } from '../../model/scheduling-shapes.ts';
import { demandedPairs, labelPairs, matchesSelector, selectorIndex } from '../../model/selector.ts';
import { isFinished, isTerminating, podsOn } from '../pods.ts';
import { antiAffinityOf, labelsOf, type PodSelector, selectorOfTerm, selectsNamespaces } from './terms.ts';

/** Some pods, counted by the value that their Nodes have for one topology key. */
export interface Tally {
  readonly key: string;
  /** Undefined for a Node whose pods do not count. */
  readonly domainOf: (node: Node) => string | undefined;
  /** Also on those Nodes, since a pod that is evicted from one will count elsewhere. */
  readonly byNode: ReadonlyMap<Node, readonly Pod[]>;
  /** `lasting` leaves out the pods that are terminating. A domain without pods has no entry. */
  readonly byDomain: ReadonlyMap<string, { readonly all: number; readonly lasting: number }>;
  readonly unscheduled: readonly Pod[];
}

/** Who runs where. Pods with the same rule share one count, so the work grows with the rules and not with their pods. */
export class Census {
  readonly nodes: readonly Node[];
  readonly unscheduled: readonly Pod[];
  readonly #running: ReadonlyMap<Node, readonly Pod[]>;
  readonly #namespaces: readonly KubeObject[];
  readonly #nodeOf = new Map<Pod, Node>();
  readonly #pods: readonly Pod[];
  readonly #domains = new Map<string, Map<string, Node[]>>();
  readonly #tallies = new Map<string, Tally>();
  readonly #selectors = new Map<string, PodSelector>();
  #byLabel: Map<string, Pod[]> | undefined;
  #repelling: ((labels: StringMap) => { readonly tally: Tally }[]) | undefined;

  constructor(
    running: ReadonlyMap<Node, readonly Pod[]>,
    unscheduled: readonly Pod[],
    namespaces: readonly KubeObject[],
  ) {
    this.nodes = [...running.keys()];
    this.unscheduled = unscheduled;
    this.#running = running;
    this.#namespaces = namespaces;
    for (const [node, pods] of running) for (const pod of pods) this.#nodeOf.set(pod, node);
    this.#pods = [...this.#nodeOf.keys(), ...unscheduled];
  }

  podsOn(node: Node): readonly Pod[] {
    return this.#running.get(node) ?? [];
  }

  domainsOf(key: string): ReadonlyMap<string, readonly Node[]> {
    return remembered(this.#domains, key, () => groupBy(this.nodes, ({ labels }) => labels[key]));
  }

  /** Equal terms give the same object. */
  selectorOf(pod: Pod, term: AffinityTerm): PodSelector {
    const ownValues = [...(term.matchLabelKeys ?? []), ...(term.mismatchLabelKeys ?? [])].map(
      (key) => pod.metadata.labels?.[key],
    );
    return remembered(this.#selectors, JSON.stringify([pod.metadata.namespace, term, ownValues]), () =>
      selectorOfTerm(pod, term, this.#namespaces),
    );
  }

  /** The pods that the selector matches. `among.id` stands for the Nodes that count. */
  tally(selector: PodSelector, key: string, among?: { readonly id: number; readonly nodes: ReadonlySet<Node> }): Tally {
    return remembered(this.#tallies, `${key} ${among?.id} ${selector.id}`, () =>
      this.#count(this.#matching(selector), key, among?.nodes),
    );
  }

  /** The pods whose own anti-affinity keeps this one away, term by term. */
  repelling(pod: Pod): Tally[] {
    this.#repelling ??= this.#indexAntiAffinity();
    return this.#repelling(labelsOf(pod)).map(({ tally }) => tally);
  }

  #indexAntiAffinity() {
    const terms = new Map<PodSelector, { readonly key: string; readonly pods: Set<Pod> }>();
    for (const pod of this.#pods) {
      for (const term of antiAffinityOf(pod)) {
        remembered(terms, this.selectorOf(pod, term), () => ({ key: term.topologyKey, pods: new Set<Pod>() })).pods.add(
          pod,
        );
      }
    }
    const counted = [...terms].map(([selector, { key, pods }]) => ({ selector, tally: this.#count([...pods], key) }));
    return selectorIndex(counted, ({ selector }) => selector);
  }

  #matching(selector: PodSelector): Pod[] {
    this.#byLabel ??= groupByEach(this.#pods, (pod) => labelPairs(labelsOf(pod)));
    const having = (pair: string) => this.#byLabel?.get(pair) ?? [];
    const rarest = leastBy(demandedPairs(selector), (pairs) =>
      pairs.reduce((total, pair) => total + having(pair).length, 0),
    );
    const candidates = rarest ? [...new Set(rarest)].flatMap(having) : this.#pods;
    return candidates.filter((pod) => matchesSelector(selector, labelsOf(pod)));
  }

  #count(pods: readonly Pod[], key: string, among?: ReadonlySet<Node>): Tally {
    const domainOf = (node: Node) => (!among || among.has(node) ? node.labels[key] : undefined);
    const byNode = groupBy(pods, (pod) => this.#nodeOf.get(pod));
    const byDomain = new Map<string, { all: number; lasting: number }>();
    for (const [node, own] of byNode) {
      const domain = domainOf(node);
      if (domain === undefined) continue;
      const counts = remembered(byDomain, domain, () => ({ all: 0, lasting: 0 }));
      counts.all += own.length;
      counts.lasting += own.filter((pod) => !isTerminating(pod)).length;
    }
    return { key, domainOf, byNode, byDomain, unscheduled: pods.filter((pod) => !this.#nodeOf.has(pod)) };
  }
}

/** A pod on any Node can rule out a whole zone, so one Node whose pods were not read leaves the census unread. */
export const censusOf = once((workload: Workload): Read<Census> => {
  const running = new Map<Node, Pod[]>();
  for (const node of workload.nodes) {
    const pods = podsOn(workload, node);
    if (!pods.read) return pods;
    running.set(
      node,
      pods.value.filter((pod) => !isFinished(pod)),
    );
  }
  const { unscheduledPods } = workload;
  if (!unscheduledPods.read && unscheduledPods.cause !== 'uncollected') return unscheduledPods;
  const unscheduled = unscheduledPods.read
    ? unscheduledPods.value.filter((pod) => !isFinished(pod) && !isTerminating(pod))
    : [];
  const needsNamespaces = [...running.values(), unscheduled].some((pods) => pods.some(selectsNamespaces));
  return mapRead(needsNamespaces ? workload.namespaces : known([]), (all) => new Census(running, unscheduled, all));
});
