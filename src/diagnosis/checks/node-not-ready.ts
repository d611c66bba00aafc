import { failover, outOfService } from '../../actions/node.ts';
import { appsDown, appsOf } from '../../analysis/apps.ts';
import { clusterNodeOf } from '../../analysis/cluster-node.ts';
import { likenessOf } from '../../analysis/complaints.ts';
import { instanceOfNode, isKnownUnready, isProvenDown } from '../../analysis/instances.ts';
import { isRuntimeDown, lacksNetworkPlugin, restartRuntime } from '../../analysis/kubelets.ts';
import { podsOn } from '../../analysis/pods.ts';
import { attachedVolumes } from '../../analysis/volumes.ts';
import type { Instance } from '../../model/instance.ts';
import { hasTaint, NODE_KEYS, type Node } from '../../model/node.ts';
import { whatWasRead } from '../../model/read.ts';
import { quote } from '../../model/words.ts';
import type { Check } from './check.ts';
import { remedyOf, replaceAdvice } from './remedy.ts';

export const nodeNotReady: Check = {
  explanation: {
    name: 'node-not-ready',
    title: 'The Node of a live Machine is not Ready',
    when: 'Its Ready condition has been False or Unknown for too long, or the cloud reports its instance as off or gone. The finding says whether remediation will act.',
    notWhen: 'The Machine is deleting, or the time of its `drain --for` has yet to pass.',
    causes: [
      'The instance is off, gone or cut off from the API server.',
      'The kubelet, container runtime or network plugin fails.',
    ],
    repair:
      "Fix the instance, or delete the Machine. `out-of-service` moves a dead host's pods and volumes. It is disruptive if `--check-instances` shows that the instance is gone, or off with nothing to start it, and dangerous otherwise.",
    actions: ['out-of-service'],
  },
  explainedBy: ['machine-failed', 'never-initialized'],
  find: (cluster, commands) =>
    cluster.machines.flatMap((machine) => {
      const host = machine.deletion ? undefined : clusterNodeOf(cluster, machine);
      if (!host || !isKnownUnready(host.node)) return [];
      const { node, workload } = host;
      const down = appsDown(appsOf(workload, whatWasRead(podsOn(workload, node))));
      const isSilent = node.ready === 'Unknown';
      const state = isSilent
        ? 'has stopped reporting'
        : `is not Ready${node.readyMessage ? `: ${quote(node.readyMessage)}` : ''}`;
      const instance = instanceOfNode(cluster, node);
      const move = failover(cluster, node);
      const holdsVolumes = whatWasRead(attachedVolumes(workload, node)).length > 0;
      return {
        severity: down.length > 0 || machine.role !== 'worker' ? 'error' : 'warning',
        since: node.readySince,
        patience: isProvenDown(cluster, node) ? 'none' : 'stuck-after',
        subject: machine.ref,
        related: [node.ref],
        instance,
        reason: isSilent ? 'NodeStatusUnknown' : 'KubeletNotReady',
        variant: isSilent ? undefined : likenessOf({ message: node.readyMessage }, node.name),
        state: isSilent ? 'silent' : 'not Ready',
        outlastsRepair: true,
        summary: `Its Node ${node.name} ${state}. ${remedyOf(cluster, machine)}`,
        evidence: [
          isSilent &&
            cluster.etcd?.hasStaticPods &&
            cluster.etcd.controlPlaneMembers.get(machine.name)?.etcd === 'voter' &&
            "A member's kubelet usually talks to the API server beside it, so it also falls silent when etcd fails there. On the host, read etcd's log first: crictl logs $(crictl ps -a -l -q --name etcd)",
          hasTaint(node, NODE_KEYS.ccmShutdown) && 'The cloud controller manager found its instance shut down.',
          hasTaint(node, NODE_KEYS.outOfService) &&
            'The Node is tainted out of service, so its pods and volumes may move.',
        ],
        actor: move ? 'operator' : 'platform',
        advice: `${move ? 'Move its pods and volumes to other Nodes with repair. ' : ''}${adviceOn(node, instance, replaceAdvice(machine, cluster))}`,
        command: move
          ? commands.repair(cluster, machine.ref, move)
          : isSilent && !cluster.instances
            ? commands.plugin('doctor', cluster, machine.ref, '--check-instances')
            : instance && instance.state !== 'unknown' && !isRuntimeDown(node) && !lacksNetworkPlugin(node)
              ? commands.plugin('delete', cluster, machine.ref)
              : lacksNetworkPlugin(node)
                ? commands.workload(cluster, 'get', 'pods', '-A', '--field-selector', `spec.nodeName=${node.name}`)
                : commands.workload(cluster, 'describe', `node/${node.name}`),
        appsDown: down,
        actions: [move ?? (isSilent && holdsVolumes && outOfService(node, cluster))],
      };
    }),
};

function adviceOn(node: Node, instance: Instance | undefined, replace: string): string {
  if (isRuntimeDown(node)) return restartRuntime(node);
  if (lacksNetworkPlugin(node)) return 'Install or repair the network plugin (CNI): look at its pod on this Node.';
  switch (instance?.state) {
    case 'running':
      return `The instance is running, so its kubelet is failing or is cut off from the API server. Fix that, or ${replace}.`;
    case 'off':
      return `Start the instance, or ${replace}.`;
    case 'gone':
      return `The instance will not come back: ${replace}.`;
    default:
      return `Check the instance (--check-instances asks the cloud) and its kubelet, or ${replace}.`;
  }
}
