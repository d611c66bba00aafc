import { type Cluster, nodeOf } from '../model/cluster.ts';
import type { Owner } from '../model/graph.ts';
import type { Machine } from '../model/machine.ts';
import type { ObjectRef } from '../model/object.ts';
import { type Records, readRecord } from '../model/records.ts';
import { machinesOf, ownersOf } from './owners.ts';

/** The owner on which the size is set: a deployment overwrites that of its sets. */
export function poolOf(cluster: Cluster, machine: Machine): Owner | undefined {
  const top = ownersOf(cluster, machine).at(-1);
  return top?.parent ? undefined : top;
}

export function isOutgoing({ annotations }: Machine, { at }: Pick<Records['pool'], 'at'>): boolean {
  return readRecord('outgoing', annotations)?.at === at;
}

export function recordOn(owner: Owner | undefined): Records['pool'] | undefined {
  return owner && readRecord('pool', owner.annotations);
}

export const shortUid = ({ uid = '' }: ObjectRef) => uid.slice(0, 8);

export function isLoweredFor({ lowered }: Records['pool'], machine: ObjectRef): boolean {
  return lowered.split(',').includes(shortUid(machine));
}

export function isOnDemand({ nodePools = [] }: Cluster, owner: Owner): boolean {
  return nodePools.some(({ ref, size }) => ref.uid === owner.ref.uid && size === undefined);
}

/** The taints with which a Node that is Ready still keeps pods off while it starts. */
const STARTING = /uninitialized|not-ready|unregistered/;

/** Judged by the Node: an owner's own count of available Machines can lag by minutes. */
export function isServing(cluster: Cluster, machine: Machine): boolean {
  const node = machine.deletion || !machine.joined ? undefined : nodeOf(cluster, machine);
  return node?.ready === 'True' && !node.cordoned && !node.taints.some(({ key }) => STARTING.test(key));
}

/** The newest Machines, beyond the number that was there all along. That takes no clock. */
export function successorsIn(cluster: Cluster, owner: Owner, record: Records['pool']) {
  const others = machinesOf(cluster, owner).filter((machine) => !isOutgoing(machine, record) && !machine.deletion);
  const all = others.toSorted((a, b) => a.createdAt - b.createdAt).slice(Number(record.others));
  const serving = (machines: readonly Machine[]) => machines.filter((machine) => isServing(cluster, machine)).length;
  return {
    all,
    /** Net of the Machines that were there all along, and have failed since. */
    ready: Math.min(serving(all), serving(others) - Number(record.ready)),
    starting: all.filter((machine) => !isServing(cluster, machine)),
  };
}
