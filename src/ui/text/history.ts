import type { HistoryEntry } from '../../model/report.ts';
import { formatTime } from '../../model/time.ts';
import { nameOf, table } from './labels.ts';

export function historyLines(history: readonly HistoryEntry[], wide: boolean): string[] {
  if (history.length === 0) return [];
  return table([
    ['WHEN', 'USER', 'ACTION', 'OBJECT', 'MACHINE', ...(wide ? ['CLUSTER', 'DESCRIPTION'] : [])],
    ...history.map(({ at, user, action, target, machine, cluster, description }) => [
      formatTime(at),
      user ?? '-',
      action,
      nameOf(target),
      machine ?? '-',
      ...(wide ? [cluster, description] : []),
    ]),
  ]);
}
