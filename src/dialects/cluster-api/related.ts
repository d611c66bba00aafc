import { groupBy, present, uniqueBy } from '../../model/collections.ts';
import type { InventoryRequest } from '../../model/dialect.ts';
import type { CustomKind } from '../../model/kinds.ts';
import { commonNamespace, found, type Lookup, lookupIn, NOT_ASKED, readNamed } from '../../model/named-reads.ts';
import { controllerOf, type KubeObject } from '../../model/object.ts';
import { type Read, whatWasRead } from '../../model/read.ts';
import type { Reader } from '../../model/reader.ts';
import { readEvents } from '../shared/events.ts';
import { coreKind, GROUP, INFRASTRUCTURE_GROUP } from './keys.ts';
import {
  type AddressClaim,
  type CapiCluster,
  type CapiMachine,
  clusterNameOf,
  kindOfReference,
  type ProviderObject,
  type Reference,
} from './objects.ts';

/** Follows a reference that `from` holds. */
export type Follow = (from: KubeObject, reference: Reference | undefined) => Read<ProviderObject | undefined>;

export type Related = Awaited<ReturnType<typeof readRelated>>;

/** Every infrastructure machine is read, to find strays. The rest is read only for Machines that are not running. */
export async function readRelated(request: InventoryRequest, clusterOf: Lookup<CapiCluster>) {
  const { reader, partial } = request;
  const machines: readonly CapiMachine[] = request.machines;
  const troubled = machines.filter(({ metadata, status }) => metadata.deletionTimestamp || !status?.nodeRef);
  const clustersOf = (some: readonly CapiMachine[]) =>
    new Set(
      present(some.map((one) => found(clusterOf({ namespace: one.metadata.namespace, name: clusterNameOf(one) })))),
    );
  const troubledClusters = clustersOf(partial ? machines : troubled);
  const partsOf = (cluster: CapiCluster) => [
    cluster.spec?.controlPlaneRef,
    troubledClusters.has(cluster) ? cluster.spec?.infrastructureRef : undefined,
  ];
  const [infrastructure, bootstrap, machineSet, clusterParts, addressClaims] = await Promise.all([
    partial ? readOnlyReferenced(reader, machines) : readAllInfrastructure(request),
    readReferences(reader, troubled, (machine) => [machine.spec?.bootstrap?.configRef]),
    readReferences(reader, troubled, (machine) => [ownerOfKind(machine, 'MachineSet')], true),
    readReferences(reader, [...clustersOf(machines)], partsOf, true),
    readAddressClaims(reader, troubled),
  ]);
  const machineSets = present(
    troubled.map((machine) => found(machineSet(machine, ownerOfKind(machine, 'MachineSet')))),
  );
  const dependents = troubled.flatMap((machine) =>
    present([
      found(infrastructure.follow(machine, machine.spec?.infrastructureRef)),
      found(bootstrap(machine, machine.spec?.bootstrap?.configRef)),
    ]),
  );
  const [machineDeployment, eventsOf] = await Promise.all([
    readReferences(reader, machineSets, (set) => [ownerOfKind(set, 'MachineDeployment')], true),
    readEvents(reader, [...troubled, ...dependents]),
  ]);
  return { infrastructure, bootstrap, machineSet, machineDeployment, clusterParts, addressClaims, eventsOf };
}

export function ownerOfKind(object: KubeObject, kind: string): Reference | undefined {
  const owner = controllerOf(object);
  return owner?.kind === kind && owner.apiVersion.startsWith(`${GROUP}/`) ? owner : undefined;
}

const keyOfKind = ({ group, kind }: CustomKind) => `${kind}.${group}`;

function following(lookups: ReadonlyMap<string, Lookup<ProviderObject>>): Follow {
  return ({ metadata: { namespace } }, reference) => {
    const lookup = reference && lookups.get(keyOfKind(kindOfReference(reference)));
    return lookup && reference.name ? lookup({ namespace, name: reference.name }) : NOT_ASKED;
  };
}

async function readReferences<T extends KubeObject>(
  reader: Reader,
  holders: readonly T[],
  referencesOf: (holder: T) => readonly (Reference | undefined)[],
  optional = false,
): Promise<Follow> {
  const wanted = holders.flatMap((holder) =>
    present(referencesOf(holder)).flatMap(({ name, ...reference }) =>
      name && reference.kind ? [{ kind: kindOfReference(reference), namespace: holder.metadata.namespace, name }] : [],
    ),
  );
  const lookups = new Map<string, Lookup<ProviderObject>>();
  await Promise.all(
    uniqueBy(wanted, ({ kind }) => keyOfKind(kind)).map(async ({ kind }) => {
      const names = wanted.filter((name) => keyOfKind(name.kind) === keyOfKind(kind));
      lookups.set(keyOfKind(kind), await readNamed(reader, kind, names, { optional }));
    }),
  );
  return following(lookups);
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

/** Claims that have no address yet, by the namespace and name of the object that owns them. */
async function readAddressClaims(reader: Reader, troubled: readonly CapiMachine[]) {
  const waiting = troubled.filter(({ metadata, spec }) => !metadata.deletionTimestamp && !spec?.providerID);
  const kind = { ...coreKind('IPAddressClaim'), group: `ipam.${GROUP}` };
  const namespace = commonNamespace(waiting.map((machine) => machine.metadata));
  const claims = waiting.length > 0 ? await reader.list<AddressClaim>({ kind, namespace, optional: true }) : undefined;
  return groupBy(
    whatWasRead(claims).filter((claim) => !claim.status?.addressRef?.name),
    ({ metadata }) => `${metadata.namespace}/${metadata.ownerReferences?.[0]?.name}`,
  );
}
