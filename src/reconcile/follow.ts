import type { CachedSource } from '../sources/source.ts';
import { SYSTEM_CLOCK } from './clock.ts';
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
    const startedAt = deadline.clock.now();
    const value = await deadline.within(probe).catch((error: unknown) => {
      if (!(error instanceof ManagementUnread)) throw error;
    });
    if (value !== undefined) return value;
    await rest(cache, deadline, revision, startedAt);
  }
}

/** After a pass that began at `startedAt`, waits for the next change or tick. */
export async function rest(cache: CachedSource, deadline: Deadline, revision: number, startedAt: number) {
  // A burst of events is taken in together, and a large fleet is not diagnosed back to back.
  await deadline.sleep(Math.min(10 + deadline.clock.now() - startedAt, TICK_MS));
  await deadline.within(() => nextChange(cache, revision, TICK_MS, deadline.clock));
}

export async function nextChange(cache: CachedSource, revision: number, atMostMs: number, clock = SYSTEM_CLOCK) {
  const tick = new AbortController();
  const cancel = clock.after(atMostMs, () => tick.abort(null));
  await cache.changedSince(revision, tick.signal);
  cancel();
}
