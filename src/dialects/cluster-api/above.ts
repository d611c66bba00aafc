import { present } from '../../model/collections.ts';
import { KINDS } from '../../model/kinds.ts';
import { found, type Name, readNamed } from '../../model/named-reads.ts';
import { conditionOf } from '../../model/object.ts';
import { DETAIL, type Reader } from '../../model/reader.ts';
import { plainComponent } from '../shared/components.ts';
import { CLUSTER_CLASS } from './kinds.ts';
import { allConditionsOf, type CapiCluster, type WithStatus } from './objects.ts';

/** What stands above a Cluster. Each is read only while it could explain something. */

function classOfFailing(cluster: CapiCluster): Name | undefined {
  const { class: legacyName, classNamespace, classRef } = cluster.spec?.topology ?? {};
  const name = classRef?.name ?? legacyName;
  if (!name || conditionOf(allConditionsOf(cluster), 'TopologyReconciled')?.status !== 'False') return undefined;
  return { namespace: classRef?.namespace ?? classNamespace ?? cluster.metadata.namespace, name };
}

export async function readClasses(reader: Reader, clusters: readonly CapiCluster[]) {
  const named = await readNamed<WithStatus>(reader, CLUSTER_CLASS, present(clusters.map(classOfFailing)), DETAIL);
  return (cluster: CapiCluster) => {
    const name = classOfFailing(cluster);
    const object = name && found(named(name));
    return object && plainComponent(object, { conditions: allConditionsOf(object) });
  };
}

/** Whether a namespace is being deleted, with its Cluster inside. */
export async function readNamespaces(reader: Reader, clusters: readonly CapiCluster[]) {
  const names = clusters.flatMap(({ metadata }) =>
    metadata.deletionTimestamp ? { name: metadata.namespace ?? '' } : [],
  );
  const named = await readNamed(reader, KINDS.namespace, names, DETAIL);
  return (name: string) => found(named({ name }))?.metadata.deletionTimestamp !== undefined;
}
