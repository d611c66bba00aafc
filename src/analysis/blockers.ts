import { type Cluster, nodeOf } from '../model/cluster.ts';
import { once, present } from '../model/collections.ts';
import type { Component, Owner } from '../model/graph.ts';
import { type Machine, stateOf } from '../model/machine.ts';
import type { ObjectRef } from '../model/object.ts';
import { controllerOutage } from './leases.ts';
import { controlPlaneOf, machinesOf, ownerNamed, setsOf } from './owners.ts';
import { outageFor } from './providers.ts';
import { followsControlPlane, type Gap, isUnwell, machinesBehind } from './stalls.ts';

/**
 * What each kind of wait may be waiting for, the likeliest first. A finding on one of these is the cause, and the wait
 * is then reported with it.
 */

const refsOf = (objects: readonly ({ readonly ref: ObjectRef } | undefined | false)[]) =>
  present(objects).map(({ ref }) => ref);

/** The subjects of `controller-down`, for the controller itself and the providers of these objects. */
export function stoppedControllers(cluster: Cluster, ...refs: readonly { readonly kind: string }[]): ObjectRef[] {
  return present([outageFor(cluster, ...refs)?.subject, controllerOutage(cluster, cluster.now)?.subject]);
}

const isAtStandstill = (component: Component | undefined) =>
  component && (component.pause !== undefined || component.missing.length > 0);

/** A cluster comes up in order: its infrastructure, its control plane, its workers. */
function foundations(cluster: Cluster, isControlPlane: boolean): ObjectRef[] {
  const { object, lifecycle } = cluster;
  const infrastructure =
    object?.infrastructure && !followsControlPlane(cluster, object.infrastructure) && object.infrastructure;
  return refsOf([
    isAtStandstill(object) && object,
    infrastructure &&
      (infrastructure.isReady === false || (lifecycle === 'creating' && isUnwell(infrastructure))) &&
      infrastructure,
    lifecycle === 'creating' && !isControlPlane && controlPlaneOf(cluster),
  ]);
}

export function isInTheWay(cluster: Cluster, machine: Machine): boolean {
  const { deletion, joined, expectsNode, provisionedAt, failure, update, faults, name } = machine;
  if (deletion || failure || update || faults?.own.length || cluster.etcd?.controlPlaneMembers.get(name)?.fault) {
    return true;
  }
  if (!expectsNode) return provisionedAt === undefined;
  const node = nodeOf(cluster, machine);
  const isUnready = cluster.workload.read && (node?.ready !== 'True' || hasEtcdTrouble(node.conditions));
  return !joined || isUnready || Boolean(faults?.ofNode.length);
}

const hasEtcdTrouble = (conditions: readonly { readonly type: string; readonly status: string }[]) =>
  conditions.some(({ type, status }) => type === 'EtcdIsVoter' && status === 'False');

export function blockersOfOwner(cluster: Cluster, owner: Owner, gap: Gap | undefined): ObjectRef[] {
  const { role, hold, needs, parts } = owner;
  const parent = ownerNamed(cluster, owner.parent);
  const machines = machinesBehind(cluster, owner).filter((machine) => isInTheWay(cluster, machine));
  // A set creates and deletes whatever state its other Machines are in. Only one that is leaving keeps its place.
  const inTheWay = role === 'set' ? (hold ? [] : machines.filter(({ deletion }) => deletion)) : machines;
  return [
    ...stoppedControllers(cluster, owner.ref, ...(gap?.creates || role === 'pool' ? needs : [])),
    ...(gap?.creates || cluster.lifecycle === 'creating' || cluster.paused
      ? foundations(cluster, role === 'control-plane')
      : []),
    ...refsOf([
      isAtStandstill(parent) && parent,
      gap?.creates && hold?.isOnControlPlane && controlPlaneOf(cluster),
      ...parts,
      ...setsOf(cluster, owner),
      ...inTheWay,
      role === 'control-plane' && cluster.object?.disconnection && cluster.object,
    ]),
  ];
}

export function blockersOfProvisioning(cluster: Cluster, machine: Machine): ObjectRef[] {
  const unready = machine.dependents.filter((dependent) => !stateOf(dependent)?.isReady);
  // The instance waits for the bootstrap data, so its own provider matters only once that is there.
  const next = unready.find(({ step }) => step === 'bootstrap' && machine.bootstrappedAt === undefined);
  const order = present([next, ...unready]).map(({ ref }) => ref);
  const isSecond = machine.role === 'control-plane' && cluster.lifecycle === 'creating';
  return [
    ...present(order.map((ref) => outageFor(cluster, ref)?.subject)),
    ...(machine.pause ? [] : foundations(cluster, machine.role !== 'worker')),
    ...refsOf(isSecond && next ? firstMembers(cluster).filter((other) => other !== machine) : []),
  ];
}

/** The control-plane Machines that have got their bootstrap data, and so have to bring the API server up. */
const firstMembers = once((cluster: Cluster) =>
  cluster.machines.filter(({ role, bootstrappedAt }) => role !== 'worker' && bootstrappedAt !== undefined),
);

/** Only the control plane's controller lifts an etcd hook. */
export function blockersOfEtcdHook(cluster: Cluster): ObjectRef[] {
  const controlPlane = controlPlaneOf(cluster);
  if (!controlPlane) return [];
  return present([outageFor(cluster, controlPlane.ref)?.subject, isAtStandstill(controlPlane) && controlPlane.ref]);
}

/** What has to go before a component that is being deleted can. */
export function remainsOf(cluster: Cluster, component: Component): readonly { readonly ref: ObjectRef }[] {
  const { object, owners = [], machines } = cluster;
  const owner = ownerNamed(cluster, component.ref);
  if (owner) return [...machinesOf(cluster, owner), ...setsOf(cluster, owner), ...owner.parts];
  const isInfrastructure = component === object?.infrastructure;
  if (component !== object && !isInfrastructure) return (component.leaving ?? []).map((ref) => ({ ref }));
  const [controlPlanes, others] = [true, false].map((wanted) =>
    owners.filter(({ role }) => wanted === (role === 'control-plane')),
  );
  const workers = [...machines.filter(({ role }) => role === 'worker'), ...(others ?? [])];
  const core = [...machines.filter(({ role }) => role !== 'worker'), ...(controlPlanes ?? [])];
  // A Cluster deletes these in order, each stage once the one before is gone.
  const stage = [workers, core].find((objects) => objects.length > 0);
  return stage ?? present([!isInfrastructure && object?.infrastructure]);
}
