import type { ClusterNode } from '../../analysis/cluster-node.ts';
import { isRuntimeDown, isUnreachable, restartRuntime } from '../../analysis/kubelets.ts';
import { pluginFaultOn } from '../../analysis/node-plugins.ts';
import { graceEndsAt, isFinished, isTerminating, podName } from '../../analysis/pods.ts';
import { driversOf } from '../../analysis/volumes.ts';
import type { Pod } from '../../model/builtin-objects.ts';
import { present } from '../../model/collections.ts';
import type { PreflightItem } from '../../model/report.ts';
import { formatTime, SECOND } from '../../model/time.ts';
import { listOf } from '../../model/words.ts';
import { mayLeaveUndrained, type PreflightOptions, topic } from './item.ts';

const names = (pods: readonly Pod[]) => listOf(pods.map(podName));

/** An eviction only asks. The kubelet has to stop the pod and unmount its volumes, and the pod stays until it has. */
export function kubeletItems(host: ClusterNode, evicted: readonly Pod[], options: PreflightOptions): PreflightItem[] {
  const { workload, node } = host;
  if (isUnreachable(workload, node)) return [];
  const running = evicted.filter((pod) => !isFinished(pod));
  const unevicted = running.filter((pod) => !isTerminating(pod));
  const faultOf = (pod: Pod) => pluginFaultOn(workload, node, driversOf(workload, pod));
  const fault = running.map(faultOf).find(Boolean);
  const wayOut = wayOutOf(host, options);
  return present([
    isRuntimeDown(node) &&
      unevicted.length > 0 &&
      topic('pods').stop(
        `the container runtime of Node ${node.name} is down, so nothing can stop ${names(unevicted)}`,
        `${restartRuntime(node)}${wayOut}`,
      ),
    fault &&
      topic('volumes').stop(
        `${fault.why}, so ${names(running.filter(faultOf))} would stop, keep its volume and stay down`,
        `${fault.advice}${wayOut}`,
      ),
    ...graceItems(host, running, options),
  ]);
}

function wayOutOf({ cluster, machine }: ClusterNode, { intent }: PreflightOptions): string {
  const allow = [{ action: 'skip-drain', what: undefined }] as const;
  return mayLeaveUndrained(cluster, machine, { intent: intent === 'forecast' ? 'delete' : intent, allow })
    ? ' Or delete it with --allow skip-drain --allow skip-detach, which ends the instance first and then frees its volumes.'
    : '';
}

/** The API server takes a shorter grace period for a pod that is terminating, but a kubelet keeps to the first. */
function graceItems({ workload }: ClusterNode, pods: readonly Pod[], { gracePeriodSeconds }: PreflightOptions) {
  if (gracePeriodSeconds === undefined) return [];
  return pods.flatMap((pod) => {
    const end = graceEndsAt(pod) ?? 0;
    if (end <= workload.now + gracePeriodSeconds * SECOND) return [];
    return topic('pods').warn(
      `--grace-period cannot shorten the grace period of ${podName(pod)}, which has begun and ends at ${formatTime(end)}`,
      'To end it sooner, stop its containers on the Node.',
    );
  });
}
