import {
  ADDRESSES,
  CONDITION,
  CONDITIONS,
  LABEL_SELECTOR,
  NAMESPACED_NAME,
  SPEC_WRITERS,
} from '../../model/common-shapes.ts';
import type { Condition } from '../../model/object.ts';
import { message } from '../../model/secrets.ts';
import { type Fields, flag, number, numberOrText, refined, required, text } from '../../model/shape.ts';
import { HEALTH_CHECK_FIELDS } from '../shared/health-checks.ts';
import { BARE_METAL_HOST } from '../shared/hosts.ts';
import { GROUP } from './keys.ts';

/** Each kind has the fields of both v1beta1 and v1beta2. */
function core<F extends Fields>(kind: string, fields: F, group = GROUP) {
  return { group, kind, versions: ['v1beta2', 'v1beta1'], fields };
}

export const REFERENCE = { apiVersion: text, apiGroup: text, kind: text, name: text };

const FAILURE = { failureReason: text, failureMessage: message, errorMessage: message };

export const COMMON_STATUS = {
  ...FAILURE,
  observedGeneration: number,
  conditions: CONDITIONS,
  v1beta2: { conditions: CONDITIONS },
  deprecated: { v1beta1: { ...FAILURE, conditions: CONDITIONS } },
};

const MACHINE_SPEC = {
  version: text,
  infrastructureRef: REFERENCE,
  bootstrap: { configRef: REFERENCE, dataSecretName: text },
};

export const MACHINE = core('Machine', {
  spec: {
    ...MACHINE_SPEC,
    clusterName: text,
    providerID: text,
    readinessGates: [{ conditionType: text, polarity: text }],
    nodeDrainTimeout: text,
    nodeVolumeDetachTimeout: text,
    deletion: { nodeDrainTimeoutSeconds: number, nodeVolumeDetachTimeoutSeconds: number },
  },
  status: {
    ...COMMON_STATUS,
    phase: text,
    lastUpdated: text,
    nodeRef: { name: text },
    addresses: ADDRESSES,
    infrastructureReady: flag,
    initialization: { infrastructureProvisioned: flag },
    deletion: {
      nodeDrainStartTime: text,
      waitForNodeVolumeDetachStartTime: text,
      waitForPreTerminateHookStartTime: text,
    },
  },
});

const TOPOLOGY_POOLS = [{ name: text, replicas: number }];

const CLUSTER_FIELDS = {
  spec: {
    paused: flag,
    controlPlaneRef: REFERENCE,
    infrastructureRef: REFERENCE,
    topology: {
      version: text,
      class: text,
      classNamespace: text,
      classRef: NAMESPACED_NAME,
      controlPlane: { replicas: number, rollout: { after: text } },
      workers: { machineDeployments: TOPOLOGY_POOLS, machinePools: TOPOLOGY_POOLS },
    },
  },
  status: {
    ...COMMON_STATUS,
    phase: text,
    controlPlaneReady: flag,
    infrastructureReady: flag,
    initialization: { controlPlaneInitialized: flag, infrastructureProvisioned: flag },
  },
};

export const CLUSTER = { ...core('Cluster', CLUSTER_FIELDS), metadata: SPEC_WRITERS };

export const CLUSTER_CLASS = core('ClusterClass', { status: COMMON_STATUS });

const COUNTING_STATUS = {
  ...COMMON_STATUS,
  replicas: number,
  readyReplicas: number,
  updatedReplicas: number,
  upToDateReplicas: number,
  phase: text,
  v1beta2: { ...COMMON_STATUS.v1beta2, upToDateReplicas: number },
  deprecated: { v1beta1: { ...COMMON_STATUS.deprecated.v1beta1, readyReplicas: number } },
};

const STRATEGY = { type: text };

const SCALABLE = {
  spec: {
    clusterName: text,
    replicas: number,
    paused: flag,
    strategy: STRATEGY,
    rollout: { strategy: STRATEGY },
    deletePolicy: text,
    deletion: { order: text },
    minReadySeconds: number,
    template: { spec: { ...MACHINE_SPEC, minReadySeconds: number } },
  },
  status: COUNTING_STATUS,
};

export const MACHINE_DEPLOYMENT = { ...core('MachineDeployment', SCALABLE), metadata: SPEC_WRITERS };
export const MACHINE_SET = { ...core('MachineSet', SCALABLE), metadata: SPEC_WRITERS };

export const MACHINE_POOL = {
  ...core('MachinePool', {
    spec: { ...SCALABLE.spec, providerIDList: [text] },
    status: { ...SCALABLE.status, nodeRefs: [{ name: required(text) }] },
  }),
  metadata: SPEC_WRITERS,
};

export const DRAIN_RULE = core('MachineDrainRule', {
  spec: {
    drain: { behavior: text, order: number },
    machines: [{ selector: LABEL_SELECTOR, clusterSelector: LABEL_SELECTOR }],
    pods: [{ selector: LABEL_SELECTOR, namespaceSelector: LABEL_SELECTOR }],
  },
});

export const HEALTH_CHECK = core('MachineHealthCheck', HEALTH_CHECK_FIELDS);

export const ADDRESS_CLAIM = core(
  'IPAddressClaim',
  { spec: { poolRef: REFERENCE }, status: { ...COMMON_STATUS, addressRef: { name: text } } },
  `ipam.${GROUP}`,
);

export const CLUSTER_API_KINDS = [
  BARE_METAL_HOST,
  MACHINE,
  CLUSTER,
  CLUSTER_CLASS,
  MACHINE_DEPLOYMENT,
  MACHINE_SET,
  MACHINE_POOL,
  DRAIN_RULE,
  HEALTH_CHECK,
  ADDRESS_CLAIM,
];

const SURGE = { rollingUpdate: { maxSurge: numberOrText } };

/** What the contract asks of an infrastructure, bootstrap or control plane object, and what says where etcd runs. */
export const PROVIDER_FIELDS = {
  spec: {
    providerID: text,
    replicas: number,
    version: text,
    rolloutAfter: text,
    rolloutStrategy: SURGE,
    rollout: { after: text, strategy: SURGE },
    identityRef: REFERENCE,
    credentialsRef: REFERENCE,
    infrastructureTemplate: REFERENCE,
    machineTemplate: { infrastructureRef: REFERENCE, spec: { infrastructureRef: REFERENCE } },
    kubeadmConfigSpec: { clusterConfiguration: { etcd: { external: {} } } },
    serverConfig: { externalDatastoreSecret: {} },
    // The objects below an infrastructure machine.
    consumerRef: REFERENCE,
    poolRef: REFERENCE,
    pool: REFERENCE,
    status: { provisioningState: text, errorMessage: message },
  },
  status: {
    ...COUNTING_STATUS,
    // Rancher's conditions have only the time of their last update.
    conditions: refined([{ ...CONDITION, lastUpdateTime: text }], (all) =>
      all.map(
        ({ lastUpdateTime, ...condition }): Condition =>
          lastUpdateTime ? { lastTransitionTime: lastUpdateTime, ...condition } : condition,
      ),
    ),
    version: text,
    ready: flag,
    initialized: flag,
    initialization: { provisioned: flag, controlPlaneInitialized: flag, dataSecretCreated: flag },
    addresses: ADDRESSES,
    externalManagedControlPlane: flag,
    state: text,
    printableStatus: text,
    provisioning: { state: text },
    addressRef: { name: text },
    address: { name: text },
  },
};
