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
export function scalable(api: ApiName, kind: string, replicas: number, common: Common) {
  const inCluster = isClusterApi(api) ? { 'cluster.x-k8s.io/cluster-name': CLUSTER } : {};
  const labels = { pool: POOL, ...inCluster };
  const own = isClusterApi(api) ? { clusterName: CLUSTER } : {};
  const template = { metadata: { labels }, ...(isClusterApi(api) && templateOf(api as Version)) };
  const spec = { ...own, replicas, selector: { matchLabels: labels }, template };
  const fields = { metadata: { labels: inCluster }, spec, status: countsOf(replicas) };
  return namespaced(API_VERSIONS[api], kind, POOL, fields, common);
}

/** What a MachineSet's controller does next. Only Cluster API counts the Machines that are deleting. */
export function resize(api: ApiName, machines: readonly Raw[], replicas: number) {
  const isDeleting = ({ metadata }: Raw) => metadata.deletionTimestamp !== undefined;
  const counted = machines.filter((machine) => isClusterApi(api) || !isDeleting(machine));
  const isAnnotated = ({ metadata: { annotations = {} } }: Raw) =>
    Object.entries(annotations).some(
      ([key, value]) => key.endsWith('/delete-machine') || (key.startsWith('machinepriority') && Number(value) < 3),
    );
  // Newest first among the rest, which is the policy that takes a successor away again.
  const byPriority = counted.toSorted(
    (a, b) =>
      Number(isDeleting(b)) - Number(isDeleting(a)) ||
      Number(isAnnotated(b)) - Number(isAnnotated(a)) ||
      b.metadata.creationTimestamp.localeCompare(a.metadata.creationTimestamp),
  );
  const victims = byPriority.slice(0, Math.max(0, counted.length - replicas)).filter((one) => !isDeleting(one));
  return { missing: Math.max(0, replicas - counted.length), victims };
}
