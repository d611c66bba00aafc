import { groupBy, present } from '../../model/collections.ts';
import type { InventoryRequest } from '../../model/dialect.ts';
import type { Owner, Sizer } from '../../model/graph.ts';
import type { CustomKind } from '../../model/kinds.ts';
import { found, type Lookup, lookupIn, type Name, readNamed } from '../../model/named-reads.ts';
import { controllerOf, type KubeObject, qualifiedName } from '../../model/object.ts';
import { firstUnread, type Unread, whatWasRead } from '../../model/read.ts';
import type { ObjectOf } from '../../model/shape.ts';
import { SECOND } from '../../model/time.ts';
import { plainComponent, type Statements } from './components.ts';
import { discardedBy } from './discarded.ts';
import { readEventLog } from './events.ts';
import type { SCALABLE_FIELDS } from './kinds.ts';
import type { MachineObject } from './machine.ts';
import { hasError, namesOf } from './scale-down.ts';
import { unsetPaused } from './unpause.ts';

export interface Scalable extends ObjectOf<{ fields: typeof SCALABLE_FIELDS }> {}

const GITOPS_MANAGERS = /^(argocd|kustomize-controller|helm|fleetagent|kapp|terraform)/i;

/** An owner about which nothing is known but its metadata. */
export function plainOwner(object: KubeObject, role: Owner['role'], statements?: Statements): Owner {
  const parent = role === 'set' ? controllerOf(object) : undefined;
  return {
    ...plainComponent(object, statements),
    role,
    parent: parent?.kind === 'MachineDeployment' ? { kind: parent.kind, name: parent.name } : undefined,
    desired: undefined,
    reported: undefined,
    hasNoMachines: false,
    activity: {},
    replacesOnDelete: false,
    minReadyMs: 0,
    hold: undefined,
    sizer: commonSizer(object),
    needs: [],
    parts: [],
    discarded: undefined,
  };
}

function commonSizer({
  metadata: { annotations = {}, managedFields = [] },
  spec,
}: Pick<Scalable, 'metadata' | 'spec'>): Sizer | undefined {
  const bound = Object.keys(annotations).find((key) => key.endsWith('/cluster-api-autoscaler-node-group-min-size'));
  if (bound) {
    const addsNodes = (spec?.replicas ?? 0) < Number(annotations[bound.replace(/min-size$/, 'max-size')]);
    return { by: 'cluster-autoscaler', where: `the annotations ${bound} and ...-max-size`, addsNodes };
  }
  const manager = managedFields.find(
    ({ manager = '', fieldsV1 }) => GITOPS_MANAGERS.test(manager) && fieldsV1?.['f:spec']?.['f:replicas'],
  )?.manager;
  return manager ? { by: manager, where: 'the manifest that it applies' } : undefined;
}

/** No controller has written a status, as opposed to a dump having dropped it. */
export function neverReconciled({ metadata }: KubeObject, machines: readonly KubeObject[]): Owner['reported'] {
  const isWhole = metadata.generation !== undefined;
  return isWhole && machines.length === 0 ? { replicas: 0, ready: undefined, upToDate: undefined } : undefined;
}

export interface Hierarchy<T> {
  /** Empty unless both kinds were read: a deployment without its sets would seem to have lost its Machines. */
  readonly deployments: readonly T[];
  readonly sets: readonly T[];
  readonly setNamed: Lookup<T>;
  readonly deploymentNamed: Lookup<T>;
  readonly unread: Unread | undefined;
}

/**
 * Lists the sets and deployments. For named Machines, and for a role or snapshot that has no such list, it reads
 * those above `some` by name.
 */
