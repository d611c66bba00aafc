import { podsAwaitingVolumes } from '../../analysis/kubelets.ts';
import { isTerminating, podsOn } from '../../analysis/pods.ts';
import { componentsOf } from '../../analysis/stalls.ts';
import type { Action } from '../../model/action.ts';
import { type Cluster, nodeOf, workloadOf } from '../../model/cluster.ts';
import { isGone, type Machine } from '../../model/machine.ts';
import type { StepSubject } from '../../model/plan.ts';
import { whatWasRead } from '../../model/read.ts';
import { formatDuration, SECOND } from '../../model/time.ts';
import { waitOf } from '../timeline.ts';
import type { Attempt } from './journal.ts';
import { findCluster, findMachine, isNodeRef, type World } from './world.ts';

/** Safety rule 8: done means seen done. */

/** Cluster API ignores a Machine for 20 seconds after an unfinished drain, whatever happens to it. */
export const CONTROLLER_PATIENCE_MS = 30 * SECOND;
/** A controller with nothing to do leaves no trace of having looked, so there is little to wait for. */
const SETTLED_PATIENCE_MS = SECOND;
/** The attach/detach controller goes through the waiting pods every three minutes. */
const ATTACH_PATIENCE_MS = 240 * SECOND;
/** It takes at most one step a second, so a Machine that is quiet for longer has come to rest. */
const QUIET_MS = 1.5 * SECOND;
/** With its cluster away, it tries for 10 seconds to delete the Node, and says nothing meanwhile. */
const NODE_DELETION_MS = 12 * SECOND;

/** The attempt, with what this look shows of its effect. */
export function withEffect(attempt: Attempt, world: World): Attempt {
  const { action, machine: before, cluster } = attempt.step;
  const mayBeWritten = attempt.outcome === 'applied' ? !attempt.reason : attempt.retry?.failure === 'uncertain';
  if (!action || !cluster || !mayBeWritten || (attempt.verified && !attempt.moved)) return attempt;
  const seen = {
    ...attempt,
    outcome: 'applied',
    verified: true,
    reason: undefined,
    retry: undefined,
    moved: undefined,
  } as const;
  const now = before && findMachine(world, before.ref);
  if (action.doneWhen === 'target-gone') return isTargetGone(world, cluster, attempt.step, action) ? seen : attempt;
  if (action.doneWhen === 'volumes-mount') return hasMounted(world, cluster, action) ? seen : attempt;
  if (attempt.outcome !== 'applied' || !before || !now || now === 'unknown') return attempt;
  if (now === 'gone') return seen;

  // Our own patch also changes the Machine, so a new step counts only under a later resourceVersion.
  const { machine } = now;
  const isNews =
    ![before.ref.resourceVersion, attempt.version].includes(machine.ref.resourceVersion) ||
    dependentsOf(machine) !== dependentsOf(before);
  const position = positionOf(now.cluster, machine);
  const hasMoved =
    isNews &&
    position !== (attempt.moved?.position ?? positionOf(cluster, before)) &&
    unreadIn(machine) === unreadIn(before);
  return hasMoved ? { ...seen, moved: { position, at: world.now } } : attempt;
}

/** Whether its effect has yet to show, or the Machine that it set going has yet to come to rest. */
export function isPending({ step, at, outcome, verified, reason, moved }: Attempt, world: World): boolean {
  if (outcome !== 'applied' || reason || !step.action || world.now >= at + patienceFor(step)) return false;
  if (!moved) return !verified;
  const now = findMachine(world, step.subject);
  const isAtNode = typeof now === 'object' && !now.cluster.workload.read && now.machine.dependents.every(isGone);
  return world.now < moved.at + (isAtNode ? NODE_DELETION_MS : QUIET_MS);
}

export function whyUnverified({ step, at }: Attempt, now: number): string {
  const { doneWhen, target } = step.action ?? {};
  const patience = patienceFor(step);
  if (now < at + patience) return 'the command ended before the effect showed';
  if (doneWhen === 'volumes-mount') {
    return `no pod got its volume within ${formatDuration(patience)}. Turn the kubelet's enableControllerAttachDetach on, and restart it`;
  }
  return doneWhen === 'target-gone'
    ? `${target?.kind} ${target?.name} was not seen to go within ${formatDuration(patience)}`
    : `the controller did not react within ${formatDuration(patience)}`;
}

