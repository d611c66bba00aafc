import type { Pod } from '../model/builtin-objects.ts';
import type { Workload } from '../model/cluster.ts';
import { once, remembered } from '../model/collections.ts';
import type { Node } from '../model/node.ts';
import { whatWasRead } from '../model/read.ts';
import { matchesNode, mayRunOn, nodesThatMayMatch, requiredAffinity } from './placement.ts';
import { isFinished, podsOn } from './pods.ts';
import { type Amounts, amountsOf, covers, largest, minus, requestsOf, sum } from './resources.ts';
import { volumesOfPod } from './volumes.ts';

/** Nodes, halved again and again. `most` is the most that any of them has free, so a search skips the full parts. */
type Branch = { readonly most: Amounts } & ({ readonly node: Node } | { readonly halves: readonly Branch[] });

/** Where a pod would fit today, found without a look at every Node. */
class Vacancies {
  readonly #workload: Workload;
  /** Pods with the same constraints share the Nodes that meet them. */
  readonly #byConstraints = new Map<string, Branch>();

  constructor(workload: Workload) {
    this.#workload = workload;
  }

  readonly freeOn = once((node: Node): Amounts => {
    const running = whatWasRead(podsOn(this.#workload, node)).filter((pod) => !isFinished(pod));
    return minus(amountsOf(node.allocatable), sum(running.map(requestsOf)));
  });

  /** The Ready, schedulable Node with the least free CPU that has room for the pod and that `accepts`. */
  find(pod: Pod, requests: Amounts, accepts: (node: Node) => boolean): Node | undefined {
    const search = (branch: Branch): Node | undefined => {
      if (!covers(branch.most, requests)) return undefined;
      if ('node' in branch) return accepts(branch.node) ? branch.node : undefined;
      const [first, second] = branch.halves;
      return (first && search(first)) ?? (second && search(second));
    };
    return search(this.#nodesFor(pod));
  }

  #nodesFor(pod: Pod): Branch {
    const { nodeSelector, tolerations } = pod.spec ?? {};
    const ofVolumes = volumesOfPod(this.#workload, pod).map(({ spec }) => spec?.nodeAffinity?.required);
    const affinities = [requiredAffinity(pod), ...ofVolumes];
    return remembered(this.#byConstraints, JSON.stringify([nodeSelector, tolerations, affinities]), () =>
      this.#branchOf(
        nodesThatMayMatch(this.#workload.nodes, nodeSelector, affinities)
          .filter((node) => node.ready === 'True' && !node.cordoned && mayRunOn(pod, node))
          .filter((node) => ofVolumes.every((affinity) => matchesNode(affinity, node)))
          .sort((a, b) => (this.freeOn(a).cpu ?? 0) - (this.freeOn(b).cpu ?? 0)),
      ),
    );
  }

  #branchOf(nodes: readonly Node[]): Branch {
    const [node] = nodes;
    if (!node) return { most: {}, halves: [] };
    if (nodes.length === 1) return { most: this.freeOn(node), node };
    const middle = nodes.length >> 1;
    const halves = [nodes.slice(0, middle), nodes.slice(middle)].map((half) => this.#branchOf(half));
    return { most: largest(halves.map(({ most }) => most)), halves };
  }
}

export const vacanciesOf = once((workload: Workload) => new Vacancies(workload));
