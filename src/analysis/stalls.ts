import { type Cluster, nodeOf, workloadOf } from '../model/cluster.ts';
import { once, present } from '../model/collections.ts';
import type { Component, Fault, Owner } from '../model/graph.ts';
import type { Machine } from '../model/machine.ts';
import type { Node } from '../model/node.ts';
import { whatWasRead } from '../model/read.ts';
import { latest } from '../model/time.ts';
import { count } from '../model/words.ts';
import { isUnreferenced } from './node-links.ts';
import { controlPlaneOf, isMidRollout, machinesOf, ownerNamed, setsOf } from './owners.ts';

/** How an owner differs from what its spec asks for. */
export interface Gap {
  readonly kind: 'rollout' | 'scaling';
  /** To close it, the owner has to create a Machine. */
  readonly creates: boolean;
  /** A clause: `it has 3 of 5 Machines`. */
  readonly text: string;
}

export function gapOf(cluster: Cluster, owner: Owner): Gap | undefined {
  const { desired, reported, isBehind, role, pause } = owner;
  const parent = ownerNamed(cluster, owner.parent);
  const isGoing = [owner, parent, cluster.object].some((one) => one?.deletingSince !== undefined);
  if (cluster.partial || isGoing || pause?.moving || cluster.object?.pause?.moving) return undefined;

  const size = wrongSize(cluster, owner);
  const noun = owner.hasNoMachines ? 'replica' : 'Machine';
  const amount = size === undefined ? undefined : describeSize(size, desired ?? 0, noun);
  const isRolling = role === 'pool' ? owner.activity.rollout !== undefined : isMidRollout(cluster, owner);
  if (isRolling && desired !== 0 && !owner.replacesOnDelete) {
    const { upToDate, replicas = 0 } = reported ?? {};
    const text = amount
      ? present([amount, upToDate !== undefined && `${upToDate} up to date`]).join(', ')
      : `${upToDate !== undefined && upToDate < replicas ? `${upToDate} of ${replicas} are` : 'it is not'} up to date`;
    return { kind: 'rollout', creates: (size ?? 0) <= (desired ?? 0), text };
  }
  if (amount) return { kind: 'scaling', creates: (size ?? 0) < (desired ?? 0), text: amount };
  if ((owner.hasNoMachines || role === 'pool') && reported?.ready !== undefined && reported.ready < (desired ?? 0)) {
    return { kind: 'scaling', creates: false, text: `${reported.ready} of ${count(desired ?? 0, noun)} are ready` };
  }
  return isBehind && !pause
    ? { kind: 'rollout', creates: true, text: 'its controller has not finished a pass over its latest spec' }
    : undefined;
}

function describeSize(size: number, desired: number, noun: string): string {
  return size < desired
    ? `it has ${size} of ${count(desired, noun)}`
    : `it has ${count(size, noun)} and wants ${desired}`;
}

/** A dump may hold only some Machines, and a status may be old. So the count and the owner's own word must agree, unless a pause has frozen that. */
function wrongSize(cluster: Cluster, owner: Owner): number | undefined {
  const { desired, reported, activity, isBehind, isReady, role } = owner;
  if (desired === undefined) return undefined;
  if (role === 'pool' || (owner.hasNoMachines && reported)) {
    const size = reported && Math.max(reported.replicas, reported.ready ?? 0);
    // Not every hosted control plane counts its replicas.
    return size === desired || (size === 0 && isReady) ? undefined : size;
  }
  const size = machinesOf(cluster, owner).filter(({ deletion }) => !deletion).length;
  const isFrozen = (owner.pause?.stops === 'everything' || cluster.paused) && hasNoNodeToSpare(cluster);
  const agrees = reported && (reported.replicas !== desired || activity.scaling || isBehind || isFrozen);
  return size !== desired && agrees ? size : undefined;
}

/** A Machine that a dump has only left out would show by its Node. */
const hasNoNodeToSpare = once(
  (cluster: Cluster) =>
    workloadOf(cluster)?.nodes.every((node) => !node.provenance || !isUnreferenced(cluster, cluster.links, node)) ??
    false,
);

function machineMovedAt(cluster: Cluster, machine: Machine): number {
  const node = nodeOf(cluster, machine);
  const { createdAt, provisionedAt, deletion, update, reconfiguredAt } = machine;
  const readyAt = node?.ready === 'True' ? node.readySince : undefined;
  const steps = deletion ? [deletion.since, ...Object.values(deletion.startedAt)] : [];
  return latest(createdAt, provisionedAt, ...steps, update?.since, reconfiguredAt, node?.createdAt, readyAt);
}

