import type { NodeSelector, Pod } from '../../model/builtin-objects.ts';
import type { Cluster, Workload } from '../../model/cluster.ts';
import { groupBy, groupByEach, once, present, remembered } from '../../model/collections.ts';
import { lacksAttachDetach, type Node } from '../../model/node.ts';
import type { CsiNode } from '../../model/scheduling-shapes.ts';
import { attachesItself } from '../kubelets.ts';
import { pluginFaultOn } from '../node-plugins.ts';
import { whyUnfit } from '../node-problems.ts';
import { matchesNode, nodesThatMayMatch, requiredAffinity, selectsNode, untoleratedTaint } from '../placement.ts';
import { isClosed } from '../pods.ts';
import { type Amounts, amountsOf, minus, requestsOf, sum } from '../resources.ts';
import { driversOf, hasAttachedVolume, volumeOf, volumesOfPod } from '../volumes.ts';
import type { Census } from './census.ts';
import { driverOf, volumeAffinities } from './needs.ts';
import { type Branch, branchOf } from './node-tree.ts';

/** Whether evicted pods could land on the Node and stay: it is Ready, not cordoned, and not about to go. */
export function takesPods(cluster: Cluster, node: Node): boolean {
  const machine = cluster.links.machineOf(node);
  const isGoing = node.deletingSince !== undefined || machine?.deletion || machine?.disruption?.isUnderWay;
  return node.ready === 'True' && !isClosed(cluster, node) && !isGoing;
}

/** The Nodes that take pods, and that a pod's selectors, tolerations and volumes allow. */
export interface Candidates {
  readonly nodes: ReadonlySet<Node>;
  /** Those that are ruled out only by a sick host or by what they lack to mount its volumes, which the scheduler does not check. */
  readonly unableToStart: ReadonlyMap<Node, string>;
  /** What ruled out the others, each as the subject of a sentence. */
  readonly obstacles: readonly string[];
  /** By the value of a topology key. Without a key, all in one. */
  byDomain(key: string | undefined): ReadonlyMap<string | undefined, Branch>;
}

interface Mounts {
  readonly drivers: readonly string[];
  readonly attaches: boolean;
}

/** A driver's attach limit is counted like any other resource, under this prefix. */
export const ATTACHMENTS = 'attachments to ';

/** Where a pod would fit today, found without a look at every Node. */
export class Vacancies {
  /** The Nodes that take pods. */
  readonly open: ReadonlySet<Node>;
  /** Every kubelet makes one, so a source without any has left them out. */
  readonly knowsDrivers: boolean;
  readonly #open: readonly Node[];
  readonly #workload: Workload;
  readonly #census: Census;
  readonly #csiNodes: ReadonlyMap<string, CsiNode>;
  readonly #limitedDrivers: ReadonlySet<string>;
  readonly #byConstraints = new Map<string, Candidates>();

  constructor(cluster: Cluster, workload: Workload, census: Census) {
    const csiNodes = workload.csiNodes.read ? workload.csiNodes.value : [];
    const drivers = csiNodes.flatMap(({ spec }) => spec?.drivers ?? []);
    this.#open = workload.nodes.filter((node) => takesPods(cluster, node));
    this.open = new Set(this.#open);
    this.knowsDrivers = csiNodes.length > 0;
    this.#workload = workload;
    this.#census = census;
    this.#csiNodes = new Map(csiNodes.map((one) => [one.metadata.name, one]));
    this.#limitedDrivers = new Set(
      drivers.filter((one) => one.allocatable?.count !== undefined).map(({ name }) => name),
    );
  }

