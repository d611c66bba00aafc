import type { Raw } from '../builders/object.ts';
import type { Cluster } from './world/cluster.ts';
import type { Store } from './world/store.ts';

/** An idle process looks less often than the real one, and ever less, which spares thousands of equal passes. */
const IDLE_MS = 6000;
/** The pauses between the tries of a write decide how long a run goes on trying, so they are not stretched as much. */
const RETRYING_MS = 1000;

interface Pace {
  lagMs(): number;
  isRetrying(): boolean;
}

/** What one run's watches have delivered so far. */
export class WatchCache {
  revision = 0;
  readonly #cluster: Cluster;
  readonly #pace: Pace;
  /** By the kind that is watched. */
  readonly #delivered = new Map<string, Map<Store, readonly Raw[]>>();
  #isCatchingUp = false;
  #idleLooks = 0;
  #wake = () => {};

  constructor(cluster: Cluster, pace: Pace) {
    this.#cluster = cluster;
    this.#pace = pace;
    cluster.listeners.add(this.#onChange);
  }

  /** A watch starts with a list. The renewals of Leases wake nobody, and are never stale. */
  objectsOf(store: Store, kind: string) {
    if (kind === 'Lease' || !this.#delivered.has(kind)) this.#delivered.set(kind, this.#current(kind));
    return this.#delivered.get(kind).get(store);
  }

  changedSince(revision: number) {
    return new Promise<void>((resolve) => {
      if (revision !== this.revision) return resolve();
      const pauseMs = this.#pace.isRetrying() ? RETRYING_MS : IDLE_MS * 1.5 ** this.#idleLooks++;
      const cancel = this.#cluster.clock.after(pauseMs, resolve);
      this.#wake = () => (cancel(), resolve());
    });
  }

  stop() {
    this.#cluster.listeners.delete(this.#onChange);
  }

  #current(kind: string) {
    const { management, workload } = this.#cluster;
    return new Map([management, workload].map((store) => [store, store.all(kind)]));
  }

  readonly #onChange = (kind: string) => {
    if (this.#isCatchingUp || !this.#delivered.has(kind)) return;
    const { clock } = this.#cluster;
    this.#isCatchingUp = true;
    clock.after(0, () => {
      const seen = [...this.#delivered.keys()].map((one) => [one, this.#current(one)] as const);
      this.#isCatchingUp = false;
      clock.after(this.#pace.lagMs(), () => {
        for (const [one, objects] of seen) this.#delivered.set(one, objects);
        this.#idleLooks = 0;
        this.revision++;
        this.#wake();
      });
    });
  };
}
