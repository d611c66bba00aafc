import type { Action } from '../model/action.ts';
import { type Cluster, nodeOf } from '../model/cluster.ts';
import { present, uniqueBy } from '../model/collections.ts';
import type { CommandLine } from '../model/command-line.ts';
import type { DeletingMachine } from '../model/machine.ts';
import { keyOf, refTo } from '../model/object.ts';
import { firstUnread, whatWasRead } from '../model/read.ts';
import { count, listOf, quote } from '../model/words.ts';
import { removeFinalizer } from '../policy/actions/finalizer.ts';
import { skipDrain } from '../policy/actions/machine.ts';
import { outOfService } from '../policy/actions/node.ts';
import { deletePod, drain, forceDeletePod } from '../policy/actions/pod.ts';
import { appsDown, appsOf } from '../policy/apps.ts';
import { KUBELET_SLACK_MS, type Obstacle, obstacleOf } from '../policy/drain-obstacles.ts';
import {
  currentBatch,
  graceEndsAt,
  type Host,
  hostOf,
  isTerminating,
  podName,
  podsLeft,
  unreadDrainRules,
} from '../policy/pods.ts';
import { stepStartedAt } from '../policy/progress.ts';
import { type Candidate, type Check, deadlineOf, deletingAt } from './check.ts';

export const drainBlocked: Check = {
  explanation: {
    name: 'drain-blocked',
    title: 'A pod will not leave the Node of a deleting Machine',
    when: 'The controller is draining, and a pod stays. The finding names each pod and why.',
    notWhen:
      'The pod is within its grace period, or a drain label or MachineDrainRule skips it or waits for it to complete.',
    causes: [
      'A PodDisruptionBudget allows no eviction: too few replicas, unready pods, or a pod pinned to the Node.',
      'An operator such as Longhorn, CloudNativePG or Rook holds the pod with a budget until its data is safe.',
      'Two budgets select one pod, which the API server then never evicts.',
      'A finalizer holds the pod, or the kubelet is dead and cannot stop it.',
      'The pod tolerates the cordon and keeps coming back.',
      'A MachineDrainRule has an invalid selector, or a webhook refuses the eviction.',
    ],
    repair:
      "The application's owner removes the cause. Every way past a budget is dangerous, and runs only for a named Machine. None is offered past an operator's budget.",
    actions: ['drain', 'delete-pod', 'force-delete-pod', 'remove-finalizer', 'out-of-service', 'skip-drain'],
  },
  find: (cluster, commands) =>
    deletingAt(cluster, 'drain').flatMap((machine) => {
      const found = causeOf(cluster, machine, commands);
      if (!found) return [];
      const { keepsDrain, ...cause } = found;
      return {
        severity: 'error',
        since: stepStartedAt(machine, 'drain'),
        patience: 'stuck-after',
        subject: machine.ref,
        state: 'draining',
        ...cause,
        evidence: [...(cause.evidence ?? []), deadlineOf(machine, 'drain')],
        actions: [...(cause.actions ?? []), !keepsDrain && skipDrain(cluster, machine, nodeOf(cluster, machine))],
      };
    }),
};

type Cause = Pick<Candidate, 'summary' | 'actor' | 'advice'> &
  Partial<Candidate> & {
    /** Skipping the drain would defeat a safeguard, so it is not offered. */
    readonly keepsDrain?: boolean;
  };

