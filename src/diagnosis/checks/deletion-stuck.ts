import { resyncOnce } from '../../actions/machine.ts';
import { clusterNodeOf } from '../../analysis/cluster-node.ts';
import { podName, podsLeft } from '../../analysis/pods.ts';
import { currentStep } from '../../analysis/progress.ts';
import { attachedVolumes } from '../../analysis/volumes.ts';
import { isDeleting, STEP_TITLES } from '../../model/machine.ts';
import { whatWasRead } from '../../model/read.ts';
import { listOf, quote } from '../../model/words.ts';
import { type Candidate, type Check, CONTROLLER_STOPPED, deadlineOf } from './check.ts';
import { logCommand, readTheLog } from './controller-log.ts';

export const deletionStuck: Check = {
  explanation: {
    name: 'deletion-stuck',
    title: 'A Machine has been deleting too long, and no other check explains it',
    when: 'A deletion has lasted longer than `--stuck-after`. The finding gives the step and what the controller last said.',
    notWhen: 'Another check names the cause.',
    causes: [
      'The controller is backing off after errors, or a watch filter makes it ignore the Machine.',
      'The drain waits for pods to complete, as a label or rule asks.',
      'An admission webhook refuses the removal of the finalizer.',
    ],
    repair: 'Make the controller look again once, then read its log.',
    actions: ['resync'],
  },
  unless: [
    ...CONTROLLER_STOPPED,
    'controller-silent',
    'lost-watch',
    'hook-pending',
    'drain-blocked',
    'drain-held',
    'drain-repeated',
    'volume-detach-stuck',
    'infrastructure-stuck',
    'finalizer-stuck',
  ],
  logs: ['controller'],
  find: (cluster, commands) =>
    cluster.machines.filter(isDeleting).map((machine): Candidate => {
      const { since, message } = machine.deletion;
      const step = currentStep(cluster, machine);
      const host = clusterNodeOf(cluster, machine);
      const common = { since, patience: 'stuck-after', subject: machine.ref, state: 'deleting' } as const;
      const completing =
        host && step === 'drain'
          ? whatWasRead(podsLeft(host)).filter(({ drainBehavior }) => drainBehavior === 'wait')
          : [];
      if (completing.length > 0) {
        return {
          ...common,
          reason: 'WaitingForPodsToComplete',
          severity: 'warning',
          summary: `The drain waits for ${listOf(completing.map(({ pod }) => podName(pod)))} to complete, as a label or rule asks.`,
          deadline: deadlineOf(machine, 'drain'),
          actor: 'app owner',
          advice: 'A pod that has completed still blocks until it is deleted.',
        };
      }
      const kept = host && step === 'detach' ? whatWasRead(attachedVolumes(host.workload, host.node)) : [];
      return {
        ...common,
        variant: step,
        outlastsRepair: true,
        severity: 'error',
        summary:
          step === 'unreported'
            ? 'The controller has reported no progress on its deletion.'
            : `Its deletion has stopped at the step "${STEP_TITLES[step]}", with nothing visibly in the way.`,
        evidence: [
          message && `The controller says: ${quote(message)}`,
          kept.length > 0 &&
            `Pods that the drain skips keep ${listOf(kept.map(({ name }) => name))}, which older controllers wait for.`,
          ...machine.complaints,
        ],
        actor: 'platform',
        onceRead: { controller: '' },
        advice: `Read ${readTheLog(cluster)} for this ${machine.ref.kind}.`,
        command: logCommand(cluster, commands),
        actions: [resyncOnce(cluster, machine, step)],
      };
    }),
};
