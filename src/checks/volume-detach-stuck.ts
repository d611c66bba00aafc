import { present } from '../model/collections.ts';
import { guardOn } from '../model/machine.ts';
import { refTo } from '../model/object.ts';
import { whatWasRead } from '../model/read.ts';
import { listOf } from '../model/words.ts';
import { removeHook, skipDetach } from '../policy/actions/machine.ts';
import { outOfService } from '../policy/actions/node.ts';
import { appsDown, appsUsing } from '../policy/apps.ts';
import { claimsOf, type Host, hostOf, podName, podsOn } from '../policy/pods.ts';
import { stepStartedAt } from '../policy/progress.ts';
import { type AttachedVolume, detachErrorOf, volumesLeft } from '../policy/volumes.ts';
import { type Candidate, type Check, deadlineOf, deletingAt } from './check.ts';

export const volumeDetachStuck: Check = {
  explanation: {
    name: 'volume-detach-stuck',
    title: 'A volume will not detach from the Node of a deleting Machine',
    when: 'The deletion waits for volumes. The finding traces each from its attachment to its claim and pod, with the detach error.',
    notWhen: 'The volume belongs to a pod that the drain skips.',
    causes: [
      'The CSI driver or the cloud refuses the detach.',
      'The kubelet is dead, so it never reports the volume unmounted.',
      'A pod that uses the volume is still on the Node.',
    ],
    repair: 'Mend the driver or the mount. Skipping the wait can lose writes, and on vSphere can destroy the disk.',
    actions: ['out-of-service', 'skip-detach', 'remove-hook'],
  },
  find: (cluster, commands) =>
    deletingAt(cluster, 'detach').flatMap((machine): Candidate | [] => {
      const host = hostOf(cluster, machine);
      const left = host && volumesLeft(host);
      const volumes = whatWasRead(left);
      const first = volumes.find(detachErrorOf) ?? volumes[0];
      if (!first && cluster.workload.read && left?.read !== false) return [];
      const guard = guardOn(machine);
      const isHeldByGuard = guard && machine.deletion.step === 'pre-terminate-hooks';
      const common = {
        severity: 'error',
        since: stepStartedAt(machine, 'detach'),
        patience: 'stuck-after',
        subject: machine.ref,
        state: 'detaching',
        actor: 'storage',
        actions: [
          host && outOfService(host.node),
          isHeldByGuard ? removeHook(cluster, machine, guard) : skipDetach(cluster, machine),
        ],
      } as const;
      if (!host || !first) {
        return {
          ...common,
          summary: 'The controller waits for volumes to detach. Which ones could not be read.',
          evidence: [machine.deletion.message, deadlineOf(machine, 'detach')],
          advice: 'Restore access to the workload cluster to see them.',
        };
      }
      const claims = present(volumes.map(({ claim }) => claim));
      const objects = volumes.flatMap((volume) => [volume.attachment, volume.volume, ...usersOf(host, volume)]);
      return {
        ...common,
        related: [host.node.ref, ...present(objects).map(refTo), ...claims.map(claimRef)],
        summary: `Volume ${first.name} will not detach: ${whyAttached(host, first)}.`,
        evidence: [...volumes.map((volume) => chainOf(host, volume)), deadlineOf(machine, 'detach')],
        advice: 'Check the CSI driver and the mounts on the Node. Skipping the detach can lose writes.',
        command: commands.workload(
          cluster,
          'describe',
          first.attachment ? `volumeattachment/${first.attachment.metadata.name}` : `node/${host.node.name}`,
        ),
        appsDown: appsDown(claims.flatMap((claim) => appsUsing(host.workload, claim))),
      };
    }),
};

function claimRef(claim: string) {
  const [namespace, name = ''] = claim.split('/');
  return { apiVersion: 'v1', kind: 'PersistentVolumeClaim', namespace, name };
}

function usersOf({ workload }: Host, { claim }: AttachedVolume) {
  return workload.volumeUsers.filter((pod) => claim && claimsOf(pod).includes(claim));
}

function whyAttached({ workload, node }: Host, volume: AttachedVolume): string {
  const holder = whatWasRead(podsOn(workload, node)).find(
    (pod) => volume.claim && claimsOf(pod).includes(volume.claim),
  );
  const handle = volume.volume?.spec?.csi?.volumeHandle;
  const isMounted = node.volumesInUse.some((entry) => entry === volume.name || entry.endsWith(`^${handle}`));
  const [why = 'the attach/detach controller has not asked for it'] = present([
    detachErrorOf(volume),
    holder && `pod ${podName(holder)} still uses it`,
    isMounted && (node.ready === 'True' ? 'the kubelet has not unmounted it' : 'the dead kubelet cannot unmount it'),
    volume.attachment?.metadata.deletionTimestamp && `${volume.attachment.spec?.attacher} has not answered`,
  ]);
  return why;
}

function chainOf(host: Host, volume: AttachedVolume): string {
  const users = usersOf(host, volume).map(podName);
  return present([
    volume.attachment && `attachment ${volume.attachment.metadata.name}`,
    `volume ${volume.name}`,
    volume.claim && `claim ${volume.claim}`,
    users.length > 0 && `pod ${listOf(users)}`,
  ]).join(' -> ');
}
