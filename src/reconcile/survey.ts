import { DIALECTS } from '../dialects/index.ts';
import type { BlindSpot, Cluster, Fleet } from '../model/cluster.ts';
import { present } from '../model/collections.ts';
import { CommandLine } from '../model/command-line.ts';
import { OperatorError } from '../model/errors.ts';
import type { Machine } from '../model/machine.ts';
import { MOST_SINGLE_READS } from '../model/named-reads.ts';
import type { ObjectRef } from '../model/object.ts';
import { whatWasRead } from '../model/read.ts';
import type { Note } from '../model/report.ts';
import type { Request, Selection } from '../model/request.ts';
import { listOf } from '../model/words.ts';
import type { Source } from '../sources/source.ts';
import { diagnoseCluster, mergeDiagnoses } from './diagnose.ts';
import { type Named, notFound, parseName, resolveName, type TypedName } from './names.ts';
import { type Inventory, type Scope, takeInventory } from './observe/inventory.ts';
import { MANAGEMENT } from './observe/noting-reader.ts';
import { observeFleet } from './observe/observe.ts';
import type { Focus } from './observe/workload.ts';
import { type Member, type Selected, select } from './selection.ts';
import { didYouMean } from './suggest.ts';

/** One pass of the core: observe, diagnose, select. Every command starts from one. */
export interface Survey extends Selected {
  readonly fleet: Fleet;
  readonly namespace: string | undefined;
  readonly named: readonly Named[];
  readonly notes: readonly Note[];
  /** Every Machine that was asked for was read, so one that is not here is gone. */
  readonly machinesRead: boolean;
}

export interface SurveyOptions {
  readonly focus?: Focus;
  readonly repaired?: ReadonlySet<string>;
}

export function scopeOf(source: Source, { allNamespaces, namespace, clusterNames, dialect }: Selection): Scope {
  return { namespace: allNamespaces ? undefined : (namespace ?? source.defaultNamespace), clusterNames, dialect };
}

export function commandLineOf(source: Source, { invocation }: Request): CommandLine {
  // Advice from a snapshot is pasted into a terminal whose namespace is not known.
  return new CommandLine(invocation, source.origin.type === 'live' ? source.defaultNamespace : undefined);
}

export async function survey(source: Source, request: Request, options: SurveyOptions = {}): Promise<Survey> {
  const { selection, stuckAfterMs } = request;
  const scope = scopeOf(source, selection);
  const typed = selection.names.map(parseName);
  const { inventory, fleet } = await observe(source, scope, typed, selection.ignoreNotFound, options.focus);
  const commands = commandLineOf(source, request);
  const diagnosis = mergeDiagnoses(
    fleet.clusters.map((cluster) => diagnoseCluster(cluster, { stuckAfterMs, commands, repaired: options.repaired })),
  );
  const resolved = typed.map((name) => resolveName(name, fleet, [...diagnosis.findings, ...diagnosis.waits]));
  const missing = typed.find((_, index) => !resolved[index]);
  if (missing && !selection.ignoreNotFound) {
    throw notFound(missing, fleet, scope.namespace, await otherNamespaces(inventory, scope, missing.name));
  }
  const isEmpty = typed.length === 0 && fleet.clusters.every(({ machines }) => machines.length === 0);
  const notes = isEmpty && fleet.blindSpots.length === 0 ? [await emptyNote(inventory, scope, commands)] : [];
  const named = present(resolved);
  // Once every name is found, what could not be read of other clusters has no bearing on them.
  const bears = ({ cluster }: BlindSpot) =>
    missing || named.length === 0 || cluster === MANAGEMENT || named.some((one) => one.cluster.id === cluster);
  return {
    ...select(fleet, diagnosis, selection, named),
    fleet: { ...fleet, blindSpots: fleet.blindSpots.filter(bears) },
    namespace: scope.namespace,
    named,
    notes,
    machinesRead: inventory.machinesRead,
  };
}

/** `unknown` when the Machine could not be read, which is not the same as gone. */
export function findMachine({ members, machinesRead }: Survey, { uid }: ObjectRef): Member | 'gone' | 'unknown' {
  return members.find(({ machine }) => machine.ref.uid === uid) ?? (machinesRead ? 'gone' : 'unknown');
}

