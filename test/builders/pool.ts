import { CLUSTER, templateOf, type Version } from './cluster-api.ts';
import type { ApiName } from './fleet.ts';
import { type Common, namespaced, type Raw } from './object.ts';

export const POOL = 'pool';

const API_VERSIONS = {
  v1beta1: 'cluster.x-k8s.io/v1beta1',
  v1beta2: 'cluster.x-k8s.io/v1beta2',
  kubermatic: 'cluster.k8s.io/v1alpha1',
  openshift: 'machine.openshift.io/v1beta1',
  gardener: 'machine.sapcloud.io/v1alpha1',
};

export const isClusterApi = (api: ApiName) => api.startsWith('v1beta');

/** OpenShift has no MachineDeployments. */
export const poolKindOf = (api: ApiName) => (api === 'openshift' ? 'MachineSet' : 'MachineDeployment');

export const countsOf = (replicas: number, ready = replicas) => ({
  replicas,
  readyReplicas: ready,
  updatedReplicas: replicas,
  upToDateReplicas: replicas,
});

/** A MachineDeployment or a MachineSet that has all its Machines. */
export function scalable(api: ApiName, kind: string, replicas: number, common: Common, pool = POOL) {
  const inCluster = isClusterApi(api) ? { 'cluster.x-k8s.io/cluster-name': CLUSTER } : {};
  const labels = { pool, ...inCluster };
  const own = isClusterApi(api) ? { clusterName: CLUSTER } : {};
  const template = { metadata: { labels }, ...(isClusterApi(api) && templateOf(api as Version)) };
  const spec = { ...own, replicas, selector: { matchLabels: labels }, template };
  const fields = { metadata: { labels: inCluster }, spec, status: countsOf(replicas) };
  return namespaced(API_VERSIONS[api], kind, pool, fields, common);
}

const TEN_DAYS_MS = 864_000_000;

/** The higher, the sooner its MachineSet takes it. v1beta1 is Cluster API v1.6, and v1beta2 is v1.14. */
function rankOf(api: ApiName, policy: string, { metadata, status = {} }: Raw, now: number) {
  const [, value] =
    Object.entries<string>(metadata.annotations ?? {}).find(([key]) => /delete-machine$|^machinepriority/.test(key)) ??
    [];
  const age = 1 - Math.exp((Date.parse(metadata.creationTimestamp) - now) / TEN_DAYS_MS);
  if (api === 'gardener') {
    const isPreserved = Date.parse(status.currentStatus?.preserveExpiryTime) > now;
    return (
      -1000 * Number(isPreserved) - 10 * Number(value ?? 3) + Number(status.currentStatus?.phase !== 'Running') + age
    );
  }
  const isUnhealthy = isClusterApi(api)
    ? !status.nodeRef || status.conditions?.some((one) => one.type === 'NodeHealthy' && one.status === 'False')
    : status.errorReason || status.errorMessage;
  const byAge = { Oldest: age, Newest: 1 - age }[policy];
  if (metadata.deletionTimestamp) return 100;
  if (api === 'v1beta2') return value !== undefined ? 80 : isUnhealthy ? 50 : 50 * (byAge ?? 0.4);
  if (byAge !== undefined) return value || isUnhealthy ? 100 : 100 * byAge;
  return value || isUnhealthy ? 50 : api === 'openshift' && !status.nodeRef ? 40 : 20;
}

/** What a MachineSet's controller does next. Only Cluster API counts the Machines that are deleting. */
export function resize(api: ApiName, machines: readonly Raw[], replicas: number, policy = 'Random') {
  const isDeleting = ({ metadata }: Raw) => metadata.deletionTimestamp !== undefined;
  const counted = machines.filter((machine) => isClusterApi(api) || !isDeleting(machine));
  const now = Date.now();
  const byPriority = counted.toSorted(
    (a, b) =>
      rankOf(api, policy, b, now) - rankOf(api, policy, a, now) || a.metadata.name.localeCompare(b.metadata.name),
  );
  const victims = byPriority.slice(0, Math.max(0, counted.length - replicas)).filter((one) => !isDeleting(one));
  return { missing: Math.max(0, replicas - counted.length), victims };
}
