import { NODE_USER } from '../model/builtin-objects.ts';
import type { KubeObject } from '../model/object.ts';

/** `true` keeps a field whole, an object keeps those of its fields (in each item of a list), a function rewrites it. */
type Shape = true | ((value: unknown) => unknown) | { readonly [field: string]: Shape };

const keep = (...fields: readonly string[]): Record<string, Shape> =>
  Object.fromEntries(fields.map((field) => [field, true]));

const CONDITIONS = keep('type', 'status', 'reason', 'message', 'severity', 'lastTransitionTime');
const NODE_SELECTION = {
  nodeName: true,
  nodeSelector: true,
  tolerations: true,
  affinity: keep('nodeAffinity'),
} as const;
const VOLUMES = { name: true, emptyDir: {}, ephemeral: {}, persistentVolumeClaim: keep('claimName') } as const;
const CONTAINERS = { restartPolicy: true, resources: keep('requests') } as const;
const SECRET_REF = keep('name', 'namespace');

/** The one argument that a check reads: whether Kubermatic's controller defers to a cloud controller manager. */
const harmlessArguments: Shape = (words) =>
  Array.isArray(words)
    ? words.filter((word) => /^--?node-external-cloud-provider(=(true|false))?$/.test(String(word)))
    : undefined;

/** The common name in a base64 PEM certificate request. In DER, the byte before a short string is its length. */
const requestedNode: Shape = (request) => {
  if (String(request).startsWith(NODE_USER)) return request;
  const pem = Buffer.from(String(request), 'base64').toString();
  const der = Buffer.from(pem.replace(/-----[A-Z ]+-----/g, ''), 'base64');
  const start = der.indexOf(NODE_USER);
  return start > 0 ? der.toString('latin1', start, start + (der[start - 1] ?? 0)) : undefined;
};

const APP = {
  spec: {
    replicas: true,
    volumeClaimTemplates: { metadata: keep('name') },
    template: {
      spec: {
        ...NODE_SELECTION,
        volumes: VOLUMES,
        containers: { args: harmlessArguments, command: harmlessArguments },
      },
    },
  },
  status: { readyReplicas: true, availableReplicas: true, conditions: CONDITIONS },
} as const;

const SHAPES: Readonly<Record<string, Record<string, Shape>>> = {
  Node: {
    spec: keep('providerID', 'unschedulable', 'taints'),
    status: {
      ...keep('addresses', 'allocatable', 'volumesAttached', 'volumesInUse'),
      conditions: (all) =>
        Array.isArray(all) ? (all as { type?: string }[]).filter((one) => one?.type === 'Ready') : [],
    },
  },
  Pod: {
    spec: { ...NODE_SELECTION, volumes: VOLUMES, containers: CONTAINERS, initContainers: CONTAINERS },
    status: { phase: true, conditions: CONDITIONS, containerStatuses: { state: { waiting: keep('reason') } } },
  },
  Deployment: APP,
  StatefulSet: APP,
  DaemonSet: {},
  Namespace: {},
  Secret: {},
  Lease: { spec: true },
  PodDisruptionBudget: { spec: true, status: true },
  Event: keep('involvedObject', 'type', 'reason', 'message', 'lastTimestamp', 'eventTime', 'series'),
  VolumeAttachment: {
    spec: { attacher: true, nodeName: true, source: keep('persistentVolumeName') },
    status: keep('attached', 'detachError'),
  },
  PersistentVolume: {
    spec: { claimRef: SECRET_REF, csi: keep('driver', 'volumeHandle'), local: {}, hostPath: {}, nodeAffinity: true },
  },
  CertificateSigningRequest: {
    spec: { ...keep('signerName', 'username'), request: requestedNode },
    status: { conditions: CONDITIONS },
  },
  MachineDrainRule: { spec: true },
  MachineHealthCheck: { spec: true, status: true },
  MachineClass: { secretRef: SECRET_REF, credentialsSecretRef: SECRET_REF },
};

/** Machines and all that providers define. Their specs can hold cloud-init data and cloud credentials. */
const ANY_OTHER: Record<string, Shape> = {
  spec: {
    ...keep(
      'providerID',
      'providerIDList',
      'clusterName',
      'paused',
      'replicas',
      'infrastructureRef',
      'controlPlaneRef',
    ),
    ...keep('deletion', 'nodeDrainTimeout', 'nodeVolumeDetachTimeout', 'drainTimeout', 'lifecycleHooks', 'class'),
    poolRef: true,
    bootstrap: keep('configRef', 'dataSecretName'),
    providerSpec: { value: keep('kind', 'cloudProvider') },
  },
  status: {
    ...keep('phase', 'nodeRef', 'nodeRefs', 'node', 'addresses', 'addressRef', 'deletion', 'initialization'),
    ...keep('infrastructureReady', 'controlPlaneReady', 'externalManagedControlPlane'),
    ...keep('failureReason', 'failureMessage', 'errorReason', 'errorMessage', 'lastUpdated', 'authoritativeAPI'),
    ...keep('currentStatus', 'lastOperation'),
    conditions: CONDITIONS,
    v1beta2: { conditions: CONDITIONS },
    deprecated: { v1beta1: { failureReason: true, failureMessage: true, conditions: CONDITIONS } },
    providerStatus: { conditions: CONDITIONS },
  },
};

/** Other tools keep whole objects and cloud-init data in annotations, so only these have a value that is kept. */
const ANNOTATION_WITH_MEANING =
  /^(kubectl-machine|([\w.-]*\.)?cluster\.(x-)?k8s\.io|machine\.openshift\.io|node\.machine\.sapcloud\.io|volumes\.kubernetes\.io|v1\.kubelet-flags\.[\w.-]*|machine-controller\.kubermatic\.io)(\/|$)/;
const LONGEST_ANNOTATION = 512;

const annotations: Shape = (all) => {
  if (typeof all !== 'object' || all === null) return undefined;
  const matters = (key: string, value: unknown) =>
    ANNOTATION_WITH_MEANING.test(key) &&
    !/conversion-data|configuration/.test(key) &&
    String(value).length <= LONGEST_ANNOTATION;
  return Object.fromEntries(Object.entries(all).map(([key, value]) => [key, matters(key, value) ? value : '']));
};

const METADATA = {
  ...keep('name', 'namespace', 'uid', 'resourceVersion', 'creationTimestamp', 'deletionTimestamp'),
  ...keep('labels', 'finalizers', 'ownerReferences'),
  annotations,
};

/**
 * Keeps only the fields that some check reads. That bounds memory, and since it is a list of what may stay, no
 * credential, environment value or cloud-init data can reach a report or a snapshot.
 */
export function trim(object: object, apiVersion: string, kind: string): KubeObject {
  const metadata = kind === 'Lease' ? { ...METADATA, managedFields: keep('time') } : METADATA;
  const shape = Object.hasOwn(SHAPES, kind) ? SHAPES[kind] : ANY_OTHER;
  return { apiVersion, kind, ...(project(object, { metadata, ...shape }) as Pick<KubeObject, 'metadata'>) };
}

function project(value: unknown, shape: Shape): unknown {
  if (shape === true) return value;
  if (typeof shape === 'function') return shape(value);
  if (Array.isArray(value)) return value.map((item) => project(item, shape));
  if (typeof value !== 'object' || value === null) return value;
  const kept: Record<string, unknown> = {};
  for (const field in value) {
    const fieldShape = Object.hasOwn(shape, field) ? shape[field] : undefined;
    const fieldValue = (value as Record<string, unknown>)[field];
    if (fieldShape && fieldValue !== null) kept[field] = project(fieldValue, fieldShape);
  }
  return kept;
}
