import type { Cluster, Links, Workload } from '../model/cluster.ts';
import type { Node } from '../model/node.ts';
import { MINUTE } from '../model/time.ts';
import { heartbeats } from './leases.ts';

/** How long after the others have come back a kubelet may still be on its way. */
const STRAGGLER_MS = 5 * MINUTE;
const SAMPLED_LEASES = 5;

/** The Nodes that should be alive: a Machine that is not deleting, or a pool, refers to each. */
function expectedAlive(nodes: readonly Node[], links: Links): Node[] {
  return nodes.filter((node) => links.referencesTo(node.name).length > 0 && !links.machineOf(node)?.deletion);
}

/** A few Ready Nodes whose Leases show an outage that the node controller has not caught up with. */
export function heartbeatSample(nodes: readonly Node[], links: Links): Node[] {
  if (!nodes.some((node) => node.ready !== 'True' && links.referencesTo(node.name).length === 0)) return [];
  const ready = expectedAlive(nodes, links).filter((node) => node.ready === 'True');
  const stride = Math.ceil(ready.length / SAMPLED_LEASES);
  return ready.filter((_, index) => index % stride === 0);
}

/** When most of a cluster cannot be heard, the fault is more likely in the network or the API server than in one Node. */
export function sharedOutage({ links }: Cluster, workload: Workload, node: Node): string | undefined {
  const { silent, cameBack, total } = censusOf(workload, links);
  // Nodes that were Ready all along, or joined since, say that this one had its chance to be heard.
  const justBack = cameBack.filter(
    ({ createdAt, readySince }) => createdAt <= node.readySince && node.readySince < readySince,
  );
  if (2 * silent > total) return "most of the cluster's other Nodes are silent too, so its silence proves nothing";
  return 2 * (silent + justBack.length) > total
    ? "most of the cluster's other Nodes were silent too until a few minutes ago, and its kubelet may still follow them back"
    : undefined;
}

interface Census {
  readonly total: number;
  readonly silent: number;
  /** They report, and their Ready condition changed within `STRAGGLER_MS`. */
  readonly cameBack: readonly Node[];
}

/** Counted once for each look, since an outage asks this of every Node. */
const censuses = new WeakMap<Workload, Census>();

function censusOf(workload: Workload, links: Links): Census {
  const counted = censuses.get(workload);
  if (counted) return counted;
  const peers = expectedAlive(workload.nodes, links);
  const ready = peers.filter((peer) => peer.ready === 'True');
  const sampled = ready.filter(({ name }) => workload.nodeLeases.get(name)?.read);
  const staleShare = sampled.filter((peer) => !heartbeats(workload, peer)).length / Math.max(sampled.length, 1);
  // A kubelet that returns renews its Lease first, and only then reports, often as not Ready yet.
  const isUnheard = (peer: Node) => peer.ready === 'Unknown' || (peer.ready !== 'True' && !heartbeats(workload, peer));
  const census = {
    total: peers.length,
    silent: peers.filter(isUnheard).length + staleShare * ready.length,
    cameBack: peers.filter((peer) => !isUnheard(peer) && workload.now - peer.readySince < STRAGGLER_MS),
  };
  censuses.set(workload, census);
  return census;
}
