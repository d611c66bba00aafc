import { EventEmitter, once } from 'node:events';
import { mapRead, type Read } from '../../model/read.ts';
import type { Reader, WorkloadAccess } from '../../model/reader.ts';
import type { LiveApi } from '../live/live-api.ts';
import { rememberInstances } from '../remembered-instances.ts';
import type { CachedSource, Source } from '../source.ts';
import { CachedReader } from './cached-reader.ts';
import { dropIdle, REFRESH_MS, RETRY_MS, Refreshed } from './refreshed.ts';

type Connections = Source<LiveApi> & { disconnect(cluster: string): void };

/** Every cluster of a live source, behind watches. */
export class WatchCache implements CachedSource {
  readonly origin;
  readonly defaultNamespace;
  readonly hasWorkloadFlags;
  readonly instances;
  readonly management: CachedReader;
  revision = 0;
  readonly #live: Connections;
  readonly #changes = new EventEmitter().setMaxListeners(0);
  readonly #readers = new Map<LiveApi, CachedReader>();
  readonly #routes = new Map<string, Refreshed<CachedReader>>();
  #closed = false;

  constructor(live: Connections) {
    this.#live = live;
    this.origin = live.origin;
    this.defaultNamespace = live.defaultNamespace;
    this.hasWorkloadFlags = live.hasWorkloadFlags;
    this.instances = live.instances && rememberInstances(live.instances);
    this.management = this.#readerOf(live.management);
  }

  /** A Secret is read again now and then, and sooner while its cluster fails: that is how a rotation is noticed. */
  async workload(access: WorkloadAccess): Promise<Read<Reader>> {
    const connect = async () => mapRead(await this.#live.workload(access), (api) => this.#readerOf(api));
    if (access.via === 'flags') return connect();
    const route = this.#routes.get(access.cluster) ?? new Refreshed(connect, this.#changed, Object.is);
    this.#routes.set(access.cluster, route);
    return route.get((last) => (last.read && !last.value.isFailing ? 4 * REFRESH_MS : RETRY_MS));
  }

  async changedSince(revision: number, signal: AbortSignal): Promise<void> {
    if (this.revision === revision) await once(this.#changes, 'change', { signal }).catch(() => {});
  }

  dropUnused(idleMs: number): void {
    dropIdle(this.#routes, idleMs, (_, cluster) => this.#live.disconnect(cluster));
    for (const [api, reader] of this.#readers) {
      const disconnected = api.client.transport.closed.aborted;
      reader.dropUnused(disconnected ? 0 : idleMs);
      if (disconnected) this.#readers.delete(api);
    }
  }

  close(): void {
    this.#closed = true;
    for (const reader of this.#readers.values()) reader.dropUnused(0);
  }

  readonly #changed = (): void => {
    this.revision++;
    this.#changes.emit('change');
    // A read that was under way at `close` may have started one more watch.
    if (this.#closed) this.close();
  };

  #readerOf(api: LiveApi): CachedReader {
    const reader = this.#readers.get(api) ?? new CachedReader(api, this.#changed);
    this.#readers.set(api, reader);
    return reader;
  }
}
