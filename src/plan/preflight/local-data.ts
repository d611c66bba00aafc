import { allPods, applicationIs, applicationOf, isLive, readinessIn } from '../../analysis/applications.ts';
import { appsUsing } from '../../analysis/apps.ts';
import { claimsOf } from '../../analysis/pods.ts';
import { claimOf } from '../../analysis/volumes.ts';
import { applicationKey } from '../../model/application.ts';
import type { PersistentVolume, Pod } from '../../model/builtin-objects.ts';
import type { Workload } from '../../model/cluster.ts';
import { groupByEach, once, present, uniqueBy } from '../../model/collections.ts';
import { qualifiedName } from '../../model/object.ts';
import type { PreflightItem } from '../../model/report.ts';
import { topic } from './item.ts';

const byClaim = once((pods: readonly Pod[]) => groupByEach(pods.filter(isLive), claimsOf));

/**
 * `--delete-local-data` gives up one copy of an application's data at a time, never every copy. This goes by what the
 * cluster shows, so it holds from one command to the next as it does within a batch.
 */
export function lastCopyItems(workload: Workload, local: readonly PersistentVolume[]): PreflightItem[] {
  const { stop } = topic('volumes');
  const [pods, readinessOf] = [allPods(workload), readinessIn(workload)];
  if (!pods.read) return [stop(`whether other copies of that data are left cannot be told: ${pods.reason}`)];
  if (!readinessOf.read) return [];
  const claims = present(local.map(claimOf));
  const isHere = (pod: Pod) => claimsOf(pod).some((claim) => claims.includes(claim));
  const apps = claims.flatMap((claim) => [
    ...present((byClaim(pods.value).get(claim) ?? []).map((pod) => applicationOf(workload, pod))),
    ...appsUsing(workload, claim).map(applicationIs),
  ]);
  return uniqueBy(apps, applicationKey).flatMap((app) => {
    const { ready, unready, desired = ready.length + unready.length } = readinessOf.value(app);
    const copiesHere = new Set([...ready, ...unready].filter(isHere).map((pod) => claimsOf(pod).join())).size;
    const podsHere = Math.max(1, [...ready, ...unready].filter(isHere).length);
    const [wantedElsewhere, readyElsewhere] = [desired - podsHere, ready.filter((pod) => !isHere(pod)).length];
    const name = qualifiedName(app);
    if (copiesHere > 1 && wantedElsewhere <= 0) {
      return stop(
        `all ${copiesHere} copies of the data of ${name} are on this instance`,
        'Move one to another Node first, or delete the claims if the data is not needed. No flag overrides this.',
      );
    }
    // A copy that is down already may go while a Ready one is left, or two dead hosts could never be deleted.
    const isTooFew = readyElsewhere < (ready.some(isHere) ? wantedElsewhere : Math.min(1, wantedElsewhere));
    return isTooFew
      ? stop(
          `${name} is short of a copy of its data already: ${readyElsewhere} of its ${wantedElsewhere} other pods are Ready`,
          'Get those Ready first, or delete the claim if the data is not needed. No flag overrides this.',
        )
      : [];
  });
}
