import type { Outsider } from '../../analysis/node-links.ts';
import { DIALECTS } from '../../dialects/index.ts';
import { clusterOfNodes, noMachineApi } from '../../dialects/none/dialect.ts';
import type { WebhookConfiguration } from '../../model/builtin-objects.ts';
import type { BlindSpot, ManagedCluster } from '../../model/cluster.ts';
import { STORED_CLUSTER } from '../../model/cluster.ts';
import { present, remembered } from '../../model/collections.ts';
import type { Dialect } from '../../model/dialect.ts';
import { OperatorError } from '../../model/errors.ts';
import { KINDS } from '../../model/kinds.ts';
import { type KubeObject, refTo } from '../../model/object.ts';
import { firstUnread, known, mapRead, type Read, type Unread, whatWasRead } from '../../model/read.ts';
import { DETAIL, type MissedRead, type Query, type Reader, type WorkloadAccess } from '../../model/reader.ts';
import { compareText } from '../../model/words.ts';
import type { Source } from '../../sources/source.ts';
import { guardingReader, isSkipped, MANAGEMENT, notingReader, type Unchecked } from './noting-reader.ts';

/** Which clusters to look at. */
export interface Scope {
  /** Every namespace when undefined. */
  readonly namespace: string | undefined;
  /** Every cluster when empty. */
  readonly clusterNames: readonly string[];
  readonly dialect: string | undefined;
  /** Read only the Machines of these names, and what belongs to them. */
  readonly onlyMachines?: readonly string[];
}

export function inScope({ dialect }: Scope): (candidate: Dialect) => boolean {
  return ({ name }) => name === (dialect ?? name);
}

/** `--cluster-name` takes NAME or NAMESPACE/NAME. */
export function isCalled({ id, name }: ManagedCluster, wanted: string): boolean {
  return wanted === id || wanted === name;
}

export function placeOf(origin: Source['origin']): string {
  return origin.type === 'live' ? `${origin.server} (context ${origin.context})` : origin.path;
}

export interface InventoryEntry extends ManagedCluster {
  readonly dialect: Dialect;
  readonly missedReads: readonly MissedRead[];
  /** It is the API server's own Nodes, looked at only because the installed Machine APIs are not in use. */
  readonly isFallback?: boolean;
}

/** What the management cluster alone says. */
export interface Inventory {
  readonly now: number;
  readonly partial: boolean;
  readonly installed: readonly Dialect[];
  readonly clusters: readonly InventoryEntry[];
  /** The names of all clusters in the namespace, whether or not the scope asks for them. */
  readonly clusterNames: readonly string[];
  readonly blindSpots: readonly BlindSpot[];
  readonly unchecked: readonly Unchecked[];
  /** Whether the Machines of every dialect in scope were read. */
  readonly machinesRead: boolean;
  /** Every Machine of a dialect, in every namespace. Read when first asked for. */
  allMachines(dialect: Dialect): Promise<Read<readonly Outsider[]>>;
}

/** The management cluster did not answer, so there is nothing to diagnose. A loop may try again. */
export class ManagementUnread extends OperatorError {
  readonly reason: string;

  constructor({ origin }: Source, { cause, reason }: Unread) {
    const hint =
      cause === 'unauthorized'
        ? 'Log in again, or check the user of this context.'
        : 'Check that this is the context you mean, and that kubectl can reach it.';
    super(`Cannot read ${placeOf(origin)}: ${reason.replace(/\.$/, '')}.`, { hint });
    this.reason = reason;
  }
}

export interface HeadStart {
  /** Is told of each cluster as soon as it is known, and of when its Nodes may be read. */
  begin(access: WorkloadAccess, mayRead: Promise<unknown>): Promise<void>;
  /** The Machines are being listed anew, so the Nodes that were read before are too old. */
  discard(): void;
}

