import { clusterNodesOf } from '../../analysis/cluster-node.ts';
import { appsHeldBy } from '../../analysis/detach-obstacles.ts';
import { podsAwaitingVolumes } from '../../analysis/kubelets.ts';
import { isForeign } from '../../analysis/node-links.ts';
import { pluginFaultOn } from '../../analysis/node-plugins.ts';
import { claimsOf, podName } from '../../analysis/pods.ts';
import { type AttachedVolume, attachErrorOf, attachedVolumes, csiDriverOf } from '../../analysis/volumes.ts';
import { present } from '../../model/collections.ts';
import { refTo } from '../../model/object.ts';
import { whatWasRead } from '../../model/read.ts';
import { MINUTE, parseTime, SECOND } from '../../model/time.ts';
import { listOf } from '../../model/words.ts';
import type { Check } from './check.ts';
import { driverLog } from './driver-log.ts';

/** The first tries often fail while the disk leaves its last instance, and some clouds take minutes over an attach. */
const [RETRIES_MS, SLOW_ATTACH_MS] = [30 * SECOND, 3 * MINUTE];

const isAttaching = ({ attachment }: AttachedVolume) =>
  attachment?.status?.attached === false && !attachment.metadata.deletionTimestamp;

export const volumeAttachStuck: Check = {
  explanation: {
    name: 'volume-attach-stuck',
    title: 'A volume will not attach to a Ready Node',
    when: 'Its VolumeAttachment has an attach error, or the CSI driver has recorded no result on it. The finding quotes the error, and names the pods that wait.',
    notWhen: "The driver's node plugin is down there, which is `csi-plugin-down`.",
    causes: [
      'The instance is at its limit of disks, or the disk is in another zone or still on another instance.',
      "The driver's controller is down, or lacks rights in the cloud.",
    ],
    repair: 'Remove the cause that the error names. The driver tries again by itself.',
    actions: [],
  },
  holdsNothingUp: true,
  logs: ['storage'],
  find: (cluster, commands) =>
    clusterNodesOf(cluster).flatMap((host) => {
      const { workload, node, machine } = host;
      if (!workload.pods.has(node.name) || node.ready !== 'True' || machine?.deletion) return [];
      const volumes = whatWasRead(attachedVolumes(workload, node)).filter(
        (volume) => isAttaching(volume) && !pluginFaultOn(workload, node, present([csiDriverOf(volume)])),
      );
      const first = volumes.find(attachErrorOf) ?? volumes[0];
      if (!first || isForeign(cluster, node)) return [];
      const [error, driver] = [attachErrorOf(first), csiDriverOf(first)];
      const since = parseTime(first.attachment?.metadata.creationTimestamp) ?? 0;
      const waiting = podsAwaitingVolumes(workload, node).filter((pod) =>
        volumes.some(({ claim = '' }) => claimsOf(pod).includes(claim)),
      );
      return {
        severity: waiting.length > 0 ? 'error' : 'warning',
        since,
        patience: error ? 'brief' : 'stuck-after',
        notBefore: since + (error ? RETRIES_MS : SLOW_ATTACH_MS),
        subject: machine?.ref ?? node.ref,
        related: [node.ref, ...present([...volumes.map(({ attachment }) => attachment), ...waiting]).map(refTo)],
        reason: error ? 'AttachError' : 'DriverSilent',
        state: 'attaching',
        summary: `Volume ${first.name} will not attach to Node ${node.name}: ${error ?? `the CSI driver ${driver} has recorded no result on its VolumeAttachment`}.`,
        evidence: [waiting.length > 0 && `Waiting for a volume: ${listOf(waiting.map(podName))}.`],
        actor: 'storage',
        advice: `Read the log of ${driver}, and check the disk at its provider.`,
        onceRead: { storage: 'The driver tries again by itself.' },
        command: commands.workload(cluster, ...driverLog(workload, driver)),
        appsDown: appsHeldBy(host, volumes),
      };
    }),
};
