import type { BlindSpot } from '../../model/cluster.ts';
import { resourceName } from '../../model/kinds.ts';
import type { KubeObject } from '../../model/object.ts';
import { mapRead, type Read } from '../../model/read.ts';
import type { Query, Reader } from '../../model/reader.ts';
import { compareText } from '../../model/words.ts';
import { queryKey } from '../../sources/query.ts';

export const MANAGEMENT = 'management';

const byName = ({ metadata: a }: KubeObject, { metadata: b }: KubeObject) =>
  compareText(a.namespace ?? '', b.namespace ?? '') || compareText(a.name, b.name);

/**
 * Safety rule 1: every failed read that a verdict could rest on becomes a blind spot here, whoever asked.
 * It serves one pass, asks each query once, and sorts, so that no report depends on the order in which objects arrived.
 */
export function notingReader(reader: Reader, cluster: string, blindSpots: BlindSpot[]): Reader {
  const lists = new Map<string, Promise<Read<readonly KubeObject[]>>>();
  return {
    server: reader.server,
    now: () => reader.now(),
    kubeletConfig: (nodeName) => reader.kubeletConfig(nodeName),
    async kinds(group) {
      const kinds = await reader.kinds(group);
      if (!kinds.read) blindSpots.push({ cluster, resource: group, reason: kinds.reason });
      return kinds;
    },
    async list<T extends KubeObject>(query: Query) {
      const list =
        lists.get(queryKey(query)) ?? reader.list(query).then((all) => mapRead(all, (found) => found.toSorted(byName)));
      lists.set(queryKey(query), list);
      const objects = (await list) as Read<readonly T[]>;
      if (!objects.read && !query.optional) {
        blindSpots.push({ cluster, resource: resourceName(query.kind), reason: objects.reason });
      }
      return objects;
    },
  };
}
