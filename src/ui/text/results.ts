import { groupBy, present } from '../../model/collections.ts';
import { keyOf, qualifiedName } from '../../model/object.ts';
import type { Proposal } from '../../model/progress.ts';
import type { Result } from '../../model/report.ts';
import { count, listOf } from '../../model/words.ts';
import type { Style, Tone } from '../style.ts';
import { describeOrigin } from './labels.ts';
import { preflightLines } from './preflight.ts';

const INDENT = ' '.repeat(14);
/** The bookkeeping of `drain` and `delete`, which is shown when it fails or with `-o wide`. */
const ROUTINE: readonly Result['action'][] = ['record-drain', 'mark-node'];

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
    const isUneventful = ({ outcome, verified }: Result) => !wide && (outcome === 'planned' || verified);
    const evictions = groupBy(own, (result) =>
      result.action === 'evict' && isUneventful(result) ? keyOf(result.subject) : undefined,
    );
    const lines = own.flatMap((result) => {
      if (!isUneventful(result)) return linesOf(result, style, wide);
      const peers = evictions.get(keyOf(result.subject));
      if (ROUTINE.includes(result.action) || (result.action === 'drain' && peers)) return [];
      if (result.action !== 'evict' || !peers) return linesOf(result, style, wide);
      const description = `Evict ${count(peers.length, 'pod')}, honouring budgets: ${listOf(peers.map(({ target }) => qualifiedName(target)))}`;
      return result === peers[0] ? linesOf({ ...result, description }, style, wide) : [];
    });
    return present([
      style.paint('bold', cluster) + (servers.length > 0 ? `  on ${servers.join(' and ')}` : ''),
      ...lines,
    ]);
  });
}

function linesOf(result: Result, style: Style, wide: boolean): (string | false | undefined)[] {
  const { outcome, description, check, canLose, reason, undo, risk, condition } = result;
  const [word, tone] = labelOf(result);
  return [
    style.wrap(
      INDENT,
      `${description}${condition ? `, ${condition}` : ''}${check ? ` (${check})` : ''}`,
      `  ${style.paint(tone, word.padEnd(11))} `,
    ),
    reason && style.wrap(INDENT, reason),
    outcome === 'planned' && canLose && style.wrap(INDENT, `At stake: ${canLose}.`),
    (outcome === 'applied' || (outcome === 'planned' && (wide || risk === 'dangerous'))) &&
      style.wrap(INDENT, style.paint('dim', /^(Cannot|Nothing)/.test(undo) ? undo : `Undo: ${undo}`)),
  ];
}

export function proposalLines({ origin, plan, preflights }: Proposal, style: Style): string[] {
  return [
    describeOrigin(origin),
    ...preflights.flatMap((preflight) => preflightLines(preflight, style)),
    ...resultLines(plan, style, false),
  ];
}
