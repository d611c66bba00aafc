import { removeFinalizer } from '../../actions/finalizer.ts';
import { skipDrain } from '../../actions/machine.ts';
import { failover, outOfService } from '../../actions/node.ts';
import { deletePod, drain, forceDeletePod } from '../../actions/pod.ts';
import { appsDown, appsOf } from '../../analysis/apps.ts';
import { type ClusterNode, clusterNodeOf, type MachineNode } from '../../analysis/cluster-node.ts';
import { webhookIn } from '../../analysis/complaints.ts';
import { idleGraceOf, KUBELET_SLACK_MS, type Obstacle, obstacleOf } from '../../analysis/drain-obstacles.ts';
import {
  blockersOfDrain,
  type DrainedNode,
  drainedNodesOf,
  evictedNow,
  firstOf,
  stillSince,
  subjectOf,
} from '../../analysis/drains.ts';
import { reportsDenial, webhookHold } from '../../analysis/eviction-webhooks.ts';
import {
  graceEndsAt,
  isClosed,
  isTerminating,
  podName,
  podsAbandoned,
  podsLeft,
  unreadDrainRules,
} from '../../analysis/pods.ts';
import { stepStartedAt } from '../../analysis/progress.ts';
import { singlePodApp, whyNoRestart } from '../../analysis/single-pods.ts';
import type { Action } from '../../model/action.ts';
import type { Pod } from '../../model/builtin-objects.ts';
import { type Cluster, nodeOf } from '../../model/cluster.ts';
import { present, uniqueBy } from '../../model/collections.ts';
import type { CommandLine } from '../../model/command-line.ts';
import type { DeletingMachine } from '../../model/machine.ts';
import type { Node } from '../../model/node.ts';
import { conditionOf, keyOf, qualifiedName, refTo } from '../../model/object.ts';
import { firstUnread, whatWasRead } from '../../model/read.ts';
import { formatTime, SECOND } from '../../model/time.ts';
import { ETCD_THROUGH_NODES } from '../../model/vendors.ts';
import { agree, count, listOf, quote } from '../../model/words.ts';
import { type Candidate, type Check, CONTROLLER_STOPPED, deadlineOf, deletingAt } from './check.ts';
import { withDrainer } from './outside-drain.ts';

export const drainBlocked: Check = {
  explanation: {
    name: 'drain-blocked',
    title: 'A pod will not leave a Node that is being drained',
    when: 'The controller, this plugin or somebody else is draining, and a pod stays. The finding names each pod and why, and says who drains and when they give up.',
    notWhen:
      'The pod is within its grace period, or a drain label or MachineDrainRule skips it or waits for it to complete. A cordoned Node that still has a pod which could be evicted only waits its turn.',
    causes: [
      'A PodDisruptionBudget allows no eviction: too few replicas, unready pods, or a pod pinned to the Node.',
      'An operator such as Longhorn, CloudNativePG or Rook holds the pod with a PodDisruptionBudget until its data is safe. Some begin only on a cordon, which Karpenter never sets.',
      'An admission policy or webhook denies the eviction, as the webhooks of KubeVirt and Strimzi do until they have moved the pod themselves.',
      'Two PodDisruptionBudgets select one pod, which the API server then never evicts.',
      'A finalizer holds the pod, or the kubelet is dead and cannot stop it.',
      'The container runtime is down, or the pod has exited and its volume cannot be unmounted.',
      'On OpenShift, another control-plane Node is cordoned, and the controller drains one at a time.',
      'The pod tolerates the cordon and keeps coming back.',
      'A MachineDrainRule has an invalid selector, or a webhook cannot be reached.',
    ],
    repair:
      "The application's owner removes the cause. Every way past a PodDisruptionBudget is dangerous, and runs only for a named Machine. None is offered past an operator's budget or a webhook's denial.",
    actions: ['drain', 'delete-pod', 'force-delete-pod', 'remove-finalizer', 'out-of-service', 'skip-drain'],
  },
  explainedBy: [...CONTROLLER_STOPPED, 'controller-silent', 'drain-repeated'],
  find: (cluster, commands) => [...ofDeletions(cluster, commands), ...ofNodeDrains(cluster, commands)],
};

const DRAINING = { severity: 'error', patience: 'stuck-after', state: 'draining' } as const;

