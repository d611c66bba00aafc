import { setImmediate } from 'node:timers/promises';
import type { Client } from './client.ts';
import { RequestError, StatusError } from './errors.ts';
import type { Message } from './protobuf.ts';
import { listOf } from './protobuf-messages.ts';

/** What to list or watch, and how to cut each object down before the next page arrives. */
export interface Collection<T> {
  readonly path: string;
  readonly labelSelector: string | undefined;
  readonly fieldSelector: string | undefined;
  readonly convert: (object: object) => T;
  /** For a kind that is listed as protobuf. */
  readonly item?: Message | undefined;
  readonly onFirstPage?: (() => void) | undefined;
}

interface Page {
  readonly metadata?: { readonly continue?: string; readonly resourceVersion?: string };
  readonly items?: object[] | null;
}

const PAGE_SIZE = '500';
const MOST_RESTARTS = 2;

/** One consistent list. When its continue token expires it starts over, since the rest would be of a later time. */
export async function listAll<T>(client: Client, collection: Collection<T>, signal?: AbortSignal) {
  for (let restarts = 0; ; restarts++) {
    try {
      return await listPages(client, collection, signal);
    } catch (error) {
      if (!(error instanceof StatusError && error.status === 410) || restarts === MOST_RESTARTS) throw error;
    }
  }
}

async function listPages<T>(client: Client, collection: Collection<T>, signal: AbortSignal | undefined) {
  const { path, labelSelector, fieldSelector, convert } = collection;
  const message = collection.item && listOf(collection.item);
  const items: T[] = [];
  const pageAfter = (token?: string) =>
    client.get<Page>({
      path,
      query: { labelSelector, fieldSelector, limit: PAGE_SIZE, continue: token },
      message,
      signal,
    });
  let page = await pageAfter();
  collection.onFirstPage?.();
  for (;;) {
    if (page.items === undefined) throw new RequestError('broken', 'the reply is not a list');
    const { continue: token, resourceVersion = '' } = page.metadata ?? {};
    const arrived = page.items ?? [];
    // The server prepares the next page while this one is cut down. Emptying it spares the garbage collector its megabytes.
    const [next] = await Promise.all([
      token && pageAfter(token),
      setImmediate().then(() => arrived.splice(0).forEach((item) => items.push(convert(item)))),
    ]);
    if (!next) return { items, resourceVersion };
    page = next;
  }
}
