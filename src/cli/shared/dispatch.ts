import { CLIError } from '@oclif/core/errors';
import { EXIT, OperatorError, usageError } from '../../model/errors.ts';
import { didYouMean } from '../../reconcile/suggest.ts';
import { COMMANDS } from '../index.ts';
import { isCommandName, SUMMARIES } from './catalog.ts';

const ONE_CONTEXT = 'It takes one context: pass --context. Only doctor and list read several.';
const WHY_NOT: Readonly<Record<string, string>> = {
  '--from': 'It needs a live cluster, not a snapshot.',
  '--contexts': ONE_CONTEXT,
  '--all-contexts': ONE_CONTEXT,
};

/** Hands the command to oclif, and turns its complaints about flags into short usage errors. */
export async function dispatch(name: string, argv: readonly string[]): Promise<number> {
  if (!isCommandName(name)) {
    throw usageError(
      `There is no command "${name}".`,
      didYouMean(name, Object.keys(SUMMARIES)) ?? 'kubectl machine --help lists them.',
    );
  }
  if (argv.slice(0, argv.includes('--') ? argv.indexOf('--') : undefined).includes('--help')) {
    await (await import('./help.ts')).showHelp(name);
    return EXIT.ok;
  }
  try {
    return await new COMMANDS[name](argv).run();
  } catch (error) {
    // oclif puts words of its own around an error from a flag's parser.
    const message =
      error instanceof Error ? error.message.replace(/^Parsing --\S+\s+|\s*See more help with --help/g, '') : '';
    if (error instanceof OperatorError) throw new OperatorError(message, error);
    if (!(error instanceof CLIError)) throw error;
    const [, unknown] = /^Nonexistent flags?: (-[\w-]+)/.exec(message) ?? [];
    const flags = Object.keys(COMMANDS[name].flags).map((flag) => `--${flag}`);
    const nearest = unknown && (WHY_NOT[unknown] ?? didYouMean(unknown, flags));
    const hint = nearest || `See kubectl machine ${name} --help.`;
    throw usageError(unknown ? `${name} has no flag ${unknown}.` : message.replace(/\s+/g, ' '), hint);
  }
}
