import type { Pod } from '../model/builtin-objects.ts';
import type { Workload } from '../model/cluster.ts';
import type { Node } from '../model/node.ts';
import { conditionOf } from '../model/object.ts';
import { whatWasRead } from '../model/read.ts';
import { readRecord } from '../model/records.ts';
import { parseTime } from '../model/time.ts';
import { heartbeats } from './leases.ts';
import { claimsOf, isTerminating, podsOn, waitingReasonOf } from './pods.ts';

/** Nothing is heard of the kubelet. That does not say that its pods have stopped. */
export function isUnreachable(workload: Workload, node: Node): boolean {
  return node.ready === 'Unknown' || !heartbeats(workload, node);
}

/** The kubelet's own words (pkg/kubelet/runtime.go). Its pods run on, and nothing can stop them. */
export function isRuntimeDown({ ready, readyMessage = '' }: Node): boolean {
  return ready === 'False' && /container runtime (is down|not ready)|PLEG is not healthy/.test(readyMessage);
}

export const restartRuntime = ({ name }: Node) =>
  `Restart the container runtime on ${name}. Its pods run on meanwhile.`;

/** Pods can still be stopped, and those on the host's network started. */
export function lacksNetworkPlugin({ ready, readyMessage = '' }: Node): boolean {
  return ready === 'False' && /NetworkPluginNotReady|NetworkReady=false/.test(readyMessage);
}

/** A kubelet creates no container until the pod's volumes are mounted. */
export function podsAwaitingVolumes(workload: Workload, node: Node): Pod[] {
  return whatWasRead(podsOn(workload, node)).filter(
    (pod) =>
      pod.status?.phase === 'Pending' &&
      !isTerminating(pod) &&
      claimsOf(pod).length > 0 &&
      conditionOf(pod.status.conditions, 'PodReadyToStartContainers')?.status !== 'True' &&
      /^(ContainerCreating|PodInitializing|)$/.test(waitingReasonOf(pod) ?? ''),
  );
}

/** Such a kubelet cannot attach a CSI volume, whatever the Node's annotation says. */
export function attachesItself({ kubelets }: Workload, node: Node): boolean {
  const config = kubelets.get(node.name);
  return config?.read === true && config.value.enableControllerAttachDetach === false;
}

/** When this plugin added the attach/detach annotation without knowing the kubelet's setting. */
export function annotatedAt({ annotations }: Node): number | undefined {
  return parseTime(readRecord('annotated', annotations)?.at);
}
