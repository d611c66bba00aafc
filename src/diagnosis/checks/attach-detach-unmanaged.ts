import { enableAttachDetach } from '../../actions/node.ts';
import { appsDown, appsOf } from '../../analysis/apps.ts';
import { clusterNodesOf } from '../../analysis/cluster-node.ts';
import { isForeign, isOrphan } from '../../analysis/node-links.ts';
import { claimsOf, podName, podsOn } from '../../analysis/pods.ts';
import { NOT_ASKED } from '../../model/named-reads.ts';
import { lacksAttachDetach, NODE_KEYS } from '../../model/node.ts';
import { refTo } from '../../model/object.ts';
import { whatWasRead } from '../../model/read.ts';
import { listOf } from '../../model/words.ts';
import type { Check } from './check.ts';

export const attachDetachUnmanaged: Check = {
  explanation: {
    name: 'attach-detach-unmanaged',
    title: 'No volume can attach to a Node',
    when: `The Node lacks the annotation \`${NODE_KEYS.attachDetach}\`. It is an \`error\` when a pod there waits for a volume.`,
    notWhen: "The kubelet's configuration says that it attaches volumes itself, or the Node is virtual.",
    causes: [
      'The Node object was created, or rewritten, by something other than its kubelet, which sets the annotation only when it registers.',
    ],
    repair:
      "Add the annotation. That is safe when the kubelet's configuration confirms it, and dangerous when that cannot be read. Waiting pods can take 3 minutes to get their volumes.",
    actions: ['enable-attach-detach'],
  },
  explainedBy: ['orphan-node'],
  holdsNothingUp: true,
  find(cluster) {
    return clusterNodesOf(cluster).flatMap(({ workload, node, machine }) => {
      if (!lacksAttachDetach(node)) return [];
      const kubelet = workload.kubelets.get(node.name) ?? NOT_ASKED;
      if (kubelet.read && kubelet.value.enableControllerAttachDetach === false) return [];
      if (machine?.deletion || node.deletingSince !== undefined || isForeign(cluster, node)) return [];
      const waiting = whatWasRead(podsOn(workload, node)).filter(
        (pod) => pod.status?.phase === 'Pending' && claimsOf(pod).length > 0,
      );
      return {
        severity: waiting.length > 0 ? 'error' : 'warning',
        since: node.createdAt,
        patience: 'brief',
        subject: machine?.ref ?? node.ref,
        related: [...(machine ? [node.ref] : []), ...waiting.map(refTo)],
        reason: kubelet.read ? 'AnnotationMissing' : 'KubeletConfigUnknown',
        mergesAlike: machine && waiting.length === 0,
        state: 'age',
        summary: `${machine ? 'Its Node' : 'It'} lacks the attach/detach annotation, so no volume attaches.`,
        evidence: [
          waiting.length > 0 && `Waiting for a volume: ${listOf(waiting.map(podName))}.`,
          !kubelet.read && `The kubelet's configuration was not read: ${kubelet.reason}.`,
        ],
        actor: 'operator',
        advice: kubelet.read
          ? 'Add it: the kubelet expects the controller to attach.'
          : 'Restart the kubelet, or check that its enableControllerAttachDetach is on and add the annotation.',
        appsDown: appsDown(appsOf(workload, waiting)),
        actions: [!isOrphan(cluster, node) && enableAttachDetach(node, kubelet.read)],
      };
    });
  },
};
