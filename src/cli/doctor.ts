import * as Flags from '@oclif/core/flags';
import type { Origin } from '../model/report.ts';
import type { Request } from '../model/request.ts';
import { MINUTE } from '../model/time.ts';
import { SUMMARIES } from './shared/catalog.ts';
import { MachineCommand, NAMES, namesIn } from './shared/command.ts';
import { contextFlags } from './shared/context-flags.ts';
import {
  connectionFlags,
  duration,
  fromFlag,
  instanceFlags,
  nameFlags,
  onlyFlag,
  outputFlag,
  verdictFlags,
} from './shared/flags.ts';
import { logFlags, logOptionsOf } from './shared/log-flags.ts';
import { standingAlone } from './shared/request.ts';

export class Doctor extends MachineCommand {
  static override summary = SUMMARIES.doctor;
  static override description =
    'Reads only. Findings come worst first, each with its cause, who must act, and a command to paste. With a Machine\'s NAME, it also shows the steps of its deletion and what will block next. With cluster/NAME, machinedeployment/NAME or another owner, it draws the tree below that. "describe" does the same.';
  static override examples = [
    'kubectl machine doctor -A',
    'kubectl machine doctor -A --all-contexts',
    'kubectl machine doctor md-0-x7k2p --wait',
    'kubectl machine doctor cluster/shop',
    'kubectl machine doctor --preflight --cluster-name shop',
    'kubectl get machines,nodes -A -o yaml | kubectl machine doctor --from -',
  ];
  static override strict = false;
  static override args = NAMES;
  static override flags = {
    ...nameFlags,
    ...verdictFlags,
    ...onlyFlag,
    ...instanceFlags,
    ...logFlags,
    ...fromFlag,
    ...outputFlag('markdown'),
    preflight: Flags.boolean({ summary: 'Say what would stop the deletion of each Machine, as before an upgrade' }),
    strict: Flags.boolean({ summary: 'With --preflight, count every warning as a refusal', dependsOn: ['preflight'] }),
    wait: Flags.boolean({
      summary: 'Wait until nothing is wrong, and no deletion or rollout is under way',
      exclusive: ['preflight'],
    }),
    timeout: duration('With --wait, give up after this long; 0 waits forever', 30 * MINUTE),
    ...connectionFlags,
    ...contextFlags,
  };

  async run() {
    const { flags, argv } = await this.parse(Doctor);
    const [{ readingContexts, waiting }, { doctor, waitUntilClear }] = await Promise.all([
      import('./shared/invoke.ts'),
      import('../reconcile/inspect.ts'),
    ]);
    // A preflight reads every pod, and V8 would let the heap grow fourfold before it collects what parsing left.
    if (flags.preflight) (await import('node:v8')).setFlagsFromString('--heap-growing-percent=40');
    const asked = (request: Request, { origin }: { origin: Origin }) =>
      flags.output === 'markdown' ? standingAlone(request, origin) : request;
    const logs = logOptionsOf(flags);
    if (!flags.wait) {
      return readingContexts(flags, namesIn(argv), (source, request) =>
        doctor(source, asked(request, source), { ...flags, logs }),
      );
    }
    return waiting(flags, namesIn(argv), (source, request, operator) =>
      waitUntilClear(source, asked(request, source), flags['fail-on'], { timeoutMs: flags.timeout, operator, logs }),
    );
  }
}
