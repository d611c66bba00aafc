import { isDeepStrictEqual } from 'node:util';
import { kindOf } from '../../../model/kinds.ts';
import type { KubeObject, ObjectRef, StringMap } from '../../../model/object.ts';
import { mapRead, type Read } from '../../../model/read.ts';
import type { Reader } from '../../../model/reader.ts';
import type { Write } from '../../../model/write.ts';

/** Undefined when the object is gone, even if another has its name by now. */
export async function readAgain<T extends KubeObject>(reader: Reader, ref: ObjectRef): Promise<Read<T | undefined>> {
  const matches = await reader.list<T>({ kind: kindOf(ref), namespace: ref.namespace, name: ref.name });
  return mapRead(matches, (all) => all.find(({ metadata }) => metadata.uid === (ref.uid ?? metadata.uid)));
}

/** Whether an object shows a write. That settles a lost reply, and a webhook that undid a patch. */
export function showsWrite(object: (KubeObject & { readonly spec?: unknown }) | undefined, write: Write): boolean {
  if (!object) return true;
  if (write.verb !== 'patch') return object.metadata.deletionTimestamp !== undefined;
  const { annotations, labels, finalizers } = write.patch.metadata ?? {};
  return (
    showsKeys(object.metadata.annotations, annotations) &&
    showsKeys(object.metadata.labels, labels) &&
    (!finalizers || isDeepStrictEqual(object.metadata.finalizers ?? [], finalizers)) &&
    (!write.patch.spec || contains(object.spec, write.patch.spec))
  );
}

/** Sources blank the values of annotations that only count by their presence. */
function showsKeys(actual: StringMap = {}, wanted: Readonly<Record<string, string | null>> = {}): boolean {
  return Object.entries(wanted).every(([key, value]) =>
    value === null ? !(key in actual) : actual[key] === value || actual[key] === '',
  );
}

function contains(actual: unknown, wanted: unknown): boolean {
  if (Array.isArray(wanted)) {
    const items: unknown[] = Array.isArray(actual) ? actual : [];
    return items.length === wanted.length && wanted.every((item, index) => contains(items[index], item));
  }
  if (wanted === null) return actual === undefined;
  if (typeof wanted !== 'object') return wanted === undefined || actual === wanted;
  return Object.entries(wanted).every(([key, value]) =>
    contains((actual as Record<string, unknown> | undefined)?.[key], value),
  );
}
