import type { Pod } from '../model/builtin-objects.ts';
import { NODE_KEYS } from '../model/node.ts';
import { controllerOf } from '../model/object.ts';
import { formatTime, MINUTE, parseTime, SECOND } from '../model/time.ts';
import { listOf } from '../model/words.ts';
import { appName, appOf } from './apps.ts';
import { type BudgetBlock, budgetBlock } from './budgets.ts';
import type { ClusterNode } from './cluster-node.ts';
import { isRuntimeDown, isUnreachable, restartRuntime } from './kubelets.ts';
import { pluginFaultOn } from './node-plugins.ts';
import { tolerates } from './placement.ts';
import { claimsOf, graceEndsAt, isClosed, isFinished, podName } from './pods.ts';
import { driversOf } from './volumes.ts';

export interface Obstacle extends BudgetBlock {
  readonly pod: Pod;
  readonly cause:
    | 'budget'
    | 'webhook'
    | 'finalizer'
    | 'dead-kubelet'
    | 'runtime'
    | 'node-plugin'
    | 'unmount'
    | 'slow-kubelet'
    | 'returns';
}

/** A kubelet needs a moment after the grace period to stop the containers and report it. */
export const KUBELET_SLACK_MS = 5 * SECOND;

/** What keeps this pod on the Node. Undefined when it can be evicted, or is within its grace period. */
export function obstacleOf(host: ClusterNode, pod: Pod, drainStartedAt = Infinity): Obstacle | undefined {
  const { workload, node } = host;
  const name = podName(pod);
  const describePod = ['-n', pod.metadata.namespace ?? '', 'describe', `pod/${pod.metadata.name}`];
  const obstacle = (cause: Obstacle['cause'], why: string, advice: string, kubectl = describePod): Obstacle => ({
    pod,
    cause,
    budgets: [],
    permanent: false,
    why,
    advice,
    kubectl,
  });

  if (keepsComingBack(host, pod, drainStartedAt)) {
    const app = appOf(workload, pod);
    const label = host.cluster.dialect.traits.drainLabel;
    return obstacle(
      'returns',
      `Pod ${name} keeps coming back: it was created after the drain began, and ignores the cordon.`,
      `Drop the toleration or nodeName of ${app ? appName(app) : 'its owner'}${label ? `, or label its pods ${label}=skip` : ''}.`,
      app && ['-n', pod.metadata.namespace ?? '', 'edit', appName(app)],
    );
  }
  const graceEnd = graceEndsAt(pod);
  if (graceEnd === undefined) {
    const block = budgetBlock(workload, pod);
    return block && { pod, cause: 'budget', ...block };
  }
  if (isRuntimeDown(node) && !isUnreachable(workload, node)) {
    const why = `Pod ${name} cannot be stopped: the container runtime of Node ${node.name} is down.`;
    return obstacle('runtime', why, restartRuntime(node), ['describe', `node/${node.name}`]);
  }
  // A kubelet removes a pod that has exited only once its volumes are unmounted.
  const fault = isFinished(pod) && pluginFaultOn(workload, node, driversOf(workload, pod));
  if (fault) {
    const why = `Pod ${name} has exited, but its volume cannot be unmounted: ${fault.why}.`;
    return obstacle('node-plugin', why, fault.advice, [...fault.kubectl]);
  }
  if (workload.now <= graceEnd) return undefined;
  const finalizers = pod.metadata.finalizers ?? [];
  if (finalizers.length > 0) {
    const why = `Pod ${name} is held by the finalizer ${listOf(finalizers)}.`;
    return obstacle('finalizer', why, "Have the finalizer's controller finish its cleanup.");
  }
  if (node.ready === undefined || isUnreachable(workload, node)) {
    const why = `Pod ${name} cannot finish terminating: the kubelet is dead or cut off.`;
    return obstacle('dead-kubelet', why, 'Bring the kubelet back, or confirm that the instance is off.');
  }
  if (workload.now <= graceEnd + KUBELET_SLACK_MS) return undefined;
  if (isFinished(pod) && claimsOf(pod).length > 0) {
    const why = `Pod ${name} has exited, but the kubelet has not unmounted its volumes.`;
    return obstacle('unmount', why, `Look on ${node.name} for a hung mount, and in the kubelet's log for the error.`);
  }
  const why = `Pod ${name} is past its grace period, and the kubelet has not stopped it.`;
  return obstacle('slow-kubelet', why, 'Look for a hung mount or container runtime on the Node.');
}

/** A long grace period that no kubelet is there to use. The controller waits it out all the same. */
export function idleGraceOf({ workload, node }: ClusterNode, pod: Pod): Obstacle | undefined {
  const graceEnd = graceEndsAt(pod) ?? 0;
  if (graceEnd < workload.now + MINUTE || !isUnreachable(workload, node)) return undefined;
  return {
    pod,
    cause: 'dead-kubelet',
    budgets: [],
    permanent: false,
    why: `Pod ${podName(pod)} cannot finish terminating: the kubelet is unreachable, and its grace period runs until ${formatTime(graceEnd)}.`,
    advice: 'Bring the kubelet back, wait, or confirm that the instance is off before you force the pod.',
    kubectl: ['describe', `node/${node.name}`],
  };
}

/** The scheduler lets it through a cordon, or is not asked. */
export function ignoresCordon({ workload }: ClusterNode, pod: Pod): boolean {
  const isBoundByOwner = Boolean(appOf(workload, pod)?.spec?.template?.spec?.nodeName);
  return (
    Boolean(controllerOf(pod)) &&
    (isBoundByOwner || tolerates(pod, { key: NODE_KEYS.unschedulable, effect: 'NoSchedule' }))
  );
}

function keepsComingBack(host: ClusterNode, pod: Pod, drainStartedAt: number): boolean {
  const isNew = (parseTime(pod.metadata.creationTimestamp) ?? 0) > drainStartedAt;
  return isNew && isClosed(host.cluster, host.node) && ignoresCordon(host, pod);
}
