import { groupBy, present } from '../../model/collections.ts';
import type { Proposal } from '../../model/progress.ts';
import type { Result } from '../../model/report.ts';
import { count } from '../../model/words.ts';
import type { Style, Tone } from '../style.ts';
import { describeOrigin } from './labels.ts';
import { preflightLines } from './preflight.ts';

const INDENT = ' '.repeat(14);
/** The bookkeeping of `drain` and `delete`, which is shown when it fails or with `-o wide`. */
const ROUTINE: readonly Result['action'][] = ['evict', 'record-drain', 'mark-node'];

function labelOf({ outcome, verified, risk }: Result): [string, Tone] {
  if (outcome === 'planned') {
    return risk === 'dangerous' ? ['DANGEROUS', 'red'] : [risk, risk === 'safe' ? 'green' : 'yellow'];
  }
  if (outcome === 'applied') return verified ? ['done', 'green'] : ['unverified', 'yellow'];
  return outcome === 'failed' ? ['FAILED', 'red'] : ['skipped', 'dim'];
}

/** Grouped by the cluster and the server that get the writes. */
export function resultLines(results: readonly Result[], style: Style, wide: boolean): string[] {
  return [...groupBy(results, ({ cluster }) => cluster)].flatMap(([cluster, own]) => {
    const servers = [...new Set(present(own.map(({ server }) => server)))];
    const evictions = own.filter(({ action }) => action === 'evict');
    const lines = own.flatMap((result) => {
      if (wide || !result.verified || !ROUTINE.includes(result.action)) return linesOf(result, style, wide);
      return result === evictions[0]
        ? `  ${style.paint('green', 'done'.padEnd(11))} Evict ${count(evictions.length, 'pod')}`
        : [];
    });
    return present([
      style.paint('bold', cluster) + (servers.length > 0 ? `  on ${servers.join(' and ')}` : ''),
      ...lines,
    ]);
  });
}

function linesOf(result: Result, style: Style, wide: boolean): (string | false | undefined)[] {
  const { outcome, description, check, canLose, reason, undo, risk } = result;
  const [word, tone] = labelOf(result);
  return [
    style.wrap(INDENT, `${description}${check ? ` (${check})` : ''}`, `  ${style.paint(tone, word.padEnd(11))} `),
    reason && style.wrap(INDENT, reason),
    outcome === 'planned' && canLose && style.wrap(INDENT, `At stake: ${canLose}.`),
    (outcome === 'applied' || (outcome === 'planned' && (wide || risk === 'dangerous'))) &&
      style.wrap(INDENT, style.paint('dim', /^(Cannot|Nothing)/.test(undo) ? undo : `Undo: ${undo}`)),
  ];
}

export function proposalLines({ origin, plan, preflight }: Proposal, style: Style): string[] {
  return [
    describeOrigin(origin),
    ...(preflight ? preflightLines(preflight, style) : []),
    ...resultLines(plan, style, false),
  ];
}
