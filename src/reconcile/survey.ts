import type { ClusterNode } from '../analysis/cluster-node.ts';
import { diagnoseCluster } from '../diagnosis/diagnose.ts';
import type { BlindSpot, Cluster, Fleet } from '../model/cluster.ts';
import { present } from '../model/collections.ts';
import { CommandLine } from '../model/command-line.ts';
import { NotFound } from '../model/contexts.ts';
import { OperatorError } from '../model/errors.ts';
import { typedName } from '../model/object.ts';
import type { Note } from '../model/report.ts';
import type { Request } from '../model/request.ts';
import { listOf } from '../model/words.ts';
import type { Source } from '../sources/source.ts';
import { askAboutInstances } from './instances.ts';
import { type Named, namesCluster, notFound, parseName, resolveName } from './names.ts';
import { type ObserveOptions, observeNamed } from './observe/named.ts';
import { MANAGEMENT } from './observe/noting-reader.ts';
import { type Selected, select } from './report/selection.ts';
import { emptyNote, otherNamespaces, requireNamespace, requireNodes, scopeOf, uncheckedNotes } from './scope.ts';

/** One pass of the core: observe, diagnose, select. Every command starts from one. */
export interface Survey extends Selected {
  readonly fleet: Fleet;
  readonly namespace: string | undefined;
  readonly named: readonly Named[];
  readonly notes: readonly Note[];
  /** `-l` has picked no Machine or Node, and nothing else that has a finding. */
  readonly matchesNothing: boolean;
  /** Every Machine that was asked for was read, so one that is not here is gone. */
  readonly machinesRead: boolean;
  /** A Machine API is installed and has no Machines, so the cluster's own Nodes stand in. */
  readonly isFallback?: boolean;
}

export interface SurveyOptions extends ObserveOptions {
  readonly repaired?: ReadonlySet<string>;
  /** Also list the instances that have neither a Machine nor a Node. */
  readonly findLeaks?: boolean;
  /** Without it, every cluster is. */
  readonly isDiagnosed?: (cluster: Cluster) => boolean;
}

export function commandLineOf(source: Source, { invocation }: Request): CommandLine {
  // Advice from a snapshot is pasted into a terminal whose namespace is not known.
  return new CommandLine(invocation, source.origin.type === 'live' ? source.defaultNamespace : undefined);
}

