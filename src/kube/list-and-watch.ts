import { setTimeout as sleep } from 'node:timers/promises';
import type { V1Status } from '@kubernetes/client-node';
import { type Client, statusErrorOf } from './client.ts';
import { RequestError, StatusError } from './errors.ts';
import { parseJson } from './json.ts';
import { type Collection, listAll } from './list.ts';
import type { HttpResponse } from './transport.ts';

export interface WatchListener<T> {
  replace(objects: readonly T[]): void;
  put(object: T): void;
  remove(object: T): void;
  /** Changes may be missed from now until the next `replace`. */
  lost(error: unknown): void;
}

interface WatchEvent {
  readonly type?: string;
  readonly object?: { readonly metadata?: { readonly resourceVersion?: string } };
}

const FIRST_BACKOFF_MS = 200;
const LONGEST_BACKOFF_MS = 10_000;
const POLL_MS = 2000;

/** Keeps the listener up to date until `signal` aborts. */
export async function listAndWatch<T>(
  client: Client,
  collection: Collection<T>,
  listener: WatchListener<T>,
  signal: AbortSignal,
): Promise<void> {
  const pause = (ms: number) => sleep(ms, undefined, { signal }).catch(() => {});
  for (let failures = 0; !signal.aborted && !client.transport.closed.aborted; ) {
    let listed = false;
    try {
      let resourceVersion = await listInto(client, collection, listener, signal);
      listed = true;
      for (;;) {
        const startedAt = performance.now();
        resourceVersion = await watchOnce(client, collection, resourceVersion, listener, signal);
        // A server, or proxy, that ends each watch at once must not be hammered.
        if (performance.now() - startedAt < 1000) await pause(FIRST_BACKOFF_MS);
        else failures = 0;
      }
    } catch (error) {
      // A role may allow list but not watch. Polling then keeps the cache true, only later.
      if (listed && error instanceof StatusError && error.status === 403) {
        await pause(POLL_MS);
        continue;
      }
      listener.lost(error);
      const backoffMs = Math.min(FIRST_BACKOFF_MS * 2 ** failures++, LONGEST_BACKOFF_MS);
      const retryAfterMs = (error instanceof StatusError && error.retryAfterMs) || 0;
      await pause(Math.max(retryAfterMs, backoffMs * (0.5 + Math.random() / 2)));
    }
  }
}

async function listInto<T>(client: Client, collection: Collection<T>, listener: WatchListener<T>, signal: AbortSignal) {
  const { items, resourceVersion } = await listAll(client, collection, signal);
  listener.replace(items);
  return resourceVersion;
}

/**
 * A quiet watch and a dead connection look the same, so each watch asks the server to end it soon. One that outlives
 * that by a request timeout is dead. Resolves to the resourceVersion to go on from.
 */
function watchOnce<T>(
  client: Client,
  { path, labelSelector, fieldSelector, convert }: Collection<T>,
  from: string,
  listener: WatchListener<T>,
  signal: AbortSignal,
): Promise<string> {
  const patienceMs = Math.min(client.requestTimeoutMs || Infinity, 30_000);
  // The server sends a bookmark two seconds before the end, so three is the least that gets one.
  const seconds = Math.max(3, Math.round((patienceMs * (1.5 + Math.random())) / 1000));
  const query = {
    labelSelector,
    fieldSelector,
    watch: 'true',
    allowWatchBookmarks: 'true',
    resourceVersion: from,
    timeoutSeconds: String(seconds),
  };
  const request = { method: 'GET', path, query, signal } as const;
  return client.transport.exchange(request, seconds * 1000 + patienceMs, async (response) => {
    if (response.status >= 300) throw await statusErrorOf(response);
    let resourceVersion = from;
    for await (const { type, object } of eventsOf(response)) {
      if (type === 'ERROR') throw new StatusError((object as V1Status).code ?? 500, object as V1Status);
      resourceVersion = object.metadata?.resourceVersion ?? resourceVersion;
      if (type === 'DELETED') listener.remove(convert(object));
      else if (type !== 'BOOKMARK') listener.put(convert(object));
    }
    return resourceVersion;
  });
}

async function* eventsOf({ body }: HttpResponse): AsyncGenerator<Required<WatchEvent>> {
  let unfinished = '';
  let event = '';
  for await (const chunk of body.setEncoding('utf8') as AsyncIterable<string>) {
    // No newline follows the brace that ends an indented event.
    const lines = (unfinished + chunk).replaceAll('\n}', '\n}\n').replace(/^}/, '}\n').split('\n');
    unfinished = lines.pop() ?? '';
    for (const line of lines.filter(Boolean)) {
      // The API server sends an event as one line. Others, such as Cluster API's in-memory provider, indent it.
      event += line;
      if (line === '{' || line.startsWith(' ')) continue;
      const { type, object }: WatchEvent = parseJson(event) ?? {};
      event = '';
      if (!type || !object) throw new RequestError('broken', 'the watch sent something that is not an event');
      yield { type, object };
    }
  }
}
