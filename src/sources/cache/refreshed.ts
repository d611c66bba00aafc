import { isDeepStrictEqual } from 'node:util';
import type { Read } from '../../model/read.ts';

/** A read that cannot be watched. After the first, callers get the last answer at once while it is asked again. */
export class Refreshed<T> {
  lastUsedAt = performance.now();
  readonly #load: () => Promise<Read<T>>;
  readonly #onChange: () => void;
  readonly #isSame: (a: T, b: T) => boolean;
  #answer: Promise<Read<T>>;
  #loadedAt = Infinity;

  constructor(load: () => Promise<Read<T>>, onChange: () => void, isSame: (a: T, b: T) => boolean = isDeepStrictEqual) {
    this.#load = load;
    this.#isSame = isSame;
    this.#onChange = onChange;
    this.#answer = load().finally(() => {
      this.#loadedAt = performance.now();
    });
  }

  /** `maxAgeMs` says how old an answer may be before it is asked again. */
  async get(maxAgeMs: (answer: Read<T>) => number): Promise<Read<T>> {
    this.lastUsedAt = performance.now();
    const answer = await this.#answer;
    if (performance.now() - this.#loadedAt > maxAgeMs(answer)) void this.#refresh(answer);
    return answer;
  }

  async #refresh(previous: Read<T>): Promise<void> {
    this.#loadedAt = Infinity;
    const next = await this.#load();
    this.#loadedAt = performance.now();
    if (next.read && previous.read ? this.#isSame(next.value, previous.value) : isDeepStrictEqual(next, previous)) {
      return;
    }
    this.#answer = Promise.resolve(next);
    this.#onChange();
  }
}

/** How soon to ask again after a failure, and after an answer. */
export const RETRY_MS = 2000;
export const REFRESH_MS = 15_000;

export function usualMaxAge(answer: Read<unknown>): number {
  return answer.read ? REFRESH_MS : RETRY_MS;
}

/** Forgets the entries that nobody has asked for lately. */
export function dropIdle<K, V extends { readonly lastUsedAt: number }>(
  entries: Map<K, V>,
  idleMs: number,
  onDrop: (entry: V, key: K) => void = () => {},
): void {
  for (const [key, entry] of entries) {
    if (performance.now() - entry.lastUsedAt < idleMs) continue;
    entries.delete(key);
    onDrop(entry, key);
  }
}
