import type { Pod } from '../../model/builtin-objects.ts';
import type { Workload } from '../../model/cluster.ts';
import { controllerOf, refTo } from '../../model/object.ts';
import type { KeepReason } from '../../model/scale-down.ts';
import { formatTime, parseTime, SECOND } from '../../model/time.ts';
import { listOf } from '../../model/words.ts';
import { budgetName, budgetsSelecting } from '../budgets.ts';
import { graceEndsAt, isFinished, isMirror, podName } from '../pods.ts';
import type { Settings } from './settings.ts';

const KEY = 'cluster-autoscaler.kubernetes.io';
const SAFE_TO_EVICT = `${KEY}/safe-to-evict`;
const SAFE_VOLUMES = `${KEY}/safe-to-evict-local-volumes`;
const BUILT_IN_CONTROLLERS = ['ReplicationController', 'Job', 'ReplicaSet', 'StatefulSet'];

export interface Rules extends Settings {
  /** From 1.33 on, a pod of kube-system blocks only while it is young. */
  readonly evictsOldSystemPods: boolean;
}

export const isDaemon = (pod: Pod) =>
  controllerOf(pod)?.kind === 'DaemonSet' || pod.metadata.annotations?.[`${KEY}/daemonset-pod`] === 'true';

/** The autoscaler does not see a pod that has ended, is expendable, or should have terminated long ago. */
export function isCounted(pod: Pod, { expendableBelow }: Settings, now: number): boolean {
  const { priority = 0, terminationGracePeriodSeconds = 30 } = pod.spec ?? {};
  const isOverdue = (graceEndsAt(pod) ?? Infinity) + (terminationGracePeriodSeconds + 30) * SECOND < now;
  return !isFinished(pod) && priority >= expendableBelow && !isOverdue;
}

/** The rules and their order are those of simulator/drainability/rules. The first that applies decides. */
export function whyBlocks(workload: Workload, pod: Pod, rules: Rules): KeepReason | undefined {
  const { namespace, annotations = {}, creationTimestamp } = pod.metadata;
  if (isMirror(pod) || isDaemon(pod) || annotations[SAFE_TO_EVICT] === 'true') return undefined;
  const blocks = (reason: string, what: string, advice: string) => ({
    reason,
    text: `Pod ${podName(pod)} ${what}.`,
    advice,
    object: refTo(pod),
  });
  const annotate = `If it may be evicted, annotate it ${SAFE_TO_EVICT}=true.`;
  const owner = controllerOf(pod);
  if (!owner) return blocks('NotReplicated', 'has no controller that would recreate it', annotate);
  if (rules.keepsForCustomControllers && !BUILT_IN_CONTROLLERS.includes(owner.kind)) {
    return blocks(
      'NotReplicated',
      `belongs to a ${owner.kind}, a controller that the autoscaler does not know`,
      annotate,
    );
  }
  const budgets = budgetsSelecting(workload, pod);
  if (rules.keepsForSystemPods && namespace === 'kube-system' && workload.budgets.read && budgets.length === 0) {
    const until = rules.evictsOldSystemPods ? (parseTime(creationTimestamp) ?? Infinity) + rules.systemPodMs : Infinity;
    if (until < workload.now) return undefined;
    const how = until < Infinity ? `, which counts until ${formatTime(until)}` : '';
    return blocks(
      'UnmovableKubeSystemPod',
      `is in kube-system and has no PodDisruptionBudget${how}`,
      'Give it a budget.',
    );
  }
  if (annotations[SAFE_TO_EVICT] === 'false') {
    return blocks('NotSafeToEvictAnnotation', `has ${SAFE_TO_EVICT}=false`, 'Let it finish, or remove the annotation.');
  }
  const safe = annotations[SAFE_VOLUMES]?.split(',') ?? [];
  const local = (pod.spec?.volumes ?? []).filter(
    ({ name, hostPath, emptyDir }) => (hostPath ?? (emptyDir && emptyDir.medium !== 'Memory')) && !safe.includes(name),
  );
  if (rules.keepsForLocalStorage && local.length > 0) {
    const volumes = local.map(({ name, hostPath }) => `${hostPath ? 'hostPath' : 'emptyDir'} volume ${name}`);
    const names = [...safe, ...local.map(({ name }) => name)].join();
    const advice = `If that data may be lost, annotate the pod's template ${SAFE_VOLUMES}=${names}.`;
    return blocks('LocalStorageRequested', `has local storage: ${listOf(volumes)}`, advice);
  }
  const spent = budgets.find(({ status }) => (status?.disruptionsAllowed ?? 0) < 1);
  return (
    spent &&
    blocks(
      'NotEnoughPdb',
      `is under PodDisruptionBudget ${budgetName(spent)}, which allows no eviction`,
      'Give the application another Ready pod, or relax the budget.',
    )
  );
}
