import { isAllowedFor } from '../../actions/permission.ts';
import type { ClusterNode } from '../../analysis/cluster-node.ts';
import { losesAttachedDisks, mayStillRun } from '../../analysis/dead-hosts.ts';
import type { PreflightOptions } from './item.ts';

/**
 * The way out for a host that may still write: its instance is deleted first, and its volumes are freed afterwards.
 * `--allow out-of-service` takes it too, in place of the taint, unless that could destroy the disks.
 */
export function endsInstanceFirst(
  host: ClusterNode,
  { intent, allow }: Pick<PreflightOptions, 'intent' | 'allow'>,
): boolean {
  if (intent !== 'delete' || !host.machine || !mayStillRun(host)) return false;
  return isAllowedFor(host, 'out-of-service', allow)
    ? !losesAttachedDisks(host)
    : isAllowedFor(host, 'skip-detach', allow);
}
