import { Args, Command } from '@oclif/core';

export const NAMES = { name: Args.string({ description: 'NAME, machine/NAME or node/NAME', ignoreStdin: true }) };

/** `run` resolves to the exit code. Each command loads its logic there, so that help and completion stay quick. */
export abstract class MachineCommand extends Command {
  abstract override run(): Promise<number>;

  /** Errors are printed in one place, by main. */
  protected override async catch(error: Error): Promise<never> {
    throw error;
  }
}

export function namesIn(argv: readonly unknown[]): string[] {
  return [...new Set(argv.map(String))];
}
