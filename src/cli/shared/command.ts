import type { Interfaces } from '@oclif/core';
import * as Args from '@oclif/core/args';
import { parse } from '@oclif/core/parser';
import { MACHINE_KINDS } from '../../model/vendors.ts';
import { DIALECT_SHORT_NAMES } from '../../reconcile/dialect-names.ts';

export const NAMES = {
  name: Args.string({
    description: 'A Machine or Node as NAME, or KIND/NAME such as node/NAME or nodegroup/NAME',
    ignoreStdin: true,
  }),
};

/**
 * oclif parses the flags and writes the help. Its own base class would load its plugin system too, which takes longer than
 * the rest of the start. `run` resolves to the exit code, and loads the command's logic, so that help and completion stay quick.
 */
export abstract class MachineCommand {
  static summary: string;
  static description: string;
  static examples: string[];
  /** Where the line that is made from `args` would not do. */
  static usage: string | undefined;
  static strict = true;
  static args: Interfaces.ArgInput = {};
  static flags: Interfaces.FlagInput = {};

  protected readonly argv: string[];

  constructor(argv: readonly string[]) {
    this.argv = [...argv];
  }

  abstract run(): Promise<number>;

  protected parse<F extends Record<string, unknown>, A extends Record<string, unknown>>(
    { flags, args, strict }: Pick<Interfaces.Input<F, F, A>, 'flags' | 'args' | 'strict'>,
    argv = this.argv,
  ) {
    return parse<F, F, A>(argv, { flags, args, strict } as Interfaces.Input<F, F, A>);
  }
}

export type CommandClass = Omit<typeof MachineCommand, 'prototype'> & (new (argv: readonly string[]) => MachineCommand);

const MACHINE_KIND = new RegExp(`^(ma$|(${MACHINE_KINDS.join('|')})s?(\\.[\\w.-]+)?$)`, 'i');
const OTHER_KINDS = ['node', 'cluster', 'machinedeployment', 'machineset', 'machinepool', 'nodepool', 'nodegroup'];
const OTHER_KIND = new RegExp(`^(${[...OTHER_KINDS, ...Object.values(DIALECT_SHORT_NAMES)].join('|')})s?$`, 'i');

/** Also takes kubectl's `KIND NAME...`, where `machines` alone means all of them. */
export function namesIn(argv: readonly unknown[]): string[] {
  const words = argv.map(String);
  const [kind = '', ...names] = words;
  const startsWithKind = MACHINE_KIND.test(kind) || (OTHER_KIND.test(kind) && names.length > 0);
  return [...new Set(startsWithKind ? names.map((name) => `${kind}/${name}`) : words)];
}
