import { groupBy, groupByEach } from '../model/collections.ts';
import type { Machine } from '../model/machine.ts';
import type { Node } from '../model/node.ts';
import { compareProviderIds, instanceKey } from '../model/provider-id.ts';

/** Finds Nodes by each thing that can tie one to a Machine, so that joining a fleet takes linear time. */
export class NodeIndex {
  readonly #byName: Map<string, Node>;
  readonly #byInstance: Map<string, Node[]>;
  readonly #byMachineName: Map<string, Node[]>;
  readonly #byMachineUid: Map<string, Node[]>;
  readonly #byAddress: Map<string, Node[]>;

  constructor(nodes: readonly Node[]) {
    this.#byName = new Map(nodes.map((node) => [node.name, node]));
    this.#byInstance = groupBy(nodes, (node) => node.providerId && instanceKey(node.providerId));
    this.#byMachineName = groupBy(nodes, (node) => node.provenance?.machineName);
    this.#byMachineUid = groupBy(nodes, (node) => node.provenance?.machineUid);
    this.#byAddress = groupByEach(nodes, internalIps);
  }

  named(name: string | undefined): Node[] {
    const node = name === undefined ? undefined : this.#byName.get(name);
    return node ? [node] : [];
  }

  /** In any spelling. Of two with one ID, the exact spelling comes first, then the newer. */
  withProviderId(providerId: string | undefined): Node[] {
    if (!providerId) return [];
    const isExact = (node: Node) => Number(node.providerId === providerId);
    return (this.#byInstance.get(instanceKey(providerId)) ?? [])
      .filter((node) => compareProviderIds(providerId, node.providerId ?? '') !== 'different')
      .sort((a, b) => isExact(b) - isExact(a) || b.createdAt - a.createdAt);
  }

  /** Nodes that have the Machine's name or host name, or a label, annotation or taint that names it. */
  namedLike({ ref, name, addresses }: Machine): Node[] {
    const annotated = (this.#byMachineName.get(name) ?? []).filter(
      (node) => (node.provenance?.namespace ?? ref.namespace) === ref.namespace,
    );
    return [
      ...(this.#byMachineUid.get(ref.uid ?? '') ?? []),
      ...addresses.flatMap(({ address }) => this.named(address.toLowerCase())),
      ...this.named(name),
      ...annotated,
    ];
  }

  sharingAnAddress(machine: Machine): Node[] {
    return internalIps(machine).flatMap((address) => this.#byAddress.get(address) ?? []);
  }
}

export function internalIps({ addresses }: Pick<Node, 'addresses'>): string[] {
  return addresses.filter(({ type }) => type === 'InternalIP').map(({ address }) => address);
}
