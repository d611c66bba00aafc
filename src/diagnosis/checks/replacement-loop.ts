import { complaintsOf } from '../../analysis/complaints.ts';
import { controlPlaneOf, machinesOf, ownerNamed, setsOf } from '../../analysis/owners.ts';
import { movedAt } from '../../analysis/stalls.ts';
import { type Cluster, nodeOf } from '../../model/cluster.ts';
import { present } from '../../model/collections.ts';
import type { Owner } from '../../model/graph.ts';
import { infrastructureOf, type Machine } from '../../model/machine.ts';
import { HOUR, latest, MINUTE } from '../../model/time.ts';
import { count, quote } from '../../model/words.ts';
import type { Candidate, Check } from './check.ts';
import { logCommand, TO_READ_CONSOLE } from './controller-log.ts';

export const replacementLoop: Check = {
  explanation: {
    name: 'replacement-loop',
    title: 'An owner keeps creating Machines that never get a Ready Node',
    when: 'Two or more of its Machines were deleted before they had a Node, none has joined since, and the next is on its way. Without their Events, it is a `warning` once the owner has been unready, or a rollout has stood at its first new Machines, for an hour longer than its Machines are old.',
    notWhen: 'A later Machine has joined.',
    causes: [
      'Every instance fails to boot or join, and a health check or join timeout deletes it before it looks old.',
      'The timeout is shorter than a healthy boot takes.',
    ],
    repair: 'Read the boot log of the current instance before it is deleted too.',
    actions: [],
  },
  explainedBy: ['control-plane-unhealthy'],
  logs: ['console', 'controller'],
  find: (cluster, commands) =>
    (cluster.partial ? [] : (cluster.owners ?? [])).flatMap((owner): Candidate | [] => {
      const { ref, deletingSince } = owner;
      const joining =
        owner.role === 'deployment' ? [] : machinesOf(cluster, owner).filter((one) => isJoining(cluster, one));
      const current = joining.find(({ deletion }) => !deletion) ?? joining[0];
      if (!current || deletingSince !== undefined) return [];
      const discarded = owner.discarded && owner.discarded.count > 1 ? owner.discarded : undefined;
      const since = discarded?.since ?? fruitlessSince(cluster, owner, joining);
      if (since === undefined) return [];
      const { readyMessage } = nodeOf(cluster, current) ?? {};
      const getsNoInstance = current.provisionedAt === undefined && complaintsOf(current).length > 0;
      const by = current.remediation?.by ?? 'a timeout';
      return {
        severity: discarded ? 'error' : 'warning',
        since,
        patience: 'stuck-after',
        subject: ref,
        related: present([...joining.map((machine) => machine.ref), current.remediation?.ref]),
        state: 'looping',
        summary: discarded
          ? `It keeps replacing Machines: at least ${count(discarded.count, 'Machine')} were deleted before they had a Node, and ${current.name} has none yet.`
          : `It seems to keep replacing Machines: it has been short of ready ones since long before ${current.name} was created, and none has had a Ready Node.`,
        evidence: [
          discarded?.why,
          readyMessage && `Its Node is not Ready: ${quote(readyMessage)}.`,
          ...complaintsOf(current),
        ],
        actor: 'platform',
        onceRead: {
          [getsNoInstance ? 'controller' : 'console']: 'Until the cause is gone, each replacement fails the same way.',
        },
        advice: getsNoInstance
          ? `Read in the provider's log why ${current.name} gets no instance: each replacement fails the same way.`
          : `Read the boot log (cloud-init, kubelet) of ${current.name} before ${by} deletes it too: ${TO_READ_CONSOLE}. If its boot is only slow, raise the timeout (nodeStartupTimeout, in a health check).`,
        command: getsNoInstance ? logCommand(cluster, commands, infrastructureOf(current)?.ref) : undefined,
      };
    }),
};

/** It has no Node yet, or one that has not been Ready since it registered. */
function isJoining(cluster: Cluster, machine: Machine): boolean {
  if (!machine.joined) return machine.expectsNode;
  const node = nodeOf(cluster, machine);
  return node?.ready === 'False' && node.readySince < node.createdAt + MINUTE;
}

/** When a rollout began, if it has got no further than the surge of its newest set. */
function surgingSince(cluster: Cluster, set: Owner): number | undefined {
  const parent = ownerNamed(cluster, set.parent);
  const others = parent ? setsOf(cluster, parent).filter((other) => other !== set) : [];
  const old = others.flatMap((other) => machinesOf(cluster, other));
  const isUntouched = old.length > 0 && old.length >= (parent?.desired ?? 0) && old.every(({ deletion }) => !deletion);
  const isNewest = others.every(({ createdAt }) => createdAt < set.createdAt);
  return isUntouched && isNewest && !parent?.pause ? latest(set.changedAt, parent?.changedAt) : undefined;
}

/** Since when an owner has lacked ready Machines, if that was long before any of those that now boot was created. */
function fruitlessSince(cluster: Cluster, owner: Owner, joining: readonly Machine[]): number | undefined {
  const isReplaced = cluster.joinTimeoutMs !== undefined || joining.some(({ remediation }) => remediation);
  const [unready = surgingSince(cluster, owner)] = present([owner, ownerNamed(cluster, owner.parent)])
    .flatMap(({ faults }) => faults)
    .flatMap(({ falseCondition = '', since }) =>
      /^(MachinesReady|Available)$/.test(falseCondition) ? (since ?? []) : [],
    )
    .sort((a, b) => a - b);
  if (!isReplaced || unready === undefined) return undefined;
  // A control plane that was upgrading may have held it back.
  const controlPlane = owner.role === 'set' ? controlPlaneOf(cluster) : undefined;
  const since = latest(unready, owner.createdAt, controlPlane && movedAt(cluster, controlPlane));
  const hasFruit = machinesOf(cluster, owner).some(
    (one) => one.joined && !joining.includes(one) && one.createdAt >= unready,
  );
  return hasFruit || joining.some(({ createdAt }) => createdAt < since + HOUR) ? undefined : since;
}
