import { present, uniqueBy } from '../../model/collections.ts';
import { kubectlTarget } from '../../model/command-line.ts';
import { keyOf, refTo } from '../../model/object.ts';
import type { PendingPod, Provisioner } from '../../model/provisioning.ts';
import { MINUTE } from '../../model/time.ts';
import { count, listOf } from '../../model/words.ts';
import { podName } from '../../policy/pods.ts';
import { couldTake, describeLimits, limitsReached, machinesOf, waitingFor } from '../../policy/provisioners.ts';
import type { Candidate, Check } from '../check.ts';

/** The three ways in which a pool fails to give its pods a Node. */

/** Karpenter gives a Node 15 minutes to register, so a pool that keeps trying fails at least this often. */
const RETRY_MS = 20 * MINUTE;

const podRefs = (waiting: readonly PendingPod[]) => waiting.map(({ pod }) => refTo(pod));
const earliest = (waiting: readonly PendingPod[]) => waiting.reduce((first, { since }) => Math.min(first, since), Infinity);
const waitingLine = (waiting: readonly PendingPod[]) =>
  waiting.length > 0 && `Waiting for a Node: ${listOf(waiting.map(({ pod }) => podName(pod)))}.`;

export const poolNotReady: Check = {
  explanation: {
    name: 'pool-not-ready',
    title: 'A NodePool can launch nothing',
    when: "The NodePool is not Ready, its NodeClass is missing, not Ready or being deleted, or no instance type meets its requirements. The finding quotes the NodeClass's own conditions. It is an `error` while pods wait.",
    notWhen: 'The NodePool is being deleted.',
    causes: [
      'The NodeClass finds no subnet, security group or image, or the controller lacks a permission in the cloud.',
      'The NodeClass was deleted or renamed.',
    ],
    repair: 'Mend the NodeClass, or the NodePool. The Nodes that exist keep running.',
    actions: [],
  },
  find: ({ provisioners = [] }, commands) =>
    provisioners.flatMap((provisioner): Candidate | [] => {
      const { fault, ref, classRef } = provisioner;
      if (!fault) return [];
      const waiting = waitingFor(provisioner);
      return {
        severity: waiting.length > 0 ? 'error' : 'warning',
        since: fault.since,
        patience: waiting.length > 0 ? 'brief' : 'stuck-after',
        subject: ref,
        related: present([classRef, ...podRefs(waiting)]),
        state: 'not ready',
        summary: `It launches no Node: ${fault.why}.`,
        evidence: [...fault.reported, waitingLine(waiting)],
        actor: 'platform',
        advice: 'Mend what is reported. Until then it neither adds nor replaces a Node.',
        command: commands.management('describe', ...kubectlTarget(classRef && fault.isInClass ? classRef : ref)),
      };
    }),
};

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
      const starved = waitingFor(provisioner).filter((pending) => isStarvedBy(provisioner, pending, all));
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
function isStarvedBy(provisioner: Provisioner, { pod, fullPools }: PendingPod, all: readonly Provisioner[]): boolean {
  if (fullPools.includes(provisioner.ref.name)) return true;
  const isFull = (one: Provisioner) => limitsReached(one, pod).length > 0;
  return isFull(provisioner) && all.every((other) => other.fault !== undefined || isFull(other) || !couldTake(other, pod));
}

export const launchLoop: Check = {
  explanation: {
    name: 'launch-loop',
    title: 'A NodePool creates NodeClaims and gives them up, again and again',
    when: 'Two or more NodeClaims in a row have failed, or the NodePool has `NodeRegistrationHealthy=False`. Karpenter deletes such NodeClaims within minutes, so those that are gone are counted from their Events. It is `info` once the pool has stopped trying.',
    notWhen: 'A later NodeClaim has registered its Node, as after a fallback to another instance type.',
    causes: [
      'The cloud has no capacity or quota for the instance types that the pool allows, or refuses the launch.',
      'The instances cannot join: a wrong role, user data, image or network.',
      'Each new NodeClaim counts as drifted at once.',
    ],
    repair: 'Mend what is reported. Deleting the NodeClaims changes nothing.',
    actions: [],
  },
  find: (cluster, commands) =>
    (cluster.provisioners ?? []).flatMap((provisioner): Candidate | [] => {
      const { failedLaunches: failed, ref, classRef } = provisioner;
      if (!failed) return [];
      const waiting = waitingFor(provisioner);
      const trying = machinesOf(cluster, provisioner).filter(({ joined, deletion }) => !joined && !deletion);
      const isOngoing = trying.length > 0 || waiting.length > 0 || cluster.now - failed.lastAt < RETRY_MS;
      const [cause, ...more] = failed.reported;
      const amount = failed.machines.length > 1 ? count(failed.machines.length, 'NodeClaim') : 'NodeClaims';
      return {
        severity: isOngoing ? 'error' : 'info',
        since: Math.min(failed.since, earliest(waiting)),
        patience: 'stuck-after',
        subject: ref,
        related: uniqueBy(present([classRef, ...trying.map((one) => one.ref), ...failed.machines, ...podRefs(waiting)]), keyOf),
        state: 'failing',
        summary: `Its last ${amount} failed, one after the other: ${cause}.`,
        evidence: [
          ...more,
          ...trying.slice(0, 1).map(({ name, complaints }) => `Trying now: ${[name, ...complaints].join(', ')}.`),
          waitingLine(waiting),
        ],
        actor: 'platform',
        advice: trying.some(({ provisionedAt }) => provisionedAt !== undefined)
          ? "Read the boot log of an instance before it is deleted, and check the NodeClass's role, user data and network."
          : 'Mend what is reported. Where capacity or quota is short, allow more instance types or zones, or raise the quota.',
        command: commands.management('describe', ...kubectlTarget(ref)),
      };
    }),
};
