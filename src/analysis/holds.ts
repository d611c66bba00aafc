import { formatTime } from '../model/time.ts';
import type { ClusterNode } from './cluster-node.ts';
import type { Hold } from './pods.ts';

export function describeHold(pod: string, { annotation, until }: Hold): string {
  return `${pod} has ${annotation}, so it is not evicted ${until ? `before ${formatTime(until)}` : 'for as long as it runs'}`;
}

/** The annotation with which the Node itself asks not to be replaced. Unlike a pod's, it takes no duration. */
export function holdOnNode({ cluster, node, machine }: ClusterNode): string | undefined {
  const key = cluster.dialect.traits.drainStyle?.holdAnnotation;
  return key && (node.annotations[key] ?? machine?.annotations[key]) === 'true' ? `${key}=true` : undefined;
}
