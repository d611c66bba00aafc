import { budget, CONTAINERS, deployment, volume } from '../builders/builtin.ts';
import { namespaced, type Raw } from '../builders/object.ts';
import type { LiveFleet, LiveMachine } from './live-fleet.ts';
import { until } from './wait.ts';

export interface AppOptions {
  replicas?: number;
  minAvailable?: number;
  /** It gets a CSI volume, whose claim has the same name as the volume. */
  hasVolume?: boolean;
  kind?: 'Deployment' | 'DaemonSet';
  labels?: Record<string, string>;
  podSpec?: Raw;
  /** Its pods cannot start yet. */
  staysPending?: boolean;
}

/** The label of the Nodes that may run an application. */
export const homeLabelOf = (app: string) => `home-${app}`;

/** An application whose pods all start on one Machine's Node, and are free to move to any other afterwards. */
export async function addApp(fleet: LiveFleet, name: string, on: Pick<LiveMachine, 'node'>, options: AppOptions = {}) {
  const { replicas = 1, minAvailable, hasVolume, kind = 'Deployment', labels, staysPending } = options;
  const { namespace, workload } = fleet;
  const volumeName = `${name}-${namespace}`;
  if (hasVolume) await addVolume(fleet, volumeName);
  const pods = () => workload.list('v1', 'Pod', { namespace, labelSelector: `app=${name}` });
  const home = homeLabelOf(name);
  await workload.patch(on.node, { metadata: { labels: { [home]: 'yes' } } });
  const volumes = hasVolume ? [{ name: 'data', persistentVolumeClaim: { claimName: volumeName } }] : undefined;
  const containers = [
    { ...CONTAINERS[0], volumeMounts: hasVolume ? [{ name: 'data', mountPath: '/data' }] : undefined },
  ];
  const podSpec = { nodeSelector: { fleet: namespace, [home]: 'yes' }, containers, volumes, ...options.podSpec };
  const { status, ...app } = deployment(name, {
    namespace,
    replicas,
    podSpec,
    spec: { template: { metadata: { labels } } },
  });
  await workload.create(kind === 'DaemonSet' ? { ...app, kind, spec: { ...app.spec, replicas: undefined } } : app);
  const isUp = (pod: Raw) => (staysPending ? pod.spec.nodeName : pod.status.phase === 'Running');
  await until(`the pods of ${name}`, async () => (await pods()).filter(isUp).length === replicas, 120_000);
  const others = kind === 'DaemonSet' ? [] : await workload.list('v1', 'Node', { labelSelector: `fleet=${namespace}` });
  await Promise.all(others.map((other) => workload.patch(other, { metadata: { labels: { [home]: 'yes' } } })));
  return {
    object: app,
    volumeName,
    pods,
    budget: minAvailable === undefined ? undefined : await addBudget(fleet, name, name, minAvailable),
  };
}

/** Resolves once the disruption controller has counted the pods. */
export async function addBudget({ namespace, workload }: LiveFleet, name: string, app: string, minAvailable: number) {
  const { status, ...built } = budget(name, { app, minAvailable, namespace });
  await workload.create(built);
  await until(`the status of budget ${name}`, async () => {
    const { expectedPods, currentHealthy } = (await workload.get(built)).status;
    return expectedPods > 0 && currentHealthy === expectedPods;
  });
  return built;
}

export async function addVolume({ namespace, workload }: LiveFleet, name: string) {
  const spec = {
    accessModes: ['ReadWriteOnce'],
    resources: { requests: { storage: '1Gi' } },
    volumeName: name,
    storageClassName: '',
  };
  await workload.create(volume(name, name, {}, namespace));
  const claim = await workload.create(namespaced('v1', 'PersistentVolumeClaim', name, { spec }, { namespace }));
  await until(`the claim ${name}`, async () => (await workload.get(claim)).status.phase === 'Bound');
}
