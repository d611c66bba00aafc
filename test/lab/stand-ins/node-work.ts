import { node } from '../../builders/builtin.ts';
import type { Raw } from '../../builders/object.ts';
import { type Api, ignore, pathOf } from '../api.ts';

const staysOnNode = ({ metadata }: Raw) =>
  metadata.ownerReferences?.[0].kind === 'DaemonSet' || metadata.labels?.['cluster.x-k8s.io/drain'] === 'skip';

const podsOn = (api: Api, nodeName: string) => api.list('v1', 'Pod', { fieldSelector: `spec.nodeName=${nodeName}` });
export const isUnreachable = (found: Raw) => found.status.conditions[0].status === 'Unknown';

/** One pass of the drain that all four controllers make. True when nothing is left. */
export async function drainOnce(api: Api, nodeName: string) {
  const found = await api.update(node(nodeName), ({ spec }) =>
    spec.unschedulable ? undefined : { spec: { unschedulable: true } },
  );
  if (!found) return true;
  const left = (await podsOn(api, nodeName)).filter(
    (pod) => !staysOnNode(pod) && !(isUnreachable(found) && pod.metadata.deletionTimestamp),
  );
  for (const pod of left.filter(
    ({ metadata }) => !metadata.deletionTimestamp && metadata.labels?.['cluster.x-k8s.io/drain'] !== 'wait-completed',
  )) {
    const eviction = { apiVersion: 'policy/v1', kind: 'Eviction', metadata: { name: pod.metadata.name } };
    await api.request('POST', `${pathOf(pod)}/eviction`, eviction).catch(ignore(404, 429, 500));
  }
  return left.length === 0;
}

/** As from Cluster API v1.9: by the VolumeAttachments too, and not for pods that stay. */
export async function isDetached(api: Api, nodeName: string) {
  const staying = (await podsOn(api, nodeName)).filter(staysOnNode);
  const kept = staying
    .flatMap(({ spec }) => spec.volumes ?? [])
    .map(({ persistentVolumeClaim }) => persistentVolumeClaim?.claimName);
  const attachments = await api.list('storage.k8s.io/v1', 'VolumeAttachment');
  return attachments.every(({ spec }) => spec.nodeName !== nodeName || kept.includes(spec.source.persistentVolumeName));
}
