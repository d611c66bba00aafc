import { groupOf } from '../../../src/model/object.ts';
import { merge, type Raw } from '../../builders/object.ts';

/** The objects of one API server. None is ever changed in place, so an old state can serve as a stale cache. */
export class Store {
  readonly #objects = new Map<string, readonly Raw[]>();
  /** By group. A kind stays installed when its last object is gone. */
  readonly #kinds = new Map<string, string[]>();
  #version = 1;
  readonly #timestamp: () => string;
  readonly #changed: (kind: string) => void;

  constructor(timestamp: () => string, changed: (kind: string) => void) {
    this.#timestamp = timestamp;
    this.#changed = changed;
  }

  all(kind: string) {
    return this.#objects.get(kind) ?? [];
  }

  get(kind: string, name: string) {
    return this.all(kind).find(({ metadata }) => metadata.name === name);
  }

  kindsOf(group: string) {
    return this.#kinds.get(group) ?? [];
  }

  /** Adds objects as they are. */
  load(objects: readonly Raw[]) {
    for (const object of objects) this.#replace(object, [object]);
  }

  put(object: Raw, { quietly = false } = {}): Raw {
    const stored = { ...object, metadata: { ...object.metadata, resourceVersion: String(++this.#version) } };
    const isGone = stored.metadata.deletionTimestamp && !stored.metadata.finalizers?.length && object.kind !== 'Pod';
    this.#replace(object, isGone ? [] : [stored], quietly);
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
  }

  #replace({ apiVersion, kind, metadata }: Raw, replacement: Raw[], quietly = false) {
    if (!this.#objects.has(kind)) this.#kinds.set(groupOf(apiVersion), [...this.kindsOf(groupOf(apiVersion)), kind]);
    const others = this.all(kind).filter((other) => other.metadata.name !== metadata.name);
    this.#objects.set(kind, others.concat(replacement));
    if (!quietly) this.#changed(kind);
  }
}
