import { deployment, lease } from './builtin.ts';
import { CAPI, CLUSTER, capiStatus } from './cluster-api.ts';
import type { Fleet } from './fleet.ts';
import { ago, type Common, condition, merge, namespaced, ownerReference, type Raw } from './object.ts';

/** What stands around a fleet's Machines: owners, a provider's objects, and the providers' own controllers. */

type MachineOptions = Parameters<Fleet['machine']>[1];

const API_VERSIONS = {
  kubermatic: 'cluster.k8s.io/v1alpha1',
  openshift: 'machine.openshift.io/v1beta1',
  gardener: 'machine.sapcloud.io/v1alpha1',
};
const IN_CLUSTER = { 'cluster.x-k8s.io/cluster-name': CLUSTER };

export const failing = (type: string, reason: string, message?: string, more: Raw = {}) =>
  condition(type, false, { reason, message, ...more });

/** A condition that reports work under way. */
export const waiting = (type: string, reason: string, more: Raw = {}) =>
  condition(type, false, { reason, severity: 'Info', ...more });

export function find(fleet: Fleet, kind: string, name: string): Raw {
  return fleet.management.find((object) => object.kind === kind && object.metadata.name === name);
}

function referenceTo(fleet: Fleet, { apiVersion, kind, metadata: { name } }: Raw) {
  return fleet.name === 'v1beta2' ? { apiGroup: apiVersion.split('/')[0], kind, name } : { apiVersion, kind, name };
}

function add(fleet: Fleet, apiVersion: string, kind: string, name: string, fields: Raw, common: Common = {}) {
  const built = namespaced(apiVersion, kind, name, fields, { namespace: fleet.api.namespace, ...common });
  fleet.manage(built);
  return built;
}

/** Any object of a provider. */
export function providerObject(
  fleet: Fleet,
  kind: string,
  name: string,
  { apiVersion = CAPI.infrastructure, ...common }: Common & Raw = {},
) {
  return add(fleet, apiVersion, kind, name, { metadata: { labels: IN_CLUSTER } }, common);
}

export interface OwnerOptions extends Common {
  /** Its Machines by name. Unless said otherwise, it wants and reports as many as these. */
  machines?: Record<string, MachineOptions>;
  replicas?: number;
  conditions?: Raw[];
  /** The name of its infrastructure template, or of its class. `workers` exists. */
  template?: string;
  onDelete?: boolean;
  minReadySeconds?: number;
}

/** In v1beta2, `status.conditions` has no severity, and always a reason and a message. */
export function conditionsFor(fleet: Fleet, conditions?: Raw[]) {
  if (fleet.name !== 'v1beta2') return conditions;
  return conditions?.map(({ severity, type, reason = type, message = '', ...rest }) => ({
    ...rest,
    type,
    reason,
    message,
  }));
}

function machineTemplate(fleet: Fleet, template: string): Raw {
  if (fleet.name === 'gardener') return { class: { name: template } };
  if (fleet.name in API_VERSIONS) return { providerSpec: {} };
  const infrastructureRef = referenceTo(fleet, namespaced(CAPI.infrastructure, 'LabMachineTemplate', template));
  return { clusterName: CLUSTER, bootstrap: { dataSecretName: template }, infrastructureRef };
}

function scalable(fleet: Fleet, kind: string, name: string, options: OwnerOptions, size: number) {
  const { replicas = size, conditions, template = 'workers', onDelete, minReadySeconds, ...common } = options;
  const isCapi = !(fleet.name in API_VERSIONS);
  const strategy = onDelete ? { type: 'OnDelete' } : undefined;
  const spec = {
    replicas,
    clusterName: isCapi ? CLUSTER : undefined,
    selector: { matchLabels: { pool: name } },
    template: { spec: machineTemplate(fleet, template) },
  };
  const pace =
    fleet.name === 'v1beta2'
      ? { rollout: strategy && { strategy }, template: { spec: { minReadySeconds } } }
      : { strategy, minReadySeconds };
  const fields = {
    metadata: { generation: 1, labels: isCapi ? IN_CLUSTER : undefined },
    spec: merge(spec, pace),
    status: {
      observedGeneration: 1,
      replicas: size,
      readyReplicas: size,
      conditions: conditionsFor(fleet, conditions),
    },
  };
  return add(fleet, API_VERSIONS[fleet.name] ?? `cluster.x-k8s.io/${fleet.name}`, kind, name, fields, common);
}

export function machineSet(fleet: Fleet, name: string, { machines = {}, ...options }: OwnerOptions = {}) {
  const set = scalable(fleet, 'MachineSet', name, options, Object.keys(machines).length);
  for (const [machine, own] of Object.entries(machines)) fleet.machine(machine, { owner: set, ...own });
  return set;
}

/** With one set, `NAME-a`, unless `sets` gives them. */
export function machineDeployment(
  fleet: Fleet,
  name: string,
  { machines, sets, ...options }: OwnerOptions & { sets?: Record<string, OwnerOptions> } = {},
) {
  const { replicas, template, created } = options;
  const all = Object.entries(sets ?? { [`${name}-a`]: { machines, replicas, template, created } });
  const size = all.flatMap(([, set]) => Object.keys(set.machines ?? {})).length;
  const owner = scalable(fleet, 'MachineDeployment', name, options, size);
  for (const [set, own] of all) machineSet(fleet, set, { owner, ...own });
  return owner;
}

