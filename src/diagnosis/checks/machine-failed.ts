import { failover } from '../../actions/node.ts';
import { likenessOf } from '../../analysis/complaints.ts';
import { nodeOf } from '../../model/cluster.ts';
import { capitalize, quote } from '../../model/words.ts';
import type { Check } from './check.ts';
import { replaceAdvice } from './remedy.ts';

export const machineFailed: Check = {
  explanation: {
    name: 'machine-failed',
    title: 'The controller has given up on a Machine',
    when: 'The Machine has a terminal failure. The finding says whether its Node still serves.',
    notWhen: 'Gardener keeps it on purpose for diagnosis, which is `info`, or it is deleting.',
    causes: [
      'Its instance was terminated outside the controller.',
      'Its configuration is invalid.',
      'A rate limit was misread as a missing instance.',
    ],
    repair: 'Replace it with `delete`, which drains a Node that still serves.',
    actions: ['out-of-service'],
  },
  logs: ['controller', 'console'],
  find: (cluster, commands) =>
    cluster.machines.flatMap((machine) => {
      const { failure } = machine;
      if (!failure || machine.deletion) return [];
      const node = nodeOf(cluster, machine);
      const serves = node?.ready === 'True';
      const ofNode = node ? `Its Node ${node.name} ${serves ? 'still serves' : 'is not Ready'}.` : 'It has no Node.';
      return {
        severity: failure.preserved ? 'info' : serves ? 'warning' : 'error',
        since: failure.since ?? machine.createdAt,
        patience: failure.preserved ? 'none' : 'brief',
        subject: machine.ref,
        related: node ? [node.ref] : [],
        isIntended: failure.preserved,
        variant: likenessOf(failure, machine.name, machine.providerId),
        mergesAlike: !node && !failure.preserved,
        state: 'failed',
        outlastsRepair: true,
        summary: `It has failed for good: ${quote(failure.message)}.${cluster.workload.read ? ` ${ofNode}` : ''}`,
        actor: 'platform',
        advice: failure.preserved
          ? 'It is preserved on purpose, for diagnosis, and nothing replaces it meanwhile. End the preservation once it has been examined.'
          : `${capitalize(replaceAdvice(machine, cluster))}.`,
        command: failure.preserved ? undefined : commands.plugin('delete', cluster, machine.ref),
        actions: [failover(cluster, node)],
      };
    }),
};
