import type { Cluster } from '../model/cluster.ts';
import { once } from '../model/collections.ts';
import type { Node } from '../model/node.ts';
import { whatWasRead } from '../model/read.ts';
import { type ClusterNode, clusterNodesOf } from './cluster-node.ts';

/** It has no Machine and needs none: a platform, a pool or a person made it. An orphan had one, so it is not among these. */
export function isStandalone({ dialect, links, pools }: Cluster, node: Node): boolean {
  if (dialect.traits.hasNoMachines) return true;
  const references = links.referencesTo(node.name);
  if (references.length === 0) return links.settled && !node.provenance;
  return references.every(({ by }) => whatWasRead(pools).some(({ ref }) => ref === by));
}

/** Virtual Nodes are among them. */
export const standaloneNodesOf = once((cluster: Cluster): readonly ClusterNode[] =>
  clusterNodesOf(cluster).filter(({ node }) => isStandalone(cluster, node)),
);
