import type { Pod } from '../model/builtin-objects.ts';
import type { Cluster, DrainRule, Workload } from '../model/cluster.ts';
import type { Machine } from '../model/machine.ts';
import { NOT_ASKED } from '../model/named-reads.ts';
import type { Node } from '../model/node.ts';
import { conditionOf, controllerOf, qualifiedName } from '../model/object.ts';
import { firstUnread, mapRead, type Read, type Unread, whatWasRead } from '../model/read.ts';
import { matchesSelector } from '../model/selector.ts';
import { parseTime, SECOND } from '../model/time.ts';

/** A Machine with the Node that runs on its instance. */
export interface Host {
  readonly cluster: Cluster;
  readonly workload: Workload;
  readonly machine: Machine;
  readonly node: Node;
}

export interface DrainedPod {
  readonly pod: Pod;
  /** `abandon`: terminating on an unreachable Node, where it never finishes, so no drain waits for it. */
  readonly fate: 'evict' | 'wait' | 'skip' | 'abandon';
  /** Lower orders must be gone before higher ones are evicted. */
  readonly order: number;
}

export function hostOf(cluster: Cluster, machine: Machine): Host | undefined {
  const link = cluster.links.of(machine);
  if (!cluster.workload.read || !link || link.relation === 'stale') return undefined;
  return { cluster, workload: cluster.workload.value, machine, node: link.node };
}

export function podsOn(workload: Workload, node: Node): Read<readonly Pod[]> {
  return workload.pods.get(node.name) ?? NOT_ASKED;
}

export const podName = (pod: Pod) => qualifiedName(pod.metadata);
export const isFinished = (pod: Pod) => pod.status?.phase === 'Succeeded' || pod.status?.phase === 'Failed';
export const isReady = (pod: Pod) => conditionOf(pod.status?.conditions, 'Ready')?.status === 'True';
export const isTerminating = (pod: Pod) => pod.metadata.deletionTimestamp !== undefined;

/** A pod's deletionTimestamp is when its grace period ends, not when it began. */
export const graceEndsAt = (pod: Pod) => parseTime(pod.metadata.deletionTimestamp);

export function claimsOf(pod: Pod): string[] {
  const { namespace, name } = pod.metadata;
  return (pod.spec?.volumes ?? []).flatMap((volume) => {
    const claim = volume.ephemeral ? `${name}-${volume.name}` : volume.persistentVolumeClaim?.claimName;
    return claim ? `${namespace}/${claim}` : [];
  });
}

/** What the Machine's own controller does with each pod on its Node. */
export function drainPlan(host: Host): Read<DrainedPod[]> {
  return mapRead(podsOn(host.workload, host.node), (pods) =>
    pods.map((pod) => ({ pod, order: 0, ...fateOf(host, pod) })),
  );
}

/** What could not be read of the rules that may exempt a pod. While there is any, `evict` is only a guess. */
export function unreadDrainRules({ cluster, workload }: Host): Unread | undefined {
  const needsNamespaces = whatWasRead(cluster.drainRules).some(({ pods }) =>
    pods.some((entry) => entry.namespaceSelector),
  );
  return firstUnread(cluster.drainRules, needsNamespaces && workload.namespaces);
}

/** The pods that a drain is not done with. */
export function podsLeft(host: Host): Read<DrainedPod[]> {
  return mapRead(drainPlan(host), (pods) => pods.filter(({ fate }) => fate === 'evict' || fate === 'wait'));
}

/** Those of the lowest order, which a drain deals with now. */
export function currentBatch(left: readonly DrainedPod[]): DrainedPod[] {
  const lowest = Math.min(...left.map(({ order }) => order));
  return left.filter(({ order }) => order === lowest);
}

const FATE_BY_LABEL = new Map<string | undefined, DrainedPod['fate']>([
  ['skip', 'skip'],
  ['wait-completed', 'wait'],
]);

/** The order of these tests is Cluster API's (internal/controllers/machine/drain). */
function fateOf(host: Host, pod: Pod): Pick<DrainedPod, 'fate'> & { order?: number } {
  const { cluster, workload, node } = host;
  const { drainLabel, evictsFinishedPods } = cluster.dialect.traits;
  if (node.ready === 'Unknown' && (graceEndsAt(pod) ?? Infinity) + SECOND < workload.now) return { fate: 'abandon' };
  if (isFinished(pod) ? !evictsFinishedPods : belongsToDaemonSet(workload, pod)) return { fate: 'skip' };
  if (pod.metadata.annotations?.['kubernetes.io/config.mirror'] !== undefined) return { fate: 'skip' };
  const labelled = drainLabel && FATE_BY_LABEL.get(pod.metadata.labels?.[drainLabel]?.toLowerCase());
  if (labelled) return { fate: labelled };
  const rule = whatWasRead(cluster.drainRules).find((candidate) => applies(candidate, host, pod));
  if (rule?.behavior === 'Skip') return { fate: 'skip' };
  return rule?.behavior === 'WaitCompleted' ? { fate: 'wait' } : { fate: 'evict', order: rule?.order ?? 0 };
}

/** A pod whose DaemonSet is confirmed gone is evicted like any other. */
function belongsToDaemonSet({ daemonSets }: Workload, pod: Pod): boolean {
  const owner = controllerOf(pod);
  if (owner?.kind !== 'DaemonSet' || !owner.apiVersion.startsWith('apps/')) return false;
  const name = qualifiedName({ namespace: pod.metadata.namespace, name: owner.name });
  return !daemonSets.read || daemonSets.value.some(({ metadata }) => qualifiedName(metadata) === name);
}

function applies(rule: DrainRule, { machine, workload }: Host, pod: Pod): boolean {
  const namespace = whatWasRead(workload.namespaces).find(({ metadata }) => metadata.name === pod.metadata.namespace);
  return (
    (rule.machines.length === 0 || rule.machines.some((selector) => matchesSelector(selector, machine.labels))) &&
    (rule.pods.length === 0 ||
      rule.pods.some(
        ({ selector = {}, namespaceSelector = {} }) =>
          matchesSelector(selector, pod.metadata.labels) &&
          matchesSelector(namespaceSelector, namespace?.metadata.labels),
      ))
  );
}
