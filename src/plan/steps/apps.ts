import { appOf, appsOf, stateOfApp } from '../../analysis/apps.ts';
import { pinOf } from '../../analysis/placement.ts';
import { type ClusterNode, claimsOf, isFinished, podsLeft } from '../../analysis/pods.ts';
import { claimOf, localVolumes } from '../../analysis/volumes.ts';
import type { App } from '../../model/builtin-objects.ts';
import { found, NOT_ASKED } from '../../model/named-reads.ts';
import { whatWasRead } from '../../model/read.ts';
import { SECOND } from '../../model/time.ts';
import { agree, count } from '../../model/words.ts';
import { applied, type Journal } from './journal.ts';
import type { Sequence } from './sequence.ts';
import type { World } from './world.ts';

/** An application's status follows its pods by this much, so right after an eviction it can still look whole. */
const STATUS_LAG_MS = SECOND;

/** The point in a sequence from which its applications are read. */
export const DISPLACED = 'displaced';
export const APPS_READY = 'apps ready';

/** Those that a drain takes a pod from. One whose pod can run nowhere else is not expected back. */
export function displacedApps(host: ClusterNode): App[] {
  const { workload } = host;
  const local = new Set(localVolumes(host).map(claimOf));
  const movable = whatWasRead(podsLeft(host))
    .map(({ pod }) => pod)
    .filter((pod) => !isFinished(pod) && !pinOf(pod, appOf(workload, pod)?.spec?.template?.spec))
    .filter((pod) => !claimsOf(pod).some((claim) => local.has(claim)));
  return appsOf(workload, movable);
}

/** Each application with fewer Ready pods than when this run first saw it, as `pay/db 0/1`. */
export function unreadyApps(now: World['apps'], journal: Journal, apps: readonly App[]): string[] {
  const everySeen = [...journal.machines.values()].flatMap((memory) => memory.apps ?? []);
  return apps.flatMap(({ metadata: { uid, namespace, name } }) => {
    const read = now.get(uid) ?? NOT_ASKED;
    if (!read.read) return `${namespace}/${name} (not read)`;
    const current = found(read);
    if (!current) return [];
    const { ready, desired } = stateOfApp(current);
    // Another Machine of the batch may have seen it before any pod was evicted.
    const before = Math.max(...everySeen.filter((app) => app.metadata.uid === uid).map((app) => stateOfApp(app).ready));
    return ready < Math.min(before, desired) ? `${namespace}/${name} ${ready}/${desired}` : [];
  });
}

export function waitForApps(sequence: Sequence): void {
  const { world, journal, about } = sequence;
  const apps = journal.machines.get(about.subject.uid)?.apps ?? [];
  if (apps.length === 0 || sequence.hasReached(APPS_READY)) return;
  sequence.reach(DISPLACED);
  sequence.wait('applications', apps.some(({ metadata }) => !world.apps.has(metadata.uid)) && 'reading their state');
  const unready = unreadyApps(world.apps, journal, apps);
  const isTooSoon = applied(journal, about.subject, 'evict').some(({ at }) => world.now < at + STATUS_LAG_MS);
  const reason = `${count(unready.length, 'application')} ${agree(unready.length, 'is', 'are')} not as ready as before`;
  sequence.wait('applications', unready.length > 0 && reason, { items: unready });
  sequence.wait('applications', isTooSoon && 'their status has yet to catch up');
  sequence.reach(APPS_READY, { milestone: 'its applications are as ready as before' });
}
