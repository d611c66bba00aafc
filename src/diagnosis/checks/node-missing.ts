import { instanceOfMachine } from '../../analysis/instances.ts';
import { nodeRemovedAt } from '../../model/cluster.ts';
import { nodeRef } from '../../model/node.ts';
import type { Check } from './check.ts';
import { notChecked } from './instance.ts';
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
  explainedBy: ['machine-failed'],
  find: (cluster, commands) =>
    cluster.machines.flatMap((machine) => {
      const { nodeName, joined, deletion } = machine;
      if (!cluster.workload.read || !nodeName || !joined || deletion || cluster.links.of(machine)) return [];
      const state = instanceOfMachine(cluster, machine)?.state ?? 'unknown';
      const replace = replaceAdvice(machine, cluster);
      return {
        severity: 'error',
        since:
          machine.nodeTroubleSince ?? nodeRemovedAt(cluster, machine) ?? machine.provisionedAt ?? machine.createdAt,
        patience: 'brief',
        subject: machine.ref,
        related: [nodeRef(nodeName)],
        state: 'no Node',
        summary: `Its Node ${nodeName} is gone. ${remedyOf(cluster, machine)}`,
        evidence: [notChecked(cluster, machine.providerId)],
        actor: 'platform',
        advice: {
          running: 'The instance is running. Restart its kubelet, which registers the Node again.',
          off: `Start the instance, or ${replace}.`,
          gone: `The instance will not come back: ${replace}.`,
          unknown: `Restart the kubelet if the instance runs. Otherwise ${replace}.`,
        }[state],
        command: state === 'running' ? undefined : commands.plugin('delete', cluster, machine.ref),
      };
    }),
};