export async function readHierarchy<T extends KubeObject>(
  { reader, namespace, partial }: InventoryRequest,
  kinds: { readonly set: CustomKind; readonly deployment?: CustomKind },
  some: readonly KubeObject[],
  deploymentOf = (set: T) => ownerName(set, 'MachineDeployment'),
): Promise<Hierarchy<T>> {
  const list = (kind: CustomKind | undefined) =>
    kind && !partial ? reader.list<T>({ kind, namespace, skippable: true, neededFor: 'diagnosis' }) : undefined;
  const [allSets, allDeployments] = await Promise.all([list(kinds.set), list(kinds.deployment)]);
  const setNames = present(some.map((machine) => ownerName(machine, 'MachineSet')));
  const setNamed = allSets?.read ? lookupIn(allSets) : await readNamed<T>(reader, kinds.set, setNames, OPTIONAL);
  const sets = allSets?.read ? allSets.value : [...new Set(present(setNames.map((name) => found(setNamed(name)))))];
  const names = kinds.deployment ? present(sets.map(deploymentOf)) : [];
  const deploymentNamed = allDeployments?.read
    ? lookupIn(allDeployments)
    : await readNamed<T>(reader, kinds.deployment ?? kinds.set, names, OPTIONAL);
  const deployments = partial
    ? [...new Set(present(names.map((name) => found(deploymentNamed(name)))))]
    : whatWasRead(allSets?.read ? allDeployments : undefined);
  const unread = firstUnread(allSets, allDeployments, ...setNames.map(setNamed), ...names.map(deploymentNamed));
  return { deployments, sets, setNamed, deploymentNamed, unread };
}

const OPTIONAL = { optional: true, neededFor: 'a deletion' } as const;

export function ownerName(object: KubeObject, kind: string): Name | undefined {
  const owner = controllerOf(object);
  return owner?.kind === kind ? { namespace: object.metadata.namespace, name: owner.name } : undefined;
}

/** Whether its events are worth reading. */
export function isUnsettled({ metadata, spec, status }: Pick<Scalable, 'metadata' | 'spec' | 'status'>): boolean {
  const { replicas = 0, readyReplicas = 0, observedGeneration = metadata.generation } = status ?? {};
  const isOffSize = spec?.replicas !== undefined && (replicas !== spec.replicas || readyReplicas !== spec.replicas);
  return isOffSize || observedGeneration !== metadata.generation || metadata.deletionTimestamp !== undefined;
}

/** The Machines of each owner, by its kind, namespace and name. */
export function byOwner<T extends KubeObject>(machines: readonly T[]): (owner: KubeObject) => readonly T[] {
  const groups = groupBy(machines, (machine) => {
    const owner = controllerOf(machine);
    return owner && `${owner.kind}/${qualifiedName({ ...owner, namespace: machine.metadata.namespace })}`;
  });
  return ({ kind, metadata }) => groups.get(`${kind}/${qualifiedName(metadata)}`) ?? [];
}

/** The owners of the Machine APIs that descend from the first Cluster API. Each dialect adds what is its own. */
export async function toOwners(
  { reader, machines }: InventoryRequest,
  objects: readonly Scalable[],
  hasJoined: (machine: MachineObject) => boolean,
  amend: (owner: Owner, object: Scalable, machines: readonly KubeObject[]) => Owner = (owner) => owner,
): Promise<Owner[]> {
  const joining = machines.filter((machine) => !hasJoined(machine));
  const log = await readEventLog(reader, [...objects.filter(isUnsettled), ...joining]);
  const machinesOf = byOwner(machines);
  return objects.map((object) => {
    const { kind, spec, status } = object;
    const role = kind === 'MachineSet' ? 'set' : kind === 'MachineDeployment' ? 'deployment' : 'control-plane';
    const failure = status?.errorMessage || status?.errorReason;
    const plain = plainOwner(object, role, { ...status, failure, events: log.of(object) });
    return amend(
      {
        ...plain,
        desired: spec?.replicas,
        reported: status
          ? { replicas: status.replicas ?? 0, ready: status.readyReplicas, upToDate: status.updatedReplicas }
          : neverReconciled(object, machinesOf(object)),
        pause: spec?.paused
          ? { reason: 'it has spec.paused', stops: 'rollouts', moving: false, unpause: unsetPaused(object) }
          : undefined,
        minReadyMs: (spec?.minReadySeconds ?? 0) * SECOND,
        replacesOnDelete: ['OnDelete', 'InPlaceUpdate'].includes(spec?.strategy?.type ?? ''),
        deleteOrder: { policy: spec?.deletePolicy, unhealthy: namesOf(machinesOf(object).filter(hasError)) },
        discarded: discardedBy(object, machinesOf(object), hasJoined, log),
      },
      object,
      machinesOf(object),
    );
  });
}
