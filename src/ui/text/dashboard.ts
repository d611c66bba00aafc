import wrapAnsi from 'wrap-ansi';
import { groupBy, present } from '../../model/collections.ts';
import { type Finding, findingId } from '../../model/finding.ts';
import { formatDuration } from '../../model/time.ts';
import type { WatchState } from '../../model/watch.ts';
import { count } from '../../model/words.ts';
import type { Style } from '../style.ts';
import { findingLines } from './findings.ts';
import { nameOf, SEVERITY_LABELS, table } from './labels.ts';

export interface Happening {
  readonly at: number;
  readonly text: string;
}

export function detailLines(opened: Finding, { findings, now }: WatchState, columns: number, style: Style): string[] {
  const current = findings.find((finding) => findingId(finding) === findingId(opened));
  const lines = [
    current ? opened.cluster : `${opened.cluster}  ${style.paint('green', 'resolved')}`,
    ...findingLines(current ?? opened, { style, now, wide: true }),
  ];
  return wrapAnsi(['', ...lines].join('\n'), columns, { hard: true, trim: false }).split('\n');
}

export function overviewLines(
  state: WatchState,
  recent: readonly Happening[],
  cursor: number,
  height: number,
  columns: number,
  style: Style,
) {
  const sideHeight = Math.floor(height / 5);
  const clusters = clusterLines(state, sideHeight, style);
  const happenings =
    sideHeight === 0
      ? []
      : recent.slice(-sideHeight).map(({ at, text }) => `${formatDuration(state.now - at).padStart(6)} ago  ${text}`);
  const below = happenings.length > 0 ? ['', style.paint('bold', 'Recent actions'), ...happenings] : [];
  const room = Math.max(1, height - clusters.length - below.length - 2);
  const first = Math.max(0, Math.min(cursor - Math.floor(room / 2), state.findings.length - room));
  const visible = state.findings.slice(first, first + room);
  const range = visible.length < state.findings.length && `${first + 1}-${first + visible.length} shown`;
  const title = present([
    count(state.findings.length, 'finding'),
    range,
    state.waits > 0 && `${state.waits} waiting, not yet late`,
  ]).join(', ');
  const rows = findingRows(visible, state.now, columns).map((row, offset) => {
    const finding = visible[offset];
    const { word, tone } = SEVERITY_LABELS[finding?.severity ?? 'info'];
    const isSelected = first + offset === cursor;
    return `${isSelected ? '>' : ' '} ${style.paint(tone, word.padEnd(5))} ${isSelected ? style.paint('bold', row) : row}`;
  });
  return [
    ...clusters,
    '',
    style.paint('bold', title),
    ...rows,
    ...Array.from({ length: room - rows.length }, () => ''),
    ...below,
  ];
}

/** A name is cut in the middle, since generated names differ at their end. */
function findingRows(findings: readonly Finding[], now: number, columns: number): string[] {
  const most = Math.max(16, columns - 54);
  const shorten = (name: string) => (name.length > most ? `${name.slice(0, most - 11)}...${name.slice(-8)}` : name);
  const cells = ({ subject, check, since, appsDown, cluster }: Finding) => [
    shorten(nameOf(subject)),
    check,
    formatDuration(now - since),
    appsDown.length > 0 ? `APP DOWN ${cluster}` : cluster,
  ];
  return table(findings.map(cells), '  ');
}

/** Those that cannot be read come first, then those with the most findings. */
function clusterLines({ clusters, findings, blindSpots }: WatchState, most: number, style: Style): string[] {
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
      .map(({ id, machines, nodes }) => [
        id,
        count(machines, 'Machine'),
        nodes === undefined ? '' : count(nodes, 'Node'),
        unread(id) ?? count(findingsIn.get(id)?.length ?? 0, 'finding'),
      ]),
  ];
  const shown = rows.length > most ? rows.slice(0, Math.max(0, most - 1)) : rows;
  const lines = table(shown, '  ').map((line) => (line.includes(' not read: ') ? style.paint('yellow', line) : line));
  return rows.length > shown.length
    ? [...lines, `${shown.length > 0 ? 'and ' : ''}${rows.length - shown.length} more clusters`]
    : lines;
}
