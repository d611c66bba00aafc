import { groupBy, present } from '../../model/collections.ts';
import { keyOf, qualifiedName } from '../../model/object.ts';
import type { Proposal } from '../../model/progress.ts';
import type { Result } from '../../model/report.ts';
import { count, listOf } from '../../model/words.ts';
import type { Style, Tone } from '../style.ts';
import { describeOrigin } from './labels.ts';
import { preflightLines } from './preflight.ts';

const INDENT = ' '.repeat(14);
/** The annotations that keep a removal safe and resumable. Each is listed only when it fails, or with `-o wide`. */
const BOOKKEEPING = new Set<Result['action']>([
  'record-apps',
  'record-drain',
  'record-pool',
  'remove-records',
  'mark-node',
  'mark-drained',
  'prefer-machine',
  'add-guard',
  'release-guard',
]);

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
    return present([
      ...style.pack(present([style.paint('bold', cluster), servers.length > 0 && `on ${servers.join(' and ')}`])),
      ...(wide ? own : folded(own)).flatMap((result) => linesOf(result, style, wide)),
    ]);
  });
}

/** A Machine's evictions become one line, and so does its bookkeeping, unless that is all there is to show. */
function folded(results: readonly Result[]): Result[] {
  const isRemoval = results.some(({ action }) => ['cordon', 'drain', 'delete-machine'].includes(action));
  const isUneventful = ({ outcome, verified }: Result) => outcome === 'planned' || verified;
  const groups = groupBy(results, (result) => {
    const { action, risk, check, subject } = result;
    const isBookkeeping = isRemoval && risk === 'safe' && !check && BOOKKEEPING.has(action);
    if (!isUneventful(result) || !(isBookkeeping || action === 'evict')) return result;
    return `${isBookkeeping ? 'bookkeeping' : action} ${keyOf(subject)}`;
  });
  return [...groups].flatMap(([key, peers]): Result | [] => {
    const [first] = peers;
    if (!first) return [];
    if (typeof key !== 'string') {
      const isToldByEvictions = first.action === 'drain' && groups.has(`evict ${keyOf(first.subject)}`);
      return isToldByEvictions && isUneventful(first) ? [] : first;
    }
    if (first.action === 'evict') {
      const pods = listOf(peers.map(({ target }) => qualifiedName(target)));
      return { ...first, description: `Evict ${count(peers.length, 'pod')}, honouring budgets: ${pods}` };
    }
    const description = `Keep this plugin's annotations for ${first.subject.name}, so that the work is safe and can resume (${count(peers.length, 'write')}; -o wide)`;
    return { ...first, description, condition: undefined, undo: '' };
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
    undo &&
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
