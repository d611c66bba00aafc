import { present } from '../../model/collections.ts';
import { firstUnread } from '../../model/read.ts';
import type { Preflight } from '../../model/report.ts';
import { hostOf, podsLeft, unreadDrainRules } from '../pods.ts';
import { preflight } from '../preflight/preflight.ts';
import { volumesLeftOn } from '../volumes-left.ts';
import type { Removal } from './goal.ts';
import type { Sequence } from './sequence.ts';
import type { MachineScene } from './world.ts';

/** Before the prompt. Each Machine is judged as if the earlier ones were gone already. */
export function preflightsOf({ type, targets, options }: Removal): Preflight[] {
  const shown = present(targets.map((target) => target.shown));
  return targets.flatMap(({ shown: own, rehearsal }) => {
    if (!own) return [];
    const earlier = shown.slice(0, shown.indexOf(own)).filter(({ cluster }) => cluster === own.cluster);
    const batch = { earlier: earlier.map(({ machine }) => machine), afterEvictions: false };
    return preflight(own.cluster, own.machine, { ...options, ...batch, intent: type }, rehearsal);
  });
}

/** Once more when it is the Machine's turn, and before its DELETE. The step after this must ask for every pod. */
export function passPreflight(sequence: Sequence<MachineScene>, { type, options }: Removal): void {
  if (!sequence.isCurrent || sequence.world.depth !== 'pods') return;
  const { cluster, machine } = sequence.scene;
  const afterEvictions = sequence.journal.attempts.size > 0;
  const result = preflight(cluster, machine, { ...options, intent: type, afterEvictions });
  const refusal = result.items.find(({ verdict }) => verdict === 'stop');
  if (!refusal) return;
  const host = hostOf(cluster, machine);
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
