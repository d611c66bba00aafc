import { drainState } from '../../analysis/progress.ts';
import { volumesLeft } from '../../analysis/volumes.ts';
import { applicationsIn, type Displaced } from '../../model/application.ts';
import { type Cluster, workloadOf } from '../../model/cluster.ts';
import { guardOn, isGone } from '../../model/machine.ts';
import type { Node } from '../../model/node.ts';
import type { ObjectRef } from '../../model/object.ts';
import { known, type Read, whatWasRead } from '../../model/read.ts';
import type { WorkloadAccess } from '../../model/reader.ts';
import { readRecord } from '../../model/records.ts';
import { HOUR, parseTime } from '../../model/time.ts';
import type { LeaseMemory } from './journal.ts';
import { type DrainSubject, drainableOf, hostOf, type World } from './world.ts';

/** Long enough for a rerun after somebody has got in the way, and short enough that few applications are resized. */
const RECENT_MS = 2 * HOUR;

/** What a run has seen of a Machine or Node that is to be drained or to go. Objects vanish, and what they showed still holds. */
export interface TargetMemory {
  readonly providerId: string | undefined;
  readonly dependents: readonly ObjectRef[];
  /** Where its Nodes are. `none` when the cluster has none to look at. */
  readonly nodesAt: Read<WorkloadAccess | 'management'> | 'none';
  readonly node?: Node | undefined;
  /** Known also where the Node went before this run could see it. */
  readonly nodeName?: string | undefined;
  /** Its controller, not a move, was deleting it. */
  readonly wasDeleting?: boolean;
  readonly wasPaused?: boolean;
  /** It had the guard while it was deleting. Whoever took that off meant to. */
  readonly wasGuarded?: boolean;
  /** The last live look that could tell showed it deleting, cordoned, drained and detached. */
  readonly wasDrained?: boolean;
  readonly volumes?: readonly string[];
  /** Its two records of applications, as they last stood. */
  readonly displaced?: readonly Displaced[] | undefined;
  readonly awaited?: readonly Displaced[] | undefined;
  /** What `displaced` says still holds if the Node has been uncordoned or deleted since. */
  readonly isRecent?: boolean | undefined;
  /** It was seen deleting, or with its applications recorded and its Node cordoned or gone. */
  readonly hasBegun?: boolean | undefined;
}

export function nodesOf({ workload, lifecycle }: Cluster): TargetMemory['nodesAt'] {
  if (workload.read) return known(workload.value.access ?? 'management');
  return lifecycle === 'running' ? workload : 'none';
}

export function rememberTarget(about: DrainSubject, before: TargetMemory | undefined, isLive: boolean): TargetMemory {
  const { cluster, machine } = about;
  const [host, { annotations }] = [hostOf(about), drainableOf(about)];
  const isOwn = !machine || cluster.links.of(machine)?.relation !== 'likely';
  const state = host ? drainState(host) : 'unknown';
  const isDrained = state === 'done' && host?.node.cordoned === true && machine?.deletion !== undefined;
  // A look that reads no PersistentVolumes knows an entry of the Node's status only by another name.
  const volumes = whatWasRead(host && volumesLeft(host))
    .filter(({ attachment }) => attachment ?? host?.workload.volumes.read)
    .map(({ name }) => name);
  // A cache may still show the record of an earlier drain.
  const recorded = (name: 'displaced' | 'awaited') =>
    (isLive || !before ? applicationsIn(name, annotations) : undefined) ?? before?.[name];
  const displaced = recorded('displaced');
  const isRecent = cluster.now < (parseTime(readRecord('displaced', annotations)?.at) ?? 0) + RECENT_MS;
  const isClosed = host ? host.node.cordoned : cluster.workload.read && isRecent;
  return {
    providerId: machine?.providerId ?? (isOwn ? host?.node.providerId : undefined) ?? before?.providerId,
    dependents: (machine?.dependents ?? []).filter((dependent) => !isGone(dependent)).map(({ ref }) => ref),
    nodesAt: cluster.workload.read || !before || cluster.lifecycle === 'deleting' ? nodesOf(cluster) : before.nodesAt,
    node: host?.node ?? before?.node,
    nodeName: host?.node.name ?? machine?.nodeName ?? before?.nodeName,
    wasDeleting: before?.wasDeleting || (machine?.deletion !== undefined && !machine.pause),
    wasPaused: machine?.pause !== undefined,
    wasGuarded: before?.wasGuarded || (machine?.deletion !== undefined && guardOn(machine) !== undefined),
    // A cache may lag behind a pod that has landed, so it can only take this back.
    wasDrained: state === 'unknown' ? before?.wasDrained : isDrained && (isLive || before?.wasDrained),
    volumes: [...new Set([...(before?.volumes ?? []), ...volumes])],
    displaced,
    awaited: recorded('awaited'),
    isRecent,
    hasBegun: before?.hasBegun || machine?.deletion !== undefined || (displaced !== undefined && isClosed),
  };
}

/** The Leases that differ from the last look. Seeing one move takes no clock that agrees with the kubelet's. */
export function* changedLeases(
  { clusters, now, isLive }: World,
  before: ReadonlyMap<string | undefined, LeaseMemory>,
): Generator<[string | undefined, LeaseMemory]> {
  for (const workload of isLive ? clusters.map(workloadOf) : []) {
    for (const { name, ref } of workload?.nodes ?? []) {
      const lease = workload?.nodeLeases.get(name);
      if (!lease?.read) continue;
      const [last, renewal] = [before.get(ref.uid), lease.value?.spec?.renewTime];
      if (last?.renewal !== renewal || !last) yield [ref.uid, { renewal, since: now, moved: last !== undefined }];
    }
  }
}
