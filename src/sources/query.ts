import type { KubeObject } from '../model/object.ts';
import type { Query } from '../model/reader.ts';
import { matchesSelector, parseSelector } from '../model/selector.ts';

export function kindKey({ group, kind }: Query['kind']): string {
  return group ? `${kind}.${group}` : kind;
}

export function queryKey({ kind, namespace, name, labels, fields }: Query): string {
  return JSON.stringify([kindKey(kind), namespace, name, labels, fields]);
}

/** Whether the answer to `wider` holds every object that `query` matches. */
export function covers(wider: Query, query: Query): boolean {
  return (
    kindKey(wider.kind) === kindKey(query.kind) &&
    (['namespace', 'name', 'labels', 'fields'] as const).every((part) => !wider[part] || wider[part] === query[part])
  );
}

/** Filters as the API server would. */
export function select<T extends KubeObject>(objects: Iterable<T>, { namespace, name, labels, fields }: Query): T[] {
  if (!namespace && !name && !labels && !fields) return [...objects];
  const selector = parseSelector(labels ?? '');
  const terms = (fields?.split(',') ?? []).map((term) => {
    const [path = '', value = ''] = term.split(/!?=/);
    return { path: path.split('.'), value, equal: !term.includes('!=') };
  });
  return [...objects].filter(
    (object) =>
      (!name || object.metadata.name === name) &&
      (!namespace || (object.metadata.namespace ?? namespace) === namespace) &&
      matchesSelector(selector, object.metadata.labels) &&
      terms.every(({ path, value, equal }) => (fieldOf(object, path) === value) === equal),
  );
}

function fieldOf(object: KubeObject, path: readonly string[]): unknown {
  return path.reduce<unknown>((value, key) => (value as Record<string, unknown> | undefined)?.[key], object) ?? '';
}
