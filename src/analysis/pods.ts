import type { Pod } from '../model/builtin-objects.ts';
import type { Cluster, DrainRule, Workload } from '../model/cluster.ts';
import { NOT_ASKED } from '../model/named-reads.ts';
import { hasTaint, type Node } from '../model/node.ts';
import type { DrainStyle } from '../model/node-pool.ts';
import { conditionOf, controllerOf, qualifiedName } from '../model/object.ts';
import { firstUnread, mapRead, type Read, type Unread, whatWasRead } from '../model/read.ts';
import { matchesSelector } from '../model/selector.ts';
import { parseDuration, parseTime, SECOND } from '../model/time.ts';
import { quote } from '../model/words.ts';
import { type ClusterNode, drainRulesOf } from './cluster-node.ts';
import { tolerates } from './placement.ts';

export interface DrainedPod {
  readonly pod: Pod;
  /** `abandon`: terminating on an unreachable Node, where it never finishes, so no drain waits for it. */
  readonly drainBehavior: 'evict' | 'wait' | 'skip' | 'abandon';
  /** Lower orders must be gone before higher ones are evicted. */
  readonly order: number;
  /** Why a pod is waited for instead of evicted, where it asked for that itself. */
  readonly hold?: Hold;
}

/** An annotation with which a pod asks not to be disrupted. */
export interface Hold {
  /** `key=value` */
  readonly annotation: string;
  /** Undefined: for as long as the pod runs. */
  readonly until: number | undefined;
}

export function waitingReasonOf({ status }: Pod): string | undefined {
  return status?.containerStatuses?.find(({ state }) => state?.waiting?.reason)?.state?.waiting?.reason;
}

/** Why a pod does not run, where it says so. A sentence. */
export function troubleOf(pod: Pod): string | undefined {
  const scheduled = conditionOf(pod.status?.conditions, 'PodScheduled');
  if (scheduled?.status === 'False') return `Pod ${podName(pod)} is unschedulable: ${quote(scheduled.message ?? '')}.`;
  const waiting = waitingReasonOf(pod);
  return waiting && `Pod ${podName(pod)} is in ${waiting}.`;
}

/** Whether new pods are kept off the Node: by a cordon, or by the taint of a controller that does not cordon. */
export function isClosed({ dialect: { traits } }: Pick<Cluster, 'dialect'>, node: Node): boolean {
  return node.cordoned || (traits.drainStyle !== undefined && hasTaint(node, traits.drainStyle.taint.key));
}

export function podsOn(workload: Workload, node: Node): Read<readonly Pod[]> {
  return workload.pods.get(node.name) ?? NOT_ASKED;
}

export const podName = (pod: Pod) => qualifiedName(pod.metadata);
export const isFinished = (pod: Pod) => pod.status?.phase === 'Succeeded' || pod.status?.phase === 'Failed';
export const isReady = (pod: Pod) => conditionOf(pod.status?.conditions, 'Ready')?.status === 'True';
export const isTerminating = (pod: Pod) => pod.metadata.deletionTimestamp !== undefined;

export const isMirror = (pod: Pod) => pod.metadata.annotations?.['kubernetes.io/config.mirror'] !== undefined;

/** A pod's deletionTimestamp is when its grace period ends, not when it began. */
export const graceEndsAt = (pod: Pod) => parseTime(pod.metadata.deletionTimestamp);

export function claimsOf(pod: Pod): string[] {
  const { namespace, name } = pod.metadata;
  return (pod.spec?.volumes ?? []).flatMap((volume) => {
    const claim = volume.ephemeral ? `${name}-${volume.name}` : volume.persistentVolumeClaim?.claimName;
    return claim ? `${namespace}/${claim}` : [];
  });
}

/** What a drain does with each pod on its Node. */
export function drainPlan(host: ClusterNode): Read<DrainedPod[]> {
  const { drainStyle } = drainRulesOf(host);
  return mapRead(podsOn(host.workload, host.node), (pods) =>
    pods.map((pod) => ({
      pod,
      order: 0,
      ...(drainStyle ? drainBehaviorByTaint(host, pod, drainStyle) : drainBehaviorOf(host, pod)),
    })),
  );
}

/** What could not be read of the rules that may exempt a pod. While there is any, `evict` is only a guess. */
export function unreadDrainRules(host: ClusterNode): Unread | undefined {
  const { exemptions } = drainRulesOf(host);
  const needsNamespaces = whatWasRead(exemptions).some(({ pods }) => pods.some((entry) => entry.namespaceSelector));
  return firstUnread(exemptions, needsNamespaces && host.workload.namespaces);
}

/** The pods that a drain is not done with. */
export function podsLeft(host: ClusterNode): Read<DrainedPod[]> {
  return mapRead(drainPlan(host), (pods) =>
    pods.filter(({ drainBehavior }) => drainBehavior === 'evict' || drainBehavior === 'wait'),
  );
}

/** Evicted pods that no drain waits for any more, though nothing shows that they have stopped. */
export function podsAbandoned(host: ClusterNode): Pod[] {
  return whatWasRead(drainPlan(host)).flatMap(({ pod, drainBehavior }) =>
    drainBehavior === 'abandon' && !isFinished(pod) ? pod : [],
  );
}

