import wrapAnsi from 'wrap-ansi';
import { present } from '../../model/collections.ts';
import { usageError } from '../../model/errors.ts';
import type { StringMap } from '../../model/object.ts';
import type { MachineRow, NodeRow } from '../../model/report.ts';
import { labelPairs } from '../../model/selector.ts';
import { formatDuration } from '../../model/time.ts';
import { compareText } from '../../model/words.ts';
import { table } from './labels.ts';

/** kubectl's flags for a table, under its names. */
export interface TableOptions {
  readonly 'no-headers'?: boolean | undefined;
  readonly 'show-labels'?: boolean | undefined;
  readonly 'label-columns'?: readonly string[] | undefined;
}

type Row = MachineRow | NodeRow;
type Cell = (row: Row, now: number) => string | undefined;

const isOfMachine = (row: Row): row is MachineRow => 'machine' in row;
const ofMachine = (cell: (row: MachineRow) => string | undefined) => (row: Row) =>
  isOfMachine(row) ? cell(row) : undefined;
const ofNode = (cell: (row: NodeRow) => string | undefined) => (row: Row) => (isOfMachine(row) ? undefined : cell(row));

const COLUMNS = {
  CONTEXT: ({ context }) => context,
  NAMESPACE: ofMachine(({ machine }) => machine.namespace),
  NAME: (row) => (isOfMachine(row) ? row.machine : row.node).name,
  CLUSTER: ({ cluster }) => cluster.split('/').at(-1),
  GROUP: ofNode(({ group }) => group),
  PHASE: ofMachine(({ phase }) => phase),
  NODE: (row) => (isOfMachine(row) ? row.node : row.node.name),
  'NODE-STATE': ({ nodeState }) => nodeState?.replace(', ', ','),
  AGE: ({ createdAt }, now) => formatDuration(now - createdAt),
  VERSION: (row) => present([row.version, isOfMachine(row) && row.isUpToDate === false && 'outdated']).join(','),
  'WAITS-FOR': ofMachine(({ waitsFor }) => waitsFor),
  FINDINGS: ({ checks }) => checks.join(','),
  ROLE: ({ role }) => role,
  'MACHINE-API': ofMachine(({ dialect }) => dialect),
  PLATFORM: ofNode(({ platform }) => platform),
  'PROVIDER-ID': ({ providerId }) => providerId,
} satisfies Record<string, Cell>;

type Title = keyof typeof COLUMNS;
type ListOptions = TableOptions & { wide: boolean; namespaces: boolean; width?: number | undefined };

export function listLines(rows: readonly MachineRow[], now: number, options: ListOptions): string[] {
  const hasNamespaces = options.namespaces && rows.some(({ machine }) => machine.namespace);
  const titles: Title[] = ['NAME', 'CLUSTER', 'PHASE', 'NODE', 'NODE-STATE', 'AGE', 'VERSION', 'WAITS-FOR', 'FINDINGS'];
  return tableOf(rows, now, options, hasNamespaces ? ['NAMESPACE', ...titles] : titles, [
    'ROLE',
    'MACHINE-API',
    'PROVIDER-ID',
  ]);
}

export function nodeListLines(rows: readonly NodeRow[], now: number, options: ListOptions): string[] {
  const clusters: Title[] = rows.some(({ cluster, context = rows[0]?.cluster }) => cluster !== context)
    ? ['CLUSTER']
    : [];
  const titles: Title[] = ['NAME', ...clusters, 'GROUP', 'ROLE', 'NODE-STATE', 'AGE', 'VERSION', 'FINDINGS'];
  return tableOf(rows, now, options, titles, ['PLATFORM', 'PROVIDER-ID']);
}

