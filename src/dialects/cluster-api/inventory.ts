import type { ManagedCluster, Pool } from '../../model/cluster.ts';
import { groupBy, uniqueBy } from '../../model/collections.ts';
import type { InventoryRequest } from '../../model/dialect.ts';
import { found, isAbsent, lookupIn } from '../../model/named-reads.ts';
import { conditionOf, type KubeObject, qualifiedName, refTo } from '../../model/object.ts';
import { firstUnread, known, mapRead, type Read, whatWasRead } from '../../model/read.ts';
import { readController } from '../shared/cluster.ts';
import type { HealthCheck } from '../shared/health-checks.ts';
import { drainRulesFor } from './drain-rules.ts';
import { etcdOf } from './etcd.ts';
import { coreKind, GROUP, KEYS } from './keys.ts';
import { isPaused, toMachine } from './machine.ts';
import {
  allConditionsOf,
  type CapiCluster,
  type CapiMachine,
  clusterNameOf,
  type MachineDrainRule,
  type MachinePool,
} from './objects.ts';
import { type Related, readRelated } from './related.ts';
import { toStray, unreferenced } from './strays.ts';

const clusterOf = (object: KubeObject) => ({ namespace: object.metadata.namespace ?? '', name: clusterNameOf(object) });
const byCluster = <T extends KubeObject>(objects: readonly T[]) =>
  groupBy(objects, (object) => qualifiedName(clusterOf(object)));

export async function inventory(request: InventoryRequest): Promise<ManagedCluster[]> {
  const { reader, namespace, partial } = request;
  const machines: readonly CapiMachine[] = request.machines;
  const list = <T extends KubeObject>(kind: string, optional = false, labels?: string) =>
    reader.list<T>({ kind: coreKind(kind), namespace, optional, labels });
  const isUnhealthy = (machine: CapiMachine) =>
    conditionOf(allConditionsOf(machine), 'NodeHealthy')?.status === 'False';

  const readingClusters = list<CapiCluster>('Cluster');
  const [clusters, related, pools, rules, healthChecks, controlPlane, controller] = await Promise.all([
    readingClusters,
    readingClusters.then((all) => readRelated(request, lookupIn(all))),
    partial ? known([]) : list<MachinePool>('MachinePool'),
    list<MachineDrainRule>('MachineDrainRule', !machines.some((machine) => machine.metadata.deletionTimestamp)),
    list<HealthCheck>('MachineHealthCheck', !machines.some(isUnhealthy)),
    partial ? list<CapiMachine>('Machine', true, KEYS.controlPlane) : known(machines),
    readController(reader, { name: 'controller-leader-election-capi' }, { labels: `${GROUP}/provider=cluster-api` }),
  ]);

  const strays = unreferenced(machines, related);
  const names = uniqueBy(
    [
      ...(partial ? [] : whatWasRead(clusters).map(({ metadata: { namespace = '', name } }) => ({ namespace, name }))),
      ...[...machines, ...strays].map(clusterOf),
    ],
    qualifiedName,
  );
  const clusterNamed = lookupIn(clusters);
  const [machinesOf, straysOf, checksOf] = [
    byCluster(machines),
    byCluster(strays),
    byCluster(whatWasRead(healthChecks)),
  ];
  const [poolsOf, controlPlaneOf] = [mapRead(pools, byCluster), mapRead(controlPlane, byCluster)];

  return names.map(({ namespace, name }) => {
    const id = qualifiedName({ namespace, name });
    const cluster = clusterNamed({ namespace, name });
    const object = found(cluster);
    const own = machinesOf.get(id) ?? [];
    const surroundings = { cluster, related, healthChecks: checksOf.get(id) ?? [] };
    const rulesHere = mapRead(rules, (all) => all.filter((rule) => rule.metadata.namespace === namespace));
    return {
      id,
      namespace,
      name,
      ref: object ? refTo(object) : { apiVersion: `${GROUP}/v1beta1`, kind: 'Cluster', namespace, name },
      lifecycle: lifecycleOf(cluster, own),
      paused: isPaused(object),
      unreadPause: firstUnread(cluster),
      kubeconfig: { namespace, name: `${name}-kubeconfig`, key: 'value' },
      machines: own.map((machine) => toMachine(machine, surroundings)),
      pools: mapRead(poolsOf, (all) => (all.get(id) ?? []).map(toPool)),
      drainRules: mapRead(rulesHere, (all) => drainRulesFor(all, object?.metadata.labels)),
      strays: (straysOf.get(id) ?? []).map((stray) => toStray(stray, related)),
      controller,
      defersToCcm: false,
      etcd: etcdOf(
        own,
        object?.spec?.controlPlaneRef && related.clusterParts(object, object.spec.controlPlaneRef),
        object,
      ),
      drainsNothing:
        object &&
        whyNoDrain(
          object,
          mapRead(controlPlaneOf, (all) => all.get(id) ?? []),
          related,
        ),
    };
  });
}

function toPool(pool: MachinePool): Pool {
  const nodeNames = pool.status?.nodeRefs?.map((node) => node.name) ?? [];
  return { ref: refTo(pool), providerIds: pool.spec?.providerIDList ?? [], nodeNames };
}

function lifecycleOf(cluster: Read<CapiCluster | undefined>, machines: readonly CapiMachine[]) {
  if (isAbsent(cluster)) return 'gone';
  const object = found(cluster);
  if (object?.metadata.deletionTimestamp) return 'deleting';
  const hasStarted =
    !object ||
    object.status?.controlPlaneReady ||
    object.status?.initialization?.controlPlaneInitialized ||
    conditionOf(allConditionsOf(object), 'ControlPlaneInitialized')?.status === 'True' ||
    machines.some((machine) => machine.status?.nodeRef);
  return hasStarted ? 'running' : 'creating';
}

/** Mirrors the controller's isDeleteNodeAllowed, whose "no" is only logged. */
function whyNoDrain(cluster: CapiCluster, machines: Read<readonly CapiMachine[]>, related: Related) {
  if (cluster.metadata.deletionTimestamp) return 'its Cluster is being deleted';
  const reference = cluster.spec?.controlPlaneRef;
  const controlPlane = related.clusterParts(cluster, reference);
  if (found(controlPlane)?.metadata.deletionTimestamp) return 'its control plane is being deleted';
  const mayBeManaged = reference && (!controlPlane.read || controlPlane.value?.status?.externalManagedControlPlane);
  const isActive = ({ metadata }: CapiMachine) =>
    KEYS.controlPlane in (metadata.labels ?? {}) && !metadata.deletionTimestamp;
  return mayBeManaged || !machines.read || machines.value.some(isActive)
    ? undefined
    : 'its cluster has no control-plane Machine';
}