/** Those of the lowest order, which a drain deals with now. */
export function currentBatch(left: readonly DrainedPod[]): DrainedPod[] {
  const lowest = Math.min(...left.map(({ order }) => order));
  return left.filter(({ order }) => order === lowest);
}

const BEHAVIOR_BY_LABEL = new Map<string | undefined, DrainedPod['drainBehavior']>([
  ['skip', 'skip'],
  ['waitcompleted', 'wait'],
]);

type DrainBehavior = Pick<DrainedPod, 'drainBehavior'> & Partial<Pick<DrainedPod, 'order' | 'hold'>>;

/** The order of these tests is Cluster API's (internal/controllers/machine/drain). */
function drainBehaviorOf(host: ClusterNode, pod: Pod): DrainBehavior {
  const { workload, node } = host;
  const { drainLabel, evictsFinishedPods, exemptions } = drainRulesOf(host);
  if (node.ready === 'Unknown' && (graceEndsAt(pod) ?? Infinity) + SECOND < workload.now) {
    return { drainBehavior: 'abandon' };
  }
  if (isFinished(pod) ? !evictsFinishedPods : belongsToDaemonSet(workload, pod)) return { drainBehavior: 'skip' };
  if (isMirror(pod)) return { drainBehavior: 'skip' };
  // The controller ignores case, and drops the first hyphen wherever it is.
  const labelled =
    drainLabel && BEHAVIOR_BY_LABEL.get(pod.metadata.labels?.[drainLabel]?.toLowerCase().replace('-', ''));
  if (labelled) return { drainBehavior: labelled };
  const rule = whatWasRead(exemptions).find((candidate) => applies(candidate, host, pod));
  if (rule?.behavior === 'Skip') return { drainBehavior: 'skip' };
  return rule?.behavior === 'WaitCompleted'
    ? { drainBehavior: 'wait' }
    : { drainBehavior: 'evict', order: rule?.order ?? 0 };
}

const CRITICAL_CLASSES: readonly (string | undefined)[] = ['system-cluster-critical', 'system-node-critical'];

export const isCritical = (pod: Pod) => CRITICAL_CLASSES.includes(pod.spec?.priorityClassName);

/** Karpenter's choice and order (pkg/controllers/node/termination/terminator). */
function drainBehaviorByTaint({ workload, node, machine }: ClusterNode, pod: Pod, style: DrainStyle): DrainBehavior {
  const isOwnedBy = (kind: string) => pod.metadata.ownerReferences?.some((owner) => owner.kind === kind) ?? false;
  if (isFinished(pod) || isOwnedBy('Node') || isMirror(pod) || tolerates(pod, style.taint)) {
    return { drainBehavior: 'skip' };
  }
  if ((graceEndsAt(pod) ?? Infinity) + style.abandonsAfterMs < workload.now) return { drainBehavior: 'abandon' };
  const isDaemon = isOwnedBy('DaemonSet');
  // A DaemonSet's pod returns through a cordon. It goes once the deletion has tainted the Node.
  if (isDaemon && !(machine?.deletion && hasTaint(node, style.taint.key))) return { drainBehavior: 'skip' };
  const order = 2 * Number(isCritical(pod)) + Number(isDaemon);
  const hold = holdOn(pod, style, workload.now);
  return hold ? { drainBehavior: 'wait', order, hold } : { drainBehavior: 'evict', order };
}

/** The value is `true`, or a duration from the pod's start. Any other, `false` included, asks for nothing. */
export function holdOn(pod: Pod, { holdAnnotation }: DrainStyle, now: number): Hold | undefined {
  const value = pod.metadata.annotations?.[holdAnnotation];
  if (value === undefined || isFinished(pod) || isTerminating(pod)) return undefined;
  const annotation = `${holdAnnotation}=${value}`;
  if (value === 'true') return { annotation, until: undefined };
  const [durationMs, startedAt] = [parseDuration(value), parseTime(pod.status?.startTime)];
  if (!durationMs) return undefined;
  const until = startedAt && startedAt + durationMs;
  return until === undefined || now < until ? { annotation, until } : undefined;
}

/** A pod whose DaemonSet is confirmed gone is evicted like any other. */
function belongsToDaemonSet({ daemonSets }: Workload, pod: Pod): boolean {
  const owner = controllerOf(pod);
  if (owner?.kind !== 'DaemonSet' || !owner.apiVersion.startsWith('apps/')) return false;
  const name = qualifiedName({ namespace: pod.metadata.namespace, name: owner.name });
  return !daemonSets.read || daemonSets.value.some(({ metadata }) => qualifiedName(metadata) === name);
}

function applies(rule: DrainRule, { machine, workload }: ClusterNode, pod: Pod): boolean {
  const namespace = whatWasRead(workload.namespaces).find(({ metadata }) => metadata.name === pod.metadata.namespace);
  return (
    (rule.machines.length === 0 || rule.machines.some((selector) => matchesSelector(selector, machine?.labels))) &&
    (rule.pods.length === 0 ||
      rule.pods.some(
        ({ selector = {}, namespaceSelector = {} }) =>
          matchesSelector(selector, pod.metadata.labels) &&
          matchesSelector(namespaceSelector, namespace?.metadata.labels),
      ))
  );
}
