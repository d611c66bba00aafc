import { takersOf, waitingFor } from '../../analysis/node-pools.ts';
import { podName } from '../../analysis/pods.ts';
import { workloadOf } from '../../model/cluster.ts';
import { present } from '../../model/collections.ts';
import { conditionOf } from '../../model/object.ts';
import { latest } from '../../model/time.ts';
import { quote } from '../../model/words.ts';
import type { Candidate, Check } from './check.ts';
import { earliest, podRefs, waitingLine } from './waiting-pods.ts';

export const podNotPlaced: Check = {
  explanation: {
    name: 'pod-not-placed',
    title: 'Karpenter sees room for a pod that the scheduler will not place',
    when: 'A pod stays unschedulable while Karpenter expects it to fit on a Ready Node, and so launches none for it.',
    notWhen: 'That Node is still coming up, or the pod waits for one that it has preempted.',
    causes: [
      'The scheduler applies a limit that Karpenter counts differently, such as the number of attached volumes.',
      'The pod has another scheduler, or a scheduler plugin that Karpenter does not know.',
    ],
    repair: 'Compare the two messages, and remove what the scheduler objects to. Restarting Karpenter changes nothing.',
    actions: [],
  },
  explainedBy: ['controller-down'],
  logs: ['controller'],
  find: (cluster, commands) =>
    (cluster.nodePools ?? []).flatMap((nodePool, _, all): Candidate | [] => {
      const disputed = waitingFor(nodePool).flatMap((pending) => {
        if (!pending.expectedOn || takersOf(all).get(pending)?.[0] !== nodePool) return [];
        const node = workloadOf(cluster)?.nodes.find(({ name }) => name === pending.expectedOn?.node);
        const machine = node && cluster.links.machineOf(node);
        // Only its Machine says whether a Ready Node is still coming up.
        if (machine ? machine.startup : cluster.partial) return [];
        // A Node that falls silent does not end the pod's wait.
        return node?.ready && node.ready !== 'False' ? { ...pending, node } : [];
      });
      const [first] = disputed;
      if (!first) return [];
      const { pod, node } = first;
      const message = conditionOf(pod.status?.conditions, 'PodScheduled')?.message;
      return {
        severity: 'warning',
        since: latest(earliest(disputed), node.createdAt),
        patience: 'stuck-after',
        subject: nodePool.ref,
        related: [node.ref, ...podRefs(disputed)],
        waitsFor: present([cluster.links.machineOf(node)?.ref]),
        state: 'not launching',
        summary: `${cluster.dialect.title} expects pod ${podName(pod)} to fit on Node ${node.name}, so it launches no Node. The scheduler does not place it there.`,
        evidence: [message && `The scheduler says: ${quote(message)}`, disputed.length > 1 && waitingLine(disputed)],
        actor: 'platform',
        advice: `Remove what the scheduler objects to. Or cordon Node ${node.name}, so that a new one is launched.`,
        command: commands.workload(cluster, '-n', pod.metadata.namespace ?? '', 'describe', `pod/${pod.metadata.name}`),
      };
    }),
};