/** The control plane `cp`. It adopts the fleet's first Machine, unless it is `hosted` and so has none. */
export function controlPlane(
  fleet: Fleet,
  {
    kind = 'KubeadmControlPlane',
    hosted = false,
    machines = {},
    replicas,
    conditions,
    template = 'workers',
    ...common
  }: OwnerOptions & Raw = {},
) {
  const first = find(fleet, 'Machine', 'cp-0');
  const size = Object.keys(machines).length + Number(Boolean(first));
  const infrastructureRef = referenceTo(fleet, namespaced(CAPI.infrastructure, 'LabMachineTemplate', template));
  const fields = hosted
    ? { spec: { replicas, version: 'v1.33.4' }, status: { ready: true, externalManagedControlPlane: true, conditions } }
    : {
        spec: { replicas: replicas ?? size, version: 'v1.33.4', machineTemplate: { infrastructureRef } },
        status: {
          ready: true,
          observedGeneration: 1,
          replicas: size,
          readyReplicas: size,
          version: 'v1.33.4',
          conditions,
        },
      };
  const metadata = { generation: 1, labels: IN_CLUSTER };
  const owner = add(fleet, `controlplane.cluster.x-k8s.io/${fleet.name}`, kind, 'cp', { metadata, ...fields }, common);
  fleet.change('Cluster', CLUSTER, { spec: { controlPlaneRef: referenceTo(fleet, owner) } });
  if (first && hosted) removeFirstMachine(fleet);
  else if (first) fleet.change('Machine', 'cp-0', { metadata: { ownerReferences: [ownerReference(owner)] } });
  for (const [name, own] of Object.entries(machines)) {
    fleet.machine(name, { role: 'control-plane', owner, ...(own as Raw) });
  }
  return owner;
}

/** The pool `pool`, with its provider's object of that kind, and a Ready Node for each of `ready`. */
export function machinePool(
  fleet: Fleet,
  kind: string,
  { replicas = 2, ready = replicas, infrastructure = {}, ...common }: Common & Raw = {},
) {
  const names = Array.from({ length: ready }, (_, index) => `pool-${index}`);
  const part = providerObject(fleet, kind, 'pool', merge({ status: { ready: true } }, infrastructure));
  for (const name of names) fleet.node(name, { providerId: `lab://${name}` });
  const fields = {
    metadata: { labels: IN_CLUSTER },
    spec: {
      clusterName: CLUSTER,
      replicas,
      providerIDList: names.map((name) => `lab://${name}`),
      template: { spec: { infrastructureRef: referenceTo(fleet, part) } },
    },
    status: { phase: 'Running', replicas: ready, readyReplicas: ready, nodeRefs: names.map((name) => ({ name })) },
  };
  return add(fleet, `cluster.x-k8s.io/${fleet.name}`, 'MachinePool', 'pool', fields, common);
}

/** Replaces the infrastructure cluster. */
export function infrastructureCluster(fleet: Fleet, kind: string, common: Common = {}) {
  fleet.change('LabCluster', CLUSTER, null);
  const built = providerObject(fleet, kind, CLUSTER, common);
  fleet.change('Cluster', CLUSTER, { spec: { infrastructureRef: referenceTo(fleet, built) } });
  return built;
}

function removeFirstMachine(fleet: Fleet) {
  for (const [kind, name] of [
    ['Machine', 'cp-0'],
    ['LabMachine', 'cp-0'],
    ['Node', 'cp-0-node'],
  ]) {
    fleet.change(kind, name, null);
  }
}

export function clusterReports(fleet: Fleet, ...conditions: Raw[]) {
  const all = [condition('ControlPlaneInitialized', true), ...conditions];
  fleet.change('Cluster', CLUSTER, { status: capiStatus(fleet.version, all, conditionsFor(fleet, all)) });
}

/** Takes the cluster back to before its first Machine. */
export function stillCreating(fleet: Fleet, created = ago('2h')) {
  removeFirstMachine(fleet);
  const pending = [waiting('ControlPlaneInitialized', 'WaitingForControlPlaneProviderInitialized', { since: created })];
  fleet.change('Cluster', CLUSTER, {
    metadata: { creationTimestamp: created },
    status: capiStatus(fleet.version, pending, conditionsFor(fleet, pending)),
  });
  fleet.workloadSource = { error: 'connect: connection refused', cause: 'unreachable' };
}

/** The Cluster is being deleted, and its first Machine is gone. */
export function beingDeleted(fleet: Fleet, since = ago('1h')) {
  removeFirstMachine(fleet);
  fleet.change('Cluster', CLUSTER, {
    metadata: { deletionTimestamp: since, finalizers: ['cluster.cluster.x-k8s.io'] },
  });
  fleet.workloadSource = { error: 'connect: connection refused', cause: 'unreachable' };
}

/** A provider's Deployment and Lease, as clusterctl installs them. `name` is its label, such as `infrastructure-lab`. */
export function providerManager(fleet: Fleet, name: string, { downSince }: { downSince?: string } = {}) {
  const namespace = `${name}-system`;
  fleet.manage(
    deployment(`${name}-manager`, {
      namespace,
      labels: { 'cluster.x-k8s.io/provider': name },
      ready: downSince ? 0 : 1,
    }),
    lease(namespace, 'leader-election', downSince),
  );
}
