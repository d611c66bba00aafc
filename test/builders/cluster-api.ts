import { addressesOf, commonOf, FOREIGN_FINALIZER, type MachineApi, type MachineState } from './machine-api.ts';
import { type Common, condition, namespaced, ownerReference, type Raw, withConditions } from './object.ts';

export type Version = 'v1beta1' | 'v1beta2';

export const CAPI = {
  finalizer: 'machine.cluster.x-k8s.io',
  providerFinalizer: 'labmachine.infrastructure.cluster.x-k8s.io',
  preDrain: 'pre-drain.delete.hook.machine.cluster.x-k8s.io',
  preTerminate: 'pre-terminate.delete.hook.machine.cluster.x-k8s.io',
  skipDrain: 'machine.cluster.x-k8s.io/exclude-node-draining',
  skipDetach: 'machine.cluster.x-k8s.io/exclude-wait-for-node-volume-detach',
  controlPlane: 'cluster.x-k8s.io/control-plane',
  infrastructure: 'infrastructure.cluster.x-k8s.io/v1beta1',
  bootstrap: 'bootstrap.cluster.x-k8s.io/v1beta1',
};

export const CLUSTER = 'shop';
const IN_CLUSTER = { 'cluster.x-k8s.io/cluster-name': CLUSTER };

/** Each step with its legacy condition, that condition's reason while it waits, and the `Deleting` reason. */
export const CAPI_STEPS = {
  'pre-drain-hooks': ['PreDrainDeleteHookSucceeded', 'WaitingExternalHook', 'WaitingForPreDrainHook'],
  drain: ['DrainingSucceeded', 'Draining', 'DrainingNode'],
  detach: ['VolumeDetachSucceeded', 'WaitingForVolumeDetach', 'WaitingForVolumeDetach'],
  'pre-terminate-hooks': ['PreTerminateDeleteHookSucceeded', 'WaitingExternalHook', 'WaitingForPreTerminateHook'],
  infrastructure: ['InfrastructureReady', 'Deleting', 'WaitingForInfrastructureDeletion'],
  finalizers: ['InfrastructureReady', 'Deleted', 'DeletionCompleted'],
};

export function capiObject(version: Version, kind: string, name: string, fields: Raw, common: Common = {}) {
  return namespaced(`cluster.x-k8s.io/${version}`, kind, name, fields, common);
}

/** v1beta1 stands for a controller before v1.9, which has only the legacy conditions. */
export function capiStatus(version: Version, legacy: Raw[], current: Raw[], failureMessage?: string): Raw {
  if (version === 'v1beta1') return { conditions: legacy, failureMessage };
  const complete = current.map((entry) => ({ message: '', reason: entry.type, ...entry }));
  return { conditions: complete, deprecated: { v1beta1: { conditions: legacy, failureMessage } } };
}

function reference(version: Version, { apiVersion, kind, metadata: { name, namespace } }: Raw) {
  return version === 'v1beta1'
    ? { apiVersion, kind, name, namespace }
    : { apiGroup: apiVersion.split('/')[0], kind, name };
}

function deletionConditions({ deleting, since, stage }: MachineState) {
  if (!deleting || deleting === 'unreported') return { legacy: [], current: [] };
  const steps = Object.keys(CAPI_STEPS);
  const passed = steps.slice(stage === 'running' ? 0 : 3, Math.min(steps.indexOf(deleting), 4));
  const [type, reason, deletingReason] = CAPI_STEPS[deleting];
  return {
    legacy: [
      ...passed.map((step) => condition(CAPI_STEPS[step][0], true, { since })),
      condition(type, false, { reason, since }),
    ],
    current: [condition('Deleting', true, { reason: deletingReason, since })],
  };
}

