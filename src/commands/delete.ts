import { Flags } from '@oclif/core';
import { MINUTE } from '../model/time.ts';
import { SUMMARIES } from './shared/catalog.ts';
import { MachineCommand, NAMES, namesIn } from './shared/command.ts';
import {
  boundFlags,
  confirmFlags,
  connectionFlags,
  evictionFlags,
  instanceGoneFlag,
  nameFlags,
  outputFlag,
} from './shared/flags.ts';

export class Delete extends MachineCommand {
  static override summary = SUMMARIES.delete;
  static override description =
    'Checks all that can fail, drains, waits for the volumes, deletes, follows the controller, and sweeps up a Node that is left. If it is interrupted, or the Machine is deleting already, the same command finishes the job.';
  static override examples = [
    'kubectl machine delete md-0-n5v6z --safe',
    'kubectl machine delete md-0-n5v6z md-0-q4m8d --parallel 2 --delete-emptydir-data --yes',
    'kubectl machine delete md-0-dead --allow out-of-service',
  ];
  static override strict = false;
  static override args = NAMES;
  static override flags = {
    safe: Flags.boolean({ summary: 'Accepted and implied: there is no other mode' }),
    ...nameFlags,
    ...evictionFlags,
    'delete-local-data': Flags.boolean({
      summary: "Go ahead although PersistentVolumes live on the instance's own disks",
    }),
    parallel: Flags.integer({ summary: 'How many workers to delete at once', helpValue: 'N', default: 1, min: 1 }),
    ...boundFlags,
    ...instanceGoneFlag,
    ...confirmFlags(30 * MINUTE),
    ...outputFlag(),
    ...connectionFlags,
  };

  async run() {
    const { flags, argv } = await this.parse(Delete);
    const { removing } = await import('./shared/removing.ts');
    return removing('delete', flags, namesIn(argv), {
      parallel: flags.parallel,
      deleteLocalData: flags['delete-local-data'],
    });
  }
}