export async function survey(source: Source, request: Request, options: SurveyOptions = {}): Promise<Survey> {
  const { selection, stuckAfterMs } = request;
  const scope = scopeOf(source, selection);
  const typed = selection.names.map(parseName);
  const { inventory, fleet: whole } = await observeNamed(source, scope, typed, selection.ignoreNotFound, options);
  // Whoever names a Machine that is gone has not asked about the Nodes of its management cluster.
  const isFallback = inventory.clusters.some((entry) => entry.isFallback);
  const isBeside = isFallback && typed.length > 0 && !typed.some((name) => resolveName(name, whole, []));
  const observed = isBeside ? withoutOwnNodes(whole) : whole;
  const findLeaks = options.findLeaks ?? selection.checks.includes('leaked-instance');
  const asked = await askAboutInstances(source, inventory, observed.clusters, findLeaks);
  const fleet = { ...observed, clusters: asked.clusters, blindSpots: [...observed.blindSpots, ...asked.blindSpots] };
  const hasNoApi = fleet.clusters.some(({ dialect }) => dialect.traits.hasNoMachines);
  // Nodes are in no namespace.
  const namespace = hasNoApi ? undefined : scope.namespace;
  const commands = commandLineOf(source, request);
  const diagnoses = fleet.clusters
    .filter(options.isDiagnosed ?? (() => true))
    .map((cluster) => diagnoseCluster(cluster, { stuckAfterMs, commands, repaired: options.repaired }));
  const all = diagnoses.flatMap(({ findings, waits }) => [...findings, ...waits]);
  const resolved = typed.map((name) => resolveName(name, fleet, all));
  const allMissing = typed.filter((_, index) => !resolved[index]);
  const [missing] = allMissing;
  if (missing && !selection.ignoreNotFound) {
    const elsewhere = await otherNamespaces(inventory, scope, missing.name);
    const { message, hint } = notFound(missing, fleet, namespace, elsewhere);
    const lacking = { names: allMissing.map(({ text }) => text) };
    throw new NotFound(message, { hint, lacking, blindSpots: fleet.blindSpots });
  }
  const isEmpty = typed.length === 0 && !hasNoApi && fleet.clusters.every(({ machines }) => machines.length === 0);
  if (isEmpty && !selection.ignoreNotFound) await requireNamespace(source, inventory, scope);
  if (hasNoApi && all.length === 0 && !selection.ignoreNotFound) requireNodes(source, fleet);
  const notes = isEmpty && fleet.blindSpots.length === 0 ? [await emptyNote(inventory, scope, commands)] : [];
  if (isFallback && hasNoApi && typed.length === 0) {
    const titles = listOf(inventory.installed.map(({ title }) => title));
    notes.push({ text: `There are no Machines of ${titles} in any namespace, so these are the cluster's own Nodes.` });
  }
  const named = present(resolved);
  // Once every name is found, what could not be read of other clusters has no bearing on them.
  const bears = ({ cluster }: BlindSpot) =>
    missing || named.length === 0 || cluster === MANAGEMENT || named.some((one) => one.cluster.id === cluster);
  const selected = select(fleet, diagnoses, selection, named);
  const { members, nodes, virtualNodes, findings, waits } = selected;
  const picked = [members, nodes, virtualNodes, findings, waits].flat().length;
  const matchesNothing = Boolean(selection.labels) && picked === 0 && inventory.machinesRead;
  if (matchesNothing && !isEmpty) {
    const noun = hasNoApi ? 'Node' : 'Machine';
    const command = commands.fleet('list', { ...selection, labels: undefined, checks: [] }, '--show-labels');
    notes.push({ text: `No ${noun} matches the selector ${selection.labels}. To see their labels:`, command });
  }
  return {
    ...selected,
    matchesNothing,
    fleet: { ...fleet, blindSpots: fleet.blindSpots.filter(bears) },
    namespace,
    named,
    notes: [...notes, ...uncheckedNotes(inventory, fleet), ...asked.notes],
    machinesRead: inventory.machinesRead,
    isFallback,
  };
}

/** The Nodes without a Machine that a command acts on. Beside a Machine API, `-l` means Machines wherever it picks one. */
export function nodesToActOn({ nodes, members, named }: Survey): readonly ClusterNode[] {
  return named.length > 0 || members.length === 0 ? nodes : [];
}

function withoutOwnNodes({ now, clusters, blindSpots }: Fleet): Fleet {
  const own = clusters.find(({ dialect }) => dialect.traits.hasNoMachines);
  return {
    now,
    clusters: clusters.filter((cluster) => cluster !== own),
    blindSpots: blindSpots.filter(({ cluster }) => cluster !== own?.id),
  };
}

/** For the commands that act on Machines, and on the Nodes that need none. */
export function requireDrainable(seen: Survey): void {
  const isNamed = ({ node }: ClusterNode) => seen.named.some(({ ref }) => ref === node.ref);
  const virtual = seen.virtualNodes.find(isNamed);
  if (virtual) {
    throw new OperatorError(`${virtual.node.name} is a virtual Node, which has no host to work on.`, {
      hint: 'To move its pods, restart their Deployments.',
    });
  }
  requireMachines({ ...seen, named: seen.named.filter((one) => !namesNodes(seen, one)) });
}

export function namesNodes({ nodes }: Survey, { ref, nodeGroup }: Named): boolean {
  return nodeGroup !== undefined || nodes.some(({ node }) => node.ref === ref);
}

/** For the commands that act on Machines only. */
export function requireMachines({ named }: Survey): void {
  const other = named.find(({ machine }) => !machine);
  if (!other) return;
  const target = typedName(other.ref);
  if (other.owner ?? other.nodeGroup ?? namesCluster(other)) {
    throw new OperatorError(`${other.ref.kind} ${other.ref.name} is not a Machine.`, {
      hint: `Name its Machines, which kubectl machine list ${target} shows, or pick them with -l.`,
    });
  }
  throw new OperatorError(`${other.ref.kind} ${other.ref.name} has no Machine.`, {
    hint: `kubectl machine doctor ${target} says what can be done about it.`,
  });
}
