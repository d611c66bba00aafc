import type { Cluster } from '../model/cluster.ts';
import { present } from '../model/collections.ts';
import type { Drainable } from '../model/drainable.ts';
import { guardOn, type Machine } from '../model/machine.ts';
import { agree, count, listOf } from '../model/words.ts';
import { drainerAtWorkOn } from './cluster-node.ts';
import { ailmentOf, isInControlPlane, type Member, membersOf, neverRan } from './etcd-members.ts';
import { isDrainedByPlugin } from './maintenance.ts';
import { memberNodesOf } from './node-members.ts';
import { controlPlaneOf } from './owners.ts';
import { controlPlaneObstacle, titleOf } from './replacement.ts';

export { etcdTroubleOf, isInControlPlane } from './etcd-members.ts';

const namesOf = (members: readonly Member[]) => listOf(members.map(({ name }) => name));
const isMajority = (some: number, all: number) => 2 * some > all;
const isHealthy = ({ health }: Member) => health === 'healthy';
const isDeleting = ({ machine }: Member) => machine?.deletion !== undefined;
/** This plugin adds its hook just before it deletes, so two operators who start at once see each other. */
const isAnnounced = ({ machine }: Member) => machine !== undefined && !machine.deletion && Boolean(guardOn(machine));

/**
 * Safety rule 4: why taking this Machine or Node away could cost the cluster its control plane. No flag overrides it.
 * `gone` are the earlier ones of a batch, judged as deleted and not replaced.
 */
export function quorumRisk(cluster: Cluster, subject: Drainable, gone: readonly Drainable[] = []): string | undefined {
  if (!isInControlPlane(subject) || cluster.lifecycle === 'deleting') return undefined;
  if (cluster.partial) return 'the other control-plane Machines were not read';
  const isOf = (member: Member, { ref, name }: Drainable) => {
    const own = member.machine ?? member.node;
    return own?.name === name && own.ref.kind === ref.kind;
  };
  const members = membersOf(cluster).map((one) => (gone.some((other) => isOf(one, other)) ? asGone(one) : one));
  const self = members.find((member) => isOf(member, subject));
  const { machine } = self ?? {};
  if (!self) return 'it is not among the Machines of the control plane';
  if (isOnlyControlPlaneNode(cluster, subject)) return undefined;
  const others = members.filter((member) => member !== self).map((member) => unlessDrained(cluster, member));

  // A deletion cannot be taken back, and its controller may wait for this very Machine. Only the count can hold it.
  if (machine?.deletion) return self.etcd === 'voter' ? lostMajority(self, others, true) : undefined;
  if (machine && neverRan(cluster, machine)) return controlPlaneObstacle(cluster);
  const risk = self.etcd === 'voter' ? memberRisk(cluster, self, others) : undefined;
  return risk ?? lastApiServer(self, others) ?? controlPlaneObstacle(cluster);
}

/** The other members that somebody has cordoned, if this one could not go while they reboot. No object says whether they will. */
export function cordonedPeersAtStake(
  cluster: Cluster,
  subject: Drainable,
  gone: readonly Drainable[] = [],
): Drainable[] {
  const peers = present(membersOf(cluster).map(({ machine, node }) => node?.cordoned && (machine ?? node))).filter(
    (peer) => [subject, ...gone].every(({ name }) => name !== peer.name),
  );
  return peers.length > 0 && quorumRisk(cluster, subject, [...gone, ...peers]) ? peers : [];
}

/** Why no Node should be left to reboot by a program that chooses the Node itself, and counts no votes. */
export function rebootRisk(cluster: Cluster): string | undefined {
  const members = membersOf(cluster).map((member) => unlessDrained(cluster, member));
  const away = members.find(({ etcd, health }) => etcd === 'voter' && health === 'unhealthy');
  return away && `the next Node to reboot may be another member (${away.name}: ${away.why})`;
}

/** It has to be drained for each upgrade, and no order of work would make that safer. The preflight refuses to delete it. */
export function isOnlyControlPlaneNode(cluster: Cluster, subject: Drainable): boolean {
  const [only, ...others] = memberNodesOf(cluster);
  return others.length === 0 && only !== undefined && only.ref.uid === subject.ref.uid && only.name === subject.name;
}

/** It keeps its vote, since nothing shows that it will have been removed from etcd by then. */
function asGone(member: Member): Member {
  return {
    ...member,
    machine: undefined,
    node: undefined,
    health: 'unhealthy',
    why: member.machine ? 'it is deleted first' : 'it goes first',
    apiServer: 'none',
  };
}

/** A drained member is about to be rebooted, whoever drains it. */
function unlessDrained(cluster: Cluster, member: Member): Member {
  const own = member.machine ?? member.node;
  const drainer = member.node && drainerAtWorkOn(cluster, member.node);
  const why =
    own && isDrainedByPlugin(cluster, own)
      ? 'it is drained, and counts as away until kubectl machine undo'
      : drainer && `${drainer} is at work on it, so it counts as away`;
  if (!why) return member;
  return { ...member, health: 'unhealthy', why, apiServer: member.apiServer === 'none' ? 'none' : 'failing' };
}

/**
 * Why the control plane could not get back to its size without this Machine. It adds no member beside an unhealthy one,
 * and the last unhealthy one can go only if two healthy ones stay.
 */
