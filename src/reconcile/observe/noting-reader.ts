import type { BlindSpot } from '../../model/cluster.ts';
import { once as derivedOnce, remembered } from '../../model/collections.ts';
import { resourceName } from '../../model/kinds.ts';
import type { KubeObject } from '../../model/object.ts';
import { mapRead, type Read, type Unread, type UnreadCause } from '../../model/read.ts';
import type { MissedRead, Query, Reader } from '../../model/reader.ts';
import { compareText } from '../../model/words.ts';
import { queryKey } from '../../sources/query.ts';

export const MANAGEMENT = 'management';

/** A kind that an older role or snapshot lacks. */
export interface Unchecked {
  readonly resource: string;
  readonly cause: UnreadCause;
}

export function isSkipped({ cause }: Unread): boolean {
  return cause === 'forbidden' || cause === 'uncollected';
}

const byName = ({ metadata: a }: KubeObject, { metadata: b }: KubeObject) =>
  compareText(a.namespace ?? '', b.namespace ?? '') || compareText(a.name, b.name);

/** Clusters that share a list then also share the indexes over it. */
const sortedByName = derivedOnce((objects: readonly KubeObject[]) => objects.toSorted(byName));

/** Serves one pass. It asks each query once, and sorts, so that no report depends on the order in which objects arrived. */
export function askingOnce(reader: Reader): Reader {
  const lists = new Map<string, Promise<Read<readonly KubeObject[]>>>();
  const sorted = async (query: Query) => mapRead(await reader.list(query), sortedByName);
  return {
    server: reader.server,
    now: () => reader.now(),
    subresource: (ref, name, options) => reader.subresource(ref, name, options),
    kinds: (group) => reader.kinds(group),
    list: <T extends KubeObject>(query: Query) =>
      remembered(lists, queryKey(query), () => sorted(query)) as Promise<Read<readonly T[]>>,
  };
}

/** Safety rule 1: every failed read that a verdict could rest on is recorded here, whoever asked. */
export function notingReader(
  reader: Reader,
  cluster: string,
  blindSpots: BlindSpot[],
  unchecked: Unchecked[] = [],
): Reader {
  const once = askingOnce(reader);
  return {
    ...once,
    async kinds(group) {
      const kinds = await reader.kinds(group);
      if (!kinds.read) blindSpots.push({ cluster, resource: group, reason: kinds.reason });
      return kinds;
    },
    async list<T extends KubeObject>(query: Query) {
      const objects = await once.list<T>(query);
      if (objects.read || query.optional) return objects;
      const resource = resourceName(query.kind);
      if (query.skippable && isSkipped(objects)) unchecked.push({ resource, cause: objects.cause });
      else blindSpots.push({ cluster, resource, reason: objects.reason });
      return objects;
    },
  };
}

/** Invariant 11: records each failed read that a drain or a deletion rests on, however optional it is to `doctor`. */
export function guardingReader(reader: Reader, missed: MissedRead[]): Reader {
  return {
    ...reader,
    async list<T extends KubeObject>(query: Query) {
      const { kind, neededFor = 'diagnosis' } = query;
      const objects = await reader.list<T>(query);
      // What a snapshot lacks is left out: nothing is written on the strength of one.
      if (!objects.read && objects.cause !== 'uncollected' && neededFor !== 'diagnosis') {
        missed.push({ ...objects, resource: resourceName(kind), neededFor });
      }
      return objects;
    },
  };
}