function machine(version: Version, name: string, state: MachineState): Raw[] {
  const { namespace, stage, deleting, providerId, since, error } = state;
  const hasInstance = stage !== 'provisioning';
  const hooks = (prefix: string, owners = {}) =>
    Object.entries(owners).map(([hook, owner]) => [`${prefix}/${hook}`, owner]);
  const annotations = Object.fromEntries([
    ...hooks(CAPI.preDrain, state.preDrainHooks),
    ...hooks(CAPI.preTerminate, state.preTerminateHooks),
    ...(state.paused ? [['cluster.x-k8s.io/paused', '']] : []),
  ]);
  const roleLabel = { 'control-plane': CAPI.controlPlane, etcd: 'cluster.x-k8s.io/etcd-cluster' }[state.role ?? ''];
  const dependent = (apiVersion: string, kind: string, fields: Raw, common: Common) =>
    namespaced(apiVersion, kind, name, { metadata: { labels: IN_CLUSTER }, ...fields }, { namespace, ...common });
  const { kind = 'LabMachine', ...overrides } = state.infrastructure || {};
  const infrastructure = dependent(
    CAPI.infrastructure,
    kind,
    {
      spec: { providerID: hasInstance ? providerId : undefined },
      status: {
        ready: hasInstance,
        addresses: addressesOf(state),
        conditions: error && [condition('InstanceReady', false, { reason: 'Failed', message: error })],
      },
    },
    { finalizers: [CAPI.providerFinalizer], deleted: deleting === 'infrastructure' ? since : undefined, ...overrides },
  );
  const bootstrap = dependent(
    CAPI.bootstrap,
    'LabConfig',
    { status: { ready: true, dataSecretName: name } },
    state.bootstrap || {},
  );
  const { legacy, current } = deletionConditions(state);
  const healthy = [condition('InfrastructureReady', hasInstance)];
  const built = capiObject(
    version,
    'Machine',
    name,
    {
      metadata: {
        labels: { ...IN_CLUSTER, ...(roleLabel && { [roleLabel]: '' }) },
        annotations,
        finalizers: [deleting === 'finalizers' ? FOREIGN_FINALIZER : CAPI.finalizer],
      },
      spec: {
        clusterName: CLUSTER,
        providerID: hasInstance ? providerId : undefined,
        infrastructureRef: reference(version, infrastructure),
        bootstrap:
          state.bootstrap === undefined ? { dataSecretName: name } : { configRef: reference(version, bootstrap) },
      },
      status: {
        phase: deleting
          ? 'Deleting'
          : { provisioning: 'Provisioning', provisioned: 'Provisioned', running: 'Running' }[stage],
        nodeRef: stage === 'running' ? { name: state.nodeName } : undefined,
        addresses: addressesOf(state),
        ...(version === 'v1beta1'
          ? { infrastructureReady: hasInstance }
          : { initialization: { infrastructureProvisioned: hasInstance } }),
        ...capiStatus(
          version,
          withConditions(healthy, [...legacy, ...(state.conditions ?? [])]),
          [...healthy, ...current],
          state.failure,
        ),
      },
    },
    commonOf(state),
  );
  const dependents = [
    state.infrastructure !== false && deleting !== 'finalizers' && infrastructure,
    state.bootstrap && bootstrap,
  ];
  const owned = (object: Raw) => ({
    ...object,
    metadata: { ...object.metadata, ownerReferences: [ownerReference(built)] },
  });
  return [built, ...dependents.filter(Boolean).map(owned)];
}

export function clusterApi(version: Version): MachineApi {
  return {
    dialect: 'cluster-api',
    namespace: 'default',
    clusterName: () => CLUSTER,
    sharesCluster: false,
    base(namespace) {
      const endpoint = { controlPlaneEndpoint: { host: '127.0.0.1', port: 6443 } };
      const infrastructure = namespaced(
        CAPI.infrastructure,
        'LabCluster',
        CLUSTER,
        { spec: endpoint, status: { ready: true } },
        { namespace },
      );
      const initialized = [condition('ControlPlaneInitialized', true)];
      const fields = {
        spec: { infrastructureRef: reference(version, infrastructure) },
        status: capiStatus(version, initialized, initialized),
      };
      const template = namespaced(CAPI.infrastructure, 'LabMachineTemplate', 'workers', {}, { namespace });
      return [capiObject(version, 'Cluster', CLUSTER, fields, { namespace }), infrastructure, template];
    },
    machine: (name, state) => machine(version, name, state),
    provenance: ({ metadata }) => ({
      annotations: {
        ...IN_CLUSTER,
        'cluster.x-k8s.io/machine': metadata.name,
        'cluster.x-k8s.io/cluster-namespace': metadata.namespace,
      },
    }),
    controller: {
      lease: ['capi-system', 'controller-leader-election-capi'],
      deployment: [
        'capi-controller-manager',
        { namespace: 'capi-system', labels: { 'cluster.x-k8s.io/provider': 'cluster-api' } },
      ],
    },
  };
}

/** The template that MachineSets and MachinePools must have. */
export function templateOf(version: Version) {
  const infrastructureRef = reference(version, namespaced(CAPI.infrastructure, 'LabMachineTemplate', 'workers'));
  return { spec: { clusterName: CLUSTER, bootstrap: { dataSecretName: 'workers' }, infrastructureRef } };
}
