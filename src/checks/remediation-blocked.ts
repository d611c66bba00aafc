import { type Cluster, nodeOf } from '../model/cluster.ts';
import { kubectlTarget } from '../model/command-line.ts';
import type { Machine } from '../model/machine.ts';
import type { Check } from './check.ts';
import { remedyOf } from './remedy.ts';

export const remediationBlocked: Check = {
  explanation: {
    name: 'remediation-blocked',
    title: 'A Machine is unhealthy, and its MachineHealthCheck may not act',
    when: 'A MachineHealthCheck covers the Machine, but is over its limit, is paused, or finds no owner that would replace it.',
    notWhen: 'The Machine is healthy, or no health check covers it.',
    causes: [
      'Many Machines are unhealthy at once, often from one cause such as a network partition.',
      'The control plane refuses, to keep its quorum.',
    ],
    repair: 'Look for the common cause before raising the limit. Replace Machines one at a time with `delete`.',
    actions: [],
  },
  find: (cluster, commands) =>
    cluster.machines.flatMap((machine) => {
      const { remediation } = machine;
      const since = remediation?.blockedBy && !machine.deletion ? unhealthySince(cluster, machine) : undefined;
      if (!remediation || since === undefined) return [];
      return {
        severity: 'warning',
        since,
        patience: 'stuck-after',
        subject: machine.ref,
        related: remediation.ref ? [remediation.ref] : [],
        state: 'unhealthy',
        summary: remedyOf(cluster, machine),
        actor: 'platform',
        advice: 'Look for a cause that the unhealthy Machines share, then replace them one at a time.',
        command: remediation.ref && commands.management('describe', ...kubectlTarget(remediation.ref)),
      };
    }),
};

function unhealthySince(cluster: Cluster, machine: Machine): number | undefined {
  const node = nodeOf(cluster, machine);
  const lostNode = cluster.workload.read && machine.joined && !node;
  return (
    machine.remediation?.unhealthySince ??
    (node && node.ready !== 'True' ? node.readySince : undefined) ??
    (lostNode || machine.failure
      ? (machine.nodeTroubleSince ?? machine.failure?.since ?? machine.createdAt)
      : undefined)
  );
}
