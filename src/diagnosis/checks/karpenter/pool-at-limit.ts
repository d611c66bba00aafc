import { describeLimits, limitsReached, machinesOf, takersOf, waitingFor } from '../../../analysis/node-pools.ts';
import { kubectlTarget } from '../../../model/command-line.ts';
import type { PendingPod, Provisioner } from '../../../model/provisioning.ts';
import { listOf } from '../../../model/words.ts';
import type { Candidate, Check } from '../check.ts';
import { earliest, podRefs, waitingLine } from './waiting.ts';

export const poolAtLimit: Check = {
  explanation: {
    name: 'pool-at-limit',
    title: 'Pods wait for a NodePool that is at its limits',
    when: 'A pod is unschedulable, the NodePool could take it by its labels and taints, and `spec.limits` leave no room for another Node.',
    notWhen: 'No pod waits, or another NodePool can launch a Node for it.',
    causes: ['Demand has outgrown the limits.', 'NodeClaims that are stuck use up the limits.'],
    repair: 'Raise the limits, or reduce the demand.',
    actions: [],
  },
  find: (cluster, commands) =>
    (cluster.provisioners ?? []).flatMap((provisioner, _, all): Candidate | [] => {
      const { ref, limits } = provisioner;
      if (limits.length === 0 || provisioner.fault) return [];
      const starved = waitingFor(provisioner).filter((pending) =>
        isStarvedBy(provisioner, pending, takersOf(all).get(pending)),
      );
      const [first] = starved;
      if (!first) return [];
      const reached = limitsReached(provisioner, first.pod);
      const idle = machinesOf(cluster, provisioner).filter(({ startup, joined }) => startup ?? !joined);
      return {
        severity: 'error',
        since: earliest(starved),
        patience: 'stuck-after',
        subject: ref,
        related: podRefs(starved),
        state: 'at limit',
        summary: `Its limits leave no room for another Node (${describeLimits(reached.length > 0 ? reached : limits)}).`,
        evidence: [
          waitingLine(starved),
          idle.length > 0 && `Counted toward the limits, but not usable: ${listOf(idle.map(({ name }) => name))}.`,
        ],
        actor: 'platform',
        advice: 'Raise spec.limits, or reduce the demand.',
        command: commands.management('edit', ...kubectlTarget(ref)),
      };
    }),
};

/** The controller's Event settles it. That expires, so the figures count too, where no other pool is left to try. */
function isStarvedBy(provisioner: Provisioner, { pod, fullPools }: PendingPod, takers: readonly Provisioner[] = []) {
  if (fullPools.includes(provisioner.ref.name)) return true;
  const isFull = (one: Provisioner) => limitsReached(one, pod).length > 0;
  return isFull(provisioner) && takers.every((other) => other.fault !== undefined || isFull(other));
}
