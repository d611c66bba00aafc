import { enableAttachDetach } from '../../actions/node.ts';
import { appsDown, appsOf } from '../../analysis/apps.ts';
import { type ClusterNode, clusterNodesOf } from '../../analysis/cluster-node.ts';
import { annotatedAt, attachesItself, podsAwaitingVolumes } from '../../analysis/kubelets.ts';
import { isForeign, isOrphan } from '../../analysis/node-links.ts';
import { podName } from '../../analysis/pods.ts';
import type { Pod } from '../../model/builtin-objects.ts';
import { NOT_ASKED } from '../../model/named-reads.ts';
import { lacksAttachDetach, NODE_KEYS } from '../../model/node.ts';
import { refTo } from '../../model/object.ts';
import { parseTime } from '../../model/time.ts';
import { listOf } from '../../model/words.ts';
import type { Candidate, Check } from './check.ts';

export const attachDetachUnmanaged: Check = {
  explanation: {
    name: 'attach-detach-unmanaged',
    title: 'No volume can attach to a Node',
    when: `The Node lacks the annotation \`${NODE_KEYS.attachDetach}\`, or its kubelet has \`enableControllerAttachDetach\` off. It is an \`error\` when a pod there waits for a volume.`,
    notWhen: 'The Node is virtual, or its kubelet has the setting off in a cluster that attaches no CSI volume.',
    causes: [
      'The Node object was created, or rewritten, by something other than its kubelet, which sets the annotation only when it starts.',
      'The kubelet is set to attach volumes itself, which it cannot do for a CSI volume. It removes the annotation at every start.',
    ],
    repair:
      "Where the setting is off, turn it on and restart the kubelet. Otherwise add the annotation. That is safe when the kubelet's configuration confirms it. When that cannot be read it is dangerous, and counts as done only once a waiting pod has its volume, which can take 3 minutes.",
    actions: ['enable-attach-detach'],
  },
  explainedBy: ['orphan-node'],
  holdsNothingUp: true,
  find: (cluster) =>
    clusterNodesOf(cluster).flatMap((host) => {
      const { workload, node, machine } = host;
      if (!lacksAttachDetach(node) && annotatedAt(node) === undefined) return [];
      if (machine?.deletion || node.deletingSince !== undefined || isForeign(cluster, node)) return [];
      const waiting = podsAwaitingVolumes(workload, node);
      const cause = causeOf(host, waiting);
      if (!cause) return [];
      const kubelet = workload.kubelets.get(node.name) ?? NOT_ASKED;
      return {
        severity: waiting.length > 0 ? 'error' : 'warning',
        since: node.createdAt,
        patience: 'brief',
        subject: machine?.ref ?? node.ref,
        related: [...(machine ? [node.ref] : []), ...waiting.map(refTo)],
        mergesAlike: machine && waiting.length === 0,
        state: 'age',
        evidence: [
          waiting.length > 0 && `Waiting for a volume: ${listOf(waiting.map(podName))}.`,
          !kubelet.read && `The kubelet's configuration was not read: ${kubelet.reason}.`,
        ],
        actor: 'operator',
        appsDown: appsDown(appsOf(workload, waiting)),
        ...cause,
      };
    }),
};

type Cause = Pick<Candidate, 'reason' | 'summary' | 'advice'> & Partial<Pick<Candidate, 'actor' | 'actions'>>;

const TURN_IT_ON = "Set enableControllerAttachDetach to true in the kubelet's configuration, and restart the kubelet.";

function causeOf({ cluster, workload, node, machine }: ClusterNode, waiting: readonly Pod[]): Cause | undefined {
  const isConfirmed = workload.kubelets.get(node.name)?.read === true;
  if (attachesItself(workload, node)) {
    const attachesCsiVolumes = workload.attachments.read && workload.attachments.value.size > 0;
    if (!attachesCsiVolumes && waiting.length === 0) return undefined;
    return {
      reason: 'KubeletAttachesItself',
      summary: 'Its kubelet has enableControllerAttachDetach off, so no CSI volume attaches.',
      actor: 'platform',
      advice: `${TURN_IT_ON} The annotation alone does not help.`,
    };
  }
  if (lacksAttachDetach(node)) {
    return {
      reason: isConfirmed ? 'AnnotationMissing' : 'KubeletConfigUnknown',
      summary: `${machine ? 'Its Node' : 'It'} lacks the attach/detach annotation, so no volume attaches.`,
      advice: isConfirmed
        ? 'Add it: the kubelet expects the controller to attach.'
        : 'Check on the host that the kubelet has enableControllerAttachDetach on. Then restart it, or add the annotation.',
      actions: [!isOrphan(cluster, node) && enableAttachDetach(workload, node, isConfirmed)],
    };
  }
  const hasWaitedSince = ({ metadata }: Pod) =>
    (parseTime(metadata.creationTimestamp) ?? 0) <= (annotatedAt(node) ?? 0);
  if (isConfirmed || !waiting.some(hasWaitedSince)) return undefined;
  return {
    reason: 'AnnotationHasNotHelped',
    summary: 'This plugin added the attach/detach annotation, and a pod still waits for its volume.',
    actor: 'platform',
    advice: `If that lasts for 3 minutes, the kubelet probably attaches volumes itself. ${TURN_IT_ON}`,
  };
}
