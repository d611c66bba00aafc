import type { Cluster } from '../model/cluster.ts';
import {
  type DeletingMachine,
  type Deletion,
  guardOn,
  hasPreDrainHooks,
  infrastructureOf,
  isBefore,
  isGone,
  type Machine,
  stateOf,
} from '../model/machine.ts';
import { whatWasRead } from '../model/read.ts';
import { readRecord } from '../model/records.ts';
import { formatTime, latest } from '../model/time.ts';
import { type ClusterNode, clusterNodeOf, type MachineNode } from './cluster-node.ts';
import { obstacleOf } from './drain-obstacles.ts';
import { isClosed, podsLeft } from './pods.ts';
import { volumesLeft } from './volumes.ts';

/** The step that a deletion is at: what its controller reports, or else what the Node shows. */
export function currentStep(cluster: Cluster, machine: DeletingMachine): Deletion['step'] {
  const { step } = machine.deletion;
  const host = clusterNodeOf(cluster, machine);
  const hasVolumes = () => host !== undefined && whatWasRead(volumesLeft(host)).length > 0;
  // The guard stands in for a detach wait that the controller lacks, or gets wrong.
  if (step === 'pre-terminate-hooks' && guardOn(machine) && hasVolumes()) return 'detach';
  if (step !== 'unreported') return step;

  const left = host && podsLeft(host);
  const skipsDrain = host && isDrainSkipped(host);
  if (host && !skipsDrain && left?.read && left.value.length > 0) {
    // Without a cordon the controller may not have begun, but a pod that cannot leave is worth naming either way.
    const isBlocked = () =>
      left.value.some(({ pod, drainBehavior }) => drainBehavior === 'evict' && obstacleOf(host, pod));
    return isClosed(cluster, host.node) || isBlocked() ? 'drain' : step;
  }
  if (host && isClosed(cluster, host.node) && !machine.skipsDetach && hasVolumes()) return 'detach';
  // With no separate object to ask, an instance that is still recorded after the drain is what is left.
  const isDrained = cluster.workload.read && (!host || skipsDrain || (left?.read && isClosed(cluster, host.node)));
  const hasOwnInstance =
    machine.finalizers.some(({ holder }) => holder === 'provider') && machine.dependents.length === 0;
  return hasOwnInstance && (isDrained || machine.complaints.length > 0) ? 'infrastructure' : step;
}

export function isDrainSkipped({ cluster, machine, node }: MachineNode): boolean {
  const key = cluster.dialect.traits.skipDrainNodeAnnotation;
  return machine.skipsDrain || (key !== undefined && key in node.annotations);
}

export function stepStartedAt({ deletion }: DeletingMachine, step: Deletion['step']): number {
  return latest(deletion.since, step === 'unreported' ? undefined : deletion.startedAt[step]);
}

/** Past the point where anything could still be saved. */
export function isInstanceGoing(machine: Machine | undefined): boolean {
  if (!machine) return false;
  const infrastructure = infrastructureOf(machine);
  const step = machine.deletion?.step ?? 'unreported';
  if (infrastructure && (isGone(infrastructure) || stateOf(infrastructure)?.deletingSince !== undefined)) return true;
  return step !== 'unreported' && !isBefore(step, 'infrastructure');
}

/** When this plugin saw it drained. A record from before the deletion does not count: pods may have returned. */
export function drainedHere({ annotations, deletion }: Machine): string | undefined {
  const record = readRecord('drained', annotations);
  return deletion && record?.deletion === formatTime(deletion.since) ? record.at : undefined;
}

export function drainProofOf(machine: DeletingMachine): string | undefined {
  const at = drainedHere(machine);
  return machine.deletion.drainProof ?? (at && `this plugin saw it drained at ${at}`);
}

/** `unknown` when the pods or the attachments could not be read. */
export function drainState(host: ClusterNode): 'done' | 'pods' | 'volumes' | 'unknown' {
  const [pods, volumes] = [podsLeft(host), volumesLeft(host)];
  if (whatWasRead(pods).length > 0) return 'pods';
  if (whatWasRead(volumes).length > 0) return 'volumes';
  return pods.read && volumes.read ? 'done' : 'unknown';
}

/** What the Node shows wins over any record. Without a Node to look at, it takes proof. */
export function isProvablyDrained(cluster: Cluster, machine: DeletingMachine): boolean {
  const host = clusterNodeOf(cluster, machine);
  const state = host ? drainState(host) : 'unknown';
  if (state === 'pods' || state === 'volumes') return false;
  return drainProofOf(machine) !== undefined || (state === 'done' && host?.node.cordoned === true);
}

/** With pre-drain hooks, or on a control plane, their owners must act before any pod is evicted. */
export function leavesDrainToController(machine: Machine | undefined): boolean {
  return machine !== undefined && (machine.role !== 'worker' || hasPreDrainHooks(machine));
}
