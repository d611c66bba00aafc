import type { MachineRow } from '../../model/report.ts';
import { formatDuration } from '../../model/time.ts';
import { table } from './labels.ts';

type Column = readonly [title: string, cell: (row: MachineRow) => string | undefined];

export function listLines(
  rows: readonly MachineRow[],
  now: number,
  options: { wide: boolean; namespaces: boolean },
): string[] {
  const namespace: Column[] = [['NAMESPACE', ({ machine }) => machine.namespace]];
  const wide: Column[] = [
    ['ROLE', ({ role }) => role],
    ['DIALECT', ({ dialect }) => dialect],
    ['PROVIDER-ID', ({ providerId }) => providerId],
  ];
  const columns: Column[] = [
    ...(options.namespaces ? namespace : []),
    ['NAME', ({ machine }) => machine.name],
    ['CLUSTER', ({ cluster }) => cluster.split('/').at(-1)],
    ['PHASE', ({ phase }) => phase],
    ['NODE', ({ node }) => node],
    ['NODE-STATE', ({ nodeState }) => nodeState?.replace(', ', ',')],
    ['AGE', ({ createdAt }) => formatDuration(now - createdAt)],
    ['WAITS-FOR', ({ waitsFor }) => waitsFor],
    ['FINDINGS', ({ checks }) => checks.join(',')],
    ...(options.wide ? wide : []),
  ];
  if (rows.length === 0) return [];
  return table([columns.map(([title]) => title), ...rows.map((row) => columns.map(([, cell]) => cell(row) || '-'))]);
}
