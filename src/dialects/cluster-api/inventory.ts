import type { ManagedCluster, Pool } from '../../model/cluster.ts';
import { groupBy, present, uniqueBy } from '../../model/collections.ts';
import type { Dialect, InventoryRequest } from '../../model/dialect.ts';
import type { CustomKind } from '../../model/kinds.ts';
import { found, isAbsent, lookupIn, type Name } from '../../model/named-reads.ts';
import { conditionOf, type KubeObject, qualifiedName, refTo } from '../../model/object.ts';
import { firstUnread, known, mapRead, type Read, whatWasRead } from '../../model/read.ts';
import { DETAIL } from '../../model/reader.ts';
import type { HealthCheck } from '../shared/health-checks.ts';
import { toClusterObject } from './components.ts';
import { controllersFor, readManagers, type Usage } from './controllers.ts';
import { drainRulesFor } from './drain-rules.ts';
import { etcdOf } from './etcd.ts';
import { GROUP, KEYS } from './keys.ts';
import { CLUSTER, DRAIN_RULE, HEALTH_CHECK, MACHINE, MACHINE_DEPLOYMENT, MACHINE_POOL, MACHINE_SET } from './kinds.ts';
import { isPaused, toMachine } from './machine.ts';
import {
  allConditionsOf,
  type CapiCluster,
  type CapiMachine,
  clusterNameOf,
  kindOfReference,
  type MachineDrainRule,
  type MachinePool,
  NO_CLUSTER,
  templatesOf,
} from './objects.ts';
import { type Family, ownersIn } from './owners.ts';
import { keyOfKind } from './references.ts';
import { type Related, readAllInfrastructure, readRelated } from './related.ts';
import { toStray, unreferenced } from './strays.ts';

const clusterOf = (object: KubeObject) => ({ namespace: object.metadata.namespace ?? '', name: clusterNameOf(object) });

function byCluster<T extends KubeObject>(objects: readonly T[]): (id: string) => readonly T[] {
  const groups = groupBy(objects, (object) => qualifiedName(clusterOf(object)));
  return (id) => groups.get(id) ?? [];
}

const kubeconfigOf = ({ namespace = '', name }: Name) => ({ namespace, name: `${name}-kubeconfig`, key: 'value' });

export const readAhead: Dialect['readAhead'] = async (reader, namespace, onCluster) => {
  const list = (kind: CustomKind) => reader.list({ kind, namespace, ...DETAIL });
  const announce = async () => {
    for (const { metadata } of whatWasRead(await list(CLUSTER))) {
      onCluster({ cluster: qualifiedName(metadata), via: kubeconfigOf(metadata) });
    }
  };
  await Promise.all([
    readAllInfrastructure({ reader, namespace, machines: [] }),
    announce(),
    ...[MACHINE_SET, MACHINE_DEPLOYMENT].map(list),
  ]);
};

