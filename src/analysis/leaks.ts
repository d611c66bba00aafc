import { type Cluster, workloadOf } from '../model/cluster.ts';
import { present } from '../model/collections.ts';
import type { TaggedInstance } from '../model/instance.ts';
import { instanceKey } from '../model/provider-id.ts';
import { whatWasRead } from '../model/read.ts';
import type { Outsider } from './node-links.ts';

/**
 * Whether anything in the fleet may stand for an instance. Clusters of one name carry the same tags, so all count,
 * and so does a mere name: a provider launches an instance before it records the ID.
 */
export function accountedFor(
  clusters: readonly Cluster[],
  outsiders: readonly Outsider[],
): (instance: TaggedInstance) => boolean {
  const records = clusters.flatMap((cluster): { providerId?: string | undefined; name?: string }[] => [
    ...cluster.machines,
    ...cluster.machines.flatMap(({ dependents }) => dependents.map(({ ref }) => ref)),
    ...cluster.strays.map(({ providerId, ref }) => ({ providerId, name: ref.name })),
    ...(workloadOf(cluster)?.nodes ?? []),
    ...whatWasRead(cluster.pools).flatMap(({ providerIds }) => providerIds.map((providerId) => ({ providerId }))),
  ]);
  const all = [...records, ...outsiders.map(({ providerId, ref }) => ({ providerId, name: ref.name }))];
  const ids = new Set(present(all.map(({ providerId }) => providerId)).map(instanceKey));
  const names = new Set(present(all.map(({ name }) => name)));
  return ({ providerId, name }) => ids.has(instanceKey(providerId)) || names.has(name ?? '');
}

/** During a move or a deletion, or with some of its Machines, pools or Nodes unread, any instance could look leaked. */
export function canShowLeaks({ partial, paused, lifecycle, workload, links, machinesElsewhere }: Cluster): boolean {
  return !partial && !machinesElsewhere && !paused && lifecycle !== 'deleting' && workload.read && links.settled;
}
