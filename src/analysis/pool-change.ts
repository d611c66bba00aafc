import { type Cluster, nodeOf } from '../model/cluster.ts';
import { present } from '../model/collections.ts';
import type { Owner } from '../model/graph.ts';
import type { Machine } from '../model/machine.ts';
import type { Node } from '../model/node.ts';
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

/** The `method` of a record that only remembers the size to go back to. */
export const CALLED_OFF = 'called-off';

/** The change that is under way. */
export function recordOn(owner: Owner | undefined): Records['pool'] | undefined {
  const record = readRecord('pool', owner?.annotations);
  return record?.method === CALLED_OFF ? undefined : record;
}

/** A `replace` that `undo` has stopped, without being able to restore the size. */
export function calledOffOn(owner: Owner): Records['pool'] | undefined {
  const record = readRecord('pool', owner.annotations);
  return record?.method === CALLED_OFF ? record : undefined;
}

/** By how much this plugin has left the size raised. A size that somebody has set since is theirs. */
export function surplusOf({ desired }: Owner, { method, size, replicas }: Records['pool']): number {
  const isRaised = (method === 'surge' || method === CALLED_OFF) && desired === Number(replicas);
  return isRaised ? Math.max(0, desired - Number(size)) : 0;
}

export const shortUid = ({ uid = '' }: ObjectRef) => uid.slice(0, 8);

export function isLoweredFor({ lowered }: Records['pool'], machine: ObjectRef): boolean {
  return lowered.split(',').includes(shortUid(machine));
}

/** The size has been lowered for it, and its owner has yet to take a Machine. */
export function isOwedToDecrease(cluster: Cluster, machine: Machine): boolean {
  const owner = poolOf(cluster, machine);
  const record = recordOn(owner);
  if (!owner || !record || machine.deletion || !isLoweredFor(record, machine.ref)) return false;
  const running = machinesOf(cluster, owner).filter(({ deletion }) => !deletion);
  return cluster.partial || running.length > (owner.desired ?? 0);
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

/** Those that keep pods off, as `key=value:effect`. */
function taintsOf({ taints }: Node): string[] {
  return taints
    .filter(({ effect }) => effect === 'NoSchedule' || effect === 'NoExecute')
    .map(({ key, value, effect }) => `${key}${value ? `=${value}` : ''}:${effect}`);
}

/** The taints that all their Nodes have, and their pods therefore tolerate. Those that tell of trouble are left out. */
export function sharedTaints(cluster: Cluster, machines: readonly Machine[]): string[] | undefined {
  const [first, ...others] = present(machines.map((machine) => nodeOf(cluster, machine))).map(taintsOf);
  return first?.filter(
    (taint) => !taint.startsWith('node.kubernetes.io/') && others.every((one) => one.includes(taint)),
  );
}

/** The taints of its Node that are not among the `usual` ones. Without those, there is nothing to compare. */
export function unusualTaints(cluster: Cluster, machine: Machine, usual: readonly string[] | undefined): string[] {
  const node = nodeOf(cluster, machine);
  return node && usual ? taintsOf(node).filter((taint) => !usual.includes(taint)) : [];
}

/** The newest Machines, beyond the number that was there all along. That takes no clock. */
export function successorsIn(cluster: Cluster, owner: Owner, record: Records['pool'], usualTaints?: readonly string[]) {
  const others = machinesOf(cluster, owner).filter((machine) => !isOutgoing(machine, record) && !machine.deletion);
  const all = others.toSorted((a, b) => a.createdAt - b.createdAt).slice(Number(record.others));
  const starting = all.filter(
    (machine) => !isServing(cluster, machine) || unusualTaints(cluster, machine, usualTaints).length > 0,
  );
  const serving = others.filter((machine) => isServing(cluster, machine) && !starting.includes(machine));
  return {
    all,
    /** Net of the Machines that were there all along, and have failed since. */
    ready: Math.min(all.length - starting.length, serving.length - Number(record.ready)),
    starting,
  };
}
