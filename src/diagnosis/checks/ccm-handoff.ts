import { deleteNode, doubtsAboutDeleting } from '../../actions/node.ts';
import { ccmOf, turnOf, waitsOnCcm } from '../../analysis/ccm.ts';
import { instanceOfNode, isKnownUnready } from '../../analysis/instances.ts';
import { isStandalone } from '../../analysis/standalone.ts';
import { leavesBy } from '../../analysis/stopped-nodes.ts';
import { workloadOf } from '../../model/cluster.ts';
import { hasTaint, NODE_KEYS } from '../../model/node.ts';
import type { Check } from './check.ts';

export const ccmHandoff: Check = {
  explanation: {
    name: 'ccm-handoff',
    title: 'An unready Node waits for the cloud controller manager',
    when: 'The cloud controller manager (CCM) has to delete the Node or mark it shut down, and the machine controller waits on that, or the Node has no Machine and the CCM has a Lease. It is an `error` only with evidence that the instance is off or gone, or that the CCM is down. It adds to `node-not-ready`.',
    notWhen:
      'There is no external CCM, the kubelet is alive, the cloud reports the instance as running, or the CCM has marked the Node shut down.',
    causes: [
      'The CCM is down, or cannot ask the cloud.',
      'The instance runs but is cut off, which looks the same from here.',
    ],
    repair:
      'Wait for the CCM with `handoff --wait`. Deleting the Node in its place is dangerous, since a Machine refers to it.',
    actions: ['delete-node'],
  },
  logs: ['cloud controller'],
  find(cluster, commands) {
    const workload = workloadOf(cluster);
    const unready = workload?.nodes.filter(
      (node) => isKnownUnready(node) && !hasTaint(node, NODE_KEYS.ccmUninitialized),
    );
    if (!workload || !unready?.length) return [];
    const ccm = ccmOf(cluster, workload);
    return unready.flatMap((node) => {
      const machine = cluster.links.machineOf(node);
      const isAwaited = machine
        ? waitsOnCcm(cluster, ccm) || machine.instanceGone
        : ccm.state !== 'unknown' && isStandalone(cluster, node);
      if (!isAwaited || turnOf(cluster, workload, ccm, node).turn !== 'ccm') return [];
      const { ref } = machine ?? node;
      const isDown = ccm.state === 'down';
      const reported = instanceOfNode(cluster, node)?.state ?? 'unknown';
      const state = reported === 'unknown' && machine?.instanceGone ? 'gone' : reported;
      // The CCM is right to leave a running instance alone.
      if (state === 'running') return [];
      const why = isDown
        ? 'The CCM is down.'
        : state === 'unknown'
          ? 'An instance that is only cut off looks the same: a partition cannot be ruled out.'
          : `The instance is ${state}, and the CCM has not acted.`;
      return {
        severity: isDown || state !== 'unknown' ? 'error' : 'warning',
        since: node.readySince,
        patience: isDown ? 'brief' : 'stuck-after',
        notBefore: machine ? undefined : leavesBy(workload, node),
        subject: ref,
        related: machine ? [node.ref] : [],
        // No controller waits on it there, so it only adds the CCM's side to the Node's own finding.
        waitsFor: machine ? [] : [node.ref],
        state: 'silent',
        summary: `The cloud controller manager (CCM) has to delete Node ${node.name}, or mark it shut down, ${machine ? 'before the instance is replaced' : 'if its instance is lost'}. ${why}`,
        evidence: ccm.evidence,
        actor: 'platform',
        onceRead: isDown ? undefined : { 'cloud controller': 'Check the instance in the cloud.' },
        advice: isDown
          ? 'Bring the CCM back, then wait for it.'
          : `Check ${state === 'unknown' ? 'the instance in the cloud, and ' : ''}the CCM's log.`,
        command: commands.plugin('handoff', cluster, ref, '--wait'),
        actions: [
          machine && !cluster.controller.uncollected && deleteNode(node, doubtsAboutDeleting(cluster, workload, node)),
        ],
      };
    });
  },
};