function tableOf(rows: readonly Row[], now: number, options: ListOptions, own: Title[], wide: Title[]): string[] {
  const usual: Title[] = rows.some(({ context }) => context) ? ['CONTEXT', ...own] : own;
  const labelColumn = (key: string): [string, Cell] => [
    key.replace(/.*\//, '').toUpperCase(),
    ({ labels }) => labelOf(labels, key),
  ];
  const allLabels: [string, Cell] = ['LABELS', ({ labels }) => labelPairs(labels).sort().join(',')];
  const columns = [
    ...[...usual, ...(options.wide ? wide : [])].map((title): [string, Cell] => [title, COLUMNS[title]]),
    ...(options['label-columns'] ?? []).map(labelColumn),
    ...(options['show-labels'] ? [allLabels] : []),
  ];
  const header = rows.length === 0 || options['no-headers'] ? [] : [columns.map(([title]) => title)];
  const cells = [...header, ...rows.map((row) => columns.map(([, cell]) => cell(row, now) || '-'))];
  const hasAskedForMore = columns.length > usual.length;
  return options.width && header.length > 0 && !hasAskedForMore ? fitted(cells, options.width) : table(cells);
}

/** What a narrow terminal does without, first to last. */
const DISPENSABLE = ['NODE', 'ROLE', 'AGE', 'CLUSTER', 'WAITS-FOR', 'NAMESPACE', 'PHASE', 'VERSION', 'NODE-STATE'];
const NARROW_GAP = '  ';

/** Drops columns until no line wraps: before the others, those that are empty or say the same in every row. */
function fitted([titles = [], ...rows]: readonly string[][], width: number): string[] {
  const columns = titles.map((title, index) => {
    const values = new Set(rows.map((row) => row[index] ?? ''));
    const size = [...values].reduce((widest, { length }) => Math.max(widest, length), title.length);
    const saysNothing = values.size === 1 && (title === 'CLUSTER' || values.has('-'));
    return { title, index, size, saysNothing };
  });
  const spare = [
    ...columns.filter(({ saysNothing }) => saysNothing),
    ...DISPENSABLE.flatMap((name) => columns.filter(({ title, saysNothing }) => title === name && !saysNothing)),
  ];
  const kept = new Set(columns);
  const widthWith = (gap: number) => [...kept].reduce((sum, { size }) => sum + size + gap, -gap);
  if (widthWith(NARROW_GAP.length + 1) <= width) return table([titles, ...rows]);
  for (const column of spare) if (widthWith(NARROW_GAP.length) > width) kept.delete(column);
  const leftOut = columns.filter((column) => !kept.has(column)).map(({ title }) => title);
  const lines = table(
    [titles, ...rows].map((row) => [...kept].map(({ index }) => row[index] ?? '')),
    NARROW_GAP,
  );
  return leftOut.length > 0
    ? [...lines, ...wrapAnsi(`-o wide also shows ${leftOut.join(', ')}.`, width).split('\n')]
    : lines;
}

const labelOf = (labels: StringMap = {}, key: string) => (Object.hasOwn(labels, key) ? labels[key] : undefined);

type SortKey = (row: Row, now: number) => string | number | undefined;

/** By column, and by the JSONPath that kubectl would take for the same field. */
const SORT_KEYS = new Map(
  Object.entries<SortKey>({
    ...COLUMNS,
    AGE: ({ createdAt }) => -createdAt,
    // As the flag and the JSON call it.
    dialect: COLUMNS['MACHINE-API'],
    'metadata.namespace': COLUMNS.NAMESPACE,
    'metadata.name': COLUMNS.NAME,
    'metadata.creationTimestamp': ({ createdAt }) => createdAt,
    'metadata.deletionTimestamp': ({ deletingSince }) => deletingSince ?? 0,
    'spec.clusterName': COLUMNS.CLUSTER,
    'spec.providerID': COLUMNS['PROVIDER-ID'],
    'status.nodeInfo.kubeletVersion': COLUMNS.VERSION,
    'status.phase': COLUMNS.PHASE,
    'status.nodeRef.name': COLUMNS.NODE,
  }).map(([name, key]) => [name.toLowerCase(), key]),
);

/** For `--sort-by`. A field that is not known is refused before anything is read. */
export function sorterFor(field: string | undefined): <R extends Row>(rows: readonly R[]) => readonly R[] {
  if (field === undefined) return (rows) => rows;
  const path = field.replace(/^\{?\.?|\}$/g, '');
  const [, dotted, bracketed] = /^metadata\.labels(?:\.(.+)|\[['"](.+)['"]\])$/.exec(path) ?? [];
  const label = (dotted ?? bracketed)?.replaceAll('\\.', '.');
  const key: SortKey | undefined = label ? ({ labels }) => labelOf(labels, label) : SORT_KEYS.get(path.toLowerCase());
  if (!key) {
    throw usageError(
      `--sort-by: list does not know the field "${field}".`,
      'Give a column, such as AGE or PHASE, or .metadata.name, .metadata.creationTimestamp or .metadata.labels.KEY.',
    );
  }
  const compare = (a: string | number = '', b: string | number = '') =>
    typeof a === 'number' && typeof b === 'number' ? a - b : compareText(String(a), String(b));
  return (rows) => rows.toSorted((a, b) => compare(key(a, 0), key(b, 0)));
}