export function deadEndWithout(cluster: Cluster, machine: Machine): string | undefined {
  const { ref, desired = 0 } = controlPlaneOf(cluster) ?? {};
  if (!ref || cluster.lifecycle === 'deleting') return undefined;
  const members = membersOf(cluster).filter((one) => one.machine?.owner?.kind === ref.kind && !isDeleting(one));
  const self = members.find(({ name }) => name === machine.name);
  const others = members.filter((member) => member !== self);
  const sick = others.filter(ailmentOf);
  if (!self || self.etcd === 'absent' || sick.length === 0 || others.length >= desired) return undefined;
  const mayFollow = others.length - sick.length >= 2 || sick.every(({ etcd }) => etcd !== 'voter');
  if (ailmentOf(self) && mayFollow) return undefined;
  const reasons = sick.map((member) => `${member.name}: ${ailmentOf(member)}`);
  return `${titleOf(ref)} creates no successor while ${namesOf(sick)} ${agree(sick.length, 'is', 'are')} unhealthy (${reasons.join('; ')})`;
}

function memberRisk(cluster: Cluster, self: Member, others: readonly Member[]): string | undefined {
  const { complaint, miscount, doubt, size = Infinity } = cluster.etcd ?? {};
  const peers = others.filter(({ etcd }) => etcd !== 'none');
  // A replacement that is no member yet must not keep a dead member in etcd: it may be waiting for just that.
  const change = changeUnderWay(peers.filter((peer) => isHealthy(self) || peer.etcd !== 'absent' || isDeleting(peer)));
  if (change) return change;
  if (miscount) return `etcd has other members than these Machines: ${miscount}`;

  const voters = peers.filter(({ etcd }) => etcd === 'voter');
  const unknown = voters.filter(({ health }) => health === 'unknown');
  if (unknown.length > 0) return `the health of ${namesOf(unknown)} is unknown: ${unknown[0]?.why}`;
  const isAllWell = [self, ...voters].every(isHealthy);
  if (complaint && isAllWell) return `the control plane reports ${complaint}`;
  // Going down to fewer members is for a control plane that is healthy and has more of them than it wants.
  const lost = lostMajority(self, others, isAllWell && voters.length >= size);
  // A member that is down anyway takes no vote with it, and its deletion may be the cure.
  if (lost || !isHealthy(self)) return lost;
  return doubt ? `the other etcd members cannot be counted on: ${doubt}` : noSuccessor(cluster, voters.length);
}

/** The control plane would stay a member short, or hold the deletion for a successor that never comes. */
function noSuccessor(cluster: Cluster, staying: number): string | undefined {
  const { ref, hold, desired = 0 } = controlPlaneOf(cluster) ?? {};
  if (!ref || !hold || hold.isOnControlPlane || staying >= desired) return undefined;
  return `${titleOf(ref)} would create no successor: ${hold.reason}`;
}

/** etcd's membership changes one member at a time. */
function changeUnderWay(peers: readonly Member[]): string | undefined {
  const isJoining = ({ etcd, machine }: Member) =>
    machine && !machine.failure && (etcd !== 'voter' || (machine.expectsNode && !machine.joined));
  const [deleting, announced, joining] = [peers.filter(isDeleting), peers.filter(isAnnounced), peers.filter(isJoining)];
  if (deleting.length > 0) return `${namesOf(deleting)} ${agree(deleting.length, 'is', 'are')} already being deleted`;
  if (announced.length > 0) {
    return `this plugin's pre-terminate hook is on ${namesOf(announced)}: another delete is about to remove that member, or an interrupted one left the hook, which kubectl machine repair removes`;
  }
  if (joining.length === 0) return undefined;
  return `${namesOf(joining)} ${agree(joining.length, 'has', 'have')} not finished joining; wait for that, or delete ${agree(joining.length, 'it', 'them')} first`;
}

/**
 * The healthy members that stay must be a majority. With `mayShrink`, a healthy member whose hook takes it out of etcd
 * before its instance goes no longer counts toward the total.
 */
function lostMajority(self: Member, others: readonly Member[], mayShrink: boolean): string | undefined {
  const voters = [self, ...others].filter(({ etcd }) => etcd === 'voter');
  const leaving = voters.filter((member) => member === self || isDeleting(member));
  const orderly = mayShrink ? leaving.filter((member) => member.leavesFirst && isHealthy(member)) : [];
  const healthy = voters.filter((member) => isHealthy(member) && !leaving.includes(member)).length;
  if (isMajority(healthy, voters.length - orderly.length)) return undefined;
  if (voters.length === 1) return 'it is the only etcd member';
  const reasons = voters.flatMap((member) => (member !== self && member.why ? `${member.name}: ${member.why}` : []));
  const why = reasons.length > 0 ? ` (${reasons.join('; ')})` : '';
  return `${healthy} of ${count(voters.length, 'member')} would be left healthy, which is no majority${why}`;
}

function lastApiServer(self: Member, others: readonly Member[]): string | undefined {
  const serves = (member: Member) => member.apiServer === 'running' && !isDeleting(member) && !isAnnounced(member);
  return self.apiServer === 'none' || others.some(serves)
    ? undefined
    : `no other ${self.machine ? 'Machine' : 'Node'} has a working API server`;
}
