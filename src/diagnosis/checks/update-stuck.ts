import { describeObservation } from '../../model/observation.ts';
import type { Candidate, Check } from './check.ts';
import { replaceAdvice } from './remedy.ts';

export const updateStuck: Check = {
  explanation: {
    name: 'update-stuck',
    title: 'An in-place update of a Machine does not finish',
    when: 'The update has failed for `--stuck-after`, or has run for six times as long. It has no timeout, and its owner neither scales nor rolls out meanwhile.',
    notWhen: 'The Machine is deleting.',
    causes: [
      'The runtime extension that updates the Machine fails, or is not running.',
      'On Gardener and HyperShift, the agent on the Node fails, as on a full disk or a file that was changed by hand.',
    ],
    repair: 'Read the log of what updates it. Replacing the Machine ends the update.',
    actions: [],
  },
  logs: ['controller'],
  find: (cluster, commands) =>
    cluster.machines.flatMap((machine): Candidate | [] => {
      const { update, deletion, pause, ref } = machine;
      if (!update || deletion || pause) return [];
      return {
        severity: 'error',
        since: update.since,
        patience: update.hasFailed ? 'stuck-after' : 'slow',
        subject: ref,
        state: 'updating',
        summary: `Its in-place update ${update.hasFailed ? 'fails' : 'has not finished'}: ${describeObservation(update.reported)}.`,
        reason: update.hasFailed ? 'UpdateFailed' : 'UpdateNotFinished',
        quotes: update.reported,
        actor: 'hook owner',
        advice: `Have ${update.by} finish, or ${replaceAdvice(machine, cluster)}.`,
        command: commands.plugin('delete', cluster, ref),
      };
    }),
};
