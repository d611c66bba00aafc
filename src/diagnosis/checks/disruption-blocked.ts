import { budgetBlock } from '../../analysis/budgets.ts';
import { clusterNodeOf } from '../../analysis/cluster-node.ts';
import { describeHold, holdOnNode } from '../../analysis/holds.ts';
import {
  allowedBy,
  describeBudget,
  describeLimits,
  isStanding,
  limitsReached,
  machinesOf,
} from '../../analysis/node-pools.ts';
import { tolerates } from '../../analysis/placement.ts';
import { holdOn, podName, podsOn } from '../../analysis/pods.ts';
import { type Cluster, nodeOf } from '../../model/cluster.ts';
import { present } from '../../model/collections.ts';
import { type CommandLine, kubectlTarget } from '../../model/command-line.ts';
import type { Machine } from '../../model/machine.ts';
import type { Disruption, DisruptionBudget, NodePool } from '../../model/node-pool.ts';
import { controllerOf, refTo } from '../../model/object.ts';
import { whatWasRead } from '../../model/read.ts';
import { latest } from '../../model/time.ts';
import { agree, count, listOf, quote } from '../../model/words.ts';
import type { Candidate, Check } from './check.ts';

type Due = Machine & { readonly disruption: Disruption };
type Cause = Pick<Candidate, 'summary' | 'advice' | 'actor'> & Partial<Candidate>;

const COMMON = { severity: 'warning', patience: 'stuck-after', state: 'outdated' } as const;

export const disruptionBlocked: Check = {
  explanation: {
    name: 'disruption-blocked',
    title: 'Karpenter wants to replace a NodeClaim, and cannot',
    when: 'A NodeClaim has drifted, and something on its Node forbids the replacement. Or its NodePool has stopped replacing, which is one finding on the NodePool.',
    notWhen:
      "The NodePool keeps creating and deleting NodeClaims, or waits for its budget's schedule. A Node that only cannot be consolidated is never reported. With a schedule, drift is late only once a whole day, week or month of it has passed.",
    causes: [
      "A PodDisruptionBudget allows no eviction, or the Node or any pod on it, a DaemonSet's too, has `karpenter.sh/do-not-disrupt`.",
      "The NodePool's disruption budget is zero, or is spent on Nodes that are not Ready or will not finish deleting.",
      'No replacement can be launched.',
    ],
    repair: 'Remove the obstacle, and Karpenter goes on by itself.',
    actions: [],
  },
  explainedBy: ['controller-down', 'pool-not-ready', 'launch-loop'],
  find: (cluster, commands) => (cluster.nodePools ?? []).flatMap((pool) => blockedIn(cluster, pool, commands)),
};

function blockedIn(cluster: Cluster, pool: NodePool, commands: CommandLine): Candidate[] {
  const members = machinesOf(cluster, pool);
  const due = members.filter((machine): machine is Due => machine.disruption !== undefined);
  // Replacing a large pool takes hours, and is healthy for as long as it moves.
  const movedAt = members.reduce((last, { createdAt, deletion }) => latest(last, createdAt, deletion?.since), 0);
  const judged = due.map((machine) => ({ machine, cause: obstacleOn(cluster, machine, movedAt, commands) }));
  const onNodes = judged.flatMap(({ machine: { ref, disruption }, cause }): Candidate | [] =>
    cause
      ? {
          ...COMMON,
          since: disruption.since,
          subject: ref,
          ...cause,
          summary: `It has ${disruption.why}, but is not replaced. ${cause.summary}`,
        }
      : [],
  );
  const free = judged.flatMap(({ machine, cause }) => (cause ? [] : machine));
  const [first] = free.toSorted((a, b) => a.disruption.since - b.disruption.since);
  if (!first || cluster.partial) return onNodes;
  const cause = obstacleIn(
    cluster,
    pool,
    members.filter(({ countsForBudgets }) => countsForBudgets),
    first,
  );
  const have = agree(free.length, 'has', 'have');
  const onPool: Candidate = {
    ...COMMON,
    since: latest(first.disruption.since, movedAt),
    subject: pool.ref,
    command: commands.management(
      cause.reason?.startsWith('NodePoolBudget') ? 'edit' : 'describe',
      ...kubectlTarget(pool.ref),
    ),
    ...cause,
    related: [...free.map(({ ref }) => ref), ...(cause.related ?? [])],
    summary: `${count(free.length, cluster.dialect.machineKind.kind)} ${have} ${first.disruption.why}, and none is being replaced. ${cause.summary}`,
    evidence: [`Waiting: ${listOf(free.map(({ name }) => name))}.`, ...(cause.evidence ?? [])],
  };
  return [...onNodes, onPool];
}

