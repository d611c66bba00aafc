import * as Args from '@oclif/core/args';
import * as Flags from '@oclif/core/flags';
import { EXIT } from '../model/errors.ts';
import { SUMMARIES } from './shared/catalog.ts';
import { MachineCommand } from './shared/command.ts';
import { connectionFlags, parseCheck, scopeFlags } from './shared/flags.ts';

export class Explain extends MachineCommand {
  static override summary = SUMMARIES.explain;
  static override description = 'Without a CHECK, lists them all. Needs no cluster.';
  static override examples = ['kubectl machine explain', 'kubectl machine explain drain-blocked'];
  static override args = { check: Args.string({ description: 'The name of a check', ignoreStdin: true }) };
  static override flags = {
    output: Flags.option({ options: ['json', 'yaml', 'name'] as const, char: 'o', summary: 'The output format' })(),
    // A wrapper script may pass these to every command.
    ...hidden({ ...connectionFlags, namespace: scopeFlags.namespace }),
  };

  async run() {
    const { flags, args } = await this.parse(Explain);
    const name = args.check === undefined ? undefined : parseCheck(args.check);
    const [{ CHECK_REFERENCE }, { printExplanations }] = await Promise.all([
      import('../reconcile/explain.ts'),
      import('../ui/print.ts'),
    ]);
    await printExplanations(
      CHECK_REFERENCE.filter((check) => check.name === (name ?? check.name)),
      flags.output,
    );
    return EXIT.ok;
  }
}

function hidden<T extends Record<string, object>>(flags: T): T {
  return Object.fromEntries(Object.entries(flags).map(([name, flag]) => [name, { ...flag, hidden: true }])) as T;
}
