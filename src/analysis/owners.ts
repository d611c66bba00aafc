import type { ManagedCluster } from '../model/cluster.ts';
import { groupBy, once } from '../model/collections.ts';
import type { Owner } from '../model/graph.ts';
import type { Machine } from '../model/machine.ts';

type Name = { readonly kind: string; readonly name: string };

const keyOfName = (owner: Name | undefined) => `${owner?.kind}/${owner?.name}`;

const indexOf = once(({ owners = [], machines }: ManagedCluster) => ({
  byName: new Map(owners.map((owner) => [keyOfName(owner.ref), owner])),
  children: groupBy(owners, ({ parent }) => keyOfName(parent)),
  machines: groupBy(machines, ({ owner }) => keyOfName(owner)),
  controlPlane: owners.find(({ role }) => role === 'control-plane'),
}));

export function ownerNamed(cluster: ManagedCluster, name: Name | undefined): Owner | undefined {
  return indexOf(cluster).byName.get(keyOfName(name));
}

/** Nearest first: a set, then its deployment. An owner that was not read ends the list. */
export function ownersOf(cluster: ManagedCluster, machine: Machine): Owner[] {
  const owner = ownerNamed(cluster, machine.owner);
  const parent = ownerNamed(cluster, owner?.parent);
  return owner ? (parent ? [owner, parent] : [owner]) : [];
}

export function controlPlaneOf(cluster: ManagedCluster): Owner | undefined {
  return indexOf(cluster).controlPlane;
}

export function setsOf(cluster: ManagedCluster, owner: Owner): readonly Owner[] {
  return indexOf(cluster).children.get(keyOfName(owner.ref)) ?? [];
}

/** Its own Machines, and those of its sets. */
export function machinesOf(cluster: ManagedCluster, owner: Owner): readonly Machine[] {
  const { machines } = indexOf(cluster);
  return [owner, ...setsOf(cluster, owner)].flatMap(({ ref }) => machines.get(keyOfName(ref)) ?? []);
}

const CONTROL_PLANE = Symbol('control plane');

const ownerlessIn = once(({ machines }: ManagedCluster) =>
  groupBy(
    machines.filter(({ owner, deletion, failure }) => !owner && !deletion && !failure),
    ({ role, labels }) =>
      role === 'control-plane'
        ? CONTROL_PLANE
        : Object.entries(labels).find(([key]) => /(set-name|machineset)$/.test(key))?.[1],
  ),
);

/** Machines that carry its label but have no owner reference, as a restore from a backup leaves them. */
export function unadoptedBy(cluster: ManagedCluster, { role, ref, hasNoMachines }: Owner): readonly Machine[] {
  if (hasNoMachines) return [];
  return ownerlessIn(cluster).get(role === 'control-plane' ? CONTROL_PLANE : ref.name) ?? [];
}

/** It has Machines of more than one template, or a template that its Machines do not have yet. */
export function isMidRollout(cluster: ManagedCluster, owner: Owner): boolean {
  const { activity, reported } = owner;
  const populated = setsOf(cluster, owner).filter((set) => machinesOf(cluster, set).some(({ deletion }) => !deletion));
  const isOutdated = reported?.upToDate !== undefined && reported.upToDate < reported.replicas;
  return owner.role !== 'set' && (populated.length > 1 || isOutdated || activity.rollout !== undefined);
}
