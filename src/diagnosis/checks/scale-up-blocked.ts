import { AT_MAXIMUM, couldTake, HELD_BACK, type Waiting, waitingPodsOf } from '../../analysis/autoscaler/demand.ts';
import { type Group, groupsOf, platformNameOf } from '../../analysis/autoscaler/groups.ts';
import { isAtMaximum, isRunning, sizesOf } from '../../analysis/autoscaler/status.ts';
import { machinesOf } from '../../analysis/owners.ts';
import type { EventObject } from '../../model/builtin-objects.ts';
import { type Cluster, type Workload, workloadOf } from '../../model/cluster.ts';
import { leastBy, present } from '../../model/collections.ts';
import type { CommandLine } from '../../model/command-line.ts';
import { eventSpan } from '../../model/event.ts';
import { nodeGroupRef } from '../../model/node-group.ts';
import { firstUnread, whatWasRead } from '../../model/read.ts';
import { latest, MINUTE, parseTime } from '../../model/time.ts';
import { agree, count, quote } from '../../model/words.ts';
import type { Candidate, Check } from './check.ts';
import { earliest, podRefs, waitingLine } from './waiting-pods.ts';

/** The default of `--max-node-provision-time`. */
const PROVISION_MS = 15 * MINUTE;
/** The longest backoff, and the attempt after it. */
const CYCLE_MS = 30 * MINUTE + PROVISION_MS;
const TIMED_OUT = 'ScaleUpTimedOut';
const FAILURES: readonly (string | undefined)[] = [TIMED_OUT, 'FailedToScaleUpGroup', 'ScaleUpFailed'];

export const scaleUpBlocked: Check = {
  explanation: {
    name: 'scale-up-blocked',
    title: 'The cluster autoscaler cannot add Nodes to a group',
    when: "Its status ConfigMap or its Events show that the group's instances do not register, that the cloud refuses to create them, or that the group is unhealthy. Or the group is at its maximum size, and the autoscaler gives that as the reason why a pod waits.",
    notWhen:
      'A first attempt is under way, or a Node has joined the group since the last failure. A backoff that no pod waits for is `info`, since another group has taken over. Only a ConfigMap named `cluster-autoscaler-status` is read, and past 200 Nodes only in `kube-system`, unless a Node is named.',
    causes: [
      'New instances fail to boot, or cannot reach or authenticate to the API server.',
      'The cloud has no capacity of that type, or a quota or a subnet is used up.',
      'Demand has outgrown the maximum size.',
    ],
    repair: "Read a new instance's boot log, or act on the cloud's error. The autoscaler tries again by itself.",
    actions: [],
  },
  find(cluster, commands) {
    const workload = workloadOf(cluster);
    if (!workload || cluster.partial) return [];
    return groupsOf(cluster).flatMap((group) =>
      isRunning(group.autoscaler) ? (findIn(cluster, workload, group, commands) ?? []) : [],
    );
  },
};

type Cause = Pick<Candidate, 'reason' | 'since' | 'state' | 'summary' | 'advice'> & Partial<Candidate>;

/** What is known of a group beside its status. */
interface Facts {
  readonly group: Group;
  readonly now: number;
  /** The scale-ups that have failed since a Node last joined it. */
  readonly failures: readonly EventObject[];
  /** When a Node last joined it, or any group if its Nodes are not known. */
  readonly grewAt: number;
  /** The pods that it could take. Undefined when they were not read. */
  readonly waiting: readonly Waiting[] | undefined;
}

function findIn(cluster: Cluster, workload: Workload, group: Group, commands: CommandLine): Candidate | undefined {
  const facts = factsOf(cluster, workload, group);
  const cause = failingToGrow(facts) ?? unhealthy(facts) ?? atMaximum(facts);
  if (!cause) return undefined;
  const { autoscaler, owner, nodes, status } = group;
  const { target, ready, min, max } = sizesOf(status);
  const platformName = platformNameOf(group);
  const waiting = facts.waiting ?? [];
  const unready = nodes.filter(({ ready }) => ready !== 'True').map((node) => cluster.links.machineOf(node) ?? node);
  const unborn = owner ? machinesOf(cluster, owner).filter(({ joined }) => !joined) : [];
  const causes = cause.reason === 'AtMaximum' ? [] : [...unborn, ...(cause.reason === 'GroupUnhealthy' ? unready : [])];
  return {
    severity: 'warning',
    patience: 'stuck-after',
    subject: owner?.ref ?? nodeGroupRef(group.name),
    related: present([autoscaler.ref, platformName && nodeGroupRef(platformName), ...podRefs(waiting)]),
    waitsFor: present([...causes, cause.reason !== 'AtMaximum' && owner]).map(({ ref }) => ref),
    actor: 'platform',
    command: commands.workload(
      cluster,
      '-n',
      autoscaler.ref.namespace ?? '',
      'describe',
      `configmap/${autoscaler.ref.name}`,
    ),
    ...cause,
    evidence: [
      ...(cause.evidence ?? []),
      `Node group ${platformName ?? group.name} has ${ready} of ${count(target, 'Node')} Ready, and may have ${min} to ${max}.`,
      waitingLine(waiting),
    ],
  };
}

