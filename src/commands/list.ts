import { SUMMARIES } from './shared/catalog.ts';
import { MachineCommand, NAMES, namesIn } from './shared/command.ts';
import { connectionFlags, fromFlag, nameFlags, outputFlag, stuckAfterFlag } from './shared/flags.ts';

export class List extends MachineCommand {
  static override summary = SUMMARIES.list;
  static override description =
    'One row for each Machine. Findings do not change the exit code here; a blind spot does.';
  static override examples = ['kubectl machine list -A', 'kubectl machine list --cluster-name shop -o wide'];
  static override strict = false;
  static override args = NAMES;
  static override flags = { ...nameFlags, ...stuckAfterFlag, ...fromFlag, ...outputFlag(), ...connectionFlags };

  async run() {
    const { flags, argv } = await this.parse(List);
    const [{ reading }, { list }] = await Promise.all([
      import('./shared/invoke.ts'),
      import('../reconcile/inspect.ts'),
    ]);
    return reading(flags, namesIn(argv), list);
  }
}
