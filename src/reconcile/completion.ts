import { DIALECTS } from '../dialects/index.ts';
import { present } from '../model/collections.ts';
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
    return clusters.flatMap(({ name, owners = [] }) => [`cluster/${name}`, ...owners.map(({ ref }) => typedName(ref))]);
  }
  const lists = await Promise.all(
    DIALECTS.map(({ machineKind: kind }) =>
      source.management.list({ kind, namespace: what === 'machines' ? namespace : undefined }),
    ),
  );
  const machines = lists.flatMap((list) => whatWasRead(list));
  return present(machines.map(({ metadata }) => (what === 'machines' ? metadata.name : metadata.namespace)));
}
