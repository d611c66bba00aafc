import { ccmOf, ccmTrouble } from '../../analysis/ccm.ts';
import { isForeign } from '../../analysis/node-links.ts';
import { isReady } from '../../analysis/pods.ts';
import { workloadOf } from '../../model/cluster.ts';
import { hasTaint, NODE_KEYS } from '../../model/node.ts';
import { whatWasRead } from '../../model/read.ts';
import type { Check } from './check.ts';
import { logArguments } from './controller-log.ts';

export const ccmUninitialized: Check = {
  explanation: {
    name: 'ccm-uninitialized',
    title: 'The cloud controller manager has not initialized a Node',
    when: `The taint \`${NODE_KEYS.ccmUninitialized}\` stays. The finding says whether the cloud controller manager (CCM) is absent, unschedulable or failing.`,
    notWhen: "The Node has only Cluster API's taint of the same suffix.",
    causes: [
      'No CCM is installed.',
      'The CCM does not tolerate the taint that it has to remove.',
      'It crashes, or cannot find the instance.',
    ],
    repair: 'Get the CCM running. Never remove the taint: an untainted Node is never initialized.',
    actions: [],
  },
  explainedBy: ['orphan-node'],
  logs: ['cloud controller'],
  find(cluster, commands) {
    const workload = workloadOf(cluster);
    const tainted = workload?.nodes.filter(
      (node) => hasTaint(node, NODE_KEYS.ccmUninitialized) && !isForeign(cluster, node),
    );
    if (!workload || !tainted?.length) return [];
    const ccm = ccmOf(cluster, workload);
    const [trouble, isRunning] = [ccmTrouble(ccm, workload), ccm.state === 'alive'];
    const running = whatWasRead(workload.ccmPods).find(isReady)?.metadata;
    const look =
      isRunning && running
        ? logArguments(running.namespace ?? '', `pod/${running.name}`)
        : ['get', 'pods', '-n', 'kube-system', '-o', 'wide'];
    return tainted.flatMap((node) => {
      const machine = cluster.links.machineOf(node);
      if (machine?.deletion) return [];
      return {
        severity: 'error',
        since: node.createdAt,
        patience: 'stuck-after',
        subject: machine?.ref ?? node.ref,
        related: machine ? [node.ref] : [],
        state: 'uninitialized',
        summary: `Node ${node.name} still has the taint of the cloud controller manager (CCM), so it takes no pods. ${trouble}`,
        actor: 'platform',
        onceRead: { 'cloud controller': 'Do not remove the taint: the Node would never be initialized.' },
        advice: `${isRunning ? "Read the CCM's log, and check that it can find the instance by this Node's name or provider ID" : 'Get the CCM running'}. Do not remove the taint: the Node would never be initialized.`,
        command: commands.workload(cluster, ...look),
      };
    });
  },
};
