import { questionFor } from '../../analysis/witnesses.ts';
import type { Cluster } from '../../model/cluster.ts';
import { guardOn, type Machine } from '../../model/machine.ts';
import { MOST_SINGLE_READS } from '../../model/named-reads.ts';
import type { Source } from '../../sources/source.ts';
import { mayBeMachine, type TypedName } from '../names.ts';
import { requireScope } from '../scope.ts';
import { headStartOn } from './head-start.ts';
import { type Scope, takeInventory } from './inventory.ts';
import { observeFleet } from './observe.ts';
import type { Focus } from './workload.ts';

export interface ObserveOptions {
  readonly focus?: Focus;
  /** Ask for the Nodes early. That is quicker, but leaves them older than a write should rest on. */
  readonly headStart?: boolean;
}

/** Named Machines are first read alone, which costs the same in any fleet. Only what that leaves open is read in full. */
export async function observeNamed(
  source: Source,
  scope: Scope,
  typed: readonly TypedName[],
  mayBeGone: boolean,
  { focus: extraFocus, headStart = false }: ObserveOptions,
) {
  const names = new Set(typed.map(({ name }) => name));
  const focus: Focus =
    extraFocus === 'all'
      ? 'all'
      : (node, links) =>
          names.has(node.name) || names.has(links.machineOf(node)?.name ?? '') || Boolean(extraFocus?.(node, links));
  const read = async (within: Scope) => {
    // Otherwise it would ask clusters that are not wanted, or that the flags stand in for.
    const isEveryCluster = within.clusterNames.length === 0 && !source.hasWorkloadFlags;
    const early = headStart && isEveryCluster && source.origin.type === 'live' ? headStartOn(source) : undefined;
    const inventory = await takeInventory(source, within, early);
    requireScope(source, inventory, within, mayBeGone);
    return { inventory, fleet: await observeFleet(early?.source ?? source, inventory, focus) };
  };
  const mayBeMachines = typed.every(mayBeMachine);
  if (names.size === 0 || names.size > MOST_SINGLE_READS || !mayBeMachines || source.origin.type === 'snapshot') {
    return read(scope);
  }

  const narrow = { ...scope, onlyMachines: [...names] };
  const inventory = await takeInventory(source, narrow);
  requireScope(source, inventory, narrow);
  const machines = inventory.clusters.flatMap((cluster) => cluster.machines);
  const isSettled = ({ name, kind }: TypedName) =>
    machines.some((machine) => machine.name === name) || (mayBeGone && kind);
  if (!typed.every(isSettled)) return read(scope);
  if (machines.length === 0 || (focus !== 'all' && machines.every(standsAlone))) {
    const fleet = await observeFleet(source, inventory, focus);
    const isConclusive = fleet.clusters.every(
      (cluster) =>
        // An instance in trouble needs its peers as witnesses.
        !(source.instances && questionFor(cluster, false).about.length > 0) &&
        cluster.machines.every((machine) => needsNoPeers(source, cluster, machine)),
    );
    if (isConclusive) return { inventory, fleet };
  }
  const namespaces = new Set(inventory.clusters.map(({ namespace }) => namespace));
  const namespace = namespaces.size === 1 ? inventory.clusters[0]?.namespace : scope.namespace;
  return read({ ...scope, namespace, clusterNames: inventory.clusters.map(({ id }) => id) });
}

/**
 * A Node that is missing or another instance's raises the questions of whose it is, and whether this is the right
 * cluster. What may be done about an unready one depends on the other Nodes.
 */
function needsNoPeers(source: Source, cluster: Cluster, machine: Machine): boolean {
  const link = cluster.links.of(machine);
  if (!cluster.workload.read) return cluster.workload.cause !== 'uncollected';
  return link
    ? link.relation === 'own' && link.node.ready === 'True'
    : machine.deletion !== undefined && !guardOn(machine) && !source.hasWorkloadFlags;
}

/** Quorum, a pool's disruption budget and the search for a Node all take the other Machines. */
function standsAlone({ role, joined, disruption }: Machine): boolean {
  return role === 'worker' && joined && !disruption;
}
