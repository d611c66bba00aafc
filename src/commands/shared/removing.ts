import type { ExitCode } from '../../model/errors.ts';
import { removeMachines } from '../../reconcile/remove/remove.ts';
import type { CommonFlags } from './flags.ts';
import { writing } from './invoke.ts';
import { type RemovalFlags, removalOptionsOf } from './removal-flags.ts';
import { requireTargets } from './request.ts';

/** `drain` and `delete`. */
export function removing(
  intent: 'drain' | 'delete',
  flags: CommonFlags & RemovalFlags,
  names: readonly string[],
): Promise<ExitCode> {
  requireTargets(flags, names, intent);
  return writing(flags, names, (setting, options) => removeMachines(setting, intent, removalOptionsOf(flags, options)));
}
