import type { Action } from '../model/action.ts';
import type { Cluster } from '../model/cluster.ts';
import { present } from '../model/collections.ts';
import { type DeletingMachine, guardOn, hasPreDrainHooks } from '../model/machine.ts';
import { whatWasRead } from '../model/read.ts';
import { markDrained, releaseGuard, skipDetach, skipDrain } from './actions/machine.ts';
import { addGuard, markNode, recordDrain } from './actions/stages.ts';
import { hostOf } from './pods.ts';
import { drainState, isInstanceGoing, isProvablyDrained, mayReleaseGuard } from './progress.ts';
import { vetoOf } from './safety.ts';
import { volumesLeft } from './volumes.ts';

/** The steps that the operator has allowed to be skipped. */
export interface Waivers {
  readonly drain: boolean;
  readonly detach: boolean;
}

/**
 * The write that a deletion under way needs next. It follows from the cluster's state alone, so a rerun picks up
 * wherever the last one was killed. A write that a safety rule forbids comes last, for the caller to report.
 */
export function nextWrite(cluster: Cluster, machine: DeletingMachine, waived: Waivers): Action | undefined {
  const host = hostOf(cluster, machine);
  const { step } = machine.deletion;
  const guard = guardOn(machine);
  const isEarly = !isInstanceGoing(machine);
  const mayDrain = !hasPreDrainHooks(machine);
  const hasVolumes = host !== undefined && whatWasRead(volumesLeft(host)).length > 0;
  const isSeenDrained = host?.node.cordoned && drainState(host) === 'done';
  const writes = present([
    host && step !== 'finalizers' && markNode(host),
    isEarly && hasVolumes && !waived.detach && addGuard(cluster, machine),
    isEarly && mayDrain && isSeenDrained && recordDrain(host),
    // Also once the instance is going: before v1.14, Cluster API drains again on every later pass.
    mayDrain && step !== 'finalizers' && isProvablyDrained(cluster, machine) && markDrained(cluster, machine),
    isEarly && waived.drain && skipDrain(cluster, machine, host?.node),
    isEarly && waived.detach && (hasVolumes || !cluster.workload.read) && skipDetach(cluster, machine),
    guard && mayReleaseGuard(cluster, machine, waived.detach) && releaseGuard(cluster, machine, guard),
  ]);
  return writes.find((write) => !vetoOf(cluster, machine, write)) ?? writes[0];
}
