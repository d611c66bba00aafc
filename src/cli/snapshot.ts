import * as Args from '@oclif/core/args';
import * as Flags from '@oclif/core/flags';
import { SUMMARIES } from './shared/catalog.ts';
import { MachineCommand } from './shared/command.ts';
import { connectionFlags, fromFlag, instanceFlags, outputFlag, scopeFlags, stuckAfterFlag } from './shared/flags.ts';
import { logFlags, logOptionsOf } from './shared/log-flags.ts';

export class Snapshot extends MachineCommand {
  static override summary = SUMMARIES.snapshot;
  static override description =
    'Writes a folder, or an archive if PATH ends in .tar.gz or .tgz. It holds only the fields that checks read: no Secret, environment value or cloud-init data.';
  static override examples = [
    'kubectl machine snapshot incident.tar.gz -A',
    'kubectl machine doctor --from incident.tar.gz',
    'kubectl machine snapshot public.tar.gz --redact --from incident.tar.gz',
  ];
  static override args = {
    path: Args.string({ description: 'Where to write; it must not exist yet', required: true, ignoreStdin: true }),
  };
  static override flags = {
    ...scopeFlags,
    'all-pods': Flags.boolean({ summary: 'Also save the pods of healthy Nodes, which doctor --preflight needs' }),
    redact: Flags.boolean({ summary: 'Replace names, addresses and IDs, so that the file can go into a bug report' }),
    ...fromFlag,
    ...instanceFlags,
    ...logFlags,
    ...stuckAfterFlag,
    ...outputFlag(),
    ...connectionFlags,
  };

  async run() {
    const { flags, args } = await this.parse(Snapshot);
    const [{ reading }, { saveSnapshot }] = await Promise.all([
      import('./shared/invoke.ts'),
      import('../reconcile/snapshot.ts'),
    ]);
    const options = { path: args.path, allPods: flags['all-pods'], redact: flags.redact, logs: logOptionsOf(flags) };
    return reading(flags, [], (source, request) => saveSnapshot(source, request, options));
  }
}
