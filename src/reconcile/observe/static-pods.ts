import type { Pod } from '../../model/builtin-objects.ts';
import { COMPONENTS } from '../../model/etcd.ts';
import { KINDS } from '../../model/kinds.ts';
import type { Node } from '../../model/node.ts';
import { firstUnread, known, type Read, whatWasRead } from '../../model/read.ts';
import type { Query, Reader } from '../../model/reader.ts';

const PODS = { kind: KINDS.pod, optional: true, neededFor: "etcd's quorum" } as const;
const STATIC_PODS: Query = {
  ...PODS,
  namespace: 'kube-system',
  labels: `component in (${COMPONENTS.join()})`,
};

/** The pods that kubeadm runs on these Nodes, in one request. A snapshot may hold pods only Node by Node. */
export async function readStaticPods(reader: Reader, nodes: readonly Node[]): Promise<Read<readonly Pod[]>> {
  if (nodes.length === 0) return known([]);
  const all = await reader.list<Pod>(STATIC_PODS);
  if (all.read || all.cause !== 'uncollected') return all;
  const lists = await Promise.all(
    nodes.map(({ name }) => reader.list<Pod>({ ...STATIC_PODS, fields: `spec.nodeName=${name}` })),
  );
  return known(lists.flatMap((list) => whatWasRead(list)));
}

/** Without a Machine API, nothing says what the static pods are labelled, or in which namespace they are. */
export async function readMirrorPods(reader: Reader, nodes: readonly Node[]): Promise<Read<readonly Pod[]>> {
  const lists = await Promise.all(
    nodes.map(({ name }) => reader.list<Pod>({ ...PODS, fields: `spec.nodeName=${name}` })),
  );
  return firstUnread(...lists) ?? known(lists.flatMap((list) => whatWasRead(list)));
}
