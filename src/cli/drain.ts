import { MINUTE } from '../model/time.ts';
import { SUMMARIES } from './shared/catalog.ts';
import { MachineCommand, NAMES, namesIn } from './shared/command.ts';
import { boundFlags, confirmFlags, connectionFlags, instanceFlags, nameFlags, outputFlag } from './shared/flags.ts';
import { drainFlags } from './shared/removal-flags.ts';

export class Drain extends MachineCommand {
  static override summary = SUMMARIES.drain;
  static override description =
    "Cordons, evicts the pods that the Machine's controller would, in its order, and waits until their volumes are detached. Budgets are honoured. The Machine is not deleted.";
  static override examples = [
    'kubectl machine drain md-0-n5v6z',
    'kubectl machine drain node/vm-21 --delete-emptydir-data --timeout 5m --yes',
  ];
  static override strict = false;
  static override args = NAMES;
  static override flags = {
    ...nameFlags,
    ...drainFlags,
    ...instanceFlags,
    ...boundFlags,
    ...confirmFlags(30 * MINUTE),
    ...outputFlag(),
    ...connectionFlags,
  };

  async run() {
    const { flags, argv } = await this.parse(Drain);
    const { removing } = await import('./shared/removing.ts');
    return removing('drain', flags, namesIn(argv));
  }
}
