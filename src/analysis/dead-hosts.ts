import { hasTaint, NODE_KEYS } from '../model/node.ts';
import { whatWasRead } from '../model/read.ts';
import { DESTROYS_ATTACHED_DISKS } from '../model/vendors.ts';
import type { ClusterNode } from './cluster-node.ts';
import { isProvenDown, providerIdsOf } from './instances.ts';
import { attachedVolumes, csiDriverOf } from './volumes.ts';

/** The Node is unreachable, and nothing shows that its host is off. Its pods may still write to their volumes. */
export function mayStillRun({ cluster, node }: ClusterNode): boolean {
  return node.ready === 'Unknown' && !isProvenDown(cluster, node) && !hasTaint(node, NODE_KEYS.outOfService);
}

/** Whether the disks that are attached to the instance could be destroyed with it. */
export function losesAttachedDisks({ cluster, workload, node }: ClusterNode): boolean {
  const volumes = whatWasRead(attachedVolumes(workload, node));
  const signs = [...providerIdsOf(cluster, node), ...volumes.flatMap((one) => [one.name, csiDriverOf(one) ?? ''])];
  return signs.some((sign) => sign.toLowerCase().includes(DESTROYS_ATTACHED_DISKS.toLowerCase()));
}
