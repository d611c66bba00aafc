import { hasTaint, NODE_KEYS } from '../model/node.ts';
import { whatWasRead } from '../model/read.ts';
import { quote } from '../model/words.ts';
import { appsDown, appsOf } from '../policy/apps.ts';
import { hostOf, podsOn } from '../policy/pods.ts';
import type { Check } from './check.ts';
import { remedyOf, replaceAdvice } from './remedy.ts';

export const nodeNotReady: Check = {
  explanation: {
    name: 'node-not-ready',
    title: 'The Node of a live Machine is not Ready',
    when: 'Its Ready condition has been False or Unknown for too long. The finding says whether remediation will act.',
    notWhen: 'The Machine is deleting.',
    causes: [
      'The instance is off, gone or cut off from the API server.',
      'The kubelet, container runtime or network plugin fails.',
    ],
    repair: 'Mend the instance, or delete the Machine.',
    actions: [],
  },
  find: (cluster, commands) =>
    cluster.machines.flatMap((machine) => {
      const host = machine.deletion ? undefined : hostOf(cluster, machine);
      if (!host || host.node.ready === 'True') return [];
      const { node, workload } = host;
      const down = appsDown(appsOf(workload, whatWasRead(podsOn(workload, node))));
      const isSilent = node.ready === 'Unknown';
      const state = isSilent
        ? 'has stopped reporting'
        : `is not Ready${node.readyMessage ? `: ${quote(node.readyMessage)}` : ''}`;
      return {
        severity: down.length > 0 || machine.role !== 'worker' ? 'error' : 'warning',
        since: node.readySince,
        patience: 'stuck-after',
        subject: machine.ref,
        related: [node.ref],
        state: isSilent ? 'silent' : 'not Ready',
        summary: `Its Node ${node.name} ${state}. ${remedyOf(cluster, machine)}`,
        evidence: [hasTaint(node, NODE_KEYS.ccmShutdown) && 'The CCM found its instance shut down.'],
        actor: 'platform',
        advice: `Check the instance and its kubelet, or ${replaceAdvice(machine)}.`,
        command: commands.workload(cluster, 'describe', `node/${node.name}`),
        appsDown: down,
      };
    }),
};
