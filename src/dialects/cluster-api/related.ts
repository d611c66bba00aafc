import { present, uniqueBy } from '../../model/collections.ts';
import type { InventoryRequest } from '../../model/dialect.ts';
import { found, lookupIn } from '../../model/named-reads.ts';
import { controllerOf, type KubeObject } from '../../model/object.ts';
import { whatWasRead } from '../../model/read.ts';
import { DETAIL, type Reader, type Safeguard } from '../../model/reader.ts';
import { isFailing } from '../shared/complaints.ts';
import { readEventLog } from '../shared/events.ts';
import { isUnsettled, ownerName, readHierarchy } from '../shared/owners.ts';
import { readClasses, readNamespaces } from './above.ts';
import { readBelow } from './below.ts';
import { readNodePools } from './hypershift.ts';
import { GROUP, INFRASTRUCTURE_GROUP, KEYS } from './keys.ts';
import { MACHINE_DEPLOYMENT, MACHINE_SET } from './kinds.ts';
import {
  allConditionsOf,
  type CapiCluster,
  type CapiMachine,
  type CapiScalable,
  kindOfReference,
  type MachinePool,
  type ProviderObject,
  templatesOf,
} from './objects.ts';
import { following, keyOfKind, readReferences } from './references.ts';

export type Related = Awaited<ReturnType<typeof readRelated>>;

const SKIPPABLE = () => ({ skippable: true, neededFor: 'diagnosis' }) as const;
/** The roles in deploy/ grant these two groups. A Cluster's part from any other is only "not checked". */
const SAFEGUARD_BY_GROUP: Readonly<Record<string, Safeguard>> = {
  [`controlplane.${GROUP}`]: "etcd's quorum",
  [INFRASTRUCTURE_GROUP]: 'a deletion',
};

/**
 * Everything that the Clusters and Machines refer to. Every infrastructure machine is read, to find strays. The rest
 * of what is below a Machine is read only for those that are not running.
 */
export async function readRelated(
  request: InventoryRequest,
  clusters: readonly CapiCluster[],
  pools: readonly MachinePool[],
) {
  const { reader, partial } = request;
  const machines: readonly CapiMachine[] = request.machines;
  const troubled = machines.filter(({ metadata, status }) => metadata.deletionTimestamp || !status?.nodeRef);
  const [infrastructure, bootstrap, hierarchy, clusterParts, otherOwners] = await Promise.all([
    partial ? readOnlyReferenced(reader, machines) : readAllInfrastructure(request),
    readReferences(reader, troubled, (machine) => [machine.spec?.bootstrap?.configRef]),
    readHierarchy<CapiScalable>(
      request,
      { set: MACHINE_SET, deployment: MACHINE_DEPLOYMENT },
      partial ? machines : troubled,
      deploymentOf,
    ),
    readReferences(
      reader,
      clusters,
      ({ spec }) => [spec?.controlPlaneRef, spec?.infrastructureRef],
      ({ group }) => ({ skippable: true, neededFor: SAFEGUARD_BY_GROUP[group] ?? 'diagnosis' }),
    ),
    readReferences(
      reader,
      machines,
      (machine) => [otherOwnerOf(machine)],
      () => DETAIL,
    ),
  ]);
  const partsOf = (which: 'controlPlaneRef' | 'infrastructureRef') =>
    present(clusters.map((cluster) => found(clusterParts(cluster, cluster.spec?.[which]))));
  const owners = [...partsOf('controlPlaneRef'), ...hierarchy.deployments, ...hierarchy.sets, ...pools];
  const instances = present(troubled.map((one) => found(infrastructure.follow(one, one.spec?.infrastructureRef))));
  const configs = present(troubled.map((one) => found(bootstrap(one, one.spec?.bootstrap?.configRef))));
  const isAiling = (object: ProviderObject | CapiCluster) =>
    object.metadata.deletionTimestamp !== undefined || allConditionsOf(object).some(isFailing);
  const unsettled = [
    ...owners.filter((owner) => isUnsettled(owner) || isAiling(owner)),
    ...[...clusters, ...partsOf('infrastructureRef')].filter(isAiling),
    ...partsOf('infrastructureRef').filter(({ status }) => !status?.ready && !status?.initialization?.provisioned),
  ];
  const readingTemplates = readReferences(reader, owners, templatesOf, SKIPPABLE);
  const poolParts = async () => {
    const follow = await readingTemplates;
    return present(
      pools.flatMap((pool) =>
        templatesOf(pool)
          .map((one) => found(follow(pool, one)))
          .filter((part) => part && (isUnsettled(pool) || isAiling(part))),
      ),
    );
  };
  const [templates, nodePoolOf, classOf, isNamespaceDeleting, below, log] = await Promise.all([
    readingTemplates,
    readNodePools(reader, owners),
    readClasses(reader, clusters),
    readNamespaces(reader, clusters),
    readBelow(reader, instances),
    poolParts().then((parts) => readEventLog(reader, [...troubled, ...instances, ...configs, ...unsettled, ...parts])),
  ]);
  const isQuiet = troubled.length === 0 && unsettled.length === 0;
  return {
    infrastructure,
    bootstrap,
    hierarchy,
    clusterParts,
    otherOwners,
    templates,
    nodePoolOf,
    classOf,
    isNamespaceDeleting,
    below,
    log,
    isQuiet,
  };
}

/** From v1.12 the Machine controller goes by this label, which outlives the owner reference. */
export function deploymentOf(set: KubeObject) {
  const name = set.metadata.labels?.[KEYS.deploymentName];
  return ownerName(set, 'MachineDeployment') ?? (name ? { namespace: set.metadata.namespace, name } : undefined);
}

/** An owner that no Cluster refers to, such as that of an etcd with Machines of its own. */
export function otherOwnerOf(machine: CapiMachine) {
  const owner = controllerOf(machine);
  return owner && !owner.apiVersion.startsWith(`${GROUP}/`) && !owner.kind.endsWith('ControlPlane') ? owner : undefined;
}

async function readOnlyReferenced(reader: Reader, machines: readonly CapiMachine[]) {
  const all: readonly ProviderObject[] = [];
  return { all, follow: await readReferences(reader, machines, (machine) => [machine.spec?.infrastructureRef]) };
}

/** By the contract, a kind of infrastructure machine ends in "Machine", also when no Machine refers to it any more. */
export async function readAllInfrastructure({ reader, namespace, machines }: Omit<InventoryRequest, 'partial'>) {
  const references = present((machines as readonly CapiMachine[]).map((machine) => machine.spec?.infrastructureRef));
  const installed = whatWasRead(await reader.kinds(INFRASTRUCTURE_GROUP))
    .filter((kind) => kind.endsWith('Machine'))
    .map((kind) => ({ group: INFRASTRUCTURE_GROUP, kind }));
  const kinds = uniqueBy([...references.filter(({ kind }) => kind).map(kindOfReference), ...installed], keyOfKind);
  const lists = await Promise.all(
    kinds.map(async (kind) => [keyOfKind(kind), await reader.list<ProviderObject>({ kind, namespace })] as const),
  );
  return {
    all: lists.flatMap(([, objects]) => whatWasRead(objects)),
    follow: following(new Map(lists.map(([key, objects]) => [key, lookupIn(objects)]))),
  };
}
