import { ailmentOf, isInControlPlane, membersOf } from '../../analysis/etcd-members.ts';
import { isServing, successorsIn } from '../../analysis/pool-change.ts';
import { quorumRisk } from '../../analysis/quorum.ts';
import { type Cluster, workloadOf } from '../../model/cluster.ts';
import { found } from '../../model/named-reads.ts';
import type { Node } from '../../model/node.ts';
import { agree, listOf } from '../../model/words.ts';
import type { Removal } from './goal.ts';
import { applied } from './journal.ts';
import type { Pool } from './pool-state.ts';
import type { Sequence } from './sequence.ts';
import { type DrainSubject, drainableOf } from './world.ts';

/** A kubelet renews its Lease four times in its duration, 40 seconds by default. A longer one is not waited for. */
const LONGEST_AWAITED_LEASE_SECONDS = 120;

function leaseOf(cluster: Cluster, node: Node) {
  const lease = workloadOf(cluster)?.nodeLeases.get(node.name);
  return lease && found(lease)?.spec;
}

/**
 * kubeadm points a member's kubelet at the API server beside it. When etcd fails there, the kubelet falls silent, and its
 * Node and pods look well until the Lease runs out. So each other member has to renew its Lease after the guard is up,
 * or after the plan was made.
 */
export function awaitOtherMembers(sequence: Sequence<DrainSubject>, { targets }: Removal): void {
  const { cluster, machine, subject } = sequence.about;
  const self = drainableOf(sequence.about);
  if (!isInControlPlane(self) || machine?.deletion || quorumRisk(cluster, self)) return;
  const before =
    applied(sequence.journal, subject, 'add-guard').at(-1)?.step.cluster ??
    targets.find((target) => target.subject.uid === subject.uid)?.shown?.cluster;
  const silent = membersOf(cluster).flatMap(({ name, node, health }) => {
    if (!before || !node || name === self.name || health !== 'healthy') return [];
    const { renewTime, leaseDurationSeconds = 0 } = leaseOf(cluster, node) ?? {};
    const isAwaited = renewTime && leaseDurationSeconds <= LONGEST_AWAITED_LEASE_SECONDS;
    return isAwaited && renewTime === leaseOf(before, node)?.renewTime ? name : [];
  });
  sequence.wait(
    'etcd',
    silent.length > 0 &&
      `waiting for ${listOf(silent)} to show that ${agree(silent.length, 'it is', 'they are')} alive`,
  );
}

/** A line for each new member of a control plane that is not a healthy one yet. */
export function unsettledMembers({ cluster, owner, record }: Pool): string[] {
  const successors = owner.role === 'control-plane' ? successorsIn(cluster, owner, record).all : [];
  return membersOf(cluster).flatMap((member) => {
    if (!member.machine || !successors.includes(member.machine)) return [];
    if (member.machine.expectsNode && !isServing(cluster, member.machine)) return `${member.name}: starting`;
    const why = member.why ?? ailmentOf(member) ?? (member.etcd === 'learner' && 'its etcd member does not vote yet');
    return why ? `${member.name}: ${why}` : [];
  });
}

/** Names each new member once, when it appears. */
export function announceSuccessors(sequence: Sequence, { cluster, owner, record }: Pool): void {
  if (owner.role !== 'control-plane' || !sequence.isCurrent) return;
  const own = sequence.with({ ...sequence.about, subject: owner.ref });
  for (const { name } of successorsIn(cluster, owner, record).all) {
    own.beside(() => own.reach(`successor ${name}`, { milestone: `new member ${name} created` }));
  }
}
