import { fileURLToPath } from 'node:url';
import { Config, Errors, Help, settings } from '@oclif/core';
import manifest from '../../../package.json' with { type: 'json' };
import { EXIT, OperatorError, usageError } from '../../model/errors.ts';
import { didYouMean } from '../../reconcile/suggest.ts';
import { COMMANDS } from '../index.ts';
import { isCommandName, SUMMARIES } from './catalog.ts';

/** Hands the command to oclif, and turns its complaints about flags into short usage errors. */
export async function dispatch(name: string, argv: readonly string[]): Promise<number> {
  if (!isCommandName(name)) {
    throw usageError(
      `There is no command "${name}".`,
      didYouMean(name, Object.keys(SUMMARIES)) ?? 'kubectl machine --help lists them.',
    );
  }
  const config = await loadConfig();
  if (argv.slice(0, argv.includes('--') ? argv.indexOf('--') : undefined).includes('--help')) {
    await new Help(config).showHelp([name]);
    return EXIT.ok;
  }
  try {
    return await config.runCommand<number>(name, [...argv]);
  } catch (error) {
    // oclif puts words of its own around an error from a flag's parser.
    const message =
      error instanceof Error ? error.message.replace(/^Parsing --\S+\s+|\s*See more help with --help/g, '') : '';
    if (error instanceof OperatorError) throw new OperatorError(message, error);
    if (!(error instanceof Errors.CLIError)) throw error;
    const [, unknown] = /^Nonexistent flags?: (-[\w-]+)/.exec(message) ?? [];
    const flags = Object.keys(COMMANDS[name].flags).map((flag) => `--${flag}`);
    const hint = (unknown && didYouMean(unknown, flags)) || `See kubectl machine ${name} --help.`;
    throw usageError(unknown ? `${name} has no flag ${unknown}.` : message.replace(/\s+/g, ' '), hint);
  }
}

function loadConfig(): Promise<Config> {
  settings.enableAutoTranspile = false;
  const commands = { strategy: 'explicit', target: './dist/commands.js', identifier: 'COMMANDS' } as const;
  return Config.load({
    // Every chunk of the bundle lies directly in dist/.
    root: fileURLToPath(new URL('..', import.meta.url)),
    pjson: {
      name: manifest.name,
      version: manifest.version,
      type: 'module',
      oclif: { bin: 'kubectl machine', dirname: manifest.name, commands },
    },
    userPlugins: false,
    devPlugins: false,
  });
}
