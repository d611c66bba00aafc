import { Args, Command } from '@oclif/core';

export const NAMES = {
  name: Args.string({ description: 'A Machine as NAME, or KIND/NAME such as node/NAME', ignoreStdin: true }),
};

/** `run` resolves to the exit code. Each command loads its logic there, so that help and completion stay quick. */
export abstract class MachineCommand extends Command {
  /** oclif's own line repeats every flag. */
  static override get usage(): string {
    const names = Object.entries(this.args ?? {}).map(([name, { required }]) => {
      const word = name.toUpperCase() + (this.strict ? '' : '...');
      return required ? word : `[${word}]`;
    });
    return ['<%= command.id %>', ...names, '[FLAGS]'].join(' ');
  }

  abstract override run(): Promise<number>;

  /** Errors are printed in one place, by main. */
  protected override async catch(error: Error): Promise<never> {
    throw error;
  }
}

const MACHINE_KIND = /^(ma$|(machines?|nodeclaims?)(\.[\w.-]+)?$)/i;
const OTHER_KIND = /^(nodes?|clusters?|machine(deployment|set|pool)s?|nodepools?|kubeadmcontrolplanes?)$/i;

/** Also takes kubectl's `KIND NAME...`, where `machines` alone means all of them. */
export function namesIn(argv: readonly unknown[]): string[] {
  const words = argv.map(String);
  const [kind = '', ...names] = words;
  const startsWithKind = MACHINE_KIND.test(kind) || (OTHER_KIND.test(kind) && names.length > 0);
  return [...new Set(startsWithKind ? names.map((name) => `${kind}/${name}`) : words)];
}
