import { DIALECTS } from '../../dialects/index.ts';
import type { EventObject } from '../../model/builtin-objects.ts';
import { type Cluster, workloadOf } from '../../model/cluster.ts';
import { KINDS } from '../../model/kinds.ts';
import type { ObjectRef } from '../../model/object.ts';
import { known, type Read, whatWasRead } from '../../model/read.ts';
import type { WorkloadAccess } from '../../model/reader.ts';
import { ACTION_LABEL, readRecord } from '../../model/records.ts';
import { compareText } from '../../model/words.ts';
import type { ClusterKey, Run } from '../execute/run.ts';

/** What a deleted Machine may have left behind. */
export interface Remains {
  readonly cluster: ClusterKey;
  readonly machine: ObjectRef;
  readonly providerId: string | undefined;
  readonly dependents: readonly ObjectRef[];
  /** Where its Nodes are. `none` when the cluster has none to look at. */
  readonly nodesAt: Read<WorkloadAccess | 'management'> | 'none';
}

export function nodesOf({ workload, lifecycle }: Cluster): Remains['nodesAt'] {
  if (workload.read) return known(workload.value.access ?? 'management');
  return lifecycle === 'running' ? workload : 'none';
}

/** What an earlier `delete` recorded of a Machine that is gone by now. `name` is the Machine's, or its Node's. */
export async function findRemains(run: Run, name: string): Promise<Remains | undefined> {
  const { fleet, namespace, machinesRead } = await run.look({ ...run.request.selection, names: [], labels: undefined });
  const announced = await findAnnouncement(run, namespace, name);
  const machines = fleet.clusters.flatMap((cluster) => cluster.machines);
  for (const cluster of fleet.clusters) {
    const isAnnounced = announced?.record.cluster === cluster.id && announced.record.dialect === cluster.dialect.name;
    const machine = markedMachine(cluster, name) ?? (isAnnounced ? announced.machine : undefined);
    // A deletion can be announced, or its Node marked, and then never happen.
    if (!machine || machines.some(({ ref }) => ref.uid === machine.uid)) continue;
    const dependents = cluster.strays.filter(({ ownerName }) => ownerName === machine.name).map(({ ref }) => ref);
    const providerId = isAnnounced ? announced.record.providerId : undefined;
    return { cluster, machine, providerId, dependents, nodesAt: nodesOf(cluster) };
  }
  if (!announced || !machinesRead || fleet.clusters.some(({ id }) => id === announced.record.cluster)) return undefined;
  const { machine, record } = announced;
  const cluster = { id: record.cluster, namespace: machine.namespace ?? '', dialect: { name: record.dialect } };
  return { cluster, machine, providerId: record.providerId, dependents: [], nodesAt: nodesOfVanished(run, cluster) };
}

function machineRef(namespace: string | undefined, name: string, uid: string | undefined): ObjectRef {
  return { apiVersion: '', kind: 'Machine', namespace, name, uid };
}

async function findAnnouncement({ deadline, source }: Run, namespace: string | undefined, name: string) {
  const query = { kind: KINDS.event, namespace, labels: `${ACTION_LABEL}=delete-machine` };
  const events = whatWasRead(await deadline.within(() => source.management.list<EventObject>(query)));
  const newestFirst = events.toSorted((a, b) => compareText(b.lastTimestamp ?? '', a.lastTimestamp ?? ''));
  for (const { metadata, involvedObject: about } of newestFirst) {
    const record = readRecord('instance', metadata.annotations);
    if (!record || !about?.name || (about.name !== name && record.node !== name)) continue;
    return { record, machine: machineRef(about.namespace, about.name, about.uid) };
  }
  return undefined;
}

function markedMachine(cluster: Cluster, name: string): ObjectRef | undefined {
  for (const node of workloadOf(cluster)?.nodes ?? []) {
    const mark = readRecord('deleting', node.annotations);
    const [namespace, machineName = ''] = mark?.machine.split('/') ?? [];
    if (namespace === cluster.namespace && (machineName === name || node.name === name)) {
      return machineRef(namespace, machineName, mark?.machineUid);
    }
  }
  return undefined;
}

/** A cluster without a Cluster object is no longer listed once its last Machine is gone, yet its Nodes may be. */
function nodesOfVanished({ source }: Run, { id, dialect }: ClusterKey): Remains['nodesAt'] {
  if (DIALECTS.find(({ name }) => name === dialect.name)?.traits.sharesClusterWithNodes) return known('management');
  return source.hasWorkloadFlags ? known({ cluster: id, via: 'flags' }) : 'none';
}
