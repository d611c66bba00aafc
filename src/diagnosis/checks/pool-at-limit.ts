import { describeLimits, limitsReached, machinesOf, takersOf, waitingFor } from '../../analysis/node-pools.ts';
import { kubectlTarget } from '../../model/command-line.ts';
import type { NodePool, PendingPod } from '../../model/node-pool.ts';
import { listOf } from '../../model/words.ts';
import type { Candidate, Check } from './check.ts';
import { earliest, podRefs, waitingLine } from './waiting-pods.ts';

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
  explainedBy: ['controller-down'],
  find: (cluster, commands) =>
    (cluster.nodePools ?? []).flatMap((nodePool, _, all): Candidate | [] => {
      const { ref, limits } = nodePool;
      if (limits.length === 0 || nodePool.fault) return [];
      const starved = waitingFor(nodePool).filter((pending) =>
        isStarvedBy(nodePool, pending, takersOf(all).get(pending)),
      );
      const [first] = starved;
      if (!first) return [];
      const reached = limitsReached(nodePool, first.pod);
      const idle = machinesOf(cluster, nodePool).filter(({ startup, joined }) => startup ?? !joined);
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
function isStarvedBy(nodePool: NodePool, { pod, fullPools }: PendingPod, takers: readonly NodePool[] = []) {
  if (fullPools.includes(nodePool.ref.name)) return true;
  const isFull = (one: NodePool) => limitsReached(one, pod).length > 0;
  return isFull(nodePool) && takers.every((other) => other.fault !== undefined || isFull(other));
}
