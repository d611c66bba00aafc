import * as Flags from '@oclif/core/flags';
import { HOUR } from '../model/time.ts';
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
  stuckAfterFlag,
} from './shared/flags.ts';
import { deleteFlags } from './shared/removal-flags.ts';

export class Replace extends MachineCommand {
  static override summary = SUMMARIES.replace;
  static override description =
    "Takes Machines, or an owner such as machinedeployment/NAME. It raises the owner's size, waits for the new Node, drains the old one, waits for its applications, deletes it, and restores the size. If no successor becomes Ready, no old Machine goes. With --no-surge, with Karpenter, or where somebody else owns the size, the old Machine goes first. A control plane goes one member at a time: by its own rollout where that takes just the named members, and otherwise the old member first. After an interruption, run the same command again to resume, or undo with the owner's name to cancel.";
  static override examples = [
    'kubectl machine replace md-0-n5v6z',
    'kubectl machine replace machinedeployment/md-0 --restart-single-pods',
    'kubectl machine replace -l pool=gpu --no-surge --parallel 2 --dry-run',
  ];
  static override strict = false;
  static override args = NAMES;
  static override flags = {
    'no-surge': Flags.boolean({ summary: "Leave the owner's size alone: delete first, then wait for the successor" }),
    ...nameFlags,
    ...deleteFlags,
    ...stuckAfterFlag,
    ...boundFlags,
    ...instanceGoneFlag,
    ...instanceFlags,
    ...confirmFlags(2 * HOUR),
    ...outputFlag(),
    ...connectionFlags,
  };

  async run() {
    const { flags, argv } = await this.parse(Replace);
    const { removing } = await import('./shared/removing.ts');
    return removing('replace', flags, namesIn(argv), flags['no-surge'] ? 'replace without surge' : 'replace');
  }
}
