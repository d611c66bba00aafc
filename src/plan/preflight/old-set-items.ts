import { machinesOf, ownersOf } from '../../analysis/owners.ts';
import { titleOf } from '../../analysis/replacement.ts';
import type { Cluster } from '../../model/cluster.ts';
import type { Machine } from '../../model/machine.ts';
import type { PreflightItem } from '../../model/report.ts';
import { restsWithOldSets, whyRival } from '../pools/victims.ts';
import { type PreflightOptions, topic } from './item.ts';

/**
 * With the strategy OnDelete, any deletion makes the deployment lower the size of the old set, which then chooses what
 * goes. A surge and a shrink have a check of their own.
 */
export function oldSetItems(cluster: Cluster, machine: Machine, options: PreflightOptions): PreflightItem[] {
  const { intent, successor, earlier = [], force } = options;
  if (intent !== 'delete' || successor || machine.deletion) return [];
  const [set, deployment] = ownersOf(cluster, machine);
  if (!set?.isOutdated || !deployment || !restsWithOldSets(cluster, deployment)) return [];
  const rival = machinesOf(cluster, set).find(
    (peer) =>
      !peer.deletion && [machine, ...earlier].every(({ ref }) => ref.uid !== peer.ref.uid) && whyRival(cluster, peer),
  );
  if (!rival) return [];
  const { stop, stopUnless } = topic('pool');
  const text = `${rival.name} ${whyRival(cluster, rival)}, so the old ${titleOf(set.ref)}, which shrinks with each deletion, might take it too`;
  const advice = `Repair or delete ${rival.name} first.`;
  // Of two such Machines, one has to go first.
  return [whyRival(cluster, machine) ? stopUnless(force, '--force', text, advice) : stop(text, advice)];
}