const newest = (times: readonly (number | undefined)[]) => times.reduce<number>((max, time) => latest(max, time), 0);

const nodesByName = once((cluster: Cluster) => new Map(workloadOf(cluster)?.nodes.map((node) => [node.name, node])));
const poolsByName = once(({ pools }: Cluster) => new Map(whatWasRead(pools).map((pool) => [pool.ref.name, pool])));

export function poolNodesOf(cluster: Cluster, { role, ref }: Owner): Node[] {
  const names = role === 'pool' ? (poolsByName(cluster).get(ref.name)?.nodeNames ?? []) : [];
  return present(names.map((name) => nodesByName(cluster).get(name)));
}

const hasOnlyWorkers = once(({ machines }: Cluster) => machines.every(({ role }) => role === 'worker'));

/** It runs in pods, or in a cloud. Rancher's owns no Machine either, but runs on those of the cluster's deployments. */
export function isHosted(cluster: Cluster, owner: Owner): boolean {
  return owner.role === 'control-plane' && owner.hasNoMachines && hasOnlyWorkers(cluster);
}

/** The Machines whose state an owner's own depends on. */
export function machinesBehind(cluster: Cluster, owner: Owner): readonly Machine[] {
  const runsOnAll = owner.role === 'control-plane' && owner.hasNoMachines && !isHosted(cluster, owner);
  return runsOnAll ? cluster.machines : machinesOf(cluster, owner);
}

/** The Machines that a component's own words name. */
export function machinesNamedBy({ machines }: Cluster, { faults }: Component): Machine[] {
  const words = new Set(faults.flatMap(({ message = '' }) => message.split(/[^\w.-]+|\.(?!\w)/)));
  return faults.length === 0
    ? []
    : machines.filter(({ name, nodeName = name }) => words.has(name) || words.has(nodeName));
}

/** The last sign of progress at or below an owner. Conditions such as RollingOut stay set throughout, and show none. */
export function movedAt(cluster: Cluster, owner: Owner): number {
  const controlPlane = controlPlaneOf(cluster);
  const follows =
    controlPlane && controlPlane !== owner && (owner.hold || setsOf(cluster, owner).some(({ hold }) => hold));
  return newest([
    ...[owner, ...setsOf(cluster, owner), ...owner.parts].map(({ changedAt }) => changedAt),
    ...machinesBehind(cluster, owner).map(
      (machine) => machineMovedAt(cluster, machine) + (machine.joined ? owner.minReadyMs : 0),
    ),
    ...poolNodesOf(cluster, owner).map(({ createdAt }) => createdAt),
    // What has waited for another gets its own time once that is done.
    follows ? movedAt(cluster, controlPlane) : undefined,
    machinesOf(cluster, owner).length === 0 ? cluster.object?.startedAt : undefined,
  ]);
}

export const clusterMovedAt = once((cluster: Cluster) =>
  newest([
    cluster.object?.changedAt,
    cluster.object?.infrastructure?.changedAt,
    ...(cluster.owners ?? []).flatMap((owner) => [owner.deletingSince, movedAt(cluster, owner)]),
    ...cluster.machines.map((machine) => machineMovedAt(cluster, machine)),
  ]),
);

/** What a component holds against itself as a whole. Empty when it is well. */
export function verdictsOf({ faults }: Component): Fault[] {
  return faults.filter(({ isVerdict }) => isVerdict);
}

export function isUnwell(component: Component): boolean {
  return component.isReady === false || verdictsOf(component).length > 0;
}

/** It reports work under way, and no error. A cloud takes its time over a network or a managed control plane. */
export function isAtWork({ faults }: Component): boolean {
  return faults.length > 0 && faults.every(({ isProgress }) => isProgress);
}

/** The infrastructure of a managed cluster only copies the address of its control plane, and so comes second. */
export function followsControlPlane(cluster: Cluster, infrastructure: Component): boolean {
  const controlPlane = controlPlaneOf(cluster);
  if (infrastructure.isReady) return isAtWork(infrastructure);
  return (
    infrastructure.faults.length === 0 &&
    controlPlane !== undefined &&
    isHosted(cluster, controlPlane) &&
    controlPlane.faults.length > 0
  );
}

/** Every object of the graph but the Machines. */
export function componentsOf({ object, owners = [] }: Cluster): Component[] {
  return present<Component>([object, object?.infrastructure, ...owners.flatMap((owner) => [owner, ...owner.parts])]);
}
