import { instanceWith } from '../../analysis/instances.ts';
import { kubectlTarget } from '../../model/command-line.ts';
import type { Check } from './check.ts';
import { logCommand } from './controller-log.ts';

export const orphanInfrastructure: Check = {
  explanation: {
    name: 'orphan-infrastructure',
    title: 'An infrastructure machine has outlived its Machine',
    when: 'No Machine refers to it. It may stand for an instance that is still billed, so the finding gives its provider ID.',
    notWhen: "It was just created, is a pool's, or a move is under way.",
    causes: ["The Machine's finalizer was removed by hand.", 'A move or restore lost the Machine.'],
    repair: 'Check the instance in the cloud. Deleting the object has the provider terminate it, undrained.',
    actions: [],
  },
  logs: ['controller'],
  find: (cluster, commands) =>
    (cluster.paused ? [] : cluster.strays).map(({ ref, ownerName, providerId, since, deleting, complaints }) => {
      const instance = instanceWith(cluster, providerId);
      const isGone = instance?.state === 'gone';
      const origin = ownerName ? `Its Machine ${ownerName} is gone` : 'No Machine refers to it';
      const cost = isGone ? 'Its instance is gone too' : `Instance ${providerId} may still be billed`;
      return {
        severity: 'warning',
        since,
        patience: 'stuck-after',
        subject: ref,
        instance,
        state: deleting ? 'deleting' : 'age',
        summary: `${origin}. ${providerId ? cost : 'It records no instance'}.`,
        evidence: complaints,
        actor: 'provider',
        onceRead:
          deleting && !isGone
            ? { controller: 'Keep the finalizer: it is the last record of the instance.' }
            : undefined,
        advice: adviceOn(deleting, isGone),
        command: deleting
          ? logCommand(cluster, commands, ref)
          : commands.management('delete', ...kubectlTarget(ref), ...(isGone ? [] : ['--interactive'])),
      };
    }),
};

function adviceOn(isDeleting: boolean, isGone: boolean): string {
  if (isGone) {
    return isDeleting ? "Check why the provider's controller does not finish the deletion." : 'Delete this object.';
  }
  return isDeleting
    ? 'Check the instance in the cloud, and the log of the provider. Keep the finalizer: it is the last record of the instance.'
    : 'Check that nothing runs on the instance, then delete this object to have the provider terminate it.';
}
