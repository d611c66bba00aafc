import type { CachedSource } from '../sources/source.ts';
import type { Deadline } from './deadline.ts';
import { ManagementUnread } from './observe/inventory.ts';

/** Leases run out and waits turn late without any event, so the probe also runs this often. */
const TICK_MS = 500;

/** Runs `probe` after each change in the cache, until it returns something. */
export async function follow<T>(
  cache: CachedSource,
  deadline: Deadline,
  probe: () => Promise<T | undefined>,
): Promise<T> {
  for (;;) {
    const { revision } = cache;
    const startedAt = performance.now();
    const value = await deadline.within(probe).catch((error: unknown) => {
      if (!(error instanceof ManagementUnread)) throw error;
    });
    if (value !== undefined) return value;
    // A burst of events is taken in together, and a large fleet is not diagnosed back to back.
    await deadline.sleep(Math.min(10 + performance.now() - startedAt, TICK_MS));
    await deadline.within(() => nextChange(cache, revision, TICK_MS));
  }
}

export async function nextChange(cache: CachedSource, revision: number, atMostMs: number): Promise<void> {
  const tick = new AbortController();
  const timer = setTimeout(() => tick.abort(), atMostMs);
  await cache.changedSince(revision, tick.signal);
  clearTimeout(timer);
}
