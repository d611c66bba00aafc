import type { Links, ManagedCluster } from '../model/cluster.ts';
import type { Owner } from '../model/graph.ts';
import type { Node } from '../model/node.ts';
import { listOf } from '../model/words.ts';
import { isUnreferenced } from './node-links.ts';
import { machinesOf, unadoptedBy } from './owners.ts';

/**
 * A dump does not say what was asked for, and a bug report often has one Machine beside all Nodes. So a Machine that
 * is not in it is gone only if something shows that the Machines are all there. This says why not, or is undefined.
 */
export function doubtAboutDump(cluster: ManagedCluster, links: Links, nodes: readonly Node[]): string | undefined {
  const counting = (cluster.owners ?? []).filter(
    ({ reported, hasNoMachines, role }) => reported && !hasNoMachines && role !== 'deployment',
  );
  const isShort = (owner: Owner) =>
    machinesOf(cluster, owner).length + unadoptedBy(cluster, owner).length < (owner.reported?.replicas ?? 0);
  const short = counting.filter(isShort).map(({ ref }) => `${ref.kind} ${ref.name}`);
  if (short.length > 0) return `it has fewer than are counted by ${listOf(short)}`;

  // A Machine's name begins with its owner's, and that owner has all that it counts.
  const isKnownGone = (machineName: string) => counting.some(({ ref }) => machineName.startsWith(`${ref.name}-`));
  const unexplained = nodes.filter(
    (node) =>
      (node.provenance || node.ready !== 'True') &&
      isUnreferenced(cluster, links, node) &&
      !isKnownGone(node.provenance?.machineName ?? node.name),
  );
  const strays = cluster.strays.filter(({ ref, ownerName }) => !isKnownGone(ownerName ?? ref.name));

  // Failing that, the kubelets tell: each live one has its Machine. And whoever picks Machines picks no healthy ones.
  const isLive = ({ ready }: Node) => ready === 'True';
  const healthy = nodes.filter((node) => isLive(node) && links.machineOf(node) && !links.machineOf(node)?.deletion);
  if (!unexplained.some(isLive) && Math.max(unexplained.length, strays.length) <= healthy.length) return undefined;
  const names = [...unexplained, ...strays].map(({ ref }) => `${ref.kind} ${ref.name}`);
  return `it has none for ${listOf(names)}, and no owner's count shows that they are all there`;
}
