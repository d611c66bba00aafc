import { MINUTE } from '../model/time.ts';
import { SUMMARIES } from './shared/catalog.ts';
import { MachineCommand, NAMES, namesIn } from './shared/command.ts';
import { boundFlags, confirmFlags, connectionFlags, instanceFlags, nameFlags, outputFlag } from './shared/flags.ts';
import { drainFlags, maintenanceFlags } from './shared/removal-flags.ts';

export class Drain extends MachineCommand {
  static override summary = SUMMARIES.drain;
  static override description =
    "Cordons, evicts the pods that the Machine's controller would, in its order, and waits until their volumes are detached. PodDisruptionBudgets are honoured. The Machine is kept: until undo, health checks and autoscalers are held off wherever they have a switch for that.";
  static override examples = [
    'kubectl machine drain md-0-n5v6z',
    'kubectl machine drain md-0-n5v6z --reason "firmware, ticket 4411" --for 2h',
    'kubectl machine drain node/vm-21 --delete-emptydir-data --timeout 5m --yes',
  ];
  static override strict = false;
  static override args = NAMES;
  static override flags = {
    ...nameFlags,
    ...drainFlags,
    ...maintenanceFlags,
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