/** A resync of a Machine that waits for nothing. */
export function hasNothingToShow({ action, cluster, machine, check }: Attempt['step']): boolean {
  return action?.action === 'resync' && !check && Boolean(cluster && machine && !waitOf(cluster, machine));
}

function patienceFor(step: Attempt['step']): number {
  if (step.action?.doneWhen === 'volumes-mount') return ATTACH_PATIENCE_MS;
  return hasNothingToShow(step) ? SETTLED_PATIENCE_MS : CONTROLLER_PATIENCE_MS;
}

/** An attachment proves nothing: the controller makes one even for a kubelet that will not use it. */
function hasMounted(world: World, then: Cluster, { target }: Action): boolean {
  const [before, now] = [then, findCluster(world, then)].map((cluster) => cluster && workloadOf(cluster));
  const node = before?.nodes.find(({ name }) => name === target.name);
  if (!before || !now || !node) return false;
  const waited = new Set(podsAwaitingVolumes(before, node).map(({ metadata }) => metadata.uid));
  const waiting = podsAwaitingVolumes(now, node);
  return whatWasRead(podsOn(now, node)).some(
    (pod) => waited.has(pod.metadata.uid) && !isTerminating(pod) && !waiting.includes(pod),
  );
}

function isTargetGone(world: World, then: Cluster, about: StepSubject, { target, side }: Action): boolean {
  const { machine: before, subject } = about;
  const now = before && findMachine(world, before.ref);
  const isOther = ({ uid }: { uid?: string | undefined }) => uid !== target.uid;
  if (side === 'management' && now) {
    return (
      now === 'gone' ||
      (now !== 'unknown' &&
        target.uid !== before.ref.uid &&
        now.machine.dependents.every(({ ref, state }) => state.read && isOther(ref)))
    );
  }
  const cluster = findCluster(world, then);
  if (side === 'management') {
    // An owner, a Cluster or its infrastructure is also missing from a look that could not read it.
    const isWhole = world.machinesRead && world.blindSpots.every((spot) => spot.cluster === then.id);
    return isWhole && (!cluster || (!cluster.partial && componentsOf(cluster).every(({ ref }) => isOther(ref))));
  }
  const workload = cluster && workloadOf(cluster);
  if (!workload) {
    const nodes = [...world.leftovers.values()].map(({ nodes }) => nodes);
    const isAmongLeftovers = target.kind === 'Node' && nodes.length > 0;
    if (isAmongLeftovers) return nodes.every((read) => read.read && read.value.every(({ ref }) => isOther(ref)));
    // A cluster without a Cluster object is no longer listed once its last Machine and Node are gone.
    return !cluster && world.machinesRead && (target.kind === 'Node' || now === 'gone');
  }
  if (target.kind === 'Node') {
    return (!cluster.partial || now === 'gone') && workload.nodes.every(({ ref }) => isOther(ref));
  }
  if (target.kind === 'VolumeAttachment') {
    return (
      workload.attachments.read &&
      [...workload.attachments.value.values()].flat().every(({ metadata }) => isOther(metadata))
    );
  }
  const nodeName = isNodeRef(subject) ? subject.name : before && nodeOf(then, before)?.name;
  const pods = workload.pods.get(nodeName ?? '');
  return pods ? pods.read && whatWasRead(pods).every(({ metadata }) => isOther(metadata)) : now === 'gone';
}

/** A read that starts or stops failing is no progress. */
function unreadIn({ dependents }: Machine): string {
  return dependents.map(({ state }) => state.read).join();
}

function dependentsOf({ dependents }: Machine): string {
  return JSON.stringify(
    dependents.map(({ state }) => state.read && (state.value ? Boolean(state.value.deletingSince) : 'gone')),
  );
}

function positionOf({ etcd }: Cluster, machine: Machine): string {
  const { deletion, finalizers, joined, phase } = machine;
  const reports = etcd?.controlPlaneMembers.get(machine.name)?.podReports?.length;
  return JSON.stringify([deletion?.step, finalizers.length, joined, phase, reports, dependentsOf(machine)]);
}
