import type { ClusterNode } from '../../analysis/cluster-node.ts';
import { machinesOf, setsOf } from '../../analysis/owners.ts';
import { standaloneNodesOf } from '../../analysis/standalone.ts';
import { type Cluster, type Fleet, nodeOf } from '../../model/cluster.ts';
import { groupBy, present, uniqueBy } from '../../model/collections.ts';
import { affectedBy, causesOf, type Diagnosis, type Finding, worstFirst } from '../../model/finding.ts';
import type { Machine } from '../../model/machine.ts';
import { isVirtual, type Node } from '../../model/node.ts';
import { nodeGroupOf } from '../../model/node-group.ts';
import { keyOf, type ObjectRef } from '../../model/object.ts';
import type { Selection } from '../../model/request.ts';
import { matchesSelector, parseSelector } from '../../model/selector.ts';
import { type Named, namesCluster } from '../names.ts';
import { MANAGEMENT } from '../observe/noting-reader.ts';
import { pickedByLabels } from './labels.ts';

export interface Member {
  readonly cluster: Cluster;
  readonly machine: Machine;
}

/** The lists are flat, with causes before symptoms. Only a report nests them. */
export interface Selected extends Diagnosis {
  readonly members: readonly Member[];
  /** How many of them have a finding above `info`, or are behind one, whether or not `--only` shows it. */
  readonly stuck: number;
  /** The selected Nodes that have no Machine and need none. No orphan and no virtual Node is among them. */
  readonly nodes: readonly ClusterNode[];
  /** The selected Nodes that are no hosts. They are listed, and otherwise left alone. */
  readonly virtualNodes: readonly ClusterNode[];
  /** What `stuck` is to `members`, this is to `nodes`. */
  readonly stuckNodes: number;
  /** `--only` names its check, or a NAME its Machine. */
  readonly isAskedFor: (finding: Finding) => boolean;
}

/** Narrows finished diagnoses, so that a name or a label can never change which Nodes count as orphans. */
export function select(
  fleet: Fleet,
  diagnoses: readonly Diagnosis[],
  selection: Selection,
  named: readonly Named[],
): Selected {
  const selector = parseSelector(selection.labels ?? '');
  const isNamed = selection.names.length > 0;
  const candidates = isNamed
    ? uniqueBy(named.flatMap(membersOf), ({ machine }) => keyOf(machine.ref))
    : fleet.clusters.flatMap((cluster) => cluster.machines.map((machine) => ({ cluster, machine })));
  const members = candidates.filter(({ machine }) => matchesSelector(selector, machine.labels));
  const standalone = uniqueBy(
    isNamed ? named.flatMap(standaloneNodesIn) : fleet.clusters.flatMap(standaloneNodesOf),
    // Two dialects can share one cluster's Nodes.
    ({ cluster, node }) => `${node.name} ${node.ref.uid ?? cluster.id}`,
  ).filter(({ node }) => matchesSelector(selector, node.labels));
  const nodes = standalone.filter(({ node }) => !isVirtual(node));
  const concerns = present([
    !isNamed && (selection.labels ? pickedByLabels(fleet, selector) : () => true),
    (isNamed || selection.labels) && concernsOneOf(members, standalone, named),
  ]);
  const isWanted = (finding: Finding) =>
    (selection.checks.length === 0 || selection.checks.includes(finding.check)) && concerns.some((is) => is(finding));
  const [findings, waits] = [diagnoses.flatMap((one) => one.findings), diagnoses.flatMap((one) => one.waits)];
  const alarms = findings.filter(({ severity }) => severity !== 'info');
  const troubled = new Set(alarms.flatMap(affectedBy).map(keyOf));
  const namedMachines = new Set(present(named.map(({ machine }) => machine && keyOf(machine.ref))));
  const troubledNodes = new Set(alarms.flatMap((one) => affectedBy(one).map((ref) => idOf(one.cluster, ref))));
  return {
    members,
    nodes,
    virtualNodes: standalone.filter(({ node }) => isVirtual(node)),
    stuckNodes: nodes.filter((host) => troubledNodes.has(idOfNode(host))).length,
    stuck: members.filter(({ machine }) => troubled.has(keyOf(machine.ref))).length,
    findings: joinClusters(findings.filter(isWanted)),
    waits: joinClusters(waits.filter(isWanted)),
    isAskedFor: ({ check, subject }) => selection.checks.includes(check) || namedMachines.has(keyOf(subject)),
  };
}

