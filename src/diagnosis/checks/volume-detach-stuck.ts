import { removeHook, skipDetach } from '../../actions/machine.ts';
import { outOfService } from '../../actions/node.ts';
import { forceDeletePod } from '../../actions/pod.ts';
import { appsDown, appsUsing } from '../../analysis/apps.ts';
import { blamesVolumes } from '../../analysis/complaints.ts';
import { heartbeats } from '../../analysis/leases.ts';
import { type ClusterNode, claimsOf, clusterNodeOf, graceEndsAt, podName, podsOn } from '../../analysis/pods.ts';
import { currentStep, stepStartedAt } from '../../analysis/progress.ts';
import { type AttachedVolume, detachErrorOf, isShared, volumesLeft } from '../../analysis/volumes.ts';
import type { Pod } from '../../model/builtin-objects.ts';
import type { Workload } from '../../model/cluster.ts';
import { groupByEach, once, present } from '../../model/collections.ts';
import { guardOn } from '../../model/machine.ts';
import { lacksAttachDetach, NODE_KEYS } from '../../model/node.ts';
import { qualifiedName, refTo, typedName } from '../../model/object.ts';
import { whatWasRead } from '../../model/read.ts';
import { listOf } from '../../model/words.ts';
import { type Candidate, type Check, CONTROLLER_STOPPED, deadlineOf, deletingAt } from './check.ts';
import { logArguments } from './controller-log.ts';
import { describeFinalizers } from './finalizers.ts';

export const volumeDetachStuck: Check = {
  explanation: {
    name: 'volume-detach-stuck',
    title: 'A volume will not detach from the Node of a deleting Machine',
    when: 'The deletion waits for volumes, or the provider keeps the instance because of them. The finding traces each from its attachment to its claim and pod, with the detach error.',
    notWhen: 'The volume belongs to a pod that the drain skips.',
    causes: [
      'The CSI driver or the cloud refuses the detach.',
      'The kubelet is dead, so it never reports the volume unmounted.',
      'A pod that uses the volume is still on the Node.',
    ],
    repair: 'Fix the driver or the mount. Skipping the wait can lose writes, and on vSphere can destroy the disk.',
    actions: ['out-of-service', 'force-delete-pod', 'skip-detach', 'remove-hook'],
  },
  explainedBy: [...CONTROLLER_STOPPED, 'controller-silent', 'drain-repeated'],
  logs: ['storage'],
  find: (cluster, commands) =>
    deletingAt(cluster, 'detach', 'infrastructure').flatMap((machine): Candidate | [] => {
      const host = clusterNodeOf(cluster, machine);
      const left = host && volumesLeft(host);
      const volumes = whatWasRead(left);
      const first = volumes.find(detachErrorOf) ?? volumes[0];
      const isProviders = currentStep(cluster, machine) === 'infrastructure';
      if (isProviders && !(first && blamesVolumes(machine))) return [];
      if (!first && cluster.workload.read && left?.read !== false) return [];
      const guard = guardOn(machine);
      const isHeldByGuard = guard && machine.deletion.step === 'pre-terminate-hooks';
      const common = {
        severity: 'error',
        since: stepStartedAt(machine, isProviders ? 'infrastructure' : 'detach'),
        patience: 'stuck-after',
        subject: machine.ref,
        state: 'detaching',
        actor: 'storage',
        deadline: deadlineOf(machine, 'detach'),
        actions: [
          host && outOfService(host.node, cluster),
          ...(isProviders && host
            ? podsHolding(host, volumes).map(forceDeletePod)
            : [isHeldByGuard ? removeHook(cluster, machine, guard) : skipDetach(cluster, machine)]),
        ],
      } as const;
      if (!host || !first) {
        return {
          ...common,
          reason: 'NotRead',
          summary: 'The controller waits for volumes to detach. Which ones could not be read.',
          evidence: [machine.deletion.message],
          advice: 'Restore access to the workload cluster to see them.',
        };
      }
      const claims = present(volumes.map(({ claim }) => claim));
      const objects = volumes.flatMap((volume) => [volume.attachment, volume.volume, ...usersOf(host, volume)]);
      const { reason, why, actor, advice, kubectl } = causeOf(host, first);
      const heldClaims = present(volumes.map(({ claim, volume }) => !isShared(volume) && claim));
      return {
        ...common,
        reason,
        actor,
        related: [host.node.ref, ...present(objects).map(refTo), ...claims.map(claimRef)],
        summary: `Volume ${first.name} will not detach: ${why}.`,
        evidence: [...machine.complaints, ...volumes.map((volume) => chainOf(host, volume))],
        advice:
          cluster.dialect.patches.skipDetach && !isProviders
            ? `${advice} Skipping the detach can lose writes.`
            : advice,
        onceRead:
          /^Detach(Error|NotRequested)$/.test(reason ?? '') && kubectl[0] !== 'describe'
            ? { storage: 'Detaching by force can lose writes.' }
            : undefined,
        command:
          reason === 'KubeletDown' && !cluster.instances
            ? commands.plugin('doctor', cluster, machine.ref, '--check-instances')
            : commands.workload(cluster, ...kubectl),
        appsDown: appsDown(heldClaims.flatMap((claim) => appsUsing(host.workload, claim))),
      };
    }),
};

function claimRef(claim: string) {
  const [namespace, name = ''] = claim.split('/');
  return { apiVersion: 'v1', kind: 'PersistentVolumeClaim', namespace, name };
}

