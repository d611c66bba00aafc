import { clusterNodeOf, podsLeft, unreadDrainRules } from '../../analysis/pods.ts';
import { volumesLeftOn } from '../../analysis/volumes-left.ts';
import { present } from '../../model/collections.ts';
import { firstUnread } from '../../model/read.ts';
import type { Preflight } from '../../model/report.ts';
import { poolItems, withoutPool, withPool } from '../pools/preflight.ts';
import { preflight } from '../preflight/preflight.ts';
import type { Removal } from './goal.ts';
import { changeFor } from './pool.ts';
import type { Sequence } from './sequence.ts';
import type { MachineSubject } from './world.ts';

/** Before the prompt. Each Machine is judged as if the earlier ones were gone already. */
export function preflightsOf(goal: Removal): Preflight[] {
  const { type, targets, options } = goal;
  const shown = present(targets.map((target) => target.shown));
  return targets.flatMap(({ shown: own, dryRunItems }) => {
    if (!own) return [];
    const change = changeFor(goal, own.subject);
    const ahead = shown.slice(0, shown.indexOf(own)).filter(({ cluster }) => cluster === own.cluster);
    // Those that have been replaced by then take no capacity away.
    const isSideBySide = change?.method === 'delete-first' && own.machine.role === 'worker';
    const missing = !change || change.method === 'shrink' ? ahead.length : isSideBySide ? options.parallel - 1 : 0;
    const earlier = ahead.slice(Math.max(0, ahead.length - missing)).map(({ machine }) => machine);
    const result = preflight(
      own.cluster,
      own.machine,
      { ...options, earlier, afterEvictions: false, intent: type },
      dryRunItems,
    );
    if (!options.pool) return result;
    const items = change
      ? [...withPool(result.items, change, options), ...poolItems(change, options)]
      : [...result.items, withoutPool(own.cluster, own.machine, options)];
    return { ...result, items, passed: items.every(({ verdict }) => verdict !== 'stop') };
  });
}

/** Once more when it is the Machine's turn, and before its DELETE. The step after this must ask for every pod. */
export function passPreflight(sequence: Sequence<MachineSubject>, { type, options }: Removal): void {
  if (!sequence.isCurrent || sequence.world.depth !== 'pods') return;
  const { cluster, machine } = sequence.about;
  const afterEvictions = sequence.journal.attempts.size > 0;
  const result = preflight(cluster, machine, { ...options, intent: type, afterEvictions });
  const refusal = result.items.find(({ verdict }) => verdict === 'stop');
  if (!refusal) return;
  const host = clusterNodeOf(cluster, machine);
  const unread = firstUnread(
    cluster.unreadPause,
    cluster.workload,
    volumesLeftOn(cluster, machine),
    cluster.workload.read && cluster.workload.value.volumes,
    ...(host ? [podsLeft(host), unreadDrainRules(host), host.workload.budgets] : []),
  );
  sequence.wait('read', unread && `the cluster cannot be read: ${unread.reason}`, { depth: 'pods' });
  sequence.refuse(`A last look refused ${machine.name}: ${refusal.text}`, { depth: 'pods', preflight: result });
}
