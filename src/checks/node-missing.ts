import { nodeRef } from '../model/node.ts';
import type { Check } from './check.ts';
import { remedyOf, replaceAdvice } from './remedy.ts';

export const nodeMissing: Check = {
  explanation: {
    name: 'node-missing',
    title: 'The Node of a live Machine is gone',
    when: 'The Machine had a Node, and it is confirmed absent. The finding says whether remediation will act.',
    notWhen: 'The Machine is deleting, or the Nodes could not be read.',
    causes: [
      'The cloud controller manager removed it because the instance is gone.',
      'Someone deleted it; a kubelet registers only once.',
    ],
    repair: 'Restart the kubelet if the instance runs. Otherwise delete the Machine.',
    actions: [],
  },
  find: (cluster, commands) =>
    cluster.machines.flatMap((machine) => {
      const { nodeName, joined, deletion } = machine;
      if (!cluster.workload.read || !nodeName || !joined || deletion || cluster.links.of(machine)) return [];
      return {
        severity: 'error',
        since: machine.nodeTroubleSince ?? machine.provisionedAt ?? machine.createdAt,
        patience: 'brief',
        subject: machine.ref,
        related: [nodeRef(nodeName)],
        state: 'no Node',
        summary: `Its Node ${nodeName} is gone. ${remedyOf(cluster, machine)}`,
        evidence: [machine.providerId && `Instance not checked: ${machine.providerId}`],
        actor: 'platform',
        advice: `Restart the kubelet if the instance runs. Otherwise ${replaceAdvice(machine)}.`,
        command: commands.plugin('delete', cluster, machine.ref),
      };
    }),
};