/** Those past their grace period, which only their kubelet or force can remove. */
function podsHolding({ workload, node }: ClusterNode, volumes: readonly AttachedVolume[]): Pod[] {
  return whatWasRead(podsOn(workload, node)).filter(
    (pod) =>
      (graceEndsAt(pod) ?? Infinity) < workload.now && volumes.some(({ claim = '' }) => claimsOf(pod).includes(claim)),
  );
}

const usersByClaim = once((pods: readonly Pod[]) => groupByEach(pods, claimsOf));

function usersOf({ workload }: ClusterNode, { claim = '' }: AttachedVolume): Pod[] {
  return usersByClaim(workload.podsElsewhere).get(claim) ?? [];
}

interface Cause extends Pick<Candidate, 'reason' | 'actor' | 'advice'> {
  readonly why: string;
  readonly kubectl: readonly string[];
}

/** A detach needs, in turn: the pod gone, the kubelet's unmount, the controller's request, and the driver's answer. */
function causeOf({ workload, node }: ClusterNode, volume: AttachedVolume): Cause {
  const { attachment, claim } = volume;
  const driver = attachment?.spec?.attacher;
  const cause = (reason: string, why: string, actor: Cause['actor'], advice: string, ...kubectl: string[]) => ({
    reason,
    why,
    actor,
    advice,
    kubectl:
      kubectl.length > 0
        ? kubectl
        : ['describe', attachment ? `volumeattachment/${attachment.metadata.name}` : `node/${node.name}`],
  });
  const error = detachErrorOf(volume);
  if (error) {
    const advice = `Read the log of ${driver}, and check the disk at its provider.`;
    return cause('DetachError', error, 'storage', advice, ...driverLog(workload, driver));
  }

  const holder = whatWasRead(podsOn(workload, node)).find((pod) => claim && claimsOf(pod).includes(claim));
  const handle = volume.volume?.spec?.csi?.volumeHandle;
  const isMounted = node.volumesInUse.some((entry) => entry === volume.name || entry.endsWith(`^${handle}`));
  const holds = holder && `pod ${podName(holder)} still uses it`;
  if ((holds || isMounted) && (node.ready === 'Unknown' || !heartbeats(workload, node))) {
    return cause(
      'KubeletDown',
      holds ? `${holds}, and the dead kubelet cannot stop that pod` : 'the dead kubelet cannot unmount it',
      'platform',
      'Bring the kubelet back. Or make sure that the instance is off, and then taint the Node out-of-service.',
    );
  }
  if (holds) {
    const look = ['-n', holder.metadata.namespace ?? '', 'describe', `pod/${holder.metadata.name}`];
    return cause(
      'VolumeInUse',
      holds,
      'app owner',
      'The volume stays attached until that pod has left the Node.',
      ...look,
    );
  }
  if (isMounted) {
    const advice = "Look for a hung mount on the Node, and check that the CSI driver's pod still runs there.";
    return cause('VolumeMounted', 'the kubelet has not unmounted it', 'storage', advice);
  }
  const finalizers = attachment?.metadata.deletionTimestamp ? (attachment.metadata.finalizers ?? []) : [];
  if (finalizers.length > 0 && !finalizers.some((name) => name.startsWith('external-attacher'))) {
    const advice = "Have the finalizer's controller finish its cleanup.";
    return cause(
      'AttachmentFinalizer',
      `its attachment is held by ${describeFinalizers(finalizers)}`,
      'finalizer owner',
      advice,
    );
  }
  if (attachment?.metadata.deletionTimestamp) {
    const why = `the CSI driver ${driver} has not answered`;
    const [down] = appsDown(workload.apps.filter(({ metadata }) => /\bcsi\b/.test(metadata.name)));
    if (!down) {
      return cause(
        'DriverSilent',
        why,
        'storage',
        'Check that its controller pods are running: the drain may have evicted them.',
        'get',
        'deployments,statefulsets',
        '-A',
      );
    }
    const look = ['-n', down.namespace, 'describe', typedName(down)];
    const advice = `Get ${down.kind} ${qualifiedName(down)} running, if that is its controller: it has no Ready pod.`;
    return cause('DriverDown', why, 'storage', advice, ...look);
  }
  const advice = lacksAttachDetach(node)
    ? `It ignores this Node, which lacks the annotation ${NODE_KEYS.attachDetach}.`
    : 'Check that kube-controller-manager is running, and read its log.';
  const look = lacksAttachDetach(node)
    ? []
    : ['logs', '-n', 'kube-system', '-l', 'component=kube-controller-manager', '--tail=200'];
  return cause('DetachNotRequested', 'the attach/detach controller has not asked for it', 'platform', advice, ...look);
}

/** Nothing links a driver to its controller but a likeness of names, as of `ebs.csi.aws.com` and `ebs-csi-controller`. */
function driverLog({ apps }: Workload, driver = ''): string[] {
  const controllers = apps.filter(({ metadata }) => /\bcsi\b/.test(metadata.name));
  const words = driver
    .split('.')
    .filter((word) => word !== 'csi')
    .slice(0, 1);
  const [only, ...others] = controllers.filter(
    ({ metadata }) => controllers.length === 1 || words.some((word) => metadata.name.includes(word)),
  );
  return only && others.length === 0
    ? logArguments(only.metadata.namespace ?? '', typedName(refTo(only)))
    : ['get', 'deployments,statefulsets', '-A'];
}

function chainOf(host: ClusterNode, volume: AttachedVolume): string {
  const users = usersOf(host, volume).map(podName);
  return present([
    volume.attachment && `attachment ${volume.attachment.metadata.name}`,
    `volume ${volume.name}`,
    volume.claim && `claim ${volume.claim}`,
    users.length > 0 && `pod ${listOf(users)}`,
  ]).join(' -> ');
}