function ofDeletions(cluster: Cluster, commands: CommandLine): Candidate[] {
  return deletingAt(cluster, 'drain').flatMap((machine) => {
    const found = causeOf(cluster, machine, commands);
    if (!found) return [];
    const { keepsDrain, ...cause } = found;
    return {
      ...DRAINING,
      since: stepStartedAt(machine, 'drain'),
      subject: machine.ref,
      ...cause,
      deadline: deadlineOf(machine, 'drain'),
      actions: [...(cause.actions ?? []), !keepsDrain && skipDrain(cluster, machine, nodeOf(cluster, machine))],
    };
  });
}

/** A pod that could be evicted is no finding: the drainer may have stopped, and other checks say so. */
function ofNodeDrains(cluster: Cluster, commands: CommandLine): Candidate[] {
  return drainedNodesOf(cluster).flatMap((host) => {
    const obstacles = blockersOfDrain(host);
    const first = firstOf(obstacles);
    if (!first) return [];
    const { by, since, outside } = host.drain;
    const cause = blockedBy(host, first, obstacles, commands);
    const found = { ...DRAINING, since, subject: subjectOf(host), needsNoController: true, ...cause };
    if (!outside) return found;
    return withDrainer(host, {
      ...found,
      ...restartAdvice(host, first, commands),
      since: stillSince(host, first),
      patience: by === 'cordon' ? 'stuck-after' : found.patience,
      evidence: [
        by === 'cordon' && 'Only pods that cannot leave are left on it, as after a drain that is stuck.',
        ...(cause.evidence ?? []),
      ],
      actions: cause.actions?.filter((action) => action && action.action !== 'drain'),
    });
  });
}

function restartAdvice(host: DrainedNode, { pod, permanent, budgets, advice }: Obstacle, commands: CommandLine) {
  const app = permanent && budgets.length === 1 ? singlePodApp(host, pod) : undefined;
  if (!app || whyNoRestart(host, app, pod)) return undefined;
  const command = commands.plugin('drain', host.cluster, subjectOf(host), '--restart-single-pods');
  return { advice: `${advice} Or move the pod without downtime, by a rolling restart.`, command };
}

/** A current controller passes over such pods within a retry. Cluster API v1.6, for one, waits five minutes. */
const RETRY_MS = 30 * SECOND;

function waitsForAbandoned(host: MachineNode, since: number, commands: CommandLine): Cause | undefined {
  const pods = podsAbandoned(host);
  if (pods.length === 0 || host.node.ready !== 'Unknown') return undefined;
  return {
    notBefore: Math.max(since, ...pods.map((pod) => graceEndsAt(pod) ?? 0)) + RETRY_MS,
    related: [host.node.ref, ...pods.map(refTo)],
    reason: 'KubeletDown',
    summary: `${listOf(pods.map(podName))} cannot finish terminating: Node ${host.node.name} is unreachable.`,
    actor: 'platform',
    advice: 'Bring the kubelet back, or wait: older controllers give up on such a pod after five minutes.',
    command: commands.workload(host.cluster, 'describe', `node/${host.node.name}`),
    appsDown: appsDown(appsOf(host.workload, pods)),
    actions: [failover(host.cluster, host.node)],
  };
}

type Cause = Pick<Candidate, 'reason' | 'summary' | 'actor' | 'advice'> &
  Partial<Candidate> & {
    /** Skipping the drain would defeat a safeguard, so it is not offered. */
    readonly keepsDrain?: boolean;
  };

