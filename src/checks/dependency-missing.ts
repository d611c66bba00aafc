import { agree, listOf } from '../model/words.ts';
import type { Check } from './check.ts';

export const dependencyMissing: Check = {
  explanation: {
    name: 'dependency-missing',
    title: 'Something that the controller needs for a Machine is gone',
    when: 'Its Cluster, infrastructure cluster, owner, class or Secret is confirmed absent, so nothing reconciles it.',
    notWhen: 'The read was forbidden or failed, or a move is under way.',
    causes: [
      'A namespace, or a folder of manifests, was deleted all at once, so the dependency went before the Machine.',
      'A finalizer was removed by hand, or a restore was incomplete.',
    ],
    repair: 'Restore the missing object. Removing finalizers instead would leak the instance.',
    actions: [],
  },
  find: (cluster) =>
    cluster.machines
      .filter((machine) => machine.missingDependencies.length > 0 && !machine.pause?.moving)
      .map(({ ref, deletion, createdAt, missingDependencies: missing, providerId }) => ({
        severity: 'error',
        since: deletion?.since ?? createdAt,
        patience: 'brief',
        subject: ref,
        state: deletion ? 'deleting' : 'age',
        summary: `Its ${listOf(missing)} ${agree(missing.length, 'is', 'are')} gone, so the controller cannot act on it.`,
        evidence: [providerId && `Instance: ${providerId}`],
        actor: 'platform',
        advice: 'Restore it from a backup or from source control. Removing finalizers would leak the instance.',
      })),
};
