import { stripVTControlCharacters } from 'node:util';
import wrapAnsi from 'wrap-ansi';
import { runsByDefault } from '../../model/action.ts';
import { groupBy, present } from '../../model/collections.ts';
import type { Finding } from '../../model/finding.ts';
import { describeSilence } from '../../model/silence.ts';
import { formatDuration } from '../../model/time.ts';
import type { WatchState } from '../../model/watch.ts';
import { count } from '../../model/words.ts';
import type { Style } from '../style.ts';
import { abridge, cutName, shortenNames } from './abridge.ts';
import type { Listed } from './dashboard-view.ts';
import { findingLines } from './findings.ts';
import { addressee, nameOf, SEVERITY_LABELS, table } from './labels.ts';
import { silencedIn } from './summary.ts';

export interface Happening {
  readonly at: number;
  readonly text: string;
}

export function detailLines(opened: Finding, { findings, now }: WatchState, columns: number, style: Style): string[] {
  const current = findings.flatMap((one) => [one, ...one.symptoms]).find(({ id }) => id === opened.id);
  const lines = [
    current ? opened.cluster : `${opened.cluster}  ${style.paint('green', 'resolved')}`,
    ...findingLines(current ?? opened, { style, now, wide: true }),
  ];
  const text = ['', ...lines.flatMap((line) => foldCommand(line, columns))].join('\n');
  return wrapAnsi(text, columns, { hard: true, trim: false }).split('\n');
}

const SHELL_WORD = /(?:'[^']*'|"(?:\\.|[^"\\])*"|\\.|\S)+/g;
const CONTINUED = ' \\';

/** The dashboard breaks its own lines, and a shell would run each part of a pasted command by itself. */
function foldCommand(line: string, columns: number): string[] {
  const plain = stripVTControlCharacters(line);
  const indent = /^ +(?=kubectl )/.exec(plain)?.[0];
  if (!indent || plain.length <= columns) return [line];
  const [first, ...words] = plain.match(SHELL_WORD) ?? [];
  const lines: string[] = [];
  let current = `${indent}${first}`;
  for (const word of words) {
    if (`${current} ${word}${CONTINUED}`.length <= columns) current += ` ${word}`;
    else {
      lines.push(current + CONTINUED);
      current = `${indent}  ${word}`;
    }
  }
  return [...lines, current];
}

export function overviewLines(
  state: WatchState,
  recent: readonly Happening[],
  { findings, cursor, filter }: Listed,
  { height, columns }: { readonly height: number; readonly columns: number },
  style: Style,
): string[] {
  const sideHeight = Math.floor(height / 5);
  const clusters = clusterLines(state, sideHeight, style);
  const happenings = recent
    .slice(Math.max(0, recent.length - sideHeight))
    .map(({ at, text }) => `${formatDuration(state.now - at).padStart(6)} ago  ${text}`);
  const below = [
    ...(sideHeight > 2 ? previewLines(findings[cursor], columns, sideHeight, style) : []),
    ...(happenings.length > 0 ? ['', style.paint('bold', 'Recent actions'), ...happenings] : []),
  ];
  const room = Math.max(1, height - clusters.length - below.length - 3);
  const first = Math.max(0, Math.min(cursor - Math.floor(room / 2), findings.length - room));
  const visible = findings.slice(first, first + room);
  const silenced = silencedIn(state).length;
  const title = present([
    countFindings(state.findings, state.unsettled.length > 0),
    silenced > 0 && `${silenced} silenced`,
    filter && `${findings.length} with "${filter}"`,
    visible.length < findings.length && `${first + 1}-${first + visible.length} shown`,
    state.waits > 0 && `${state.waits} waiting, not yet late`,
  ]).join(', ');
  const [titles = '', ...cells] = findingRows(visible, state, columns);
  const rows = visible.map((finding, offset) => {
    const { word, tone } = SEVERITY_LABELS[finding.severity];
    const [row = '', isSelected] = [cells[offset], first + offset === cursor];
    return `${isSelected ? '>' : ' '} ${style.paint(finding.silenced ? 'dim' : tone, word.padEnd(5))} ${isSelected ? style.paint('bold', row) : row}`;
  });
  return [
    ...clusters,
    '',
    style.paint('bold', title),
    rows.length > 0 ? style.paint('dim', `${' '.repeat(8)}${titles}`) : '',
    ...rows,
    ...Array.from({ length: room - rows.length }, () => ''),
    ...below,
  ];
}

