import type { Pod } from '../../model/builtin-objects.ts';
import type { Node } from '../../model/node.ts';
import type { ScaleDown } from '../../model/scale-down.ts';
import { amountsOf, requestsOf, sum } from '../resources.ts';

/** What the pods request of a resource, as a share of what the Node has left beside the `ignored` pods. */
export function shareOf(node: Node, resource: string, pods: readonly Pod[], ignored: readonly Pod[] = []) {
  const requested = (some: readonly Pod[]) => sum(some.map(requestsOf))[resource] ?? 0;
  const available = (amountsOf(node.allocatable)[resource] ?? 0) - requested(ignored);
  // Sums of tenths of a core are not exact, and a threshold is compared with the share.
  const share = requested(pods.filter((pod) => !ignored.includes(pod))) / available;
  return available > 0 ? Math.round(share * 1e6) / 1e6 : undefined;
}

export function requestedOf(node: Node, pods: readonly Pod[], ignored: readonly Pod[] = []): ScaleDown['requested'] {
  const [cpu, memory] = [shareOf(node, 'cpu', pods, ignored), shareOf(node, 'memory', pods, ignored)];
  return cpu === undefined || memory === undefined ? undefined : { cpu, memory };
}