function factsOf(cluster: Cluster, workload: Workload, group: Group): Facts {
  const { name } = group.status;
  const isKnown = group.nodes.length > 0 || sizesOf(group.status).registered === 0;
  const grewAt = (isKnown ? group.nodes : workload.nodes)
    .filter(({ ready }) => ready === 'True')
    .reduce((last, { createdAt }) => Math.max(last, createdAt), 0);
  const failures = (workload.autoscaling?.events ?? []).filter(
    (event) =>
      FAILURES.includes(event.reason) &&
      event.message?.split(/:?\s+/).includes(name) &&
      eventSpan(event).lastAt > grewAt,
  );
  const pods = waitingPodsOf(workload);
  const waiting = whatWasRead(pods).filter(({ pod }) => couldTake(group, pod, groupsOf(cluster)));
  return { group, now: workload.now, failures, grewAt, waiting: firstUnread(pods) ? undefined : waiting };
}

function failingToGrow({ group, now, failures, grewAt, waiting }: Facts): Cause | undefined {
  const { scaleUp = {} } = group.status;
  const { target, min, registered, overdue } = sizesOf(group.status);
  const changedAt = parseTime(scaleUp.lastTransitionTime) ?? group.autoscaler.at;
  const spans = failures.map(eventSpan);
  const last = leastBy(failures, (event) => -eventSpan(event).lastAt);
  const times = spans.reduce((total, span) => total + span.times, 0);
  // A pod that the autoscaler has turned down for other reasons would not run there either.
  const starved = waiting?.filter(({ refusal }) => !refusal || HELD_BACK.test(refusal));
  const isBackedOff = scaleUp.status === 'Backoff';
  const isTrying = scaleUp.status === 'InProgress' && registered < target;
  const isWanted = isTrying || (starved?.length ?? 0) > 0;
  const keepsFailing = isWanted && times > 1 && spans.some(({ lastAt }) => now - lastAt < CYCLE_MS);
  if (!isBackedOff && !keepsFailing && overdue === 0) {
    const since = latest(changedAt, grewAt);
    return isTrying && now - since > PROVISION_MS
      ? { ...notRegistering(target - registered, since), patience: 'slow' }
      : undefined;
  }

  const { errorCode, errorMessage = last?.message } = scaleUp.backoffInfo ?? {};
  const failedAt = Math.min(changedAt, ...spans.map(({ firstAt }) => firstAt));
  const evidence = [
    isBackedOff && 'The autoscaler has backed off from the group, for up to 30 minutes at a time.',
    times > 1 && `Its Events show ${times} failed scale-ups.`,
  ];
  const isTimeout = errorCode ? errorCode === 'timeout' : last ? last.reason === TIMED_OUT : overdue > 0;
  const cause: Cause = isTimeout
    ? {
        ...notRegistering(overdue, failedAt - PROVISION_MS),
        evidence: [errorMessage && `The autoscaler says: ${quote(errorMessage)}`, ...evidence],
      }
    : {
        reason: 'ScaleUpFailed',
        variant: errorCode,
        since: failedAt,
        state: 'cannot grow',
        summary: `The cluster autoscaler fails to add instances to it${errorCode ? ` (${errorCode})` : ''}${errorMessage ? `: ${quote(errorMessage)}` : ''}.`,
        evidence,
        actor: 'provider',
        advice:
          "Check the group's activity in the cloud, and its quotas and capacity. Or let another group take the pods.",
      };
  if (!starved || registered < min || (isTimeout && (overdue > 0 || keepsFailing))) return cause;
  // Each backoff begins anew, so the pods know best how long this has lasted.
  if (starved.length > 0) return { ...cause, since: earliest(starved) };
  return harmless(cause);
}

function harmless(cause: Cause): Cause {
  return {
    ...cause,
    severity: 'info',
    patience: 'none',
    evidence: [...(cause.evidence ?? []), 'No pod waits for it.'],
  };
}

function notRegistering(instances: number, since: number): Cause {
  const howMany = instances > 0 ? ` ${count(instances, 'instance')} ${agree(instances, 'is', 'are')} overdue.` : '';
  return {
    reason: 'InstancesNotRegistered',
    since,
    state: 'cannot grow',
    summary: `The instances that the cluster autoscaler asks for do not register as Ready Nodes in time.${howMany}`,
    advice:
      "Read the boot log of a new instance before the autoscaler deletes it. If there is no instance, the group's activity in the cloud says why.",
  };
}

function unhealthy({ group: { status, autoscaler }, waiting = [] }: Facts): Cause | undefined {
  if (status.health?.status !== 'Unhealthy' || sizesOf(status).ready >= sizesOf(status).target) return undefined;
  const since = parseTime(status.health.lastTransitionTime);
  const cause = {
    reason: 'GroupUnhealthy',
    since: since ?? Math.min(autoscaler.at, earliest(waiting)),
    state: 'unhealthy',
    summary: 'Too many of its Nodes are missing or not Ready, so the cluster autoscaler adds none to it.',
    advice: 'Repair or remove the instances that have no Ready Node.',
  };
  // A group without instances has no times, and may have been resized a moment ago.
  return since === undefined && waiting.length === 0 ? harmless(cause) : cause;
}

function atMaximum({ group, waiting = [], grewAt }: Facts): Cause | undefined {
  const starved = waiting.filter(({ refusal = '' }) => AT_MAXIMUM.test(refusal));
  if (!isAtMaximum(group.status) || starved.length === 0) return undefined;
  return {
    reason: 'AtMaximum',
    since: latest(earliest(starved), grewAt),
    state: 'at maximum',
    summary: `Pods wait for a Node, and the group is at the cluster autoscaler's maximum size of ${sizesOf(group.status).max}.`,
    evidence: [`The autoscaler says: ${quote(starved[0]?.refusal ?? '')}`],
    advice: "Allow it more Nodes, in the group's own settings or the autoscaler's flags, or reduce the demand.",
  };
}
