import { NodeIndex } from '../../analysis/node-index.ts';
import type { ManagedCluster } from '../../model/cluster.ts';
import { groupBy, groupByEach, once, present, remembered } from '../../model/collections.ts';
import { KINDS } from '../../model/kinds.ts';
import type { Node } from '../../model/node.ts';
import type { KubeObject } from '../../model/object.ts';
import { mapRead, whatWasRead } from '../../model/read.ts';
import type { Query, Reader } from '../../model/reader.ts';
import { compareText } from '../../model/words.ts';
import { askingOnce } from './noting-reader.ts';

interface Share {
  readonly reader: Reader;
  readonly nodes: readonly Node[];
}

const NOBODY = '';

/**
 * One dump can hold the Nodes of many workload clusters. Each cluster gets its own and those that none claims, with the
 * pods and attachments on them. Otherwise each would count, and place its pods on, the Nodes of all the others.
 */
export function shareOut(all: Share, clusters: readonly ManagedCluster[]): (cluster: ManagedCluster) => Share {
  const claimants = claimantsOf(all.nodes, clusters);
  if (new Set([...claimants.values()].flatMap((ids) => [...ids])).size <= 1) return () => all;
  const idsFor = (nodeName: string | undefined) => claimants.get(nodeName ?? '') ?? [NOBODY];
  const nodesOf = groupByEach(all.nodes, ({ name }) => idsFor(name));
  const objectsOf = once((objects: readonly KubeObject[]) => groupByEach(objects, (one) => idsFor(nodeNameOf(one))));
  const common = askingOnce(all.reader);
  return ({ id }) => {
    const ownIn = <T>(groups: ReadonlyMap<string, readonly T[]>) =>
      [id, NOBODY].flatMap((key) => groups.get(key) ?? []);
    const list = async <T extends KubeObject>(query: Query) =>
      mapRead(await common.list<T>(query), (objects) =>
        isOnNodes(query) ? (ownIn(objectsOf(objects)) as T[]) : objects,
      );
    return { reader: { ...common, list }, nodes: ownIn(nodesOf).sort((a, b) => compareText(a.name, b.name)) };
  };
}

const isOnNodes = ({ kind }: Query) => kind === KINDS.pod || kind === KINDS.volumeAttachment;
const nodeNameOf = (object: KubeObject) => (object as { spec?: { nodeName?: string } }).spec?.nodeName;

/** By Node name, the ids of the clusters that it is marked with, or whose Machines or pools name it. */
function claimantsOf(nodes: readonly Node[], clusters: readonly ManagedCluster[]): Map<string, Set<string>> {
  const index = new NodeIndex(nodes);
  const marked = groupBy(nodes, ({ provenance }) => `${provenance?.namespace ?? ''}/${provenance?.clusterName}`);
  const claimants = new Map<string, Set<string>>();
  for (const { id, namespace, name, machines, pools } of clusters) {
    const members = [
      ...machines.map(({ nodeName, providerId }) => ({
        nodeNames: present([nodeName]),
        providerIds: present([providerId]),
      })),
      ...whatWasRead(pools),
    ];
    const claimed = [
      ...[`${namespace}/${name}`, `/${name}`].flatMap((mark) => marked.get(mark) ?? []),
      ...members.flatMap(({ nodeNames }) => nodeNames.flatMap((nodeName) => index.named(nodeName))),
      ...members.flatMap(({ providerIds }) => providerIds.flatMap((providerId) => index.withProviderId(providerId))),
    ];
    for (const node of claimed) remembered(claimants, node.name, () => new Set()).add(id);
  }
  return claimants;
}
