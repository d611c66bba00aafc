import * as Flags from '@oclif/core/flags';
import { MINUTE } from '../model/time.ts';
import { SUMMARIES } from './shared/catalog.ts';
import { MachineCommand, NAMES, namesIn } from './shared/command.ts';
import {
  boundFlags,
  confirmFlags,
  connectionFlags,
  instanceFlags,
  instanceGoneFlag,
  nameFlags,
  outputFlag,
} from './shared/flags.ts';
import { deleteFlags } from './shared/removal-flags.ts';

export class Delete extends MachineCommand {
  static override summary = SUMMARIES.delete;
  static override description =
    'Checks all that can fail, drains, waits for the volumes, deletes, follows the controller, and deletes a Node that it leaves. If it is interrupted, or the Machine is deleting already, the same command finishes the job. A Node without a Machine is emptied; the command that ends its instance is then printed, and the exit code is 3.';
  static override examples = [
    'kubectl machine delete md-0-n5v6z --safe',
    'kubectl machine delete md-0-n5v6z md-0-q4m8d --parallel 2 --delete-emptydir-data --yes',
    'kubectl machine delete md-0-n5v6z --shrink',
    'kubectl machine delete md-0-dead --allow out-of-service',
  ];
  static override strict = false;
  static override args = NAMES;
  static override flags = {
    safe: Flags.boolean({ summary: 'Accepted and implied: there is no other mode' }),
    shrink: Flags.boolean({ summary: "Lower the size of each Machine's owner by one, so that nothing replaces it" }),
    ...nameFlags,
    ...deleteFlags,
    ...boundFlags,
    ...instanceGoneFlag,
    ...instanceFlags,
    ...confirmFlags(30 * MINUTE),
    ...outputFlag(),
    ...connectionFlags,
  };

  async run() {
    const { flags, argv } = await this.parse(Delete);
    const { removing } = await import('./shared/removing.ts');
    return removing('delete', flags, namesIn(argv), flags.shrink ? 'shrink' : undefined);
  }
}
