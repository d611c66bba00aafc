import { KARPENTER, POOL } from '../../builders/karpenter.ts';
import type { Cluster } from './cluster.ts';
import { isActive, isTerminating, isUnschedulable } from './pods.ts';

const LAUNCH_MS = 3000;
const MOST_LAUNCHES = 2;
const EMPTY_MS = 2000;

/** Karpenter's own moves: it launches a Node for pods that fit nowhere, and may remove one that has been emptied. */
export class Karpenter {
  /** Told of each NodeClaim that it is about to delete. */
  onConsolidate = (_name: string) => {};
  readonly #cluster: Cluster;
  readonly #removesEmptyNodes: boolean;
  /** By Node: when it last had a pod. */
  readonly #usedAt = new Map<string, number>();
  #launches = 0;
  #launchAt: number | undefined;

  constructor(cluster: Cluster, removesEmptyNodes: boolean) {
    this.#cluster = cluster;
    this.#removesEmptyNodes = removesEmptyNodes;
    const spec = { disruption: { consolidateAfter: removesEmptyNodes ? `${EMPTY_MS / 1000}s` : 'Never' } };
    cluster.management.patch({ kind: 'NodePool', metadata: { name: POOL } }, { spec });
  }

  tick() {
    this.#launch();
    if (this.#removesEmptyNodes) this.#consolidate();
  }

  #launch() {
    const cluster = this.#cluster;
    const isWanted = cluster.workload.all('Pod').some((pod) => {
      const { placement, storage } = cluster.workloads.of(pod) ?? {};
      return isUnschedulable(pod) && placement !== 'pinned' && storage !== 'local';
    });
    if (isWanted && this.#launches < MOST_LAUNCHES) this.#launchAt ??= cluster.now + LAUNCH_MS;
    if (!(cluster.now >= this.#launchAt)) return;
    this.#launchAt = undefined;
    const name = `new-${this.#launches++}`;
    cluster.log(`Karpenter launches ${name}`);
    cluster.addMachine(name, { created: cluster.timestamp() });
  }

  #consolidate() {
    const cluster = this.#cluster;
    for (const claim of cluster.machines) {
      const { name, nodeName } = cluster.instances.get(claim.metadata.name);
      const node = cluster.workload.get('Node', nodeName);
      const isUsed = cluster
        .podsOn(nodeName)
        .some((pod) => isActive(pod) && cluster.workloads.of(pod).kind !== 'DaemonSet');
      if (isUsed) this.#usedAt.set(nodeName, cluster.now);
      const isHeld = !node || node.metadata.annotations[KARPENTER.doNotDisrupt] === 'true';
      if (isHeld || isTerminating(claim) || !(cluster.now >= this.#usedAt.get(nodeName) + EMPTY_MS)) continue;
      cluster.log(`Karpenter deletes the empty ${name}`);
      this.onConsolidate(name);
      cluster.management.delete(claim);
      cluster.disturb();
    }
  }
}
