import { isDeepStrictEqual } from 'node:util';
import type { Resource } from '../../kube/discovery.ts';
import { listAndWatch } from '../../kube/list-and-watch.ts';
import { type KubeObject, qualifiedName } from '../../model/object.ts';
import { known, type Read, type Unread, unread } from '../../model/read.ts';
import type { Query } from '../../model/reader.ts';
import { toUnread } from '../live/failures.ts';
import { collectionOf, type LiveApi, ruleFor } from '../live/live-api.ts';
import { queryKey, select } from '../query.ts';

/** The objects of one query, kept current by a watch. */
export class Store {
  readonly query: Query;
  readonly resource: Resource;
  /** Resolves once the first list has succeeded or failed. */
  readonly settled: Promise<void>;
  lastUsedAt = performance.now();
  readonly #stop = new AbortController();
  #objects = new Map<string, KubeObject>();
  #failure: Unread | undefined = unread('stale', 'not listed yet');
  /** An answer stays the same value until the objects change, which lets callers skip work. */
  readonly #answers = new Map<string, Read<readonly KubeObject[]>>();

  constructor(api: LiveApi, resource: Resource, query: Query, onChange: () => void) {
    this.query = query;
    this.resource = resource;
    let settle = () => {};
    this.settled = new Promise((resolve) => {
      settle = resolve;
    });
    const changed = () => {
      this.#answers.clear();
      settle();
      onChange();
    };
    const listener = {
      replace: (objects: readonly KubeObject[]) => {
        this.#objects = new Map(objects.map((object) => [qualifiedName(object.metadata), object]));
        this.#failure = undefined;
        changed();
      },
      put: (object: KubeObject) => {
        this.#objects.set(qualifiedName(object.metadata), object);
        changed();
      },
      remove: (object: KubeObject) => {
        this.#objects.delete(qualifiedName(object.metadata));
        changed();
      },
      lost: (error: unknown) => {
        const failure = toUnread(error, ruleFor('list', query));
        // A watch that has just broken says nothing yet about the server. The relist that follows does.
        const next = this.#failure ? failure : unread('stale', `the watch was lost: ${failure.reason}`);
        if (isDeepStrictEqual(next, this.#failure)) return;
        this.#failure = next;
        changed();
      },
    };
    void listAndWatch(api.client, collectionOf(resource, query), listener, this.#stop.signal).finally(settle);
  }

  get isFailing(): boolean {
    return this.#failure !== undefined;
  }

  /** `query` must be one that this store covers. */
  answer(query: Query): Read<readonly KubeObject[]> {
    this.lastUsedAt = performance.now();
    if (this.#failure) return this.#failure;
    const key = queryKey(query);
    const answer = this.#answers.get(key) ?? known(select(this.#objects.values(), query));
    this.#answers.set(key, answer);
    return answer;
  }

  stop(): void {
    this.#stop.abort();
  }
}
