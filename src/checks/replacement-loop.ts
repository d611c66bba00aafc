import { present } from '../model/collections.ts';
import { kubectlTarget } from '../model/command-line.ts';
import { count } from '../model/words.ts';
import { complaintsOf } from '../policy/complaints.ts';
import { machinesOf } from '../policy/owners.ts';
import type { Candidate, Check } from './check.ts';

export const replacementLoop: Check = {
  explanation: {
    name: 'replacement-loop',
    title: 'An owner keeps creating Machines that never get a Node',
    when: 'Two or more of its Machines were deleted before they had a Node, none has joined since, and the next is on its way.',
    notWhen: 'A later Machine has joined, or the Events of those that are gone have expired.',
    causes: [
      'Every instance fails to boot or join, and a health check or join timeout deletes it before it looks old.',
      'The timeout is shorter than a healthy boot takes.',
    ],
    repair: 'Read the boot log of the current instance before it is deleted too.',
    actions: [],
  },
  find: (cluster, commands) =>
    (cluster.partial ? [] : (cluster.owners ?? [])).flatMap((owner): Candidate | [] => {
      const { discarded, ref, deletingSince } = owner;
      const joining = discarded ? machinesOf(cluster, owner).filter(({ joined }) => !joined) : [];
      const current = joining.find(({ deletion }) => !deletion) ?? joining[0];
      if (!discarded || discarded.count < 2 || !current || deletingSince !== undefined) return [];
      const by = current.remediation?.by ?? 'a timeout';
      return {
        severity: 'error',
        since: discarded.since,
        patience: 'stuck-after',
        subject: ref,
        related: present([...joining.map((machine) => machine.ref), current.remediation?.ref]),
        state: 'looping',
        summary: `It keeps replacing Machines: at least ${count(discarded.count, 'Machine')} were deleted before they had a Node, and ${current.name} has none yet.`,
        evidence: [discarded.why, ...complaintsOf(current).map(({ text }) => text)],
        actor: 'platform',
        advice: `Read the boot log (cloud-init, kubelet) of ${current.name} before ${by} deletes it too. If its boot is only slow, raise the timeout.`,
        command: commands.management('describe', ...kubectlTarget(current.ref)),
      };
    }),
};
