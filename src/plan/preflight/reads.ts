import { isInstanceGoing } from '../../analysis/progress.ts';
import { isInControlPlane } from '../../analysis/quorum.ts';
import { type Cluster, workloadOf } from '../../model/cluster.ts';
import { uniqueBy } from '../../model/collections.ts';
import { type Drainable, machineIn } from '../../model/drainable.ts';
import type { MissedRead } from '../../model/reader.ts';
import type { PreflightItem } from '../../model/report.ts';
import { type PreflightOptions, topic } from './item.ts';

type Options = Pick<PreflightOptions, 'intent' | 'skipControllerCheck'>;

/** Invariant 11: the reads that `doctor` can do without, that this drain or deletion cannot, and that failed. */
export function missedReadsFor(cluster: Cluster, subject: Drainable, options: Options): MissedRead[] {
  const machine = machineIn(subject);
  const isDeletionAhead = options.intent !== 'drain' && machine !== undefined && !machine.deletion;
  const isNeeded: Record<MissedRead['neededFor'], boolean> = {
    'a drain': true,
    'a deletion': isDeletionAhead,
    "etcd's quorum": isInControlPlane(subject),
    "the controller's health": isDeletionAhead && !options.skipControllerCheck,
  };
  const missed = [...cluster.missedReads, ...(workloadOf(cluster)?.missedReads ?? [])];
  return isInstanceGoing(machine) ? [] : missed.filter(({ neededFor }) => isNeeded[neededFor]);
}

export function readItems(cluster: Cluster, subject: Drainable, options: Options): PreflightItem[] {
  const { stop } = topic('workload');
  return uniqueBy(missedReadsFor(cluster, subject, options), ({ reason }) => reason).map(
    ({ resource, reason, cause, neededFor }) => {
      const advice = cause === 'forbidden' ? 'Add that rule to your role.' : 'Try again.';
      return neededFor === "the controller's health"
        ? topic('controller').stop(
            `whether the controller runs cannot be told: ${reason}`,
            advice,
            '--skip-controller-check',
          )
        : stop(`${neededFor} cannot be judged without the ${resource}, which were not read: ${reason}`, advice);
    },
  );
}
