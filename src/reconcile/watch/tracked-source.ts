import { statusesIn } from '../../analysis/autoscaler/status.ts';
import { leaseOutage } from '../../analysis/leases.ts';
import type { StatusMap } from '../../model/autoscaler-status.ts';
import type { Lease } from '../../model/builtin-objects.ts';
import { KINDS } from '../../model/kinds.ts';
import type { KubeObject } from '../../model/object.ts';
import { mapRead, type Read } from '../../model/read.ts';
import type { Query, Reader } from '../../model/reader.ts';
import { isSilenceKey } from '../../model/silence.ts';
import type { Source } from '../../sources/source.ts';

export interface Tracked {
  readonly source: Source;
  /** Asks the cache everything again, which also keeps those watches in use. */
  hasChanged(): Promise<boolean>;
}

/**
 * Remembers what a piece of work read from the cache, so that it is done again only when one of its answers differs.
 * With `ignoreRenewals`, a Lease counts as changed only when it turns stale or fresh, or is written while stale.
 */
export function track(cache: Source, { ignoreRenewals }: { ignoreRenewals: boolean }): Tracked {
  const checks: (() => Promise<boolean>)[] = [];
  async function remember<T>(ask: () => Promise<Read<T>>, essence: (answer: Read<T>) => unknown = (answer) => answer) {
    const answer = await ask();
    const before = essence(answer);
    checks.push(async () => essence(await ask()) !== before);
    return answer;
  }
  const trackReader = (reader: Reader): Reader => ({
    server: reader.server,
    now: () => reader.now(),
    kinds: (group) => remember(() => reader.kinds(group)),
    subresource: (ref, name, options) => remember(() => reader.subresource(ref, name, options)),
    list: <T extends KubeObject>(query: Query) =>
      remember(
        () => reader.list<T>(query),
        (answer) => {
          if (query.kind === KINDS.configMap) return withoutHeartbeat(answer, reader.now());
          return ignoreRenewals && query.kind === KINDS.lease ? freshness(answer, reader.now()) : answer;
        },
      ),
  });
  return {
    source: {
      origin: cache.origin,
      defaultNamespace: cache.defaultNamespace,
      hasWorkloadFlags: cache.hasWorkloadFlags,
      management: trackReader(cache.management),
      workload: async (access) =>
        mapRead(
          await remember(
            () => cache.workload(access),
            (route) => (route.read ? route.value : route.reason),
          ),
          trackReader,
        ),
      close() {},
    },
    async hasChanged() {
      for (const differs of checks) if (await differs()) return true;
      return false;
    },
  };
}

/** The cluster autoscaler rewrites its status every 10 seconds, mostly with nothing new but the time. */
function withoutHeartbeat(maps: Read<readonly StatusMap[]>, now: number): string {
  if (!maps.read) return maps.reason;
  return JSON.stringify([
    statusesIn(maps.value, now).map(({ ref, status, isStale }) => [ref.uid, isStale, { ...status, time: undefined }]),
    maps.value.flatMap(({ metadata }) =>
      Object.entries(metadata.annotations ?? {}).filter(([key]) => isSilenceKey(key)),
    ),
  ]);
}

function freshness(leases: Read<readonly Lease[]>, now: number): string {
  if (!leases.read) return leases.reason;
  return leases.value
    .map((lease) => `${lease.metadata.uid}${leaseOutage([lease], now) ? `!${lease.metadata.resourceVersion}` : ''}`)
    .join();
}