function causeOf(cluster: Cluster, machine: DeletingMachine, commands: CommandLine): Cause | undefined {
  const invalidRule = whatWasRead(cluster.drainRules).find((rule) => rule.invalid);
  if (invalidRule) {
    return {
      patience: 'brief',
      summary: `MachineDrainRule ${invalidRule.name} has an invalid selector, which fails every drain in its namespace.`,
      actor: 'platform',
      advice: 'Mend or delete the rule.',
      command: commands.management('edit', `machinedrainrule/${invalidRule.name}`, '-n', cluster.namespace),
    };
  }

  const { drainError, message } = machine.deletion;
  const reported = drainError?.current ? drainError.message : message;
  const host = hostOf(cluster, machine);
  const left = host && podsLeft(host);
  const unread = firstUnread(cluster.workload, left);
  if (unread) {
    return {
      summary: `The drain has not finished${reported ? `: ${quote(reported)}` : ''}.`,
      evidence: [`Its pods were not read: ${unread.reason}.`],
      actor: 'platform',
      advice: 'Restore access to the workload cluster to see which pods stay.',
    };
  }

  const batch = currentBatch(whatWasRead(left)).flatMap(({ pod, fate }) => (fate === 'evict' ? pod : []));
  if (!host || batch.length === 0) return undefined;
  const obstacles = present(batch.map((pod) => obstacleOf(host, pod, stepStartedAt(machine, 'drain'))));
  const [first] = obstacles.toSorted((a, b) => Number(b.permanent) - Number(a.permanent));
  if (first) return blockedBy(host, first, obstacles, commands);

  const unevicted = batch.filter((pod) => !isTerminating(pod));
  const common = { related: [host.node.ref, ...batch.map(refTo)], actor: 'operator' } as const;
  if (unevicted.length === 0) {
    return {
      ...common,
      notBefore: Math.max(...batch.map((pod) => graceEndsAt(pod) ?? 0)) + KUBELET_SLACK_MS,
      summary: `${count(batch.length, 'pod')} terminating within the grace period.`,
      advice: 'Wait.',
    };
  }
  return {
    ...common,
    summary: `The controller has not evicted ${listOf(unevicted.map(podName))}, though no budget ${host.workload.budgets.read ? 'is in the way' : 'could be read'}.`,
    evidence: [reported && `It says: ${quote(reported)}`],
    advice: 'It may be backing off, or a webhook may refuse. Evicting from here shows which.',
    actions: [drain(host.node)],
  };
}

function blockedBy(host: Host, first: Obstacle, obstacles: readonly Obstacle[], commands: CommandLine): Cause {
  const pods = obstacles.map(({ pod }) => pod);
  const involved = [host.node.ref, ...obstacles.flatMap(({ pod, budgets }) => [pod, ...budgets].map(refTo))];
  const unreadRules = unreadDrainRules(host);
  const isKubelet = first.cause === 'dead-kubelet' || first.cause === 'slow-kubelet';
  return {
    patience: first.permanent ? 'brief' : 'stuck-after',
    keepsDrain: obstacles.some(({ liftedBy }) => liftedBy),
    related: uniqueBy(involved, keyOf),
    summary: first.why,
    evidence: [
      ...uniqueBy(obstacles, ({ why }) => why).flatMap(({ why, advice }) =>
        why === first.why ? [] : `${why} ${advice}`,
      ),
      unreadRules && `A drain rule may exempt its pods, and not all was read: ${unreadRules.reason}.`,
      !host.node.cordoned && 'The Node is not cordoned, so the controller may not have begun.',
      (pods.length > 1 || !first.why.includes(podName(first.pod))) && `Blocked: ${listOf(pods.map(podName))}.`,
    ],
    actor: isKubelet ? 'platform' : 'app owner',
    advice: first.advice,
    command: commands.workload(host.cluster, ...first.kubectl),
    appsDown: appsDown(appsOf(host.workload, pods)),
    actions: [
      ...(unreadRules || host.cluster.controller.uncollected ? [] : obstacles.flatMap(waysPast)),
      obstacles.some(({ cause }) => cause === 'dead-kubelet') && outOfService(host.node),
    ],
  };
}

function waysPast({ cause, pod, liftedBy }: Obstacle): (Action | undefined)[] {
  const { finalizers = [] } = pod.metadata;
  switch (cause) {
    case 'budget':
      return liftedBy ? [] : [deletePod(pod)];
    case 'finalizer':
      return finalizers.map((name) => removeFinalizer({ target: refTo(pod), side: 'workload', finalizers }, name));
    case 'dead-kubelet':
    case 'slow-kubelet':
      return [forceDeletePod(pod)];
    case 'returns':
      return [];
  }
}