function causeOf(cluster: Cluster, machine: DeletingMachine, commands: CommandLine): Cause | undefined {
  const invalidRule = whatWasRead(cluster.drainRules).find((rule) => rule.invalid);
  if (invalidRule) {
    return {
      patience: 'brief',
      reason: 'InvalidDrainRule',
      summary: `MachineDrainRule ${invalidRule.name} has an invalid selector, which fails every drain in its namespace.`,
      actor: 'platform',
      advice: 'Fix or delete the rule.',
      command: commands.management('edit', `machinedrainrule/${invalidRule.name}`, '-n', cluster.namespace),
    };
  }

  const { drainError, message } = machine.deletion;
  const reported = drainError?.current ? drainError.message : message;
  const host = clusterNodeOf(cluster, machine);
  const queued = host && waitsItsTurn(host, commands);
  if (queued) return queued;
  const left = host && podsLeft(host);
  const unread = firstUnread(cluster.workload, left);
  if (unread) {
    return {
      keepsDrain: reportsDenial(reported),
      reason: 'NotRead',
      summary: `The drain has not finished${reported ? `: ${quote(reported)}` : ''}.`,
      evidence: [`Its pods were not read: ${unread.reason}.`],
      actor: 'platform',
      advice: 'Restore access to the workload cluster to see which pods stay.',
    };
  }

  if (!host) return undefined;
  if (whatWasRead(left).length === 0) return waitsForAbandoned(host, stepStartedAt(machine, 'drain'), commands);
  const batch = evictedNow(whatWasRead(left));
  if (batch.length === 0) return undefined;
  const obstacleTo = (pod: Pod) => {
    const obstacle = obstacleOf(host, pod, stepStartedAt(machine, 'drain')) ?? idleGraceOf(host, pod);
    const hold = webhookHold(pod, reported);
    // Deleting a pod past its budget would go past the webhook too.
    return obstacle && hold ? { liftedBy: hold.liftedBy, ...obstacle } : (obstacle ?? hold);
  };
  const obstacles = present(batch.map(obstacleTo));
  // Skipping the drain would also end the pods whose turn has not come.
  const keepsDrain =
    reportsDenial(reported) ||
    whatWasRead(left).some(({ pod, drainBehavior }) => drainBehavior === 'evict' && obstacleTo(pod)?.liftedBy);
  const first = firstOf(obstacles);
  if (first) return { keepsDrain, ...blockedBy(host, first, obstacles, commands) };

  const unevicted = batch.filter((pod) => !isTerminating(pod));
  const common = { keepsDrain, related: [host.node.ref, ...batch.map(refTo)], actor: 'operator' } as const;
  if (unevicted.length === 0) {
    const graceEnd = Math.max(...batch.map((pod) => graceEndsAt(pod) ?? 0));
    return {
      ...common,
      notBefore: graceEnd + KUBELET_SLACK_MS,
      reason: 'PodsTerminating',
      summary: `${count(batch.length, 'pod')} terminating within the grace period, which ends at ${formatTime(graceEnd)}.`,
      advice: 'Wait.',
      actions: [failover(cluster, host.node)],
    };
  }
  const webhook = webhookIn(reported);
  return {
    ...common,
    reason: 'PodsNotEvicted',
    summary: `The controller has not evicted ${listOf(unevicted.map(podName))}, though no PodDisruptionBudget ${host.workload.budgets.read ? 'is in the way' : 'could be read'}.`,
    evidence: [reported && `It says: ${quote(reported)}`],
    advice: webhook
      ? `Find out why the webhook ${webhook} fails or refuses the eviction.`
      : 'It may be backing off, or a webhook may refuse. Evicting from here shows which.',
    onceRead: webhook ? undefined : { controller: 'Evicting from here shows whether an eviction is refused.' },
    outlastsRepair: webhook !== undefined,
    actions: [drain(host.node)],
  };
}

const CONTROL_PLANE_LABELS = ['node-role.kubernetes.io/control-plane', 'node-role.kubernetes.io/master'];

function waitsItsTurn({ cluster, workload, node }: MachineNode, commands: CommandLine): Cause | undefined {
  const isControlPlane = ({ labels }: Node) => CONTROL_PLANE_LABELS.some((key) => key in labels);
  const { drainsOneControlPlaneNodeAtATime } = cluster.dialect.traits;
  if (!drainsOneControlPlaneNodeAtATime || node.cordoned || !isControlPlane(node)) return undefined;
  const others = workload.nodes.filter((other) => other.cordoned && isControlPlane(other));
  const [other] = others;
  if (!other) return undefined;
  const leaving = cluster.links.machineOf(other);
  return {
    keepsDrain: true,
    related: [node.ref, ...others.map(({ ref }) => ref)],
    reason: 'OtherNodeCordoned',
    summary: `The controller drains one control-plane Node at a time, and ${listOf(others.map(({ name }) => name))} ${agree(others.length, 'is', 'are')} cordoned.`,
    actor: 'platform',
    advice: leaving?.deletion
      ? `Get the deletion of Machine ${leaving.name} to finish first.`
      : `Find out why ${other.name} is cordoned, such as for an update. Uncordon it once that is done and it is healthy.`,
    command: leaving?.deletion
      ? commands.plugin('doctor', cluster, leaving.ref)
      : commands.workload(cluster, 'describe', `node/${other.name}`),
  };
}

