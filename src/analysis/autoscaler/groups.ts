import type { GroupStatus } from '../../model/autoscaler-status.ts';
import { type Cluster, type Workload, workloadOf } from '../../model/cluster.ts';
import { groupBy, leastBy, once, present } from '../../model/collections.ts';
import { roleOf } from '../../model/drainable.ts';
import type { Owner } from '../../model/graph.ts';
import { isVirtual, type Node } from '../../model/node.ts';
import { nodeGroupOf } from '../../model/node-group.ts';
import { AUTOSCALER_GROUP_NAMES } from '../../model/vendors.ts';
import { ownersOf } from '../owners.ts';
import { type Autoscaler, autoscalersOf, isHalted, isRunning, sizesOf } from './status.ts';

/** The autoscaler names a group as the cloud does, and lists no Nodes. These are ours, by what their names share. */
export interface Group {
  readonly autoscaler: Autoscaler;
  readonly status: GroupStatus;
  /** Without the URL or the kind before it. */
  readonly name: string;
  /** The label by which its platform knows it, where the name gives that away. */
  readonly label: { readonly key: string; readonly value: string } | undefined;
  readonly owner: Owner | undefined;
  readonly nodes: readonly Node[];
}

type Named = Omit<Group, 'nodes'>;

/** As in `MachineDeployment/NAMESPACE/NAME`. */
const OF_OWNER = /^([A-Z]\w+)\/([^/]+)\/([^/]+)$/;
export const GROUP_LABEL = /group|pool/i;

function named(cluster: Cluster, workload: Workload, autoscaler: Autoscaler, status: GroupStatus): Named {
  const name = status.name.replace(/.*\//, '');
  const [, kind, namespace] = OF_OWNER.exec(status.name) ?? [];
  const owner = cluster.owners?.find(({ ref }) =>
    kind
      ? ref.kind === kind && ref.namespace === namespace && ref.name === name
      : [`${ref.namespace}.${ref.name}`, ref.name].includes(name),
  );
  const labels = AUTOSCALER_GROUP_NAMES.flatMap(({ label: key, name: pattern }) => {
    const value = pattern.exec(name)?.[1];
    return value && labelKeysIn(workload).has(key) ? { key, value } : [];
  });
  return { autoscaler, status, name, owner, label: labels[0] };
}

const labelKeysIn = once(({ nodes }: Workload) => new Set(nodes.flatMap(({ labels }) => Object.keys(labels))));
const wordsOf = (name: string) => `-${name.toLowerCase().replace(/[^a-z\d]+/g, '-')}-`;

/** The surest sign first. */
function groupOf(cluster: Cluster, groups: readonly Named[], node: Node): Named | undefined {
  const machine = cluster.links.machineOf(node);
  const owners = machine ? ownersOf(cluster, machine) : [];
  const owned = groups.find(({ owner }) => owner && owners.includes(owner));
  if (owned) return owned;
  const others = groups.filter(({ owner, status }) => !owner && sizesOf(status).registered > 0);
  const values = Object.entries(node.labels).flatMap(([key, value]) => (GROUP_LABEL.test(key) && value ? value : []));
  const inProviderId = node.providerId?.toLowerCase().split('/') ?? [];
  const exact = others.find(({ name }) => inProviderId.includes(name.toLowerCase()) || values.includes(name));
  const labelled = others.find(({ label }) => label && node.labels[label.key] === label.value);
  // An instance is often named after its group. GCE's groups end in `-grp`, where its instances have a suffix.
  const prefixed = others.filter(({ name }) => {
    const prefix = `${name.replace(/-grp$/, '')}-`;
    return node.name.startsWith(prefix) && !node.name.slice(prefix.length).includes('-');
  });
  const alike = others.filter(
    ({ name, label }) => !label && !name.endsWith('-grp') && values.some((one) => wordsOf(name).includes(wordsOf(one))),
  );
  return exact ?? labelled ?? prefixed[0] ?? leastBy(alike, ({ name }) => name.length);
}

export const isWorker = (node: Node) => !isVirtual(node) && roleOf(node) === 'worker';

/** Those of every autoscaler, running or not. */
export const groupsOf = once((cluster: Cluster): readonly Group[] => {
  const workload = workloadOf(cluster);
  if (!workload) return [];
  const groups = autoscalersOf(workload).flatMap((autoscaler) =>
    (autoscaler.status.nodeGroups ?? []).map((status) => named(cluster, workload, autoscaler, status)),
  );
  if (groups.length === 0) return [];
  const members = groupBy(workload.nodes, (node) => groupOf(cluster, groups, node) ?? 'none');
  // Where names give nothing away, the numbers may: one group is left, and as many workers as it has.
  const rest = (members.get('none') ?? []).filter(isWorker);
  const [only, ...more] = groups.filter((group) => !members.has(group) && sizesOf(group.status).registered > 0);
  if (only && more.length === 0 && !cluster.partial && sizesOf(only.status).registered === rest.length) {
    members.set(only, rest);
  }
  return groups.map((group) => ({ ...group, nodes: members.get(group) ?? [] }));
});

/** Whether the autoscaler would add a Node like this one now. Undefined where no status lists the Node's group. */
export function wouldAddNodeLike(cluster: Cluster, node: Node): boolean | undefined {
  const group = groupsOf(cluster).find(({ nodes }) => nodes.includes(node));
  if (!group) return undefined;
  const { autoscaler, status } = group;
  const { target, max } = sizesOf(status);
  const isFailing = status.scaleUp?.status === 'Backoff' || status.health?.status === 'Unhealthy';
  return isRunning(autoscaler) && !isHalted(autoscaler) && !isFailing && target < max;
}

/** Whether a Node that is in no group's `nodes` is sure to be in no group. */
export function areAllPlaced(cluster: Cluster): boolean {
  return groupsOf(cluster).every(
    ({ status, nodes }) => OF_OWNER.test(status.name) || nodes.length >= sizesOf(status).registered,
  );
}

/** What its platform calls it. */
export function platformNameOf({ label, nodes }: Group): string | undefined {
  return present([label?.value, ...nodes.map((node) => nodeGroupOf(node)?.name)])[0];
}