export async function takeInventory(source: Source, scope: Scope, headStart?: HeadStart): Promise<Inventory> {
  const blindSpots: BlindSpot[] = [];
  const unchecked: Unchecked[] = [];
  const reader = notingReader(source.management, MANAGEMENT, blindSpots, unchecked);
  const installed = await installedDialects(source, reader, scope);
  let machinesRead = blindSpots.length === 0;
  const now = reader.now();
  const partial = scope.onlyMachines !== undefined;
  const everywhere = new Map<Dialect, Promise<Read<readonly Outsider[]>>>();
  const identified = (dialect: Dialect, machines: Read<readonly KubeObject[]>) =>
    mapRead(machines, (all) => all.map((machine) => ({ ref: refTo(machine), ...dialect.identify(machine) })));

  const wanted = installed.filter(inScope(scope));
  const inventories = await Promise.all(
    wanted.map(async (dialect) => {
      const skippable = isSkippable(dialect, wanted);
      const namespace = dialect.machineKind.namespaced === false ? undefined : scope.namespace;
      const { paged, onFirstPage } = firstPageSignal(() => headStart?.discard());
      const reading = readMachines(reader, dialect, { ...scope, namespace }, { skippable, onFirstPage });
      // The Nodes also wait for the other long lists, which they would only slow down.
      const onCluster = (access: WorkloadAccess) =>
        void headStart?.begin(access, Promise.all([Promise.race([paged, reading]), ahead]));
      const ahead = partial ? undefined : dialect.readAhead?.(reader, namespace, onCluster);
      const [machines] = await Promise.all([reading, ahead]);
      if (!machines.read && ['unreachable', 'unauthorized'].includes(machines.cause)) {
        throw new ManagementUnread(source, machines);
      }
      machinesRead &&= machines.read || (skippable && isSkipped(machines));
      if (!namespace && !partial) everywhere.set(dialect, Promise.resolve(identified(dialect, machines)));
      if (!machines.read || (partial && machines.value.length === 0)) return [];
      const missedReads: MissedRead[] = [];
      const clusters = await dialect.inventory({
        reader: guardingReader(reader, missedReads),
        namespace,
        machines: machines.value,
        partial,
      });
      const webhooks = !partial && clusters.some(isHeldByFinalizers) ? await readWebhooks(reader) : undefined;
      return clusters.map((cluster) => ({ ...cluster, dialect, webhooks, missedReads }));
    }),
  );
  const allMachines = (dialect: Dialect) =>
    remembered(everywhere, dialect, async () =>
      identified(dialect, await reader.list({ kind: dialect.machineKind, ...DETAIL })),
    );
  const clusters: InventoryEntry[] = inventories.flat().sort((a, b) => compareText(a.id, b.id));
  if (scope.dialect ? inScope(scope)(noMachineApi) : installed.length === 0) {
    clusters.push(entryOfNodes(source));
  } else if (!scope.dialect && !partial && machinesRead && clusters.every(isVacant)) {
    const lists = await Promise.all(installed.map(allMachines));
    const isUnused = lists.every((list) => list.read && list.value.length === 0);
    if (isUnused) clusters.push({ ...entryOfNodes(source), isFallback: true });
  }
  const isWanted = (cluster: ManagedCluster) => scope.clusterNames.some((wanted) => isCalled(cluster, wanted));
  return {
    now,
    partial,
    installed,
    clusters: scope.clusterNames.length > 0 ? clusters.filter(isWanted) : clusters,
    clusterNames: clusters.map(({ name }) => name),
    blindSpots,
    unchecked,
    machinesRead,
    allMachines,
  };
}

function isVacant({ machines, object, owners = [], nodePools = [] }: ManagedCluster): boolean {
  return !object && [machines, owners, nodePools].every(({ length }) => length === 0);
}

function entryOfNodes({ origin }: Source): InventoryEntry {
  const name = origin.type === 'live' ? origin.context : STORED_CLUSTER;
  return { ...clusterOfNodes(name), dialect: noMachineApi, missedReads: [] };
}

/** A role for a namespace, or for the other Machine APIs, has no say over cluster-scoped Machines beside them. */
export function isSkippable(dialect: Dialect, among: readonly Dialect[]): boolean {
  return dialect.machineKind.namespaced === false && among.length > 1;
}

async function installedDialects(source: Source, reader: Reader, scope: Scope): Promise<Dialect[]> {
  const answers = await Promise.all(DIALECTS.map(({ machineKind }) => reader.kinds(machineKind.group)));
  // A Machine API whose last Machine is gone shows in a snapshot only by its other kinds.
  const installed = present(DIALECTS.map((dialect, index) => whatWasRead(answers[index]).length > 0 && dialect));
  const failure = firstUnread(...answers);
  if (failure && !installed.some(inScope(scope))) {
    throw new ManagementUnread(source, failure);
  }
  return installed;
}

function firstPageSignal(onRestart: () => void) {
  let next: () => void;
  const paged = new Promise<void>((resolve) => (next = resolve));
  const onFirstPage = () => {
    next();
    next = onRestart;
  };
  return { paged, onFirstPage };
}

async function readMachines(
  reader: Reader,
  { machineKind: kind }: Dialect,
  { namespace, onlyMachines }: Scope,
  { skippable, onFirstPage }: Required<Pick<Query, 'skippable' | 'onFirstPage'>>,
) {
  const need = { skippable, neededFor: 'diagnosis' } as const;
  if (!onlyMachines) return reader.list({ kind, namespace, ...need, onFirstPage });
  const lists = await Promise.all(onlyMachines.map((name) => reader.list({ kind, namespace, name, ...need })));
  return firstUnread(...lists) ?? known(lists.flatMap((list) => whatWasRead(list)));
}

function isHeldByFinalizers({ object, owners = [], machines }: ManagedCluster): boolean {
  return (
    [object, ...owners].some((component) => component?.deletingSince !== undefined) ||
    machines.some(({ deletion }) => deletion?.step === 'finalizers')
  );
}

async function readWebhooks(reader: Reader): Promise<WebhookConfiguration[]> {
  const kinds = [KINDS.mutatingWebhooks, KINDS.validatingWebhooks];
  const lists = await Promise.all(kinds.map((kind) => reader.list<WebhookConfiguration>({ kind, ...DETAIL })));
  return lists.flatMap((list) => whatWasRead(list));
}
