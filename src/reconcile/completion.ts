import { DIALECTS } from '../dialects/index.ts';
import type { NodeObject } from '../model/builtin-objects.ts';
import { present } from '../model/collections.ts';
import { KINDS } from '../model/kinds.ts';
import { toNode } from '../model/node.ts';
import { nodeGroupOf, nodeGroupRef } from '../model/node-group.ts';
import { typedName } from '../model/object.ts';
import { whatWasRead } from '../model/read.ts';
import type { Source } from '../sources/source.ts';
import { takeInventory } from './observe/inventory.ts';

export type Completable = 'machines' | 'owners' | 'clusters' | 'namespaces';

/** Names for shell completion. Whatever cannot be read is left out. */
export async function namesOf(
  source: Source,
  what: Completable,
  namespace: string | undefined,
): Promise<readonly string[]> {
  if (what === 'clusters' || what === 'owners') {
    const { clusters } = await takeInventory(source, { namespace, clusterNames: [], dialect: undefined });
    if (what === 'clusters') return clusters.map(({ name }) => name);
    const nodes = clusters.some(({ dialect }) => dialect.traits.sharesClusterWithNodes) ? await ownNodes(source) : [];
    const groups = present(nodes.map((node) => nodeGroupOf(node)?.name)).map(nodeGroupRef);
    return [
      ...clusters.flatMap(({ name, owners = [] }) => [`cluster/${name}`, ...owners.map(({ ref }) => typedName(ref))]),
      ...[...groups, ...nodes.map(({ ref }) => ref)].map(typedName),
    ];
  }
  const lists = await Promise.all(
    DIALECTS.map(({ machineKind: kind }) =>
      source.management.list({ kind, namespace: what === 'machines' ? namespace : undefined }),
    ),
  );
  const machines = lists.flatMap((list) => whatWasRead(list));
  if (what === 'machines' && machines.length === 0) return (await ownNodes(source)).map(({ name }) => name);
  return present(machines.map(({ metadata }) => (what === 'machines' ? metadata.name : metadata.namespace)));
}

async function ownNodes({ management }: Source) {
  return whatWasRead(await management.list<NodeObject>({ kind: KINDS.node })).map((node) => toNode(node, undefined));
}
