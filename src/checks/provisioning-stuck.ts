import { nodeOf } from '../model/cluster.ts';
import { kubectlTarget } from '../model/command-line.ts';
import { stateOf } from '../model/machine.ts';
import type { Check } from './check.ts';

export const provisioningStuck: Check = {
  explanation: {
    name: 'provisioning-stuck',
    title: 'A Machine has no instance',
    when: 'It is older than `--stuck-after`, and no instance has come up. The finding quotes what the bootstrap and infrastructure providers report.',
    notWhen: 'The Machine is young, or deleting.',
    causes: [
      'The bootstrap data is not ready, often because the control plane is not.',
      'An IP address claim gets no address.',
      'The cloud refuses: quota, capacity, credentials, a missing image.',
    ],
    repair: 'Mend what is reported. A replacement would fail the same way.',
    actions: [],
  },
  find: (cluster, commands) =>
    cluster.machines.flatMap((machine) => {
      const { deletion, provisionedAt, joined, pause, dependents } = machine;
      if (deletion || provisionedAt !== undefined || joined || pause?.moving || nodeOf(cluster, machine)) return [];
      // The bootstrap object comes first, since the instance waits for it.
      const complaining = dependents.toReversed().filter((dependent) => stateOf(dependent)?.complaints.length);
      const [first, ...more] = [
        ...(pause ? [pause.reason] : []),
        ...machine.complaints,
        ...complaining.flatMap((dependent) =>
          (stateOf(dependent)?.complaints ?? []).map((text) => `${dependent.ref.kind} ${dependent.ref.name}: ${text}`),
        ),
      ];
      return {
        severity: 'error',
        since: machine.createdAt,
        patience: 'stuck-after',
        subject: machine.ref,
        related: dependents.map(({ ref }) => ref),
        state: 'no instance',
        summary: `No instance has come up${first ? `: ${first}` : ', and nothing reports an error'}.`,
        evidence: more,
        actor: 'provider',
        advice: first
          ? 'Mend that; a replacement would fail the same way.'
          : "Check that the provider's controller runs, and read its log.",
        command: commands.management('describe', ...kubectlTarget((complaining[0] ?? dependents[0] ?? machine).ref)),
      };
    }),
};