/** Named Machines are first read alone, which costs the same in any fleet. Only what that leaves open is read in full. */
async function observe(
  source: Source,
  scope: Scope,
  typed: readonly TypedName[],
  mayBeGone: boolean,
  extraFocus: Focus | undefined,
) {
  const names = new Set(typed.map(({ name }) => name));
  const focus: Focus =
    extraFocus === 'all'
      ? 'all'
      : (node, links) =>
          names.has(node.name) || names.has(links.machineOf(node)?.name ?? '') || Boolean(extraFocus?.(node, links));
  const read = async (within: Scope) => {
    const inventory = await takeInventory(source, within);
    requireScope(source, inventory, within, mayBeGone);
    return { inventory, fleet: await observeFleet(source, inventory, focus) };
  };
  const mayBeMachines = typed.every(({ kind = 'machine' }) => kind === 'machine');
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
  if (
    machines.length === 0 ||
    (focus !== 'all' && machines.every(({ role, nodeName }) => role === 'worker' && nodeName))
  ) {
    const fleet = await observeFleet(source, inventory, focus);
    const isConclusive = fleet.clusters.every((cluster) =>
      cluster.machines.every((machine) => needsNoPeers(source, cluster, machine)),
    );
    if (isConclusive) return { inventory, fleet };
  }
  const namespaces = new Set(inventory.clusters.map(({ namespace }) => namespace));
  const namespace = namespaces.size === 1 ? inventory.clusters[0]?.namespace : scope.namespace;
  return read({ ...scope, namespace, clusterNames: inventory.clusters.map(({ id }) => id) });
}

/** A Node that is missing or another instance's raises the questions of whose it is, and whether this is the right cluster. */
function needsNoPeers(source: Source, cluster: Cluster, machine: Machine): boolean {
  const link = cluster.links.of(machine);
  if (!cluster.workload.read) return cluster.workload.cause !== 'uncollected';
  return link ? link.relation === 'own' : machine.deletion !== undefined && !source.hasWorkloadFlags;
}

export function requireScope({ origin }: Source, inventory: Inventory, scope: Scope, mayBeGone = false): void {
  const where = origin.type === 'live' ? `${origin.server} (context ${origin.context})` : origin.path;
  if (!inventory.installed.some(({ name }) => name === (scope.dialect ?? name))) {
    const wanted = DIALECTS.filter(({ name }) => name === (scope.dialect ?? name)).map(
      ({ machineKind }) => machineKind.group,
    );
    throw new OperatorError(`There is no Machine API in ${where}: looked for ${listOf(wanted, 4)}.`, {
      hint:
        origin.type === 'live'
          ? 'Use the context of the management cluster, which holds the Machines.'
          : 'Include the Machines in the dump.',
    });
  }
  const unknown = scope.clusterNames.find(
    (wanted) => !inventory.clusters.some(({ id, name }) => wanted === id || wanted === name),
  );
  if (unknown === undefined || mayBeGone || inventory.partial || inventory.blindSpots.length > 0) return;
  throw new OperatorError(
    `No cluster "${unknown}" was found${scope.namespace ? ` in namespace ${scope.namespace}` : ''}.`,
    {
      hint: didYouMean(unknown, inventory.clusterNames) ?? 'kubectl machine list -A shows the clusters.',
    },
  );
}

async function otherNamespaces(inventory: Inventory, scope: Scope, name?: string): Promise<string[]> {
  const lists = await Promise.all(inventory.installed.map((dialect) => inventory.allMachines(dialect)));
  const refs = lists.flatMap((list) => whatWasRead(list)).map(({ ref }) => ref);
  const isElsewhere = (namespace: string) => scope.namespace !== undefined && namespace !== scope.namespace;
  return present(refs.filter((ref) => ref.name === (name ?? ref.name)).map(({ namespace }) => namespace)).filter(
    isElsewhere,
  );
}

async function emptyNote(inventory: Inventory, scope: Scope, commands: CommandLine): Promise<Note> {
  const others = await otherNamespaces(inventory, scope);
  const text = `No Machines${scope.namespace ? ` in namespace ${scope.namespace}` : ''}.`;
  if (others.length === 0) return { text };
  return {
    text: `${text} There are some in ${listOf(others, 10)}.`,
    command: commands.management('machine', 'doctor', '-A'),
  };
}

/** For the commands that act on Machines only. */
export function requireMachines({ named }: Survey): void {
  const other = named.find(({ machine }) => !machine);
  if (!other) return;
  throw new OperatorError(`${other.ref.kind} ${other.ref.name} has no Machine.`, {
    hint: `kubectl machine doctor ${other.ref.kind.toLowerCase()}/${other.ref.name} says what can be done about it.`,
  });
}
