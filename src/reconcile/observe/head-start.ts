import { remembered } from '../../model/collections.ts';
import { KINDS } from '../../model/kinds.ts';
import { mapRead, type Read } from '../../model/read.ts';
import type { Reader, WorkloadAccess } from '../../model/reader.ts';
import type { Source } from '../../sources/source.ts';
import { askingOnce } from './noting-reader.ts';

/**
 * Lets the workload clusters work while the management cluster's objects are still arriving. It serves one
 * pass, which finds the answers waiting when it asks `source`.
 */
export function headStartOn(original: Source) {
  const readers = new Map<string, Promise<Read<Reader>>>();
  const workload = (access: WorkloadAccess) =>
    remembered(readers, JSON.stringify(access), async () => mapRead(await original.workload(access), askingOnce));
  const { origin, defaultNamespace, management, hasWorkloadFlags, instances } = original;
  const source: Source = { origin, defaultNamespace, management, hasWorkloadFlags, instances, workload, close() {} };

  /** The Nodes must be of a later moment than the Machines, or one that a Machine names could seem to be missing. */
  async function begin(access: WorkloadAccess, mayRead: Promise<unknown>): Promise<void> {
    const [reader] = await Promise.all([workload(access), mayRead]);
    if (reader.read) await reader.value.list({ kind: KINDS.node });
  }
  return { source, begin, discard: () => readers.clear() };
}
