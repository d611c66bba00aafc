import { MINUTE } from '../model/time.ts';
import { SUMMARIES } from './shared/catalog.ts';
import { MachineCommand, NAMES, namesIn } from './shared/command.ts';
import { confirmFlags, connectionFlags, nameFlags, outputFlag, stuckAfterFlag } from './shared/flags.ts';
import { requireTargets } from './shared/request.ts';

export class Resync extends MachineCommand {
  static override summary = SUMMARIES.resync;
  static override description =
    'Changes an annotation, which makes the controller reconcile, and reports whether the Machine then moved on. Gardener ignores annotations, so this does not work there.';
  static override examples = ['kubectl machine resync md-0-x7k2p'];
  static override strict = false;
  static override args = NAMES;
  static override flags = {
    ...nameFlags,
    ...confirmFlags(MINUTE),
    ...stuckAfterFlag,
    ...outputFlag(),
    ...connectionFlags,
  };

  async run() {
    const { flags, argv } = await this.parse(Resync);
    requireTargets(flags, namesIn(argv), 'resync');
    const [{ writing }, { resync }] = await Promise.all([
      import('./shared/invoke.ts'),
      import('../reconcile/operations/resync.ts'),
    ]);
    return writing(flags, namesIn(argv), resync);
  }
}
