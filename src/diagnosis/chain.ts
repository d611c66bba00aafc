import { ownerNamed, ownersOf } from '../analysis/owners.ts';
import type { Cluster } from '../model/cluster.ts';
import { once, present } from '../model/collections.ts';
import { keyOf, type ObjectRef } from '../model/object.ts';

/**
 * `chain` leads from the Cluster down to the subject. One outside the graph, such as a controller, is reached through
 * what it holds up. `above` is what operators know an owner by: its deployment and its Cluster.
 */
export function placeOf(cluster: Cluster, subject: ObjectRef, heldUp: ObjectRef | undefined) {
  const own = pathTo(cluster, subject);
  const { root, components } = graphOf(cluster);
  return {
    chain: own ?? [...((heldUp && pathTo(cluster, heldUp)) ?? root), subject],
    above: components.get(keyOf(subject))?.slice(0, -1) ?? [],
  };
}

const graphOf = once((cluster: Cluster) => {
  const root = cluster.ref.kind === 'Namespace' ? [] : [cluster.ref];
  const components = new Map<string, readonly ObjectRef[]>(root.map((ref) => [keyOf(ref), root]));
  const infrastructure = cluster.object?.infrastructure?.ref;
  if (infrastructure) components.set(keyOf(infrastructure), [...root, infrastructure]);
  for (const { ref, parent, parts } of cluster.owners ?? []) {
    const path = [...root, ...present([ownerNamed(cluster, parent)?.ref]), ref];
    components.set(keyOf(ref), path);
    for (const part of parts) components.set(keyOf(part.ref), [...path, part.ref]);
  }
  return { root, components, machines: new Map(cluster.machines.map((machine) => [keyOf(machine.ref), machine])) };
});

function pathTo(cluster: Cluster, ref: ObjectRef): readonly ObjectRef[] | undefined {
  const { root, components, machines } = graphOf(cluster);
  const machine = machines.get(keyOf(ref));
  if (!machine) return components.get(keyOf(ref));
  const owners = ownersOf(cluster, machine).map((owner) => owner.ref);
  return [...root, ...owners.reverse(), ref];
}
