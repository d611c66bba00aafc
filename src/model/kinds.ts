import { groupOf, type ObjectRef } from './object.ts';

/** A kind that discovery has to resolve: it comes from a CRD and may not be installed. */
export interface CustomKind {
  readonly group: string;
  readonly kind: string;
  /** Versions in order of preference. Without a served one, the server's preferred version is read. */
  readonly versions?: readonly string[];
  /** False for a kind that is known to be cluster-scoped. */
  readonly namespaced?: boolean;
}

/** A kind that every supported Kubernetes serves, so reading it costs no discovery request. */
export interface BuiltinKind {
  readonly group: string;
  readonly kind: string;
  readonly version: string;
  readonly plural: string;
  readonly namespaced: boolean;
}

export type Kind = CustomKind | BuiltinKind;

function builtin(group: string, kind: string, scope: 'namespaced' | 'cluster'): BuiltinKind {
  return { group, kind, version: 'v1', plural: `${kind.toLowerCase()}s`, namespaced: scope === 'namespaced' };
}

export const KINDS = {
  node: builtin('', 'Node', 'cluster'),
  namespace: builtin('', 'Namespace', 'cluster'),
  pod: builtin('', 'Pod', 'namespaced'),
  event: builtin('', 'Event', 'namespaced'),
  configMap: builtin('', 'ConfigMap', 'namespaced'),
  secret: builtin('', 'Secret', 'namespaced'),
  claim: builtin('', 'PersistentVolumeClaim', 'namespaced'),
  persistentVolume: builtin('', 'PersistentVolume', 'cluster'),
  deployment: builtin('apps', 'Deployment', 'namespaced'),
  statefulSet: builtin('apps', 'StatefulSet', 'namespaced'),
  replicaSet: builtin('apps', 'ReplicaSet', 'namespaced'),
  daemonSet: builtin('apps', 'DaemonSet', 'namespaced'),
  lease: builtin('coordination.k8s.io', 'Lease', 'namespaced'),
  budget: builtin('policy', 'PodDisruptionBudget', 'namespaced'),
  volumeAttachment: builtin('storage.k8s.io', 'VolumeAttachment', 'cluster'),
  csiNode: builtin('storage.k8s.io', 'CSINode', 'cluster'),
  signingRequest: builtin('certificates.k8s.io', 'CertificateSigningRequest', 'cluster'),
  definition: builtin('apiextensions.k8s.io', 'CustomResourceDefinition', 'cluster'),
  mutatingWebhooks: builtin('admissionregistration.k8s.io', 'MutatingWebhookConfiguration', 'cluster'),
  validatingWebhooks: builtin('admissionregistration.k8s.io', 'ValidatingWebhookConfiguration', 'cluster'),
} as const;

/** The name kubectl and RBAC use, such as `machines.cluster.x-k8s.io`. A guess for kinds with an irregular plural. */
export function resourceName(kind: Kind): string {
  const singular = kind.kind.toLowerCase();
  const plural = 'plural' in kind ? kind.plural : singular + (singular.endsWith('s') ? 'es' : 's');
  return kind.group ? `${plural}.${kind.group}` : plural;
}

export function kindOf({ apiVersion, kind }: Pick<ObjectRef, 'apiVersion' | 'kind'>): Kind {
  const group = groupOf(apiVersion);
  const builtin = Object.values(KINDS).find((candidate) => candidate.group === group && candidate.kind === kind);
  return builtin ?? { group, kind, versions: [apiVersion.slice(group.length + 1)] };
}
