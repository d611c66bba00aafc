import { RECORDING_STAGES } from '../../model/action.ts';
import { groupBy, present } from '../../model/collections.ts';
import { keyOf, qualifiedName } from '../../model/object.ts';
import type { Proposal } from '../../model/progress.ts';
import type { Result } from '../../model/report.ts';
import { count, listOf } from '../../model/words.ts';
import type { Style, Tone } from '../style.ts';
import { describeOrigin } from './labels.ts';
import { preflightLines } from './preflight.ts';

const INDENT = ' '.repeat(14);
/** The writes that keep a removal safe and resumable. Each is listed only when it fails, or with `-o wide`. */
const BOOKKEEPING = new Set<string>([
  ...RECORDING_STAGES,
  'mark-drained',
  'prefer-machine',
  'add-guard',
  'release-guard',
]);
const REMOVING = new Set<Result['action']>(['cordon', 'drain', 'delete-machine']);
const NO_UNDO = /^(Cannot|Nothing)/;

function labelOf({ outcome, verified, risk }: Result): [string, Tone] {
  if (outcome === 'planned') {
    return risk === 'dangerous' ? ['DANGEROUS', 'red'] : [risk, risk === 'safe' ? 'green' : 'yellow'];
  }
  if (outcome === 'applied') return verified ? ['done', 'green'] : ['unverified', 'yellow'];
  return outcome === 'failed' ? ['FAILED', 'red'] : ['skipped', 'dim'];
}

/** Grouped by the cluster and the server that get the writes. */
export function resultLines(results: readonly Result[], style: Style, wide: boolean): string[] {
  if (style.isTerminal && !wide && wentToPlan(results)) return [];
  return [...groupBy(results, ({ cluster }) => cluster)].flatMap(([cluster, own]) => {
    const servers = [...new Set(present(own.map(({ server }) => server)))].sort();
    return present([
      ...style.pack(present([style.paint('bold', cluster), servers.length > 0 && `on ${servers.join(' and ')}`])),
      ...(wide ? own : folded(own)).flatMap((result) => linesOf(result, style, wide)),
    ]);
  });
}

const isUneventful = ({ outcome, verified }: Result) => outcome === 'planned' || verified;

/** A Machine's evictions become one line, and a removal's bookkeeping is left out. */
function folded(results: readonly Result[]): Result[] {
  const isRemoval = results.some(({ action }) => REMOVING.has(action));
  const isBookkeeping = ({ action, risk, check }: Result) =>
    isRemoval && risk === 'safe' && !check && BOOKKEEPING.has(action);
  const groups = groupBy(
    results.filter((result) => !(isBookkeeping(result) && isUneventful(result))),
    (result) => (result.action === 'evict' && isUneventful(result) ? keyOf(result.subject) : result),
  );
  return [...groups].flatMap(([key, peers]): Result | [] => {
    const [first] = peers;
    if (!first) return [];
    if (typeof key !== 'string') {
      const isToldByEvictions = first.action === 'drain' && groups.has(keyOf(first.subject));
      return isToldByEvictions && isUneventful(first) ? [] : first;
    }
    const pods = listOf(peers.map(({ target }) => qualifiedName(target)));
    return { ...first, description: `Evict ${count(peers.length, 'pod')}: ${pods}` };
  });
}

/** A terminal still shows the plan and each step as it happened, so a removal that went to plan is not listed again. */
function wentToPlan(results: readonly Result[]): boolean {
  return (
    results.some(({ action }) => REMOVING.has(action)) &&
    results.every(({ outcome, verified, check, reason }) => outcome === 'applied' && verified && !check && !reason)
  );
}

/** A repair says how to take it back. A command of several steps ends with the one command that takes them all back. */
function showsUndo({ outcome, undo, risk, check }: Result, wide: boolean): boolean {
  if (outcome === 'planned') return wide || risk === 'dangerous';
  return outcome === 'applied' && (wide || ((check !== undefined || risk === 'dangerous') && !NO_UNDO.test(undo)));
}

function linesOf(result: Result, style: Style, wide: boolean): (string | false | undefined)[] {
  const { outcome, description, check, canLose, reason, undo, condition } = result;
  const [word, tone] = labelOf(result);
  return [
    style.wrap(
      INDENT,
      `${description}${condition ? `, ${condition}` : ''}${check ? ` (${check})` : ''}`,
      `  ${style.paint(tone, word.padEnd(11))} `,
    ),
    reason && style.wrap(INDENT, reason),
    outcome === 'planned' && canLose && style.wrap(INDENT, `At stake: ${canLose}.`),
    undo &&
      showsUndo(result, wide) &&
      style.wrap(INDENT, style.paint('dim', NO_UNDO.test(undo) ? undo : `Undo: ${undo}`)),
  ];
}

export function proposalLines({ origin, plan, preflights }: Proposal, style: Style): string[] {
  return [
    describeOrigin(origin),
    ...preflights.flatMap((preflight) => preflightLines(preflight, style)),
    ...resultLines(plan, style, false),
  ];
}
