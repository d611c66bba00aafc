import { condition, type Raw } from '../../builders/object.ts';
import { type App, claimIn, homeOf, isLocal, nodeNameOf, volumeOf, ZONE } from './apps.ts';
import type { Cluster } from './cluster.ts';
import { appNameOf, isActive, isFinished, isReady, isUnschedulable } from './pods.ts';

/** A controller that drains would evict such a pod for ever, and one minute of that shows all that there is to see. */
const STICKY_MS = 60_000;

/** Binds each pending pod to the emptiest Node that can take it. It shares no code with the plugin's forecast. */
export function schedule(cluster: Cluster) {
  const { workload, workloads } = cluster;
  for (const pod of workload.all('Pod')) {
    if (pod.spec.nodeName || !isActive(pod)) continue;
    const app = workloads.of(pod);
    const load = ({ metadata: { name } }: Raw) =>
      app.placement === 'sticky' && name === nodeNameOf(app.on[0]) && cluster.now < STICKY_MS
        ? -1
        : cluster.podsOn(name).length;
    const [target] = workload
      .all('Node')
      .filter((node) => admits(node, pod) && hasRoom(cluster, node, app) && reachesVolume(cluster, node, pod, app))
      .filter((node) => suitsNeighbors(cluster, node, app))
      .sort((a, b) => load(a) - load(b));
    if (target) bind(cluster, pod, app, target.metadata.name);
    else if (!isUnschedulable(pod)) {
      const details = { reason: 'Unschedulable', message: 'no nodes are available', since: cluster.timestamp() };
      workload.patch(pod, { status: { conditions: [condition('PodScheduled', false, details)] } });
    }
  }
}

function bind(cluster: Cluster, pod: Raw, app: App, nodeName: string) {
  const { workload } = cluster;
  const claim = claimIn(pod);
  if (claim && !workload.get('PersistentVolume', claim)) workload.put(volumeOf(app, claim, nodeName));
  workload.patch(pod, { spec: { nodeName }, status: { conditions: [{ type: 'Ready', status: 'False' }] } });
  cluster.landedAt.set(claim + nodeName, cluster.now);
  cluster.boundAt.set(pod.metadata.uid, cluster.now);
  cluster.log(`${pod.metadata.name} lands on ${nodeName}`);
}

function admits(node: Raw, { spec }: Raw) {
  const tolerates = (key: string) => spec.tolerations?.some((toleration) => (toleration.key ?? key) === key);
  const taints = [
    ...(node.spec.taints ?? []).map(({ key }) => key),
    ...(node.spec.unschedulable ? ['node.kubernetes.io/unschedulable'] : []),
  ];
  return (
    isReady(node) &&
    taints.every(tolerates) &&
    Object.entries(spec.nodeSelector ?? {}).every(([key, value]) => node.metadata.labels[key] === value)
  );
}

/** As in kube-scheduler, a pod that asks for nothing fits even on a Node that is overcommitted. */
function hasRoom(cluster: Cluster, { metadata, status }: Raw, { cpu }: App) {
  if (!cpu) return true;
  const others = cluster.podsOn(metadata.name).filter((pod) => !isFinished(pod));
  return others.reduce((sum, pod) => sum + (cluster.workloads.of(pod).cpu ?? 0), cpu) <= Number(status.allocatable.cpu);
}

function reachesVolume({ workload }: Cluster, { metadata: { name } }: Raw, pod: Raw, app: App) {
  if (!claimIn(pod)) return true;
  if (!isLocal(app)) return (workload.get('CSINode', name)?.spec.drivers.length ?? 0) > 0;
  return (homeOf(workload.get('PersistentVolume', claimIn(pod))) ?? name) === name;
}

/** Affinity counts the pods that are terminating, and a spread does not. */
function suitsNeighbors(cluster: Cluster, { metadata }: Raw, { name, placement }: App) {
  const isOf = (app: string) => (pod: Raw) => appNameOf(pod) === app && !isFinished(pod);
  if (placement === 'apart') return !cluster.podsOn(metadata.name).some(isOf(name));
  if (placement === 'beside web') return cluster.podsOn(metadata.name).some(isOf('web'));
  if (placement !== 'spread') return true;
  const counts = new Map<string, number>();
  for (const node of cluster.workload.all('Node')) {
    const zone = node.metadata.labels[ZONE];
    const own = cluster.podsOn(node.metadata.name).filter(isActive).filter(isOf(name));
    counts.set(zone, (counts.get(zone) ?? 0) + own.length);
  }
  return counts.get(metadata.labels[ZONE]) === Math.min(...counts.values());
}
