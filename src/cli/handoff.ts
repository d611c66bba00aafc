import * as Flags from '@oclif/core/flags';
import { MINUTE } from '../model/time.ts';
import { SUMMARIES } from './shared/catalog.ts';
import { MachineCommand, NAMES, namesIn } from './shared/command.ts';
import {
  connectionFlags,
  duration,
  fromFlag,
  instanceFlags,
  nameFlags,
  outputFlag,
  verdictFlags,
} from './shared/flags.ts';
import { logFlags, logOptionsOf } from './shared/log-flags.ts';

export class Handoff extends MachineCommand {
  static override summary = SUMMARIES.handoff;
  static override description =
    'Says whether there is an external cloud controller manager (CCM), whether it is alive, and who has to act on each unready Node.';
  static override examples = [
    'kubectl machine handoff -n kube-system',
    'kubectl machine handoff worker-7 -n kube-system --wait',
  ];
  static override strict = false;
  static override args = NAMES;
  static override flags = {
    ...nameFlags,
    wait: Flags.boolean({ summary: 'Block until the cloud controller manager has acted' }),
    timeout: duration('With --wait, give up after this long; 0 waits forever', 10 * MINUTE),
    ...instanceFlags,
    ...logFlags,
    ...verdictFlags,
    ...fromFlag,
    ...outputFlag(),
    ...connectionFlags,
  };

  async run() {
    const { flags, argv } = await this.parse(Handoff);
    const [{ reading, waiting }, { handoff, waitForHandoff }] = await Promise.all([
      import('./shared/invoke.ts'),
      import('../reconcile/inspect.ts'),
    ]);
    if (!flags.wait) {
      return reading(flags, namesIn(argv), (source, request) => handoff(source, request, logOptionsOf(flags)));
    }
    return waiting(flags, namesIn(argv), (source, request, operator) =>
      waitForHandoff(source, request, { timeoutMs: flags.timeout, operator }),
    );
  }
}
