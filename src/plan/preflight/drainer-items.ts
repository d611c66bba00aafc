import { type ClusterNode, outsideDrainOn } from '../../analysis/cluster-node.ts';
import { isLeftBehind } from '../../analysis/drainers/drainer.ts';
import type { PreflightItem } from '../../model/report.ts';
import { topic } from './item.ts';

/** Two drainers do not know of each other: the other one may reboot, remove or uncordon the Node at any time. */
export function drainerItems(host: ClusterNode): PreflightItem[] {
  const { by, who, stage, stall } = outsideDrainOn(host) ?? {};
  if (!by || by === 'cordon') return [];
  const { note, warn } = topic('neighbours');
  if (stage === 'kept') return [note(`${who} keeps it drained, and uncordons it when that ends`)];
  const hasLeft = isLeftBehind(stall, host.workload.now);
  return [
    warn(
      hasLeft ? `${who} began to drain it, and has left its mark` : `${who} is at work on it`,
      'It may reboot, remove or uncordon the Node whatever this command does.',
    ),
  ];
}
