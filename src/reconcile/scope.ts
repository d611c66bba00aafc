import { DIALECTS } from '../dialects/index.ts';
import { noMachineApi } from '../dialects/none/dialect.ts';
import { type Fleet, workloadOf } from '../model/cluster.ts';
import { present } from '../model/collections.ts';
import type { CommandLine } from '../model/command-line.ts';
import { NotFound } from '../model/contexts.ts';
import type { Dialect } from '../model/dialect.ts';
import { OperatorError } from '../model/errors.ts';
import { KINDS } from '../model/kinds.ts';
import { whatWasRead } from '../model/read.ts';
import { DETAIL } from '../model/reader.ts';
import type { Note } from '../model/report.ts';
import type { Selection } from '../model/request.ts';
import { listOf } from '../model/words.ts';
import type { Source } from '../sources/source.ts';
import { type Inventory, inScope, isCalled, placeOf, type Scope } from './observe/inventory.ts';
import type { Unchecked } from './observe/noting-reader.ts';
import { didYouMean } from './suggest.ts';

export function scopeOf(source: Source, { allNamespaces, namespace, clusterNames, dialect }: Selection): Scope {
  // All that a snapshot of one namespace holds is that namespace.
  const widest = source.origin.type === 'snapshot' ? source.defaultNamespace : undefined;
  return { namespace: allNamespaces ? widest : (namespace ?? source.defaultNamespace), clusterNames, dialect };
}

/** A scope that names nothing must not read as a healthy one. */
export function requireScope({ origin }: Source, inventory: Inventory, scope: Scope, mayBeGone = false): void {
  if (![...inventory.installed, noMachineApi].some(inScope(scope))) {
    const { message, hint } = nothingToLookAt(origin, 'no Machine API', DIALECTS.filter(inScope(scope)));
    throw new NotFound(message, { hint });
  }
  const clusterNames = scope.clusterNames.filter((name) => !inventory.clusters.some((one) => isCalled(one, name)));
  const [unknown] = clusterNames;
  if (unknown === undefined || mayBeGone || inventory.partial || inventory.blindSpots.length > 0) return;
  throw new NotFound(`No cluster "${unknown}" was found${scope.namespace ? ` in namespace ${scope.namespace}` : ''}.`, {
    hint: didYouMean(unknown, inventory.clusterNames) ?? 'kubectl machine list -A shows the clusters.',
    lacking: { clusterNames },
  });
}

/** An API server with neither Machines nor Nodes is more likely the wrong one than a healthy one. */
export function requireNodes({ origin }: Source, { clusters }: Fleet): void {
  if (clusters.every((cluster) => workloadOf(cluster)?.nodes.length === 0)) {
    throw nothingToLookAt(origin, 'no Node and no Machine API', DIALECTS);
  }
}

function nothingToLookAt(origin: Source['origin'], lack: string, wanted: readonly Dialect[]): OperatorError {
  const groups = wanted.map(({ machineKind }) => machineKind.group);
  return new OperatorError(`There is ${lack} in ${placeOf(origin)}: looked for ${listOf(groups, 5)}.`, {
    hint:
      origin.type === 'live'
        ? 'Use the context of the management cluster, which holds the Machines.'
        : 'Include the Machines in the dump.',
  });
}

/** A misspelled namespace holds no Machines, and so no problems. */
export async function requireNamespace(source: Source, inventory: Inventory, scope: Scope): Promise<void> {
  const { namespace } = scope;
  // A dump need not hold the Namespaces.
  if (!namespace || source.origin.type !== 'live') return;
  const read = await source.management.list({ kind: KINDS.namespace, name: namespace, ...DETAIL });
  if (!read.read || read.value.length > 0) return;
  const others = await otherNamespaces(inventory, scope);
  throw new NotFound(`There is no namespace "${namespace}" in ${placeOf(source.origin)}.`, {
    hint: didYouMean(namespace, others) ?? 'kubectl machine list -A shows the Machines of every namespace.',
  });
}

export async function otherNamespaces(inventory: Inventory, scope: Scope, name?: string): Promise<string[]> {
  const lists = await Promise.all(inventory.installed.map((dialect) => inventory.allMachines(dialect)));
  const refs = lists.flatMap((list) => whatWasRead(list)).map(({ ref }) => ref);
  const isElsewhere = (namespace: string) => scope.namespace !== undefined && namespace !== scope.namespace;
  return present(refs.filter((ref) => ref.name === (name ?? ref.name)).map(({ namespace }) => namespace)).filter(
    isElsewhere,
  );
}

export async function emptyNote(inventory: Inventory, scope: Scope, commands: CommandLine): Promise<Note> {
  const others = await otherNamespaces(inventory, scope);
  const text = `No Machines${scope.namespace ? ` in namespace ${scope.namespace}` : ''}.`;
  if (others.length === 0) return { text };
  return {
    text: `${text} There are some in ${listOf(others, 10)}.`,
    command: commands.management('machine', 'doctor', '-A'),
  };
}

/** What an older role or snapshot left out. It changes no exit code. */
export function uncheckedNotes(inventory: Inventory, { clusters }: Fleet): Note[] {
  const ofDrainers = clusters.flatMap((cluster) => workloadOf(cluster)?.drainers.forbidden ?? []);
  const unchecked = [
    ...inventory.unchecked,
    ...ofDrainers.map((resource): Unchecked => ({ resource, cause: 'forbidden' })),
  ];
  const isForbidden = ({ cause }: Unchecked) => cause === 'forbidden';
  const resources = (some: readonly Unchecked[]) =>
    listOf(
      some.map(({ resource }) => resource),
      Infinity,
    );
  const [forbidden, uncollected] = [unchecked.filter(isForbidden), unchecked.filter((one) => !isForbidden(one))];
  return present([
    forbidden.length > 0 && {
      text: `Not checked: ${resources(forbidden)}. To find stalls there too, add a rule with get, list and watch on them to your role.`,
    },
    uncollected.length > 0 && { text: `Not checked, since the snapshot lacks them: ${resources(uncollected)}.` },
  ]);
}
