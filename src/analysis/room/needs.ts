import type { NodeSelector, PersistentVolume, Pod } from '../../model/builtin-objects.ts';
import type { Workload } from '../../model/cluster.ts';
import { once, present } from '../../model/collections.ts';
import { NODE_KEYS, type Node } from '../../model/node.ts';
import { IN_TREE_DRIVERS } from '../../model/vendors.ts';
import { appOf } from '../apps.ts';
import type { ClusterNode } from '../cluster-node.ts';
import { pinOf, tolerates } from '../placement.ts';
import { claimsOf, isFinished, podsOn } from '../pods.ts';
import { lastingContainers } from '../resources.ts';
import { claimOf, isLocalTo, isShared, volumesOfPod } from '../volumes.ts';

/** What a pod needs of a Node, whichever other pods run there. */

const ZONE_LABELS = ['zone', 'region'].map((name) => ({
  current: `topology.kubernetes.io/${name}`,
  beta: `failure-domain.beta.kubernetes.io/${name}`,
}));

/** Older volumes name their zones in labels, joined by `__`. A Node may have either generation of the label. */
function zoneSelectors({ metadata: { labels = {} } }: PersistentVolume): NodeSelector[] {
  return ZONE_LABELS.flatMap(({ current, beta }) =>
    [[current], [beta, current]].flatMap((keys) => {
      const values = labels[keys[0] ?? '']?.split('__');
      if (!values) return [];
      return { nodeSelectorTerms: keys.map((key) => ({ matchExpressions: [{ key, operator: 'In', values }] })) };
    }),
  );
}

/** A generic ephemeral volume is deleted with its pod, so it says nothing of where the next pod can run. */
function lastingVolumes(workload: Workload, pod: Pod): PersistentVolume[] {
  const { namespace } = pod.metadata;
  const claims = pod.spec?.volumes?.map((volume) => `${namespace}/${volume.persistentVolumeClaim?.claimName}`);
  return volumesOfPod(workload, pod).filter((volume) => claims?.includes(claimOf(volume) ?? ''));
}

export function volumeAffinities(workload: Workload, pod: Pod): NodeSelector[] {
  return lastingVolumes(workload, pod).flatMap((one) =>
    present([one.spec?.nodeAffinity?.required, ...zoneSelectors(one)]),
  );
}

export function driverOf({ spec = {} }: PersistentVolume): string | undefined {
  return spec.csi?.driver ?? Object.entries(IN_TREE_DRIVERS).find(([source]) => source in spec)?.[1];
}

const hostPortsOf = once((pod: Pod) => lastingContainers(pod).flatMap(({ ports = [] }) => ports));

export const hasHostPorts = (pod: Pod) => hostPortsOf(pod).length > 0;

export function sharesHostPort(a: Pod, b: Pod): boolean {
  const isAny = (address: string | undefined) => !address || address === '0.0.0.0';
  return hostPortsOf(a).some(({ hostPort, protocol = 'TCP', hostIP }) =>
    hostPortsOf(b).some(
      (other) =>
        other.hostPort === hostPort &&
        (other.protocol ?? 'TCP') === protocol &&
        (isAny(hostIP) || isAny(other.hostIP) || other.hostIP === hostIP),
    ),
  );
}

/** Why no other Node could ever take the pod. */
export function whyPinned(workload: Workload, node: Node, pod: Pod): string | undefined {
  const pin = pinOf(pod, appOf(workload, pod)?.spec?.template?.spec);
  if (pin) return `its ${pin} names this Node`;
  const local = lastingVolumes(workload, pod).find((volume) => isLocalTo(node, volume));
  return local && `its PersistentVolume ${local.metadata.name} is local to this Node`;
}

/** Why the pod may also get a Node that the forecast has ruled out. */
export function whyUnforeseeable(pod: Pod): string | undefined {
  const scheduler = pod.spec?.schedulerName;
  if (scheduler && scheduler !== 'default-scheduler') return `it is placed by the scheduler ${scheduler}`;
  const operator = pod.spec?.tolerations?.find((one) => !/^(Equal|Exists|)$/.test(one.operator ?? ''))?.operator;
  if (operator) return `it has a toleration with the operator ${operator}`;
  const toleratesCordon = tolerates(pod, { key: NODE_KEYS.unschedulable, effect: 'NoSchedule' });
  return toleratesCordon ? 'it tolerates the cordon, and may be put back on this Node' : undefined;
}

const INLINE_DISKS = [...Object.keys(IN_TREE_DRIVERS), 'iscsi', 'rbd'];

/** What else the scheduler will ask for this pod, and the forecast cannot answer. It can only rule out more Nodes. */
export function whatIsNotWeighed({ workload, node }: ClusterNode, pod: Pod): string | undefined {
  const { resourceClaims, schedulingGates, schedulingGroup, workloadRef, volumes = [] } = pod.spec ?? {};
  // A pod that runs has lost its gates. The next one gets them from the template again.
  const gates = appOf(workload, pod)?.spec?.template?.spec?.schedulingGates ?? schedulingGates;
  if (gates?.length) return 'it has scheduling gates';
  if (schedulingGroup ?? workloadRef) return 'it is scheduled together with a group of pods';
  if (resourceClaims?.length) return 'it claims devices, and which Nodes have them free is not known';
  if (volumes.some(({ ephemeral }) => ephemeral)) return 'its ephemeral volume has to be provisioned again';
  if (volumes.some((volume) => INLINE_DISKS.some((source) => source in volume))) {
    return 'it names a disk without a PersistentVolume, so the Nodes that can attach it are not known';
  }
  const bound = volumesOfPod(workload, pod);
  const unbound = claimsOf(pod).find((claim) => !bound.some((volume) => claimOf(volume) === claim));
  if (unbound) return `its claim ${unbound} is not bound to a PersistentVolume`;
  const neighbours = podsOn(workload, node);
  const hasOtherUser = (claim = '') =>
    !neighbours.read ||
    neighbours.value.some((other) => other !== pod && !isFinished(other) && claimsOf(other).includes(claim));
  const contended = bound.find((volume) => driverOf(volume) && !isShared(volume) && hasOtherUser(claimOf(volume)));
  return contended && `another pod uses its claim ${claimOf(contended)}, which only one Node can attach`;
}
