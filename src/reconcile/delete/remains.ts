import { DIALECTS } from '../../dialects/index.ts';
import type { EventObject } from '../../model/builtin-objects.ts';
import { type Cluster, workloadOf } from '../../model/cluster.ts';
import { KINDS } from '../../model/kinds.ts';
import { type ObjectRef, qualifiedName } from '../../model/object.ts';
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

/** What an earlier `delete` of a Machine that is gone by now recorded: an Event, or a mark on its Node. */
export async function findRemains(run: Run, name: string): Promise<Remains | undefined> {
  const seen = await run.look({ ...run.request.selection, names: [], labels: undefined });
  const events = await run.deadline.within(() =>
    run.source.management.list<EventObject>({
      kind: KINDS.event,
      namespace: seen.namespace,
      labels: `${ACTION_LABEL}=delete-machine`,
      fields: `involvedObject.name=${name}`,
    }),
  );
  const [event] = whatWasRead(events).toSorted((a, b) => compareText(b.lastTimestamp ?? '', a.lastTimestamp ?? ''));
  const record = readRecord('instance', event?.metadata.annotations);
  const machineIn = ({ namespace }: ClusterKey, uid: string | undefined) => ({
    apiVersion: '',
    kind: 'Machine',
    namespace,
    name,
    uid,
  });
  for (const cluster of seen.fleet.clusters) {
    const marks = (workloadOf(cluster)?.nodes ?? []).map((node) => readRecord('deleting', node.annotations));
    const mark = marks.find((one) => one?.machine === qualifiedName({ namespace: cluster.namespace, name }));
    const isRecorded = record?.cluster === cluster.id && record.dialect === cluster.dialect.name;
    if (!mark && !isRecorded) continue;
    const machine = machineIn(cluster, mark?.machineUid ?? event?.involvedObject?.uid);
    return {
      cluster,
      machine,
      providerId: isRecorded ? record.providerId : undefined,
      dependents: cluster.strays.filter(({ ownerName }) => ownerName === name).map(({ ref }) => ref),
      nodesAt: nodesOf(cluster),
    };
  }
  if (!record || !seen.machinesRead) return undefined;
  const cluster = { id: record.cluster, namespace: event?.metadata.namespace ?? '', dialect: { name: record.dialect } };
  return {
    cluster,
    machine: machineIn(cluster, event?.involvedObject?.uid),
    providerId: record.providerId,
    dependents: [],
    nodesAt: nodesOfVanished(run, cluster),
  };
}

/** A cluster without a Cluster object is no longer listed once its last Machine is gone, yet its Nodes may be. */
function nodesOfVanished({ source }: Run, { id, dialect }: ClusterKey): Remains['nodesAt'] {
  if (DIALECTS.find(({ name }) => name === dialect.name)?.traits.sharesClusterWithNodes) return known('management');
  return source.hasWorkloadFlags ? known({ cluster: id, via: 'flags' }) : 'none';
}