export async function inventory(request: InventoryRequest): Promise<ManagedCluster[]> {
  const { reader, namespace, partial } = request;
  const machines: readonly CapiMachine[] = request.machines;
  const list = <T extends KubeObject>(kind: CustomKind, optional = false, labels?: string) =>
    reader.list<T>({ kind, namespace, optional, neededFor: 'diagnosis', labels });
  const isUnhealthy = (machine: CapiMachine) =>
    conditionOf(allConditionsOf(machine), 'NodeHealthy')?.status === 'False';
  const namedMachinesIn = byCluster(partial ? machines : []);
  const isInScope = ({ metadata }: CapiCluster) => !partial || namedMachinesIn(qualifiedName(metadata)).length > 0;

  const readingRoots = Promise.all([list<CapiCluster>(CLUSTER), partial ? known([]) : list<MachinePool>(MACHINE_POOL)]);
  const [[clusters, pools], related, rules, healthChecks, members, managers] = await Promise.all([
    readingRoots,
    readingRoots.then(([all, allPools]) =>
      readRelated(request, whatWasRead(all).filter(isInScope), whatWasRead(allPools)),
    ),
    list<MachineDrainRule>(DRAIN_RULE, !machines.some((machine) => machine.metadata.deletionTimestamp)),
    list<HealthCheck>(HEALTH_CHECK, !machines.some(isUnhealthy)),
    partial ? list<CapiMachine>(MACHINE, true, KEYS.controlPlane) : known(machines),
    readManagers(reader),
  ]);

  const strays = unreferenced(machines, related);
  const { deployments, sets } = related.hierarchy;
  const leftovers = [...deployments, ...sets, ...whatWasRead(pools)].filter(
    ({ metadata }) => metadata.deletionTimestamp,
  );
  const names = uniqueBy(
    [
      ...whatWasRead(clusters)
        .filter(isInScope)
        .map(({ metadata: { namespace = '', name } }) => ({ namespace, name })),
      ...[...machines, ...strays].map(clusterOf),
      ...leftovers.map(clusterOf).filter(({ name }) => name !== NO_CLUSTER),
    ],
    qualifiedName,
  );
  const clusterNamed = lookupIn(clusters);
  const [machinesOf, straysOf, checksOf] = [
    byCluster(machines),
    byCluster(strays),
    byCluster(whatWasRead(healthChecks)),
  ];
  const [deploymentsOf, setsOf, poolsOf] = [byCluster(deployments), byCluster(sets), byCluster(whatWasRead(pools))];
  const membersOf = mapRead(members, byCluster);
  const rulesIn = mapRead(rules, (all) => groupBy(all, (rule) => rule.metadata.namespace));
  const entries = names.map(({ namespace, name }) => {
    const id = qualifiedName({ namespace, name });
    const cluster = clusterNamed({ namespace, name });
    const family: Family = {
      cluster: found(cluster),
      machines: machinesOf(id),
      deployments: deploymentsOf(id),
      sets: setsOf(id),
      pools: poolsOf(id),
    };
    return { id, namespace, name, cluster, family, usage: usageOf(namespace, family) };
  });
  const controllerOf = await controllersFor(
    reader,
    managers,
    entries.map(({ usage }) => usage),
    related.isQuiet,
  );

  return entries.map(({ id, namespace, name, cluster, family, usage }) => {
    const { cluster: object, machines: own } = family;
    const controlPlane = object && found(related.clusterParts(object, object.spec?.controlPlaneRef));
    const surroundings = { cluster, controlPlane, related, healthChecks: checksOf(id) };
    const lifecycle = lifecycleOf(cluster, own);
    return {
      id,
      namespace,
      name,
      ref: object ? refTo(object) : { apiVersion: `${GROUP}/v1beta1`, kind: 'Cluster', namespace, name },
      lifecycle,
      paused: isPaused(object),
      isNamespaceDeleting: related.isNamespaceDeleting(namespace),
      unreadPause: firstUnread(cluster),
      kubeconfig: kubeconfigOf({ namespace, name }),
      hasInternalAddress: object?.spec?.controlPlaneRef?.kind === 'RKEControlPlane',
      machines: own.map((machine) => toMachine(machine, surroundings)),
      object: object && toClusterObject(object, related, lifecycle === 'creating'),
      owners: ownersIn(family, related),
      unreadOwners:
        related.hierarchy.unread ??
        firstUnread(
          cluster,
          pools,
          object?.spec?.controlPlaneRef && related.clusterParts(object, object.spec.controlPlaneRef),
        ),
      pools: mapRead(pools, () => family.pools.map(toPool)),
      drainRules: mapRead(rulesIn, (all) => drainRulesFor(all.get(namespace) ?? [], object?.metadata.labels)),
      strays: straysOf(id).map((stray) => toStray(stray, related)),
      controller: controllerOf(usage),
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
          mapRead(membersOf, (of) => of(id)),
          related,
        ),
    };
  });
}

/** The providers' kinds that a cluster is made of. */
function usageOf(namespace: string, { cluster, machines, deployments, pools }: Family): Usage {
  const references = present([
    cluster?.spec?.infrastructureRef,
    cluster?.spec?.controlPlaneRef,
    ...[...deployments, ...pools].flatMap(templatesOf),
    ...machines.flatMap(({ spec }) => [spec?.infrastructureRef, spec?.bootstrap?.configRef]),
  ]);
  const kinds = uniqueBy(references, ({ kind = '' }) => kind)
    .map(kindOfReference)
    .map(({ group, kind }) => ({ group, kind: kind.replace(/Template$/, '') }));
  return {
    namespace,
    isHosted: cluster?.spec?.controlPlaneRef?.kind === 'HostedControlPlane',
    kinds: uniqueBy(kinds, keyOfKind).filter(({ kind }) => kind),
  };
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
