import type { Resource } from '../../kube/discovery.ts';
import type { Kind } from '../../model/kinds.ts';
import type { KubeObject, ObjectRef } from '../../model/object.ts';
import { known, type Read } from '../../model/read.ts';
import type { Query, Reader } from '../../model/reader.ts';
import {
  type Subresource,
  type SubresourceOptions,
  type SubresourceReply,
  subresourceKey,
} from '../../model/subresource.ts';
import { toUnread } from '../live/failures.ts';
import { type LiveApi, ruleFor } from '../live/live-api.ts';
import { covers, kindKey, queryKey } from '../query.ts';
import { dropIdle, REFRESH_MS, Refreshed, usualMaxAge } from './refreshed.ts';
import { Store } from './store.ts';

const NONE = known([]);

/** One API server, answered from watches. */
export class CachedReader implements Reader {
  readonly api: LiveApi;
  readonly #onChange: () => void;
  readonly #stores = new Map<string, Store>();
  readonly #polled = new Map<string, Refreshed<unknown>>();
  #discoveredAt = performance.now();

  constructor(api: LiveApi, onChange: () => void) {
    this.api = api;
    this.#onChange = onChange;
  }

  get server(): string {
    return this.api.server;
  }

  get isFailing(): boolean {
    return [...this.#stores.values()].some((store) => store.isFailing);
  }

  now(): number {
    return this.api.now();
  }

  kinds(group: string): Promise<Read<readonly string[]>> {
    return this.#poll(`kinds ${group}`, () => this.#rediscover(() => this.api.kinds(group)));
  }

  subresource<Name extends Subresource>(
    ref: ObjectRef,
    name: Name,
    options?: SubresourceOptions,
  ): Promise<Read<SubresourceReply<Name>>> {
    return this.#poll(subresourceKey(ref, name, options), () => this.api.subresource(ref, name, options));
  }

  async list<T extends KubeObject>(query: Query): Promise<Read<readonly T[]>> {
    // Watching a Secret would need the right to list it, and would carry its data.
    if (query.kind.kind === 'Secret') return this.#poll(queryKey(query), () => this.api.list<T>(query));
    const resource = await this.#resolve(query.kind);
    if (!resource.read) return resource;
    if (!resource.value) return NONE;
    const store = this.#storeFor(resource.value, query);
    await store.settled;
    return store.answer(query) as Read<readonly T[]>;
  }

  dropUnused(idleMs: number): void {
    dropIdle(this.#stores, idleMs, (store) => store.stop());
    dropIdle(this.#polled, idleMs);
  }

  #storeFor(resource: Resource, query: Query): Store {
    const key = resource.version + queryKey(query);
    const serves = (store: Store) => store.resource.version === resource.version && covers(store.query, query);
    // A wider watch may be forbidden where the narrower one is not.
    const store =
      this.#stores.get(key) ?? [...this.#stores.values()].find((wider) => serves(wider) && !wider.isFailing);
    if (store) return store;
    const created = new Store(this.api, resource, query, this.#onChange);
    this.#stores.set(key, created);
    return created;
  }

  async #resolve(kind: Kind): Promise<Read<Resource | undefined>> {
    if ('plural' in kind) return known(kind);
    return this.#poll(`resource ${kindKey(kind)} ${kind.versions?.join()}`, () =>
      this.#rediscover(() => this.api.resolve(kind).then(known, (error) => toUnread(error, ruleFor('list', { kind })))),
    );
  }

  /** CRDs come and go, so what discovery learnt must not outlive a refresh. */
  #rediscover<T>(read: () => Promise<T>): Promise<T> {
    if (performance.now() - this.#discoveredAt > REFRESH_MS / 2) {
      this.api.discovery.forget();
      this.#discoveredAt = performance.now();
    }
    return read();
  }

  #poll<T>(key: string, load: () => Promise<Read<T>>): Promise<Read<T>> {
    const polled = this.#polled.get(key) ?? new Refreshed<unknown>(load, this.#onChange);
    this.#polled.set(key, polled);
    return polled.get(usualMaxAge) as Promise<Read<T>>;
  }
}
