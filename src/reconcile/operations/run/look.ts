import type { Readiness } from '../../../model/application.ts';
import type { NodeObject, Pod, VolumeAttachment } from '../../../model/builtin-objects.ts';
import { type Cluster, workloadOf } from '../../../model/cluster.ts';
import { groupBy, uniqueBy } from '../../../model/collections.ts';
import { KINDS } from '../../../model/kinds.ts';
import { toNode } from '../../../model/node.ts';
import { keyOf, type ObjectRef, refTo, typedName } from '../../../model/object.ts';
import { firstUnread, known, mapRead, type Read } from '../../../model/read.ts';
import type { Reader } from '../../../model/reader.ts';
import type { Request, Selection } from '../../../model/request.ts';
import type { PoolChange } from '../../../plan/pools/change.ts';
import { mayOutliveInstance } from '../../../plan/steps/free-volumes.ts';
import type { Goal, Removal, Target } from '../../../plan/steps/goal.ts';
import { hasReached, type Journal, REMOVED } from '../../../plan/steps/journal.ts';
import { rememberTarget, type TargetMemory } from '../../../plan/steps/memory.ts';
import {
  appId,
  type ClusterKey,
  findSubject,
  isNodeRef,
  type Leftovers,
  needsFindings,
  type World,
} from '../../../plan/steps/world.ts';
import type { Source } from '../../../sources/source.ts';
import { readApplications } from '../../observe/applications.ts';
import type { Focus } from '../../observe/workload.ts';
import { type Survey, survey } from '../../survey.ts';
import { readAgain } from './written.ts';

export type Look = Pick<World, 'now' | 'isLive' | 'depth'>;

/** Reads what the planner needs for this goal, and no more. */
export async function look(source: Source, request: Request, goal: Goal, journal: Journal, how: Look): Promise<World> {
  const targets =
    'selection' in goal ? [] : goal.targets.filter(({ subject }) => !hasReached(journal, subject, REMOVED));
  const selections =
    'selection' in goal ? [goal.selection] : selectionsFor(targets, 'pools' in goal ? goal.pools : [], how);
  const steps = [...journal.attempts.values()].map(({ step }) => step);
  const subjects = [...targets.map(({ subject }) => subject), ...steps.map(({ subject }) => subject)];
  const uids = new Set(subjects.map(({ uid }) => uid));
  const focus: Focus =
    how.depth === 'pods' ? 'all' : (node, links) => uids.has((links.machineOf(node) ?? node).ref.uid ?? '');
  const options = {
    focus,
    repaired: new Set(subjects.map(keyOf)),
    isDiagnosed: (cluster: Cluster) => needsFindings(goal, cluster),
  };
  const world = worldOf(
    await Promise.all(selections.map((selection) => survey(source, { ...request, selection }, options))),
    how,
  );
  if (goal.type !== 'drain' && goal.type !== 'delete') return world;

  const memoryOf = (target: (typeof goal.targets)[number]) => journal.targets.get(target.subject.uid) ?? target.memory;
  const gone = goal.targets.filter(
    (target) => targets.includes(target) && !isNodeRef(target.subject) && findSubject(world, target.subject) === 'gone',
  );
  const [leftovers, apps] = await Promise.all([
    Promise.all(
      gone.map(
        async (target) =>
          [
            target.subject.uid,
            await readLeftovers(source, memoryOf(target), mayOutliveInstance(goal, target)),
          ] as const,
      ),
    ),
    readApps(source, goal, world, journal),
  ]);
  return { ...world, leftovers: new Map(leftovers), apps };
}

export function worldOf(surveys: readonly Survey[], how: Look): World {
  return {
    ...how,
    clusters: surveys.flatMap(({ fleet }) => fleet.clusters),
    machinesRead: surveys.every(({ machinesRead }) => machinesRead),
    blindSpots: surveys.flatMap(({ fleet }) => fleet.blindSpots),
    findings: surveys.flatMap(({ findings }) => findings),
    waits: surveys.flatMap(({ waits }) => waits),
    leftovers: new Map(),
    apps: new Map(),
  };
}

