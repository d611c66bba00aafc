import { uniqueBy } from './collections.ts';
import type { Kind } from './kinds.ts';
import { type KubeObject, qualifiedName } from './object.ts';
import { mapRead, type Read, unread } from './read.ts';
import type { Need, Reader } from './reader.ts';

export interface Name {
  readonly namespace?: string | undefined;
  readonly name: string;
}

/** Undefined inside a successful read: confirmed absent. */
export type Lookup<T> = (name: Name) => Read<T | undefined>;

/** Up to this many objects are read one by one. Past it, one list is cheaper. */
export const MOST_SINGLE_READS = 16;

export const NOT_ASKED = unread('uncollected', 'not needed');

export function lookupIn<T extends KubeObject>(objects: Read<readonly T[]>): Lookup<T> {
  const index = mapRead(objects, (all) => new Map(all.map((object) => [qualifiedName(object.metadata), object])));
  return (name) => mapRead(index, (byName) => byName.get(qualifiedName(name)));
}

/** The one namespace that holds them all, or undefined for several. */
export function commonNamespace(names: readonly Name[]): string | undefined {
  const namespace = names[0]?.namespace;
  return names.every((name) => name.namespace === namespace) ? namespace : undefined;
}

/** Reads some objects of one kind, with a number of requests that does not grow with theirs. */
export async function readNamed<T extends KubeObject>(
  reader: Reader,
  kind: Kind,
  names: readonly Name[],
  { alwaysSingly = false, ...need }: Need & { readonly alwaysSingly?: boolean } = {},
): Promise<Lookup<T>> {
  const wanted = uniqueBy(names, qualifiedName);
  if (wanted.length > MOST_SINGLE_READS && !alwaysSingly) {
    return lookupIn(await reader.list<T>({ kind, namespace: commonNamespace(wanted), ...need }));
  }
  const reads = new Map<string, Read<T | undefined>>();
  await Promise.all(
    wanted.map(async ({ namespace, name }) => {
      const matches = await reader.list<T>({ kind, namespace, name, ...need });
      reads.set(
        qualifiedName({ namespace, name }),
        mapRead(matches, ([object]) => object),
      );
    }),
  );
  return (name) => reads.get(qualifiedName(name)) ?? NOT_ASKED;
}

export function found<T>(result: Read<T | undefined>): T | undefined {
  return result.read ? result.value : undefined;
}

export function isAbsent(result: Read<unknown>): boolean {
  return result.read && result.value === undefined;
}
