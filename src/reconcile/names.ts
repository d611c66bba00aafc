import { silencesOf } from '../analysis/silences.ts';
import { DIALECTS } from '../dialects/index.ts';
import { type Cluster, type Fleet, workloadOf } from '../model/cluster.ts';
import { groupBy, present, uniqueBy } from '../model/collections.ts';
import { machineNoun } from '../model/dialect.ts';
import { OperatorError, usageError } from '../model/errors.ts';
import type { Finding } from '../model/finding.ts';
import type { Owner } from '../model/graph.ts';
import { resourceName } from '../model/kinds.ts';
import type { Machine } from '../model/machine.ts';
import { nodeGroupOf, nodeGroupRef } from '../model/node-group.ts';
import { groupOf, keyOf, type ObjectRef } from '../model/object.ts';
import { listOf } from '../model/words.ts';
import { DIALECT_SHORT_NAMES } from './dialect-names.ts';
import { didYouMean } from './suggest.ts';

/** A name as it was typed: `NAME`, `KIND/NAME` or `KIND.GROUP/NAME`. */
export interface TypedName {
  readonly text: string;
  readonly kind: string | undefined;
  readonly group: string | undefined;
  readonly name: string;
}

export interface Named {
  readonly cluster: Cluster;
  readonly ref: ObjectRef;
  /** The Machine itself, or the one whose Node was named. */
  readonly machine: Machine | undefined;
  /** Set when an owner was named. */
  readonly owner?: Owner;
  /** Set when a node group was named. */
  readonly nodeGroup?: string;
}

export function namesCluster({ cluster, ref }: Named): boolean {
  return ref === cluster.ref;
}

const SHORT_NAMES: Readonly<Record<string, string>> = {
  ma: 'machine',
  machines: 'machine',
  no: 'node',
  nodes: 'node',
  cl: 'cluster',
  clusters: 'cluster',
  md: 'machinedeployment',
  mcd: 'machinedeployment',
  ms: 'machineset',
  mcs: 'machineset',
  mp: 'machinepool',
  ng: 'nodegroup',
  ...DIALECT_SHORT_NAMES,
};

export function parseName(text: string): TypedName {
  const [, resource, group, name] = /^(?:([a-z][a-z\d]*)(?:\.([\w.-]+))?\/)?([a-z\d][\w.:-]*)$/i.exec(text) ?? [];
  if (!name) {
    throw usageError(
      `"${text}" is not a name.`,
      'Write NAME or KIND/NAME, such as machinedeployment/NAME, and the namespace with -n.',
    );
  }
  const kind = resource?.toLowerCase();
  return { text, kind: kind && Object.hasOwn(SHORT_NAMES, kind) ? SHORT_NAMES[kind] : kind, group, name };
}

function isKind({ kind }: TypedName, wanted: string): boolean {
  return kind === undefined || [wanted.toLowerCase(), `${wanted.toLowerCase()}s`].includes(kind);
}

export function mayBeMachine(typed: TypedName): boolean {
  return DIALECTS.some(({ machineKind }) => isKind(typed, machineKind.kind));
}

function matches(typed: TypedName, ref: ObjectRef): boolean {
  const { group, name } = typed;
  return ref.name === name && isKind(typed, ref.kind) && (group === undefined || group === groupOf(ref.apiVersion));
}

/** GKE and AKS call a node group a pool. A bare name never means one, so that a slip cannot drain it whole. */
function mayBeNodeGroup(typed: TypedName): boolean {
  const isGroupKind = ['NodeGroup', 'NodePool'].some((kind) => isKind(typed, kind));
  return isGroupKind && typed.kind !== undefined && typed.group === undefined;
}

function nodeGroupsIn(cluster: Cluster): string[] {
  return [...new Set(present((workloadOf(cluster)?.nodes ?? []).map((node) => nodeGroupOf(node)?.name)))];
}

