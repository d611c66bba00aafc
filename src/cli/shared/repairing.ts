import type { ExitCode } from '../../model/errors.ts';
import { planRepair, repair } from '../../reconcile/operations/repair.ts';
import type { CommonFlags } from './flags.ts';
import { reading, writing } from './invoke.ts';
import { writeOptionsOf } from './request.ts';

/** `repair` and `orphans --delete`. A plan alone can also be made from a snapshot. */
export function repairing(flags: CommonFlags, names: readonly string[]): Promise<ExitCode> {
  if (!flags.from || !flags['dry-run']) return writing(flags, names, repair);
  return reading(flags, names, (source, request) => planRepair(source, request, writeOptionsOf(flags, true)));
}
