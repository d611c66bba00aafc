import { SUMMARIES } from './shared/catalog.ts';
import { MachineCommand, NAMES, namesIn } from './shared/command.ts';
import { connectionFlags, outputFlag, scopeFlags, selectorFlag } from './shared/flags.ts';

export class History extends MachineCommand {
  static override summary = SUMMARIES.history;
  static override description =
    'Reads the Events that this plugin leaves with each write, on the management and workload clusters. It needs a live cluster: a snapshot does not have them. It also works for a Machine that is gone. An API server keeps Events for one hour by default.';
  static override examples = ['kubectl machine history md-0-n5v6z', 'kubectl machine history -A -o json'];
  static override strict = false;
  static override args = NAMES;
  static override flags = { ...scopeFlags, ...selectorFlag, ...outputFlag(), ...connectionFlags };

  async run() {
    const { flags, argv } = await this.parse(History);
    const [{ reading }, { history }] = await Promise.all([
      import('./shared/invoke.ts'),
      import('../reconcile/history.ts'),
    ]);
    return reading(flags, namesIn(argv), history);
  }
}