/** On K3s and RKE2 a kubelet talks to its own host's API server, which stops working once its etcd member is removed. */
function hasLeftEtcd({ conditions, annotations }: Node): boolean {
  const voter = conditionOf(conditions, 'EtcdIsVoter');
  return (
    (voter?.status === 'False' && voter.reason === 'NotAMember') ||
    Object.keys(annotations).some((key) => ETCD_THROUGH_NODES.removedAnnotation.test(key))
  );
}

const CUT_OFF = {
  why: 'Its etcd member was removed before the drain ended, which cuts off the kubelet while the host still runs.',
  advice:
    'Power the host off before you force the pod, whose containers may still write. A newer control-plane provider may remove the member only after the drain.',
};

const REASONS: Readonly<Record<Obstacle['cause'], string>> = {
  budget: 'DisruptionBudget',
  webhook: 'EvictionDenied',
  finalizer: 'PodFinalizer',
  'dead-kubelet': 'KubeletDown',
  runtime: 'RuntimeDown',
  'node-plugin': 'NodePluginDown',
  unmount: 'VolumeMounted',
  'slow-kubelet': 'PodNotStopping',
  returns: 'PodRecreated',
};

const ACTORS: Partial<Record<Obstacle['cause'], Cause['actor']>> = {
  'dead-kubelet': 'platform',
  runtime: 'platform',
  'node-plugin': 'storage',
  unmount: 'storage',
  'slow-kubelet': 'platform',
};

function blockedBy(host: ClusterNode, first: Obstacle, obstacles: readonly Obstacle[], commands: CommandLine): Cause {
  const pods = obstacles.map(({ pod }) => pod);
  const involved = [host.node.ref, ...obstacles.flatMap(({ pod, budgets }) => [pod, ...budgets].map(refTo))];
  const unreadRules = unreadDrainRules(host);
  const isCutOff = first.cause === 'dead-kubelet' && hasLeftEtcd(host.node);
  return {
    patience: first.permanent ? 'brief' : 'stuck-after',
    related: uniqueBy(involved, keyOf),
    reason: REASONS[first.cause],
    variant: first.budgets.map(({ metadata }) => qualifiedName(metadata)).join(),
    summary: isCutOff ? `${first.why} ${CUT_OFF.why}` : first.why,
    evidence: [
      ...uniqueBy(obstacles, ({ why }) => why).flatMap(({ why, advice }) =>
        why === first.why ? [] : `${why} ${advice}`,
      ),
      unreadRules && `A drain rule may exempt its pods, and not all was read: ${unreadRules.reason}.`,
      !host.drain?.outside &&
        !isClosed(host.cluster, host.node) &&
        'The Node is not cordoned, so the controller may not have begun.',
      (pods.length > 1 || !first.why.includes(podName(first.pod))) &&
        `The drain waits for ${agree(pods.length, 'pod', 'pods')} ${listOf(pods.map(podName))}.`,
    ],
    onceRead: first.cause === 'node-plugin' ? { 'node plugin': 'The pod can stop once the plugin runs.' } : undefined,
    actor: ACTORS[first.cause] ?? first.actor ?? 'app owner',
    advice: isCutOff ? CUT_OFF.advice : first.advice,
    command: commands.workload(host.cluster, ...first.kubectl),
    appsDown: appsDown(appsOf(host.workload, pods)),
    actions: [
      ...(unreadRules || host.cluster.controller.uncollected ? [] : obstacles.flatMap(waysPast)),
      obstacles.some(({ needsCordon }) => needsCordon) && drain(host.node),
      obstacles.some(({ cause }) => cause === 'dead-kubelet')
        ? outOfService(host.node, host.cluster)
        : failover(host.cluster, host.node),
    ],
  };
}

function waysPast({ cause, pod, liftedBy, permanent }: Obstacle): (Action | undefined)[] {
  const { finalizers = [] } = pod.metadata;
  switch (cause) {
    case 'budget':
      return liftedBy ? [] : [deletePod(pod, !permanent)];
    case 'finalizer':
      return finalizers.map((name) => removeFinalizer({ target: refTo(pod), side: 'workload', finalizers }, name));
    case 'dead-kubelet':
    case 'unmount':
    case 'slow-kubelet':
      return [forceDeletePod(pod)];
    case 'runtime':
    case 'node-plugin':
    case 'webhook':
    case 'returns':
      return [];
  }
}
