import { type Cluster, nodeOf } from '../../model/cluster.ts';
import { kubectlTarget } from '../../model/command-line.ts';
import type { Machine } from '../../model/machine.ts';
import { withoutIdentifiers } from '../../model/words.ts';
import type { Check } from './check.ts';
import { logCommand } from './controller-log.ts';
import { remediationObstacle, remedyOf, replaceAdvice } from './remedy.ts';

export const remediationBlocked: Check = {
  explanation: {
    name: 'remediation-blocked',
    title: 'A Machine is unhealthy, and its MachineHealthCheck may not act',
    when: 'A MachineHealthCheck covers the Machine, but is over its limit, is paused, finds no owner that would replace it, or has marked it and its owner does not act.',
    notWhen: 'The Machine is healthy, or no health check covers it.',
    causes: [
      'Many Machines are unhealthy at once, often from one cause such as a network partition.',
      'The control plane refuses, to keep its quorum.',
    ],
    repair: 'Look for the common cause before raising the limit. Replace Machines one at a time with `delete`.',
    actions: [],
  },
  holdsNothingUp: true,
  logs: ['controller'],
  find: (cluster, commands) =>
    cluster.machines.flatMap((machine) => {
      const { remediation } = machine;
      if (!remediation || machine.deletion) return [];
      const since = unhealthySince(cluster, machine);
      // Without an obstacle in sight, a Machine that was marked long ago shows that its owner does not act.
      const isBlocked = since !== undefined && remediationObstacle(cluster, machine) !== undefined;
      if (since === undefined || (!isBlocked && remediation.unhealthySince === undefined)) return [];
      return {
        severity: 'warning',
        since,
        patience: 'stuck-after',
        subject: machine.ref,
        related: remediation.ref ? [remediation.ref] : [],
        state: 'unhealthy',
        summary:
          isBlocked || remediation.handedTo
            ? remedyOf(cluster, machine)
            : `${remediation.by} has marked it for replacement, and nothing has replaced it.`,
        reason: remediation.handedTo
          ? 'ExternalRemediationPending'
          : isBlocked
            ? 'RemediationNotAllowed'
            : 'OwnerNotRemediating',
        variant: remediation.blockedBy && withoutIdentifiers(remediation.by + remediation.blockedBy, [machine.name]),
        mergesAlike: Boolean(remediation.blockedBy),
        actor: 'platform',
        onceRead:
          remediation.advice || isBlocked
            ? undefined
            : { controller: 'If the health check names an external remediation, check that too.' },
        advice:
          remediation.advice ??
          (isBlocked
            ? `Remove that obstacle if it is safe to, or ${replaceAdvice(machine, cluster)}.`
            : "Read the log of its owner's controller, or of the external remediation that the health check names."),
        command: remediation.advice
          ? remediation.ref && commands.management('describe', ...kubectlTarget(remediation.ref))
          : isBlocked
            ? commands.plugin('delete', cluster, machine.ref)
            : logCommand(cluster, commands, machine.owner),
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
