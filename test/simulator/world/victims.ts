import type { ApiName } from '../../builders/fleet.ts';
import type { Raw } from '../../builders/object.ts';

export type Policy = 'Random' | 'Newest' | 'Oldest';

/** What each controller takes for a request to go first. */
export const DELETE_FIRST = {
  v1beta1: ['cluster.x-k8s.io/delete-machine'],
  v1beta2: ['cluster.x-k8s.io/delete-machine'],
  kubermatic: ['cluster.k8s.io/delete-machine'],
  openshift: ['machine.openshift.io/delete-machine', 'machine.openshift.io/cluster-api-delete-machine'],
  gardener: ['machinepriority.machine.sapcloud.io'],
};

const TEN_DAYS_MS = 864_000_000;

/** The higher, the sooner it goes when its MachineSet has too many. v1beta1 is Cluster API v1.6, and v1beta2 v1.14. */
export function rankOf(api: ApiName, policy: Policy, { metadata, status }: Raw, now: number): number {
  const [value] = DELETE_FIRST[api].flatMap((key) => metadata.annotations?.[key] ?? []);
  const age = 1 - Math.exp((Date.parse(metadata.creationTimestamp) - now) / TEN_DAYS_MS);
  if (api === 'gardener') return -10 * Number(value ?? 3) + 2 * Number(status.currentStatus.phase === 'Pending') + age;

  const isUnhealthy =
    !status.nodeRef || status.conditions?.some(({ type, status }) => type === 'NodeHealthy' && status === 'False');
  const byAge = { Random: 0.2, Oldest: age, Newest: 1 - age }[policy];
  if (metadata.deletionTimestamp) return 100;
  if (api === 'v1beta2') return value !== undefined ? 80 : isUnhealthy ? 50 : 50 * byAge;
  const isPreferred = api === 'v1beta1' ? value !== undefined || isUnhealthy : Boolean(value);
  if (policy !== 'Random') return isPreferred ? 100 : 100 * byAge;
  return isPreferred ? 50 : api === 'openshift' && !status.nodeRef ? 40 : 20;
}
