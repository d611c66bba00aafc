import { clusterNodeOf } from '../../analysis/cluster-node.ts';
import { type Application, applicationKey, type Readiness } from '../../model/application.ts';
import type { Pod, VolumeAttachment } from '../../model/builtin-objects.ts';
import { type BlindSpot, type Cluster, workloadOf } from '../../model/cluster.ts';
import { type Drainable, isMachine } from '../../model/drainable.ts';
import type { Finding } from '../../model/finding.ts';
import type { Machine } from '../../model/machine.ts';
import type { Node } from '../../model/node.ts';
import type { ObjectRef } from '../../model/object.ts';
import type { Depth, StepSubject } from '../../model/plan.ts';
import type { Read } from '../../model/read.ts';
import type { Goal } from './goal.ts';

/** One look at the clusters. With the goal and the journal, it is all that the planner knows. */
export interface World {
  /** By the runner's own clock, which no server's can set back. */
  readonly now: number;
  /** It asked the API servers, not a cache. No write rests on any other look. */
  readonly isLive: boolean;
  readonly depth: Depth;
  readonly clusters: readonly Cluster[];
  /** Every Machine that was asked for was read, so one that is not here is gone. */
  readonly machinesRead: boolean;
  readonly blindSpots: readonly BlindSpot[];
  /** Only of the clusters for which the goal `needsFindings`. */
  readonly findings: readonly Finding[];
  readonly waits: readonly Finding[];
  /** By the uid of each Machine that is gone. */
  readonly leftovers: ReadonlyMap<string | undefined, Leftovers>;
  /** By `appId`, the applications that lose a pod to the goal's Machines. */
  readonly apps: ReadonlyMap<string, Read<Readiness>>;
}

export const appId = (clusterId: string, app: Application) => `${clusterId} ${applicationKey(app)}`;

/** What still exists of a Machine that is gone. */
export interface Leftovers {
  readonly dependents: Read<readonly ObjectRef[]>;
  readonly nodes: Read<readonly Node[]>;
  /** What still names its Node, unless another Node has that name. Read only if volumes may have outlived the instance. */
  readonly onNode?:
    | {
        readonly name: string;
        readonly pods: Read<readonly Pod[]>;
        readonly attachments: Read<readonly VolumeAttachment[]>;
      }
    | undefined;
}

export interface MachineSubject extends StepSubject {
  readonly cluster: Cluster;
  readonly machine: Machine;
}

export interface NodeSubject extends StepSubject {
  readonly cluster: Cluster;
  readonly machine?: undefined;
  readonly node: Node;
}

export type DrainSubject = MachineSubject | NodeSubject;

export function stepSubjectOf(cluster: Cluster, machine: Machine): MachineSubject;
export function stepSubjectOf(cluster: Cluster, drainable: Drainable): DrainSubject;
export function stepSubjectOf(cluster: Cluster, drainable: Drainable): DrainSubject {
  const about = { subject: drainable.ref, clusterId: cluster.id, cluster };
  return isMachine(drainable) ? { ...about, machine: drainable } : { ...about, node: drainable };
}

export function drainableOf(about: DrainSubject): Drainable {
  return about.machine ?? about.node;
}

export const hostOf = (about: DrainSubject) => clusterNodeOf(about.cluster, drainableOf(about));

export const isNodeRef = ({ kind }: ObjectRef) => kind === 'Node';

/** A Machine, or a Node that had none when it was named. */
export function findSubject(world: World, ref: ObjectRef): DrainSubject | 'gone' | 'unknown' {
  if (!isNodeRef(ref)) return findMachine(world, ref);
  for (const cluster of world.clusters) {
    const node = workloadOf(cluster)?.nodes.find((one) => one.ref.uid === ref.uid);
    if (node) return stepSubjectOf(cluster, node);
  }
  const wereRead = world.clusters.length > 0 && world.clusters.every(({ workload }) => workload.read);
  return wereRead && world.machinesRead ? 'gone' : 'unknown';
}

/** This plugin's own drain goes by the objects. Findings explain what a controller does, and take every check on every look. */
export function needsFindings(goal: Goal, { machines }: Cluster): boolean {
  if (goal.type !== 'drain' && goal.type !== 'delete') return true;
  return goal.type === 'delete' && (goal.pools.length > 0 || machines.some(({ deletion }) => deletion));
}

/** By uid, so that a Machine which takes the name later is another. `unknown` is not the same as gone. */
export function findMachine(
  { clusters, machinesRead }: World,
  { uid }: ObjectRef,
): MachineSubject | 'gone' | 'unknown' {
  for (const cluster of clusters) {
    const machine = cluster.machines.find(({ ref }) => ref.uid === uid);
    if (machine) return stepSubjectOf(cluster, machine);
  }
  return machinesRead ? 'gone' : 'unknown';
}

/** Enough of a cluster to find it again. Two Machine APIs can have a cluster of one name. */
export type ClusterKey = Pick<Cluster, 'id' | 'namespace'> & { readonly dialect: { readonly name: string } };

export function findCluster({ clusters }: World, key: ClusterKey): Cluster | undefined {
  return clusters.find(({ id, dialect }) => id === key.id && dialect.name === key.dialect.name);
}
