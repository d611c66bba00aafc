import type { Cluster } from '../model/cluster.ts';
import type { Fault } from '../model/graph.ts';
import type { Machine } from '../model/machine.ts';
import { controlPlaneOf } from './owners.ts';
import { verdictsOf } from './stalls.ts';

export const isJoiningEtcd = ({ role, joined, expectsNode }: Machine) => role !== 'worker' && expectsNode && !joined;

/**
 * A fault of etcd that is older than each member that is trying to join, and so is not their doing. etcd takes no new
 * member while it has a learner that never started, or a member that is down.
 */
export function faultBeforeJoins(cluster: Cluster): Fault | undefined {
  const [{ etcd, machines }, controlPlane] = [cluster, controlPlaneOf(cluster)];
  if (!controlPlane || !etcd || cluster.lifecycle !== 'running') return undefined;
  const joining = machines.filter(isJoiningEtcd);
  if (joining.length === 0 || (etcd.strays.length === 0 && !etcd.complaint)) return undefined;
  return verdictsOf(controlPlane).find(
    ({ falseCondition = '', since = Infinity }) =>
      /etcd/i.test(falseCondition) && joining.every(({ createdAt }) => since < createdAt),
  );
}
