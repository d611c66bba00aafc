import { limitsReached, machinesOf, takersOf, waitingFor } from '../../analysis/node-pools.ts';
import type { Pod } from '../../model/builtin-objects.ts';
import { type Cluster, nodeOf } from '../../model/cluster.ts';
import { present } from '../../model/collections.ts';
import type { Machine } from '../../model/machine.ts';
import { hasTaint } from '../../model/node.ts';
import type { NodePool } from '../../model/node-pool.ts';
import { conditionOf } from '../../model/object.ts';
import { latest } from '../../model/time.ts';
import { quote } from '../../model/words.ts';
import type { Candidate, Check } from './check.ts';
import { logCommand } from './controller-log.ts';
import { earliest, podRefs, waitingLine } from './waiting-pods.ts';

export const controllerSilent: Check = {
  explanation: {
    name: 'controller-silent',
    title: 'Karpenter does not do what takes it seconds',
    when: 'A NodeClaim or its Node is deleting, and Karpenter has not passed that on to the other. Or a pod waits that a NodePool could take, and Karpenter neither launches a Node nor says why. This shows an outage also where its pod and its Lease cannot be seen.',
    notWhen: 'Its Lease or its Deployment shows that it is down, which is `controller-down`.',
    causes: [
      'It runs out of sight, as in EKS Auto Mode and AKS node auto-provisioning, and has stopped.',
      "It hangs, or the NodeClaim's class belongs to another provider's Karpenter, which is not running.",
    ],
    repair: 'Get Karpenter running. Removing its finalizer would leak the instance, or end it undrained.',
    actions: [],
  },
  unless: ['controller-down'],
  stopsController: true,
  logs: ['controller'],
  find(cluster, commands) {
    if (!cluster.nodePools) return [];
    const isVisible = cluster.controller.leases.length + cluster.controller.deployments.length > 0;
    const overdue = present([
      ...cluster.machines.map((machine) => overdueOn(cluster, machine)),
      ...cluster.nodePools.map((nodePool) => unanswered(cluster, nodePool)),
    ]);
    return overdue.map((one) => ({
      severity: 'error',
      patience: 'stuck-after',
      state: 'ignored',
      actor: 'platform',
      onceRead: { controller: 'If its controller stays idle, restart it.' },
      advice: isVisible
        ? 'Its controller seems to be running. Read its log, and restart it.'
        : "Restart the controller if you run it. If the cloud runs it, ask the cloud's support.",
      command: logCommand(cluster, commands),
      ...one,
      evidence: [
        ...(one.evidence ?? []),
        !isVisible && 'Neither its Lease nor its Deployment can be seen, so it may be run by the cloud.',
      ],
    }));
  },
};

type Overdue = Pick<Candidate, 'subject' | 'since' | 'summary'> & Partial<Candidate>;

function overdueOn(cluster: Cluster, machine: Machine): Overdue | undefined {
  const [node, { title, nodeFinalizers, traits }] = [nodeOf(cluster, machine), cluster.dialect];
  if (!node) return undefined;
  const about = { subject: machine.ref, related: [node.ref] };
  const { deletion } = machine;
  if (node.deletingSince === undefined) {
    if (deletion?.step !== 'unreported' || hasTaint(node, traits.drainStyle?.taint.key ?? '')) return undefined;
    return {
      ...about,
      since: deletion.since,
      summary: `It is deleting, but ${title} has not begun on Node ${node.name}.`,
    };
  }
  if (deletion || !node.finalizers.some((name) => nodeFinalizers.includes(name))) return undefined;
  return {
    ...about,
    since: node.deletingSince,
    summary: `Its Node ${node.name} is deleting, but ${title} has not begun on it.`,
  };
}

/** A pod that waits gets a NodeClaim, a nomination or a refusal within seconds. It is reported on the first pool that could take it. */
function unanswered(cluster: Cluster, nodePool: NodePool): Overdue | undefined {
  const ignored = waitingFor(nodePool).filter((pending) => {
    const takers = takersOf(cluster.nodePools ?? []).get(pending) ?? [];
    if (pending.isRefused !== false || pending.expectedOn || takers[0] !== nodePool) return false;
    return !takers.some((one) => isOccupied(cluster, one, pending.pod));
  });
  const [first] = ignored;
  if (!first) return undefined;
  const message = conditionOf(first.pod.status?.conditions, 'PodScheduled')?.message;
  return {
    severity: 'warning',
    subject: nodePool.ref,
    related: podRefs(ignored),
    since: machinesOf(cluster, nodePool).reduce((last, { createdAt }) => latest(last, createdAt), earliest(ignored)),
    summary: `It could take pods that wait, but ${cluster.dialect.title} launches no Node, and no condition or Event says why.`,
    evidence: [waitingLine(ignored), message && `The scheduler says: ${quote(message)}`],
    // It launches nothing at all while one NodeClaim has no provider ID.
    waitsFor: cluster.machines.flatMap(({ ref, providerId }) => (providerId ? [] : ref)),
  };
}

/** Another check speaks for such a pool, or it has a Node on the way. */
function isOccupied(cluster: Cluster, nodePool: NodePool, pod: Pod): boolean {
  const { fault, failedLaunches, emptyLaunches } = nodePool;
  const isStarting = machinesOf(cluster, nodePool).some(({ joined, startup }) => startup ?? !joined);
  return (
    Boolean(fault ?? failedLaunches) ||
    emptyLaunches.length > 0 ||
    isStarting ||
    limitsReached(nodePool, pod).length > 0
  );
}
