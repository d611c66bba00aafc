import { machinesOf, waitingFor } from '../../analysis/node-pools.ts';
import { podName } from '../../analysis/pods.ts';
import type { Cluster } from '../../model/cluster.ts';
import { present, uniqueBy } from '../../model/collections.ts';
import { kubectlTarget } from '../../model/command-line.ts';
import type { NodePool } from '../../model/node-pool.ts';
import { conditionOf, keyOf } from '../../model/object.ts';
import { describeObservation } from '../../model/observation.ts';
import { MINUTE } from '../../model/time.ts';
import { count, quote } from '../../model/words.ts';
import type { Candidate, Check } from './check.ts';
import { TO_READ_CONSOLE } from './controller-log.ts';
import { earliest, podRefs, waitingLine } from './waiting-pods.ts';

type Loop = Omit<Candidate, 'subject' | 'state' | 'actor'>;

/** Karpenter avoids an instance type that has run out for 3 minutes, so a pool that keeps trying fails this often. */
const RETRY_MS = 5 * MINUTE;
/** A scale-up can lose several NodeClaims at once and then fall back. Failures that go on for this long are a loop. */
const BURST_MS = 2 * MINUTE;
const SEVERAL = 3;

export const launchLoop: Check = {
  explanation: {
    name: 'launch-loop',
    title: 'A NodePool creates NodeClaims and gives them up, again and again',
    when: 'Two or more NodeClaims in a row have failed, or the NodePool has `NodeRegistrationHealthy=False`. Karpenter deletes such NodeClaims within minutes, so those that are gone are counted from their Events. It also fires when three Nodes have come and gone empty while one pod kept waiting. It is `info` once the pool has stopped trying.',
    notWhen: 'A later NodeClaim has registered its Node, as after a fallback to another instance type.',
    causes: [
      'The cloud has no capacity or quota for the instance types that the pool allows, or refuses the launch.',
      'The instances cannot join: a wrong role, user data, image or network.',
      'Each new NodeClaim counts as drifted at once.',
      'Karpenter expects a pod to fit on a Node on which the scheduler then does not place it.',
    ],
    repair: 'Fix what is reported. Deleting the NodeClaims changes nothing.',
    actions: [],
  },
  explainedBy: ['controller-down', 'pool-not-ready'],
  logs: ['console', 'controller'],
  find: (cluster, commands) =>
    (cluster.nodePools ?? []).flatMap((nodePool): Candidate | [] => {
      const loop = failing(cluster, nodePool) ?? unused(nodePool);
      const command = commands.management('describe', ...kubectlTarget(nodePool.ref));
      return loop ? { ...loop, subject: nodePool.ref, state: 'failing', actor: 'platform', command } : [];
    }),
};

function failing(cluster: Cluster, nodePool: NodePool): Loop | undefined {
  const { failedLaunches: failed, classRef } = nodePool;
  if (!failed) return undefined;
  const waiting = waitingFor(nodePool);
  const trying = machinesOf(cluster, nodePool).filter(({ joined, deletion }) => !joined && !deletion);
  const isOngoing = trying.length > 0 || waiting.length > 0 || cluster.now - failed.lastAt < RETRY_MS;
  const isSustained = failed.machines.length >= SEVERAL && failed.lastAt - failed.since >= BURST_MS;
  const [cause, ...more] = failed.reported;
  const { kind } = cluster.dialect.machineKind;
  const amount = failed.machines.length > 1 ? count(failed.machines.length, kind) : `${kind}s`;
  const related = [classRef, ...trying.map(({ ref }) => ref), ...failed.machines, ...podRefs(waiting)];
  return {
    severity: isOngoing ? 'error' : 'info',
    since: Math.min(failed.since, earliest(waiting)),
    patience: isSustained ? 'brief' : 'stuck-after',
    // A pod may have waited long for another reason.
    notBefore: failed.since + BURST_MS,
    related: uniqueBy(present(related), keyOf),
    summary: `Its last ${amount} failed, one after the other${cause ? `: ${describeObservation(cause)}` : ''}.`,
    quotes: cause,
    evidence: [
      ...more,
      ...trying
        .slice(0, 1)
        .map(
          ({ name, complaints }) =>
            `Trying now: ${[name, ...complaints.map((said) => describeObservation(said))].join(', ')}.`,
        ),
      waitingLine(waiting),
    ],
    onceRead: { console: "Check the NodeClass's role, user data and network." },
    advice: trying.some(({ provisionedAt }) => provisionedAt !== undefined)
      ? `Read the boot log of an instance before it is deleted: ${TO_READ_CONSOLE}. Check the NodeClass's role, user data and network.`
      : 'Fix what is reported. Where capacity or quota is short, allow more instance types or zones, or raise the quota.',
  };
}

/** Nodes that come and go are ordinary, unless a pod that they were launched for outlasts them all. */
function unused(nodePool: NodePool): Loop | undefined {
  const outlasted = (since: number) => nodePool.emptyLaunches.filter((at) => at >= since).length;
  const stranded = waitingFor(nodePool).filter(({ since, isRefused }) => !isRefused && outlasted(since) >= SEVERAL);
  const [first] = stranded;
  if (!first) return undefined;
  const message = conditionOf(first.pod.status?.conditions, 'PodScheduled')?.message;
  return {
    severity: 'error',
    since: earliest(stranded),
    patience: 'stuck-after',
    reason: 'NodesStayEmpty',
    related: podRefs(stranded),
    summary: `It has launched ${count(outlasted(first.since), 'Node')} and removed them as empty, while pod ${podName(first.pod)} still waits.`,
    evidence: [message && `The scheduler says: ${quote(message)}`, stranded.length > 1 && waitingLine(stranded)],
    advice:
      'Compare a new Node with what the pod asks for: its allocatable resources, and taints that the NodePool does not list.',
  };
}
