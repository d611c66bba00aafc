import { clusterNodeOf } from '../../analysis/cluster-node.ts';
import { isFinished, isReady, podName, podsOn } from '../../analysis/pods.ts';
import type { Pod } from '../../model/builtin-objects.ts';
import type { Startup } from '../../model/node-pool.ts';
import { refTo } from '../../model/object.ts';
import { describeObservation } from '../../model/observation.ts';
import { whatWasRead } from '../../model/read.ts';
import { listOf, quote } from '../../model/words.ts';
import type { Candidate, Check } from './check.ts';

const ADVICE: Readonly<Record<Startup['waitsFor'], string>> = {
  ready: 'Get the Node Ready: check its network plugin, container runtime and kubelet.',
  taints:
    'Check that the DaemonSet which removes the taint tolerates it and runs there, or drop the startup taint from the NodePool.',
  resources:
    'Check that the device plugin or driver which provides the resource tolerates the taints of the Node, and runs there.',
};

export const neverInitialized: Check = {
  explanation: {
    name: 'never-initialized',
    title: "A NodeClaim's Node has registered, but never became usable",
    when: 'The NodeClaim is not `Initialized` long after its Node registered. Karpenter waits for that without a timeout. Meanwhile it launches no other Node for the pods that are meant for this one, and never consolidates it.',
    notWhen: 'The Node is young, or the NodeClaim is deleting.',
    causes: [
      'A startup taint stays, since the DaemonSet that removes it does not run.',
      'No device plugin advertises a resource that was asked for, such as a GPU.',
      'The Node never became Ready, often for lack of a network plugin.',
    ],
    repair: 'Fix what is reported. A replacement would wait the same way.',
    actions: [],
  },
  explainedBy: ['controller-down'],
  logs: ['controller'],
  find: (cluster, commands) =>
    cluster.machines.flatMap((machine): Candidate | [] => {
      const { startup } = machine;
      const host = startup && clusterNodeOf(cluster, machine);
      if (!startup || !host) return [];
      const { node, workload } = host;
      const unready = whatWasRead(podsOn(workload, node)).filter((pod) => !isReady(pod) && !isFinished(pod));
      return {
        severity: 'error',
        since: startup.since,
        patience: 'stuck-after',
        subject: machine.ref,
        related: [node.ref, ...unready.map(refTo)],
        state: 'initializing',
        summary: `Its Node ${node.name} has registered, but is not initialized: ${describeObservation(startup.reported)}.`,
        quotes: startup.reported,
        evidence: [
          node.ready !== 'True' && `The Node is not Ready${node.readyMessage ? `: ${quote(node.readyMessage)}` : ''}.`,
          unready.length > 0 && `Not Ready on that Node: ${listOf(unready.map(withReason))}.`,
          `${cluster.dialect.title} waits for this without a timeout.`,
        ],
        actor: 'platform',
        advice: ADVICE[node.ready === 'True' ? startup.waitsFor : 'ready'],
        command: commands.workload(cluster, 'describe', `node/${node.name}`),
      };
    }),
};

function withReason(pod: Pod): string {
  const reason = pod.status?.containerStatuses?.find(({ state }) => state?.waiting?.reason)?.state?.waiting?.reason;
  return reason ? `${podName(pod)} (${reason})` : podName(pod);
}