/** The names in a workload cluster repeat from one to the next. */
const idOf = (cluster: string, ref: ObjectRef) => `${cluster} ${keyOf(ref)}`;
const idOfNode = ({ cluster, node }: ClusterNode) => idOf(cluster.id, node.ref);

/** One dead controller behind 200 clusters is one finding. So is a Node that two namespaces' Machines share. */
function joinClusters(findings: readonly Finding[]): Finding[] {
  const joined = [...groupBy(findings.toSorted(worstFirst), ({ id }) => id).values()].flatMap(([first, ...others]) => {
    if (!first || others.length === 0) return first ?? [];
    const all = [first, ...others];
    const refs = (list: (one: Finding) => readonly ObjectRef[] | undefined) =>
      uniqueBy(
        all.flatMap((one) => list(one) ?? []),
        keyOf,
      );
    return {
      ...first,
      cluster: first.check === 'controller-down' ? MANAGEMENT : first.cluster,
      related: refs(({ related }) => related),
      affects: refs(({ affects }) => affects),
      appsDown: first.check === 'controller-down' ? all.flatMap(({ appsDown }) => appsDown) : first.appsDown,
      evidence: [...new Set(all.flatMap(({ evidence }) => evidence))],
    };
  });
  return joined.sort((a, b) => causesOf(a).length - causesOf(b).length);
}

function isInGroup(node: Node | undefined, { nodeGroup }: Named): boolean {
  return node !== undefined && nodeGroup !== undefined && nodeGroupOf(node)?.name === nodeGroup;
}

function standaloneNodesIn(named: Named): readonly ClusterNode[] {
  const all = named.machine ? [] : standaloneNodesOf(named.cluster);
  return namesCluster(named) ? all : all.filter(({ node }) => node.ref === named.ref || isInGroup(node, named));
}

/** A Cluster, an owner or a node group stands for the Machines below it. */
function membersOf(named: Named): Member[] {
  const { cluster, owner } = named;
  const machines = owner
    ? machinesOf(cluster, owner)
    : namesCluster(named)
      ? cluster.machines
      : named.nodeGroup
        ? cluster.machines.filter((machine) => isInGroup(nodeOf(cluster, machine), named))
        : present([named.machine]);
  return machines.map((machine) => ({ cluster, machine }));
}

function concernsOneOf(
  members: readonly Member[],
  nodes: readonly ClusterNode[],
  named: readonly Named[],
): (finding: Finding) => boolean {
  const machines = new Set(members.map(({ machine }) => keyOf(machine.ref)));
  const others = new Set([
    ...nodes.map(idOfNode),
    ...members.flatMap(({ cluster, machine }) =>
      present([nodeOf(cluster, machine)]).map(({ ref }) => idOf(cluster.id, ref)),
    ),
    ...named.flatMap(({ cluster, owner, machine, ref }) => {
      const parts = owner ? [...setsOf(cluster, owner), ...owner.parts].map((part) => part.ref) : [];
      return machine ? [] : [ref, ...parts].map((one) => idOf(cluster.id, one));
    }),
  ]);
  const idsOf = (some: readonly { readonly cluster: Cluster }[]) => new Set(some.map(({ cluster }) => cluster.id));
  const [ofMembers, ofOwners] = [idsOf(members), idsOf(named.filter(({ owner, nodeGroup }) => owner ?? nodeGroup))];
  const wholeClusters = idsOf(named.filter(namesCluster));
  return ({ check, cluster, subject, related, isClusterWide = false }) =>
    wholeClusters.has(cluster) ||
    [subject, ...related].some((ref) => machines.has(keyOf(ref)) || others.has(idOf(cluster, ref))) ||
    (isClusterWide && ofOwners.has(cluster)) ||
    (check === 'cluster-unreachable' && ofMembers.has(cluster));
}
