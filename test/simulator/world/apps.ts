import { budget, CONTAINERS, deployment, volume } from '../../builders/builtin.ts';
import { namespaced, type Raw } from '../../builders/object.ts';

export const HOSTNAME = 'kubernetes.io/hostname';
export const ZONE = 'topology.kubernetes.io/zone';

/** `Rollout` is a custom owner of ReplicaSets, and `Database` one of pods. */
export const OWNERS = {
  Deployment: { apiVersion: 'apps/v1', hasReplicaSets: true },
  Rollout: { apiVersion: 'argoproj.io/v1alpha1', hasReplicaSets: true },
  ReplicaSet: { apiVersion: 'apps/v1' },
  StatefulSet: { apiVersion: 'apps/v1', numbersPods: true },
  Database: { apiVersion: 'example.com/v1', numbersPods: true },
  Job: { apiVersion: 'batch/v1' },
  DaemonSet: { apiVersion: 'apps/v1' },
};

/** An application, as plain data. */
export interface App {
  name: string;
  /** Without one, nothing recreates its pod. */
  kind?: keyof typeof OWNERS;
  /** For each replica, the Machine that it starts on. */
  on: string[];
  minAvailable?: number;
  /** With `local, rebuilt`, an operator gives a replica a new disk once its Node is gone. */
  storage?: 'volume' | 'local' | 'local, rebuilt' | 'emptyDir';
  detachesSlowly?: boolean;
  /** `sticky` tolerates every taint, and prefers its first Node. */
  placement?: 'pinned' | 'apart' | 'spread' | 'beside web' | 'fast disks' | 'sticky';
  cpu?: number;
  /** How its new pods start. With `broken`, its first ones are not Ready either. */
  starts?: 'slowly' | 'never' | 'broken';
  /** It asks to be left out of drains. */
  isSkipped?: boolean;
  /** A finished pod shares its first claim. */
  hasBackup?: boolean;
  /** A mishap has brought it. */
  isLate?: boolean;
  /** Each kubelet runs it from a file, and mirrors it as a pod. */
  isStatic?: boolean;
  namespace?: string;
  labels?: Raw;
}

export const nodeNameOf = (machine: string) => `${machine}-node`;
export const isLocal = ({ storage }: App) => storage?.startsWith('local');
export const numbersPods = ({ kind }: App) => OWNERS[kind]?.['numbersPods'];

/** What kubeadm runs on these members of the control plane. */
export const staticPodsOn = (on: string[]): App[] =>
  on.length > 0
    ? ['etcd', 'kube-apiserver'].map((name) => ({ name, on, namespace: 'kube-system', isStatic: true }))
    : [];

/** Also the name of its PersistentVolume. */
export function claimOf(app: App, replica: number) {
  if (!app.storage || app.storage === 'emptyDir') return undefined;
  return numbersPods(app) ? `data-${app.name}-${replica}` : app.name;
}

export const claimIn = ({ spec }: Raw): string | undefined => spec.volumes?.[0].persistentVolumeClaim?.claimName;

function placementOf({ name, placement, on }: App) {
  const required = (value: unknown) => ({ requiredDuringSchedulingIgnoredDuringExecution: value });
  const peers = (app: string, topologyKey: string) => ({ labelSelector: { matchLabels: { app } }, topologyKey });
  return {
    pinned: { nodeSelector: { [HOSTNAME]: nodeNameOf(on[0]) } },
    apart: { affinity: { podAntiAffinity: required([peers(name, HOSTNAME)]) } },
    spread: { topologySpreadConstraints: [{ ...peers(name, ZONE), maxSkew: 1, whenUnsatisfiable: 'DoNotSchedule' }] },
    'beside web': { affinity: { podAffinity: required([peers('web', HOSTNAME)]) } },
    'fast disks': { nodeSelector: { disks: 'fast' } },
    sticky: { tolerations: [{ operator: 'Exists' }] },
  }[placement];
}

export function templateOf(app: App, replica = 0) {
  const { name, cpu, storage, isSkipped } = app;
  const claim = claimOf(app, replica);
  const source = claim ? { persistentVolumeClaim: { claimName: claim } } : { emptyDir: {} };
  return {
    metadata: { labels: { app: name, ...app.labels, ...(isSkipped && { 'cluster.x-k8s.io/drain': 'skip' }) } },
    spec: {
      containers: cpu ? [{ ...CONTAINERS[0], resources: { requests: { cpu: String(cpu) } } }] : CONTAINERS,
      ...(storage && { volumes: [{ name: 'data', ...source }] }),
      ...(isSkipped && { tolerations: [{ key: 'karpenter.sh/disrupted', operator: 'Exists' }] }),
      ...placementOf(app),
    },
  };
}

/** Its topmost controller. */
export function ownerOf(app: App): Raw {
  const { name, kind, on, namespace, labels } = app;
  const template = templateOf(app);
  if (kind === 'Deployment') return deployment(name, { replicas: on.length, namespace, labels, spec: { template } });
  const spec = { replicas: on.length, selector: { matchLabels: { app: name } }, template };
  if (kind === 'StatefulSet' && claimOf(app, 0)) {
    delete template.spec.volumes;
    spec['volumeClaimTemplates'] = [{ metadata: { name: 'data' } }];
  }
  return namespaced(OWNERS[kind].apiVersion, kind, name, { spec, status: { replicas: on.length } }, { namespace });
}

export function replicaSetOf(app: App, owner: Raw, hash: string) {
  const fields = { spec: { replicas: app.on.length, template: templateOf(app) } };
  const common = { owner, namespace: app.namespace, labels: { app: app.name, [hashKeyOf(app)]: hash } };
  return namespaced('apps/v1', 'ReplicaSet', `${app.name}-${hash}`, fields, common);
}

export const hashKeyOf = ({ kind }: App) => (kind === 'Rollout' ? 'rollouts-pod-template-hash' : 'pod-template-hash');

export function budgetOf({ name, minAvailable, on, namespace }: App) {
  return budget(name, { minAvailable, pods: on.length, namespace });
}

export function volumeOf(app: App, claim: string, nodeName: string) {
  const nodeSelectorTerms = [{ matchExpressions: [{ key: HOSTNAME, operator: 'In', values: [nodeName] }] }];
  const local = { csi: null, local: { path: '/data' }, nodeAffinity: { required: { nodeSelectorTerms } } };
  return volume(claim, claim, isLocal(app) ? { spec: local } : {});
}

/** The Node on whose own disk a PersistentVolume is. */
export const homeOf = (found: Raw | undefined): string | undefined =>
  found?.spec.nodeAffinity?.required.nodeSelectorTerms[0].matchExpressions[0].values[0];