/** One for each cluster. A pool's size and successors take the whole of it, as does a Node without a Machine. */
function selectionsFor(
  targets: readonly Pick<Target, 'cluster' | 'subject'>[],
  pools: readonly Pick<PoolChange, 'cluster'>[],
  { depth }: Look,
): Selection[] {
  const keyOfCluster = ({ cluster }: { cluster: ClusterKey }) => `${cluster.dialect.name} ${cluster.id}`;
  const isNarrow = depth === 'machines' && pools.length === 0 && !targets.some(({ subject }) => isNodeRef(subject));
  const own = groupBy(isNarrow ? targets : [], keyOfCluster);
  return uniqueBy([...targets, ...pools], keyOfCluster).map((one) =>
    selectionFor(
      one.cluster,
      own.get(keyOfCluster(one))?.map(({ subject }) => subject),
    ),
  );
}

/** These Machines, which costs the same in any fleet, or without any, the whole cluster. */
export function selectionFor(cluster: ClusterKey, machines: readonly ObjectRef[] = []): Selection {
  return {
    names: machines.map(typedName),
    namespace: cluster.namespace,
    allNamespaces: false,
    labels: undefined,
    clusterNames: machines.length > 0 ? [] : [cluster.id],
    dialect: cluster.dialect.name,
    ignoreNotFound: true,
    checks: [],
  };
}

async function workloadReader(source: Source, { nodesAt }: TargetMemory): Promise<Read<Reader> | undefined> {
  if (nodesAt === 'none') return undefined;
  if (!nodesAt.read) return nodesAt;
  return nodesAt.value === 'management' ? known(source.management) : source.workload(nodesAt.value);
}

async function readLeftovers(source: Source, memory: TargetMemory, withVolumes: boolean): Promise<Leftovers> {
  const dependents = await Promise.all(memory.dependents.map((ref) => readAgain(source.management, ref)));
  const reader = await workloadReader(source, memory);
  const nodes = reader?.read ? await reader.value.list<NodeObject>({ kind: KINDS.node }) : (reader ?? known([]));
  return {
    dependents:
      firstUnread(...dependents) ?? known(dependents.flatMap((one) => (one.read && one.value ? refTo(one.value) : []))),
    nodes: mapRead(nodes, (all) => all.map((object) => toNode(object, undefined))),
    onNode: withVolumes && reader?.read && nodes.read ? await readOnNode(reader.value, memory, nodes.value) : undefined,
  };
}

async function readOnNode(reader: Reader, { nodeName: name, node }: TargetMemory, nodes: readonly NodeObject[]) {
  const namesake = nodes.find(({ metadata }) => metadata.name === name);
  if (!name || (namesake && node && namesake.metadata.uid !== node.ref.uid)) return undefined;
  const [pods, attachments] = await Promise.all([
    reader.list<Pod>({ kind: KINDS.pod, fields: `spec.nodeName=${name}` }),
    reader.list<VolumeAttachment>({ kind: KINDS.volumeAttachment }),
  ]);
  return { name, pods, attachments: mapRead(attachments, (all) => all.filter(({ spec }) => spec?.nodeName === name)) };
}

/** Those that the Machines' records name, in this look or in an earlier one. */
async function readApps(source: Source, goal: Removal, world: World, journal: Journal): Promise<World['apps']> {
  const apps = new Map<string, Read<Readiness>>();
  const readIn = async ([clusterId, targets]: [string, Target[]]) => {
    const memories = targets.map(({ subject, memory }) => {
      const [about, before = memory] = [findSubject(world, subject), journal.targets.get(subject.uid)];
      return typeof about === 'object' ? rememberTarget(about, before, world.isLive) : before;
    });
    const cluster = world.clusters.find(({ id }) => id === clusterId);
    for (const { before, now } of (cluster && workloadOf(cluster)?.displacements) ?? []) {
      apps.set(appId(clusterId, before), now);
    }
    const named = memories
      .flatMap(({ displaced = [], awaited = [] }) => [...displaced, ...awaited])
      .filter((app) => !apps.has(appId(clusterId, app)));
    const last = memories.at(-1);
    if (!last || named.length === 0) return;
    const reader = await workloadReader(source, last);
    const readinessOf = reader?.read ? await readApplications(reader.value, named) : () => reader ?? known(DELETED);
    for (const app of named) apps.set(appId(clusterId, app), readinessOf(app));
  };
  await Promise.all([...groupBy(goal.targets, ({ cluster }) => cluster.id)].map(readIn));
  return apps;
}

const DELETED: Readiness = { ready: [], unready: [], desired: 0 };