function obstacleOn(cluster: Cluster, machine: Due, movedAt: number, commands: CommandLine): Cause | undefined {
  const host = clusterNodeOf(cluster, machine);
  const style = cluster.dialect.traits.drainStyle;
  if (!host || !style || machine.disruption.isUnderWay) return undefined;
  const { node, workload } = host;
  const onNode = holdOnNode(host);
  if (onNode) {
    const advice = 'Remove the annotation, unless the Node is meant to stay as it is.';
    return {
      reason: 'DoNotDisruptNode',
      related: [node.ref],
      summary: `Its Node ${node.name} has ${onNode}.`,
      actor: 'platform',
      advice,
      command: commands.workload(cluster, 'annotate', `node/${node.name}`, `${style.holdAnnotation}-`),
    };
  }
  // With a terminationGracePeriod, drift overrides what pods and their budgets ask for.
  const pods = machine.forcesAfterMs === undefined ? whatWasRead(podsOn(workload, node)) : [];
  const causes = pods.flatMap((pod): Cause | [] => {
    const related = [node.ref, refTo(pod)];
    // The annotation counts also on a pod that no drain would evict (ValidatePodsDisruptable).
    const [hold, owner] = [holdOn(pod, style, workload.now), controllerOf(pod)];
    if (hold) {
      const isDaemon = owner?.kind === 'DaemonSet';
      const remove = isDaemon
        ? ['edit', `daemonset/${owner.name}`]
        : ['annotate', `pod/${pod.metadata.name}`, `${style.holdAnnotation}-`];
      const command = commands.workload(cluster, '-n', pod.metadata.namespace ?? '', ...remove);
      const advice = isDaemon
        ? `Remove the annotation from the template of DaemonSet ${owner.name}, whose pods never finish.`
        : 'Let the pod finish, or remove the annotation.';
      const summary = `${describeHold(`Pod ${podName(pod)}`, hold)}.`;
      return {
        reason: 'DoNotDisruptPod',
        related,
        summary,
        actor: 'app owner',
        advice,
        command,
        notBefore: hold.until ?? 0,
      };
    }
    const block = owner?.kind !== 'Node' && !tolerates(pod, style.taint) && budgetBlock(workload, pod);
    if (!block) return [];
    return {
      reason: 'DisruptionBudget',
      variant: block.budgets.map(({ metadata }) => metadata.name).join(),
      related: [...related, ...block.budgets.map(refTo)],
      // A budget is often spent for a moment by the replacement before this one.
      since: latest(machine.disruption.since, block.permanent ? undefined : movedAt),
      summary: `Pod ${podName(pod)} cannot be evicted. ${block.why}`,
      actor: block.actor ?? 'app owner',
      advice: block.advice,
      command: commands.workload(cluster, ...block.kubectl),
    };
  });
  const [first, ...others] = causes.sort((a, b) => latest(0, a.since, a.notBefore) - latest(0, b.since, b.notBefore));
  return (
    first && {
      ...first,
      evidence: [...new Set(others.map(({ summary }) => summary))].filter((text) => text !== first.summary),
    }
  );
}

function obstacleIn(cluster: Cluster, pool: NodePool, members: readonly Machine[], { disruption }: Due): Cause {
  const allowed = (budget: DisruptionBudget) => allowedBy(budget, members.length);
  const [strictest] = pool.budgets.filter(isStanding).sort((a, b) => allowed(a) - allowed(b));
  const actor = 'platform';
  if (strictest && allowed(strictest) === 0) {
    const summary = `Its disruption budget (${describeBudget(strictest)}) never allows one.`;
    return {
      reason: 'NodePoolBudgetZero',
      summary,
      actor,
      advice: `Relax the budget, or replace the ${cluster.dialect.machineKind.kind}s by hand.`,
    };
  }

  const spenders = members.filter((one) => one.deletion ?? nodeOf(cluster, one)?.ready !== 'True');
  if (strictest && spenders.length >= allowed(strictest)) {
    const names = spenders.map(({ name, deletion }) => `${name} (${deletion ? 'deleting' : 'its Node is not Ready'})`);
    return {
      reason: 'NodePoolBudgetSpent',
      related: spenders.map(({ ref }) => ref),
      summary: `Its disruption budget (${describeBudget(strictest)}) allows ${allowed(strictest)} at a time, and is spent on ${listOf(names)}.`,
      actor,
      advice: 'Get those fixed or deleted, or raise the budget.',
    };
  }

  const scheduled = pool.budgets.find((budget) => allowed(budget) <= spenders.length);
  const full = limitsReached(pool);
  const [why = 'Nothing is visibly in the way.'] = present([
    full.length > 0 && `Its limits leave no room for a replacement (${describeLimits(full)}).`,
    disruption.isUnderWay && 'The replacement that it waits for has not become usable.',
    scheduled &&
      `Its disruption budget (${describeBudget(scheduled)}) allows none for part of the time, and a whole cycle has passed.`,
  ]);
  return {
    notBefore: disruption.since + (scheduled?.window?.periodMs ?? 0),
    summary: why,
    evidence: [disruption.reported && `${cluster.dialect.title} says: ${quote(disruption.reported)}`],
    actor,
    advice: 'Check that the pool can launch a Node which the pods fit on, and that its budgets leave time for that.',
  };
}
