import { groupBy, present } from '../../model/collections.ts';
import type { CustomKind } from '../../model/kinds.ts';
import { isAbsent, type Lookup, NOT_ASKED, readNamed } from '../../model/named-reads.ts';
import type { KubeObject, ObjectRef } from '../../model/object.ts';
import type { Read } from '../../model/read.ts';
import type { Need, Reader } from '../../model/reader.ts';
import { kindOfReference, type ProviderObject, type Reference } from './objects.ts';

/** Follows a reference that `from` holds. */
export type Follow = (from: KubeObject, reference: Reference | undefined) => Read<ProviderObject | undefined>;

export const keyOfKind = ({ group, kind }: CustomKind) => `${kind}.${group}`;

export function following(lookups: ReadonlyMap<string, Lookup<ProviderObject>>): Follow {
  return ({ metadata: { namespace } }, reference) => {
    const lookup = reference && lookups.get(keyOfKind(kindOfReference(reference)));
    return lookup && reference.name ? lookup({ namespace, name: reference.name }) : NOT_ASKED;
  };
}

export async function readReferences<T extends KubeObject>(
  reader: Reader,
  holders: readonly T[],
  referencesOf: (holder: T) => readonly (Reference | undefined)[],
  needOf: (kind: CustomKind) => Need = () => ({}),
): Promise<Follow> {
  const wanted = holders.flatMap((holder) =>
    present(referencesOf(holder)).flatMap(({ name, ...reference }) =>
      name && reference.kind ? [{ kind: kindOfReference(reference), namespace: holder.metadata.namespace, name }] : [],
    ),
  );
  const lookups = new Map<string, Lookup<ProviderObject>>();
  await Promise.all(
    [...groupBy(wanted, ({ kind }) => keyOfKind(kind))].map(async ([key, names]) => {
      if (names[0]) lookups.set(key, await readNamed(reader, names[0].kind, names, needOf(names[0].kind)));
    }),
  );
  return following(lookups);
}

/** A v1beta2 reference names no version. */
export function refOf(from: KubeObject, reference: Reference): ObjectRef {
  const { apiVersion = `${kindOfReference(reference).group}/`, kind = '', name = '' } = reference;
  return { apiVersion, kind, namespace: from.metadata.namespace, name };
}

/** Those of the references that lead nowhere. */
export function absentOf(
  follow: Follow,
  from: KubeObject,
  references: readonly (Reference | undefined)[],
): ObjectRef[] {
  return present(references)
    .filter((reference) => isAbsent(follow(from, reference)))
    .map((reference) => refOf(from, reference));
}