/** A count of none would read as healthy while the first findings are about to open. */
function countFindings(findings: readonly Finding[], isUnsettled: boolean): string {
  return findings.length === 0 && isUnsettled ? 'checking...' : count(findings.length, 'finding');
}

/** The cause takes the width that is left. */
function findingRows(findings: readonly Finding[], { now, clusters }: WatchState, columns: number): string[] {
  const most = Math.max(16, Math.floor(columns * 0.3));
  const shorten = (name: string) => cutName(name, most);
  const ifWide = (cell: string, from: number) => (columns >= from ? [cell] : []);
  const clusterFrom = clusters.length > 1 ? 110 : Infinity;
  const cells = ({ subject, check, since, appsDown, cluster, summary, silenced }: Finding) => [
    shorten(nameOf(subject)),
    formatDuration(now - since),
    ...ifWide(shorten(cluster), clusterFrom),
    ...ifWide(check, 140),
    (silenced ? 'Silenced: ' : '') +
      (appsDown.length > 0 ? 'APP DOWN: ' : '') +
      shortenNames(abridge(summary, columns / 2)),
  ];
  const titles = ['NAME', 'AGE', ...ifWide('CLUSTER', clusterFrom), ...ifWide('CHECK', 140), 'CAUSE'];
  return table([titles, ...findings.map(cells)], '  ');
}

/** The selected finding, in a fixed number of lines so that the list does not jump. */
function previewLines(finding: Finding | undefined, columns: number, height: number, style: Style): string[] {
  if (!finding) return [];
  const { check, cluster, summary, actor, advice, actions, silenced } = finding;
  const repair = actions.find(runsByDefault);
  const next = repair ? `Repair (${repair.risk}): ${repair.description}.` : `${addressee(actor)}: ${advice}`;
  const fit = (text: string, most: number) => {
    const lines = wrapAnsi(text, columns, { hard: true }).split('\n');
    return [...lines.slice(0, most - 1), ...present([lines.slice(most - 1).join(' ')])];
  };
  const cause = fit(abridge(summary, columns), Math.ceil(height / 2));
  const lines = [...cause, ...fit(silenced ? `Silenced ${describeSilence(silenced)}.` : next, height - cause.length)];
  return [
    style.paint('dim', `── ${check} in ${cluster} `.padEnd(columns, '─')),
    ...Array.from({ length: height }, (_, index) => lines[index] ?? ''),
  ];
}

/** Those that cannot be read come first, then those with the most findings. */
function clusterLines({ clusters, findings, unsettled, blindSpots }: WatchState, most: number, style: Style): string[] {
  const [findingsIn, spotsIn] = [
    groupBy(findings, ({ cluster }) => cluster),
    groupBy(blindSpots, ({ cluster }) => cluster),
  ];
  const unread = (id: string) => spotsIn.get(id)?.map(({ resource, reason }) => `${resource} not read: ${reason}`)[0];
  const weight = (id: string) => (unread(id) ? 1e9 : 0) + (findingsIn.get(id)?.length ?? 0);
  const rows = [
    ...[...spotsIn.keys()]
      .filter((id) => !clusters.some((cluster) => cluster.id === id))
      .map((id) => [id, '', '', unread(id) ?? '']),
    ...clusters
      .toSorted((a, b) => weight(b.id) - weight(a.id))
      .map(({ id, machines, nodes, machineNoun = 'Machine' }) => [
        id,
        machineNoun === 'Node' ? '' : count(machines, machineNoun),
        nodes === undefined ? '' : count(nodes, 'Node'),
        unread(id) ?? countFindings(findingsIn.get(id) ?? [], unsettled.includes(id)),
      ]),
  ];
  const shown = rows.length > most ? rows.slice(0, Math.max(0, most - 1)) : rows;
  const lines = table(shown, '  ').map((line) => (line.includes(' not read: ') ? style.paint('yellow', line) : line));
  return rows.length > shown.length
    ? [...lines, `${shown.length > 0 ? 'and ' : ''}${rows.length - shown.length} more clusters`]
    : lines;
}
