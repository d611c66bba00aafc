import * as Flags from '@oclif/core/flags';
import { MINUTE } from '../model/time.ts';
import { SUMMARIES } from './shared/catalog.ts';
import { MachineCommand, NAMES, namesIn } from './shared/command.ts';
import {
  boundFlags,
  type CommonFlags,
  confirmFlags,
  connectionFlags,
  fromFlag,
  instanceFlags,
  nameFlags,
  outputFlag,
  verdictFlags,
} from './shared/flags.ts';
import { logFlags, logOptionsOf } from './shared/log-flags.ts';

export class Orphans extends MachineCommand {
  static override summary = SUMMARIES.orphans;
  static override description =
    'Shows the findings of orphan-node, late-node and orphan-infrastructure, and with --check-instances those of leaked-instance. With --delete, it removes the Nodes that are proven dead and have no Machine, as repair would. It never deletes an instance.';
  static override examples = [
    'kubectl machine orphans -A',
    'kubectl machine orphans -A --check-instances',
    'kubectl machine orphans -A --delete --yes --max-disruptions 10',
  ];
  static override strict = false;
  static override args = NAMES;
  static override flags = {
    delete: Flags.boolean({ summary: 'Delete the Nodes that are proven orphans' }),
    ...nameFlags,
    ...boundFlags,
    ...confirmFlags(10 * MINUTE),
    ...instanceFlags,
    ...logFlags,
    ...verdictFlags,
    ...fromFlag,
    ...outputFlag(),
    ...connectionFlags,
  };

  async run() {
    const parsed = await this.parse(Orphans);
    const flags: CommonFlags = {
      ...parsed.flags,
      only: ['orphan-node', 'late-node', 'orphan-infrastructure', 'leaked-instance'],
    };
    const names = namesIn(parsed.argv);
    if (parsed.flags.delete) return (await import('./shared/repairing.ts')).repairing(flags, names);
    const [{ reading }, { doctor }] = await Promise.all([
      import('./shared/invoke.ts'),
      import('../reconcile/inspect.ts'),
    ]);
    return reading(flags, names, (source, request) =>
      doctor(source, request, { preflight: false, logs: logOptionsOf(parsed.flags) }),
    );
  }
}
