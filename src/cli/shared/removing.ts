import type { ExitCode } from '../../model/errors.ts';
import type { DeleteOptions } from '../../model/request.ts';
import { removeMachines } from '../../reconcile/operations/remove/remove.ts';
import type { CommonFlags } from './flags.ts';
import { writing } from './invoke.ts';
import { type RemovalFlags, removalOptionsOf } from './removal-flags.ts';
import { requireTargets } from './request.ts';

export function removing(
  command: 'drain' | 'delete' | 'replace',
  flags: CommonFlags & RemovalFlags,
  names: readonly string[],
  pool?: DeleteOptions['pool'],
): Promise<ExitCode> {
  requireTargets(flags, names, command);
  const type = command === 'drain' ? 'drain' : 'delete';
  return writing(flags, names, (setting, options) =>
    removeMachines(setting, type, { ...removalOptionsOf(flags, options), pool }),
  );
}
