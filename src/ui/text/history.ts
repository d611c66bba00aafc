import { RECORDING_STAGES } from '../../model/action.ts';
import { present } from '../../model/collections.ts';
import type { HistoryEntry } from '../../model/report.ts';
import { formatTime } from '../../model/time.ts';
import { count } from '../../model/words.ts';
import type { Style } from '../style.ts';
import { nameOf, table } from './labels.ts';

export function historyLines(history: readonly HistoryEntry[], style: Style, wide: boolean): string[] {
  const shown = history.filter(({ action }) => wide || !RECORDING_STAGES.includes(action));
  const hidden = history.length - shown.length;
  return [
    ...(style.isTerminal && !wide ? narrowLines(shown, style) : tableLines(shown, wide)),
    ...present([hidden > 0 && `-o wide also shows ${count(hidden, 'write')} of this plugin's own annotations.`]),
  ];
}

function tableLines(history: readonly HistoryEntry[], wide: boolean): string[] {
  if (history.length === 0) return [];
  return table([
    ['WHEN', 'USER', ...(wide ? ['ACTION', 'OBJECT'] : []), 'MACHINE', ...(wide ? ['CLUSTER'] : []), 'DESCRIPTION'],
    ...history.map(({ at, user, action, target, machine, cluster, description }) => [
      formatTime(at),
      user ?? '-',
      ...(wide ? [action, nameOf(target)] : []),
      machine ?? '-',
      ...(wide ? [cluster] : []),
      description,
    ]),
  ]);
}

/** A user's name alone can fill half a line, so it heads each run of writes instead of being a column. */
function narrowLines(history: readonly HistoryEntry[], style: Style): string[] {
  const headings = history.map(({ machine, cluster, user }) =>
    style.pack(present([machine && style.paint('bold', machine), cluster, user && `by ${user}`])),
  );
  return history.flatMap(({ at, description }, index) => {
    const when = `  ${formatTime(at)}  `;
    const heading = headings[index] ?? [];
    return [
      ...(heading.join() === headings[index - 1]?.join() ? [] : heading),
      style.wrap(' '.repeat(when.length), description, when),
    ];
  });
}
