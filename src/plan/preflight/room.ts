import { podName } from '../../analysis/pods.ts';
import type { Forecast, Move } from '../../analysis/room/forecast.ts';
import { groupBy, present } from '../../model/collections.ts';
import type { PreflightItem } from '../../model/report.ts';
import { count, listOf } from '../../model/words.ts';
import { topic } from './item.ts';

const { ok, note, warn } = topic('room');

const HEADLINES = {
  'no room': (pods: string) => `no other Node has room for ${pods}`,
  pinned: (pods: string) => `${pods} cannot run on another Node`,
  unknown: (pods: string) => `it is not known whether ${pods} can move`,
};

export function roomItems({ moves, notChecked }: Forecast): PreflightItem[] {
  const byReason = groupBy(moves, ({ verdict, why }) => `${verdict} ${why}`);
  const warnings = present([...byReason.values()].map(clauseFor));
  const allClear = ok(moves.length > 0 ? `${count(moves.length, 'pod')} can move` : 'no pods to move');
  return [
    warnings.length > 0 ? warn(warnings.join('; ')) : allClear,
    ...notChecked.map((kind) =>
      note(`${kind} were not checked: a Node may lack a volume's driver, or be at its attach limit`),
    ),
  ];
}

function clauseFor(alike: readonly Move[]): string | undefined {
  const [first] = alike;
  if (!first || first.verdict === 'moves') return undefined;
  const headline = HEADLINES[first.verdict](listOf(alike.map(({ pod }) => podName(pod))));
  return `${headline} (${alike.length > 1 ? 'for each, ' : ''}${first.why})`;
}
