import { type Cluster, workloadOf } from '../../model/cluster.ts';
import type { ClusterIdentity } from '../../model/contexts.ts';
import type { Origin } from '../../model/report.ts';
import type { Selection } from '../../model/request.ts';
import type { Visit } from './visit.ts';

export function identityOf(origin: Origin, cluster: Cluster): ClusterIdentity {
  const { id, dialect, machines, ref } = cluster;
  const [workload, home] = [workloadOf(cluster), origin.type === 'live' ? origin.server : origin.path];
  const [node] = workload?.nodes ?? [];
  const [server, uid] = node ? [workload?.server ?? home, node.ref.uid] : [home, ref.uid ?? machines[0]?.ref.uid];
  return {
    id,
    machineApi: dialect.traits.hasNoMachines ? undefined : dialect.name,
    fingerprint: uid && `${server} ${uid}`,
  };
}

/** Which of a context's clusters another context reports. */
export interface Overlap {
  readonly sameAs: string;
  /** The ids of those that none does. */
  readonly ownClusters: readonly string[];
}

/**
 * Several contexts can lead to one cluster: as different users, to different namespaces, or to a workload cluster beside
 * its management cluster. The context that sees the Machines, and has read the most, reports it.
 */
export function overlapsAmong(visits: readonly Visit[], { names, labels }: Selection): Map<Visit, Overlap> {
  // Machines and Nodes have different names and labels, so these would pick different things.
  const machinesCoverNodes = names.length === 0 && !labels;
  const keyOf = ({ id, machineApi, fingerprint }: ClusterIdentity) =>
    fingerprint && (machineApi ? `${fingerprint} ${machineApi} ${id}` : fingerprint);
  const reporters = new Map<string | undefined, string>();
  const overlaps = new Map<Visit, Overlap>();
  for (const visit of visits.toSorted(bestFirst)) {
    const clusters = visit.report?.clusters ?? [];
    const reporterOf = (cluster: ClusterIdentity) => cluster.fingerprint && reporters.get(keyOf(cluster));
    const own = clusters.filter((cluster) => !reporterOf(cluster));
    const sameAs = clusters.map(reporterOf).find(Boolean);
    if (sameAs) overlaps.set(visit, { sameAs, ownClusters: own.map(({ id }) => id) });
    for (const cluster of own) {
      reporters.set(keyOf(cluster), visit.context);
      if (machinesCoverNodes) reporters.set(cluster.fingerprint, visit.context);
    }
  }
  return overlaps;
}

function bestFirst(a: Visit, b: Visit): number {
  const flaws = ({ report }: Visit) => [
    Number(!report?.clusters?.some(({ machineApi }) => machineApi)),
    report?.blindSpots.length ?? 0,
    -(report?.clusters?.length ?? 0),
    report?.notes.length ?? 0,
  ];
  const [ours, theirs] = [flaws(a), flaws(b)];
  return ours.map((flaw, index) => flaw - (theirs[index] ?? 0)).find(Boolean) ?? 0;
}
