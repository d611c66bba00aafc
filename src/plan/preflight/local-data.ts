import { allPods, applicationIs, applicationOf, isLive, lastsOn, readinessIn } from '../../analysis/applications.ts';
import { appsUsing } from '../../analysis/apps.ts';
import { isCordonedByPlugin } from '../../analysis/maintenance.ts';
import { nodeNamed } from '../../analysis/placement.ts';
import { claimsOf, isReady } from '../../analysis/pods.ts';
import { claimOf, isNodeLocal } from '../../analysis/volumes.ts';
import { applicationKey } from '../../model/application.ts';
import type { PersistentVolume, Pod } from '../../model/builtin-objects.ts';
import type { Cluster, Workload } from '../../model/cluster.ts';
import { groupBy, groupByEach, once, present, uniqueBy } from '../../model/collections.ts';
import { qualifiedName } from '../../model/object.ts';
import { whatWasRead } from '../../model/read.ts';
import type { PreflightItem } from '../../model/report.ts';
import { agree, listOf } from '../../model/words.ts';
import { topic } from './item.ts';

const { stop } = topic('volumes');
const NO_FLAG = 'or delete the claims whose data is not needed. No flag overrides this.';

const byClaim = once((pods: readonly Pod[]) => groupByEach(pods.filter(isLive), claimsOf));

/** The claims of one application's replicas differ in their number alone. That holds while it has no pods, too. */
const stemOf = (claim: string) => /^(.*)-\d+(-[a-z]+)?$/.exec(claim)?.slice(1).join('*');

const localClaimsByStem = once(({ volumes }: Workload) =>
  groupBy(present(whatWasRead(volumes).filter(isNodeLocal).map(claimOf)), stemOf),
);

/**
 * `--delete-local-data` gives up one copy of an application's data at a time, never every copy. This goes by what the
 * cluster shows, so it holds from one command to the next as it does within a batch.
 */
export function lastCopyItems(cluster: Cluster, workload: Workload, local: readonly PersistentVolume[]) {
  const pods = allPods(workload);
  if (!pods.read) return [stop(`whether other copies of that data are left cannot be told: ${pods.reason}`)];
  const claims = present(local.map(claimOf));
  const usersOf = (claim: string) => byClaim(pods.value).get(claim) ?? [];
  const byPods = shortOfPods(cluster, workload, claims, usersOf);
  if (byPods.length > 0) return byPods;
  return [...groupBy(claims, stemOf)].flatMap(([stem, here]) => {
    const others = (localClaimsByStem(workload).get(stem) ?? []).filter((claim) => !here.includes(claim));
    const isServed = others.flatMap(usersOf).some((pod) => isReady(pod) && isSafeCopy(cluster, workload, pod));
    return others.length === 0 || isServed
      ? []
      : stop(
          `${listOf(here)} may be the last good copy of its data: no Ready pod uses the ${agree(others.length, 'claim', 'claims')} ${listOf(others)}`,
          `Get one of those running first, ${NO_FLAG}`,
        );
  });
}

/** Another run cordons its Node before its last look, so of two that run at once, at least one sees the other. */
function isSafeCopy(cluster: Cluster, { nodes }: Workload, pod: Pod): boolean {
  const node = nodeNamed(nodes, pod.spec?.nodeName);
  return node !== undefined && lastsOn(cluster, pod) && !isCordonedByPlugin(node);
}

function shortOfPods(
  cluster: Cluster,
  workload: Workload,
  claims: readonly string[],
  usersOf: (claim: string) => readonly Pod[],
): PreflightItem[] {
  const readinessOf = readinessIn(workload);
  if (!readinessOf.read) return [];
  const isHere = (pod: Pod) => claimsOf(pod).some((claim) => claims.includes(claim));
  const apps = claims.flatMap((claim) => [
    ...present(usersOf(claim).map((pod) => applicationOf(workload, pod))),
    ...appsUsing(workload, claim).map(applicationIs),
  ]);
  return uniqueBy(apps, applicationKey).flatMap((app) => {
    // An operator may not make the pod again whose disk an earlier deletion took.
    const before = workload.displacements.flatMap((one) =>
      applicationKey(one.before) === applicationKey(app) ? one.before.ready : [],
    );
    const { ready, unready, desired = Math.max(ready.length + unready.length, ...before) } = readinessOf.value(app);
    const here = [...ready, ...unready].filter(isHere);
    const copiesHere = new Set(here.map((pod) => claimsOf(pod).join())).size;
    const wantedElsewhere = desired - Math.max(1, here.length);
    const readyElsewhere = ready.filter((pod) => !isHere(pod) && isSafeCopy(cluster, workload, pod)).length;
    const name = qualifiedName(app);
    if (copiesHere > 1 && wantedElsewhere <= 0) {
      return stop(
        `all ${copiesHere} copies of the data of ${name} are on this instance`,
        `Move one to another Node first, ${NO_FLAG}`,
      );
    }
    // A copy that is down already may go while a Ready one is left, or two dead hosts could never be deleted.
    const isTooFew = readyElsewhere < (ready.some(isHere) ? wantedElsewhere : Math.min(1, wantedElsewhere));
    return isTooFew
      ? stop(
          `${name} is short of a copy of its data already: ${readyElsewhere} of its ${wantedElsewhere} other pods are Ready on a Machine that stays`,
          `Get those Ready first, ${NO_FLAG}`,
        )
      : [];
  });
}
