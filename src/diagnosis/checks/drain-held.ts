import { clusterNodeOf } from '../../analysis/cluster-node.ts';
import { describeHold } from '../../analysis/holds.ts';
import { podName, podsLeft } from '../../analysis/pods.ts';
import { refTo } from '../../model/object.ts';
import { whatWasRead } from '../../model/read.ts';
import { capitalize } from '../../model/words.ts';
import { type Candidate, type Check, deadlineOf, deletingAt } from './check.ts';

export const drainHeld: Check = {
  explanation: {
    name: 'drain-held',
    title: 'A pod that asks not to be disrupted holds up a deletion',
    when: 'A NodeClaim is deleting, and a pod on its Node has the annotation `karpenter.sh/do-not-disrupt`. Karpenter does not evict that pod, and waits for it.',
    notWhen: 'The annotation is a duration that has yet to run out, or the NodeClaim is not deleting.',
    causes: [
      'The NodeClaim expired, was interrupted or was deleted by hand. The annotation prevents none of those.',
      'The annotation is on a pod that never finishes.',
    ],
    repair: "The pod's owner lets it finish, or removes the annotation.",
    actions: [],
  },
  explainedBy: ['controller-down', 'controller-silent'],
  find: (cluster, commands) =>
    deletingAt(cluster, 'drain').flatMap((machine): Candidate | [] => {
      const host = clusterNodeOf(cluster, machine);
      const held = whatWasRead(host && podsLeft(host))
        .flatMap(({ pod, hold }) => (hold ? { pod, hold } : []))
        .sort((a, b) => (b.hold.until ?? Number.MAX_VALUE) - (a.hold.until ?? Number.MAX_VALUE));
      const [first] = held;
      if (!host || !first) return [];
      const [summary = '', ...more] = held.map(({ pod, hold }) => `${describeHold(`Pod ${podName(pod)}`, hold)}.`);
      const { since, message } = machine.deletion;
      const { namespace = '', name } = first.pod.metadata;
      return {
        severity: 'warning',
        since,
        patience: 'stuck-after',
        notBefore: first.hold.until ?? 0,
        subject: machine.ref,
        related: [host.node.ref, ...held.map(({ pod }) => refTo(pod))],
        state: 'draining',
        summary,
        evidence: [...more, message && `${capitalize(message)}.`],
        deadline: deadlineOf(machine, 'drain') ?? 'It has no terminationGracePeriod, so the wait has no end.',
        actor: 'app owner',
        advice: 'Let the pod finish, or remove the annotation to have it evicted.',
        command: commands.workload(
          cluster,
          '-n',
          namespace,
          'annotate',
          `pod/${name}`,
          `${cluster.dialect.traits.drainStyle?.holdAnnotation}-`,
        ),
      };
    }),
};
