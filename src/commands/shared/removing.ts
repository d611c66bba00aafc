import type { Interfaces } from '@oclif/core';
import type { ExitCode } from '../../model/errors.ts';
import type { DeleteOptions } from '../../model/request.ts';
import { removeMachines } from '../../reconcile/delete/remove.ts';
import type { CommonFlags, evictionFlags } from './flags.ts';
import { writing } from './invoke.ts';
import { requireTargets } from './request.ts';

/** `drain` and `delete`. */
export function removing(
  intent: 'drain' | 'delete',
  flags: CommonFlags & Interfaces.InferredFlags<typeof evictionFlags>,
  names: readonly string[],
  own: Pick<DeleteOptions, 'parallel' | 'deleteLocalData'>,
): Promise<ExitCode> {
  requireTargets(flags, names, intent);
  const evictions = { force: flags.force, deleteEmptyDirData: flags['delete-emptydir-data'] };
  return writing(flags, names, (source, request, options, operator) =>
    removeMachines(source, request, intent, { ...options, ...evictions, ...own }, operator),
  );
}
