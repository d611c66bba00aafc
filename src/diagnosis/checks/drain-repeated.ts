import { markDrained } from '../../actions/machine.ts';
import { drainProofOf, isProvablyDrained } from '../../analysis/progress.ts';
import type { Cluster } from '../../model/cluster.ts';
import { type DeletingMachine, isDeleting } from '../../model/machine.ts';
import { quote } from '../../model/words.ts';
import { type Check, CONTROLLER_STOPPED } from './check.ts';

export const drainRepeated: Check = {
  explanation: {
    name: 'drain-repeated',
    title: 'The controller fails at a drain that it has already finished',
    when: "Drain and detach provably finished, and the controller now fails on one of them. The proof is VolumeDetachSucceeded=True, waitForPreTerminateHookStartTime, or this plugin's own record. It needs no read of the workload cluster.",
    notWhen: 'Only this plugin cannot reach the cluster, or pods or volumes are visibly back on the Node.',
    causes: [
      'Before v1.14, Cluster API drains and waits for volumes again on every pass, so losing the workload API blocks a deletion that was past both.',
    ],
    repair: 'Set both exclusion annotations. One alone has no effect.',
    actions: ['mark-drained'],
  },
  explainedBy: CONTROLLER_STOPPED,
  find: (cluster) =>
    cluster.machines.filter(isDeleting).flatMap((machine) => {
      const [proof, error, action] = [
        drainProofOf(machine),
        currentError(cluster, machine),
        markDrained(cluster, machine),
      ];
      if (!proof || !error || !action || !isProvablyDrained(cluster, machine)) return [];
      return {
        severity: 'error',
        since: machine.deletion.since,
        patience: 'brief',
        subject: machine.ref,
        state: 'deleting',
        summary: `Drain and detach finished, but the controller repeats them and fails: ${quote(error)}.`,
        evidence: [`Proof: ${proof}.`],
        actor: 'operator',
        advice: 'Tell the controller that both are done.',
        actions: [action],
      };
    }),
};

/** An Event may be history. It counts while the status is stuck behind a lifted hook, or the cluster is still away. */
function currentError({ workload }: Cluster, { deletion }: DeletingMachine): string | undefined {
  const { drainError, behindLiftedHook, step } = deletion;
  const isUnreachable = !workload.read && workload.cause === 'unreachable';
  const isStillFailing = behindLiftedHook || (isUnreachable && step !== 'finalizers');
  return drainError?.current || isStillFailing ? drainError?.message : undefined;
}
