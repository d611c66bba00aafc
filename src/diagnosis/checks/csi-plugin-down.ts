import { appsDown, appsOf } from '../../analysis/apps.ts';
import { type ClusterNode, clusterNodesOf } from '../../analysis/cluster-node.ts';
import { podsAwaitingVolumes } from '../../analysis/kubelets.ts';
import { isForeign } from '../../analysis/node-links.ts';
import { driversInUse, driversInUseOn, type PluginFault, pluginFaultOn } from '../../analysis/node-plugins.ts';
import { podName } from '../../analysis/pods.ts';
import { driversOf } from '../../analysis/volumes.ts';
import { present } from '../../model/collections.ts';
import { refTo } from '../../model/object.ts';
import { SECOND } from '../../model/time.ts';
import { capitalize, listOf } from '../../model/words.ts';
import type { Check } from './check.ts';

/** A pod can reach a new Node before the plugin has registered there. */
const STARTUP_MS = 60 * SECOND;

export const csiPluginDown: Check = {
  explanation: {
    name: 'csi-plugin-down',
    title: 'A Ready Node cannot mount the volumes of a CSI driver',
    when: "The driver's pod on the Node is not Ready, or the Node has one of its volumes and the driver is not registered there. It is an `error` when a pod waits for such a volume. The driver's pod is recognized by its DaemonSet's name, which has `csi` and a word of the driver's.",
    notWhen:
      "No Node uses the driver, or the Node is not meant to run it. On a Node that is being drained, `drain-blocked` and `volume-detach-stuck` name the plugin. A healthy-looking Node's pods are not read, so a plugin that crashes and stays registered shows only in a drain or with `--preflight`.",
    causes: [
      'The node plugin crashes, or its image cannot be pulled.',
      "Its DaemonSet does not tolerate the Node's taints, or does not select the Node.",
    ],
    repair:
      'Get the plugin running. Until then cordon the Node: the scheduler goes on sending it pods with such volumes.',
    actions: [],
  },
  holdsNothingUp: true,
  find: (cluster, commands) =>
    clusterNodesOf(cluster).flatMap((host) => {
      const { workload, node, machine } = host;
      const fault = workload.pods.has(node.name) && !host.drain && !machine?.deletion ? faultOf(host) : undefined;
      if (!fault || isForeign(cluster, node)) return [];
      const waiting = podsAwaitingVolumes(workload, node).filter((pod) =>
        driversOf(workload, pod).includes(fault.driver),
      );
      const isStarting = (fault.pod?.status?.phase ?? 'Pending') === 'Pending';
      return {
        severity: waiting.length > 0 ? 'error' : 'warning',
        since: fault.since,
        patience: isStarting ? 'stuck-after' : 'brief',
        notBefore: isStarting ? fault.since + STARTUP_MS : undefined,
        subject: machine?.ref ?? node.ref,
        related: [node.ref, ...present([fault.pod, ...waiting]).map(refTo)],
        reason: fault.pod ? 'PluginNotReady' : 'DriverNotRegistered',
        variant: fault.driver,
        mergesAlike: machine && waiting.length === 0,
        state: 'down',
        summary: `${capitalize(fault.why)}, so none of its volumes is mounted or unmounted there.`,
        evidence: [waiting.length > 0 && `Waiting for a volume: ${listOf(waiting.map(podName))}.`],
        actor: 'storage',
        advice: `${fault.advice}${node.cordoned ? '' : ' Until then cordon the Node, since the scheduler still sends it such pods.'}`,
        onceRead: fault.pod && {
          'node plugin': node.cordoned
            ? ''
            : 'Until it runs, cordon the Node, since the scheduler still sends it such pods.',
        },
        command: commands.workload(cluster, ...fault.kubectl),
        appsDown: appsDown(appsOf(workload, waiting)),
      };
    }),
};

/** That a driver is missing is a fault only where a volume needs it. A pod that fails is one wherever it is. */
function faultOf({ workload, node }: ClusterNode): PluginFault | undefined {
  const wanted = podsAwaitingVolumes(workload, node).flatMap((pod) => driversOf(workload, pod));
  return (
    pluginFaultOn(workload, node, [...wanted, ...driversInUseOn(node)]) ??
    driversInUse(workload)
      .map((driver) => pluginFaultOn(workload, node, [driver]))
      .find((fault) => fault?.pod)
  );
}
