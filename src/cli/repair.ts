import { MINUTE } from '../model/time.ts';
import { SUMMARIES } from './shared/catalog.ts';
import { MachineCommand, NAMES, namesIn } from './shared/command.ts';
import {
  boundFlags,
  confirmFlags,
  connectionFlags,
  fromFlag,
  instanceFlags,
  instanceGoneFlag,
  nameFlags,
  onlyFlag,
  outputFlag,
  verdictFlags,
} from './shared/flags.ts';

export class Repair extends MachineCommand {
  static override summary = SUMMARIES.repair;
  static override description =
    'Diagnoses, shows the plan, asks, applies and verifies, and repeats while a repair uncovers the next. Safe and disruptive actions run. A dangerous one runs only for a named object, with --allow.';
  static override examples = [
    'kubectl machine repair -A --dry-run',
    'kubectl machine repair -A --only lost-watch --yes',
    'kubectl machine repair md-0-x7k2p --allow delete-pod=pay/ledger-27nvc',
  ];
  static override strict = false;
  static override args = NAMES;
  static override flags = {
    ...nameFlags,
    ...onlyFlag,
    ...boundFlags,
    ...instanceGoneFlag,
    ...instanceFlags,
    ...confirmFlags(10 * MINUTE),
    ...verdictFlags,
    ...fromFlag,
    ...outputFlag(),
    ...connectionFlags,
  };

  async run() {
    const { flags, argv } = await this.parse(Repair);
    return (await import('./shared/repairing.ts')).repairing(flags, namesIn(argv));
  }
}
