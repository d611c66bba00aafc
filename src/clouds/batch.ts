import { groupBy, uniqueBy } from '../model/collections.ts';
import { known, type Read, unread } from '../model/read.ts';
import type { Listed, Tools } from './cloud.ts';
import { NoAnswer, NotFound } from './program.ts';
import type { Route } from './router.ts';
import { GONE, type Status, unknown } from './status.ts';

/** To the wrong account every instance is missing from the list, and each would cost a call. */
const MOST_LOOKUPS = 100;

/** The routes of one call, whichever clusters they belong to. */
export function placeKey({ cloud, place }: Route): string {
  return `${cloud.source} ${place}`;
}

/**
 * One call for each place, or for each `batchSize` of its IDs, and one for each instance that those do not list. The
 * result is by provider ID.
 */
export async function describeAll(routes: readonly Route[], tools: Tools): Promise<Map<string, Status>> {
  const statuses = new Map<string, Status>();
  const batches = [
    ...groupBy(
      uniqueBy(routes, ({ providerId }) => providerId),
      placeKey,
    ).values(),
  ].flatMap((all) => {
    const size = all[0]?.cloud.batchSize ?? all.length;
    return Array.from({ length: Math.ceil(all.length / size) }, (_, index) =>
      all.slice(index * size, (index + 1) * size),
    );
  });
  await Promise.all(
    batches.map(async (batch) => {
      const [first] = batch;
      if (!first) return;
      const statusOf = await attempt(
        first.cloud.describe(
          first.place,
          batch.map(({ id }) => id),
          tools,
        ),
      );
      for (const { providerId, id } of batch) {
        const status = statusOf.read ? statusOf.value(id) : unknown(statusOf.reason);
        if (status) statuses.set(providerId, status);
      }
    }),
  );
  const unlisted = groupBy(
    batches.flat().filter(({ providerId }) => !statuses.has(providerId)),
    placeKey,
  );
  await Promise.all(
    [...unlisted.values()].flatMap((own) =>
      own.map(async (route, index) => {
        const tooMany = `it is one of ${own.length} that are not listed, and only ${MOST_LOOKUPS} are asked for by ID`;
        statuses.set(route.providerId, index < MOST_LOOKUPS ? await lookUp(route, tools) : unknown(tooMany));
      }),
    ),
  );
  return statuses;
}

async function lookUp(route: Route, tools: Tools): Promise<Status> {
  try {
    return (await route.cloud.lookUp?.(route, tools)) ?? unknown(`${route.cloud.source} does not list it`);
  } catch (error) {
    if (error instanceof NotFound) return GONE;
    if (error instanceof NoAnswer) return unknown(`it is not listed, and asked for it by ID, ${error.message}`);
    throw error;
  }
}

/** One call for each place. The result is by `placeKey`, and lacks the clouds that cannot list. */
export async function listAllTagged(routes: readonly Route[], tools: Tools): Promise<Map<string, Read<Listed[]>>> {
  const lists = new Map<string, Read<Listed[]>>();
  await Promise.all(
    uniqueBy(routes, placeKey).map(async (route) => {
      const list = route.cloud.listTagged?.(route.place, tools);
      if (list) lists.set(placeKey(route), await attempt(list));
    }),
  );
  return lists;
}

async function attempt<T>(call: Promise<T>): Promise<Read<T>> {
  try {
    return known(await call);
  } catch (error) {
    if (error instanceof NoAnswer) return unread('failed', error.message);
    throw error;
  }
}