  /** The drivers with an attach limit, once for each of the pod's volumes. */
  limitedDriversOf(pod: Pod): string[] {
    return present(volumesOfPod(this.#workload, pod).map(driverOf)).filter((one) => this.#limitedDrivers.has(one));
  }

  demandOf(pod: Pod): Amounts {
    const attachments = this.limitedDriversOf(pod).map((driver) => ({ [ATTACHMENTS + driver]: 1 }));
    return attachments.length > 0 ? sum([requestsOf(pod), ...attachments]) : requestsOf(pod);
  }

  readonly freeOn = once((node: Node): Amounts => {
    const left = minus(amountsOf(node.allocatable), sum(this.#census.podsOn(node).map(requestsOf)));
    return { ...left, ...this.#attachmentsLeft(node) };
  });

  /** A volume takes its place while a pod on the Node names it, and until it is detached. */
  #attachmentsLeft(node: Node): Amounts {
    if (this.#limitedDrivers.size === 0) return {};
    const workload = this.#workload;
    const attached = (workload.attachments.read && workload.attachments.value.get(node.name)) || [];
    const volumes = new Set([
      ...this.#census.podsOn(node).flatMap((pod) => volumesOfPod(workload, pod)),
      ...present(attached.map((attachment) => volumeOf(workload, attachment).volume)),
    ]);
    const used = groupBy(volumes, driverOf);
    return Object.fromEntries(
      [...this.#limitedDrivers].map((name) => {
        const limit = this.#driverOn(node, name)?.allocatable?.count ?? Infinity;
        return [ATTACHMENTS + name, limit - (used.get(name)?.length ?? 0)];
      }),
    );
  }

  #driverOn(node: Node, driver: string) {
    return this.#csiNodes.get(node.name)?.spec?.drivers?.find(({ name }) => name === driver);
  }

  /** Pods with the same constraints share the Nodes that meet them. */
  candidatesFor(pod: Pod): Candidates {
    const { nodeSelector, tolerations } = pod.spec ?? {};
    const ofVolumes = volumeAffinities(this.#workload, pod);
    const mounts = { drivers: driversOf(this.#workload, pod), attaches: hasAttachedVolume(this.#workload, pod) };
    const key = JSON.stringify([nodeSelector, tolerations, requiredAffinity(pod), ofVolumes, mounts]);
    return remembered(this.#byConstraints, key, () => this.#select(pod, ofVolumes, mounts));
  }

  readonly #problemOn = once((node: Node) => whyUnfit(this.#workload, node) ?? '');

  /** Empty if the Node lacks nothing. */
  #lackOn(node: Node, { drivers, attaches }: Mounts): string {
    const problem = this.#problemOn(node);
    if (problem) return `a healthy host (${problem})`;
    const fault = pluginFaultOn(this.#workload, node, drivers);
    if (fault?.pod) return `a working node plugin for CSI driver ${fault.driver}`;
    const missing = this.knowsDrivers ? drivers.find((one) => !this.#driverOn(node, one)) : fault?.driver;
    if (missing) return `CSI driver ${missing}`;
    if (attaches && attachesItself(this.#workload, node)) return 'the kubelet setting enableControllerAttachDetach';
    return attaches && lacksAttachDetach(node) ? 'the attach/detach annotation' : '';
  }

  #select(pod: Pod, ofVolumes: readonly NodeSelector[], mounts: Mounts): Candidates {
    const affinity = requiredAffinity(pod);
    const obstacleOn = (node: Node) => {
      if (!selectsNode(pod, node)) return affinity ? 'its node affinity' : 'its nodeSelector';
      if (!ofVolumes.every((one) => matchesNode(one, node))) return "its volume's node affinity";
      const taint = untoleratedTaint(pod, node);
      return taint ? `the taint ${taint.key}` : '';
    };
    const likely = nodesThatMayMatch(this.#open, pod.spec?.nodeSelector, [affinity, ...ofVolumes]);
    const byObstacle = groupBy(likely, obstacleOn);
    const byMissing = groupBy(byObstacle.get('') ?? [], (node) => this.#lackOn(node, mounts));
    const nodes = byMissing.get('') ?? [];
    byMissing.delete('');
    const unlikely = likely.length < this.#open.length && leftOut(this.#open, likely);
    const ofDrivers = [...byMissing.keys()].map((lack) => `the lack of ${lack}`);
    const trees = new Map<string | undefined, Map<string | undefined, Branch>>();
    return {
      nodes: new Set(nodes),
      unableToStart: new Map([...byMissing].flatMap(([lack, own]) => own.map((node) => [node, lack] as const))),
      obstacles: present([...new Set([unlikely && obstacleOn(unlikely), ...byObstacle.keys(), ...ofDrivers])]),
      byDomain: (key) => remembered(trees, key, () => this.#treesOf(nodes, key)),
    };
  }

  #treesOf(nodes: readonly Node[], key: string | undefined): Map<string | undefined, Branch> {
    const groups = groupByEach(nodes, ({ labels }) => [key && labels[key]]);
    return new Map([...groups].map(([domain, own]) => [domain, this.treeOf(own)]));
  }

  /** Those with the most free CPU come first. */
  treeOf(nodes: readonly Node[]): Branch {
    return branchOf(
      nodes.toSorted((a, b) => (this.freeOn(b).cpu ?? 0) - (this.freeOn(a).cpu ?? 0)),
      this.freeOn,
    );
  }
}

function leftOut(all: readonly Node[], some: readonly Node[]): Node | undefined {
  const kept = new Set(some);
  return all.find((node) => !kept.has(node));
}
