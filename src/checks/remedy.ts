import type { Cluster } from '../model/cluster.ts';
import type { Machine } from '../model/machine.ts';

/** Whether anything will replace an unhealthy Machine without being asked. */
export function remedyOf({ dialect }: Cluster, { remediation }: Machine): string {
  if (remediation?.blockedBy) return `${remediation.by} may not replace it: ${remediation.blockedBy}.`;
  if (remediation) return `${remediation.by} will replace it if this lasts.`;
  return dialect.traits.recreatesInstances
    ? 'The controller recreates its instance only if that is gone.'
    : 'No health check covers it, so nothing will replace it.';
}

export function replaceAdvice({ owner }: Machine): string {
  return owner
    ? `delete the Machine, and ${owner.kind} ${owner.name} replaces it`
    : 'delete the Machine and create another';
}