/** A bare name means a Machine, else a Node, else a Cluster, else an owner, else any other object that a finding is about. */
export function resolveName(typed: TypedName, { clusters }: Fleet, findings: readonly Finding[]): Named | undefined {
  const machines = clusters.flatMap((cluster) =>
    cluster.machines
      .filter(({ ref }) => matches(typed, ref))
      .map((machine) => ({ cluster, ref: machine.ref, machine })),
  );
  const nodes = () =>
    clusters.flatMap((cluster) =>
      (workloadOf(cluster)?.nodes ?? [])
        .filter(({ ref }) => matches(typed, ref))
        .map((node) => ({ cluster, ref: node.ref, machine: cluster.links.machineOf(node) })),
    );
  const wholeClusters = () =>
    clusters
      .filter(({ ref, name }) =>
        ref.kind === 'Cluster' ? matches(typed, ref) : typed.kind === 'cluster' && name === typed.name,
      )
      .map((cluster) => ({ cluster, ref: cluster.ref, machine: undefined }));
  const owners = () =>
    clusters.flatMap((cluster) =>
      (cluster.owners ?? [])
        .filter(({ ref, role }) =>
          matches(
            typed.kind === 'controlplane' && role === 'control-plane' ? { ...typed, kind: undefined } : typed,
            ref,
          ),
        )
        .map((owner) => ({ cluster, ref: owner.ref, machine: undefined, owner })),
    );
  const nodeGroups = () =>
    clusters
      .filter((cluster) => mayBeNodeGroup(typed) && nodeGroupsIn(cluster).includes(typed.name))
      .map((cluster) => ({ cluster, ref: nodeGroupRef(typed.name), machine: undefined, nodeGroup: typed.name }));
  const others = () => {
    const findingsIn = groupBy(findings, (finding) => finding.cluster);
    return clusters.flatMap((cluster) =>
      (findingsIn.get(cluster.id) ?? [])
        .flatMap(({ subject, related }) => [subject, ...related.filter(({ kind }) => kind === 'Node')])
        // A silence can outlast its finding, and must still be lifted by name.
        .concat(silencesOf(cluster).map(({ subject }) => subject))
        .filter((ref) => matches(typed, ref))
        .map((ref) => ({ cluster, ref, machine: undefined })),
    );
  };
  let candidates: Named[] = machines;
  for (const find of [nodes, wholeClusters, owners, nodeGroups, others]) {
    if (candidates.length === 0) candidates = find();
  }
  // Two dialects can see one Node. The one whose Machine it is comes first.
  const distinct = uniqueBy(
    candidates.sort((a, b) => Number(!a.machine) - Number(!b.machine)),
    ({ cluster, ref }) => `${keyOf(ref)} ${ref.uid ?? cluster.id}`,
  );
  if (distinct.length <= 1) return distinct[0];
  const places = distinct.map(({ cluster }) => `${cluster.id} (${cluster.dialect.name})`);
  throw usageError(
    `"${typed.text}" is ambiguous: it is in ${listOf(places, 5)}.`,
    'Pick one with -n, --cluster-name or --dialect.',
  );
}

export function notFound(
  typed: TypedName,
  fleet: Fleet,
  namespace: string | undefined,
  elsewhere: readonly string[],
): OperatorError {
  const kinds = ['Node', 'NodeGroup', ...DIALECTS.flatMap((dialect) => dialect.kinds.map(({ kind }) => kind))];
  const what = typed.kind
    ? (kinds.find((kind) => isKind(typed, kind)) ?? typed.kind)
    : [...new Set([machineNoun(fleet.clusters.map(({ dialect }) => dialect)), 'Node'])].join(' or ');
  const isClusterScoped = DIALECTS.some(
    ({ machineKind, kinds }) =>
      machineKind.namespaced === false && typed.kind && kinds.some(({ kind }) => isKind(typed, kind)),
  );
  const machineResources = DIALECTS.map(({ machineKind }) => resourceName(machineKind));
  const [blindSpot] = fleet.blindSpots.filter(
    ({ resource }) => machineResources.includes(resource) || (resource === 'nodes' && typed.kind !== 'machine'),
  );
  const names = fleet.clusters.flatMap((cluster) =>
    [
      cluster,
      ...cluster.machines,
      ...(cluster.owners ?? []).map(({ ref }) => ref),
      ...(workloadOf(cluster)?.nodes ?? []),
    ].map(({ name }) => name),
  );
  const groups = fleet.clusters.flatMap(nodeGroupsIn);
  const isAboutGroups = groups.length > 0 && (mayBeNodeGroup(typed) || groups.includes(typed.name));
  const hint =
    (isAboutGroups
      ? `The node groups are ${listOf(
          groups.map((name) => `nodegroup/${name}`),
          10,
        )}.`
      : undefined) ??
    (elsewhere.length > 0
      ? `There is one in namespace ${listOf(elsewhere)}: pass -n.`
      : didYouMean(typed.name, names)) ??
    (blindSpot
      ? `It may be among the ${blindSpot.resource} of ${blindSpot.cluster}, which were not read: ${blindSpot.reason}`
      : 'kubectl machine list -A shows them all.');
  return new OperatorError(
    `No ${what} "${typed.name}" was found${namespace && !isClusterScoped ? ` in namespace ${namespace}` : ''}.`,
    {
      hint,
    },
  );
}
