import { merge, type Raw } from '../builders/object.ts';

export type Objects = ReadonlyMap<string, readonly Raw[]>;

/** The objects of one API server. None is ever changed in place, so an old state can serve as a stale cache. */
export class Store {
  objects: Objects = new Map();
  version = 1;
  readonly #timestamp: () => string;
  readonly #changed: () => void;

  constructor(objects: Raw[], timestamp: () => string, changed: () => void) {
    const byKind = new Map<string, Raw[]>();
    for (const object of objects) byKind.set(object.kind, [...(byKind.get(object.kind) ?? []), object]);
    this.objects = byKind;
    this.#timestamp = timestamp;
    this.#changed = changed;
  }

  all(kind: string) {
    return this.objects.get(kind) ?? [];
  }

  get(kind: string, name: string) {
    return this.all(kind).find(({ metadata }) => metadata.name === name);
  }

  put(object: Raw, { quietly = false } = {}): Raw {
    const stored = { ...object, metadata: { ...object.metadata, resourceVersion: String(++this.version) } };
    const isGone = stored.metadata.deletionTimestamp && !stored.metadata.finalizers?.length && object.kind !== 'Pod';
    this.#replace(object, isGone ? [] : [stored]);
    if (!quietly) this.#changed();
    return stored;
  }

  patch({ kind, metadata }: Raw, patch: Raw, options?: { quietly: boolean }) {
    const latest = this.get(kind, metadata.name);
    return latest && this.put(merge(latest, patch), options);
  }

  /** Finalizers hold it, and so does the kubelet of a pod. */
  delete({ kind, metadata }: Raw) {
    const latest = this.get(kind, metadata.name);
    if (latest && !latest.metadata.deletionTimestamp) {
      this.patch(latest, { metadata: { deletionTimestamp: this.#timestamp() } });
    }
  }

  remove(object: Raw) {
    this.#replace(object, []);
    this.#changed();
  }

  #replace({ kind, metadata }: Raw, replacement: Raw[]) {
    const others = this.all(kind).filter((other) => other.metadata.name !== metadata.name);
    this.objects = new Map(this.objects).set(kind, [...others, ...replacement]);
  }
}
