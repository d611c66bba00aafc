import { dirname } from 'node:path';
import { type Command, Config, Errors, Help, settings } from '@oclif/core';
import manifest from '../../../package.json' with { type: 'json' };
import { EXIT, OperatorError, usageError } from '../../model/errors.ts';
import { didYouMean } from '../../reconcile/suggest.ts';
import { COMMANDS } from '../index.ts';
import { type CommandName, isCommandName, SUMMARIES } from './catalog.ts';
import type { MachineCommand } from './command.ts';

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
    await new Help(config).showCommandHelp(await helpOf(name));
    return EXIT.ok;
  }
  const command = COMMANDS[name] as unknown as new (argv: string[], config: Config) => MachineCommand;
  try {
    return await new command([...argv], config).run();
  } catch (error) {
    // oclif puts words of its own around an error from a flag's parser.
    const message =
      error instanceof Error ? error.message.replace(/^Parsing --\S+\s+|\s*See more help with --help/g, '') : '';
    if (error instanceof OperatorError) throw new OperatorError(message, error);
    if (!(error instanceof Errors.CLIError)) throw error;
    const [, unknown] = /^Nonexistent flags?: (-[\w-]+)/.exec(message) ?? [];
    const flags = Object.keys(COMMANDS[name].flags).map((flag) => `--${flag}`);
    const nearest =
      unknown === '--from' ? 'It needs a live cluster, not a snapshot.' : unknown && didYouMean(unknown, flags);
    const hint = nearest || `See kubectl machine ${name} --help.`;
    throw usageError(unknown ? `${name} has no flag ${unknown}.` : message.replace(/\s+/g, ' '), hint);
  }
}

/** oclif is told of no commands, since it would load them from files, which a single executable does not have. */
function loadConfig(): Promise<Config> {
  settings.enableAutoTranspile = false;
  const { name, version } = manifest;
  return Config.load({
    root: dirname(process.execPath),
    ignoreManifest: true,
    pjson: { name, version, oclif: { bin: 'kubectl machine', dirname: name } },
    userPlugins: false,
    devPlugins: false,
  });
}

async function helpOf(id: CommandName): Promise<Command.Loadable> {
  const command: Command.Class = COMMANDS[id];
  const { summary, description, examples, usage, strict } = command;
  const named = async (definitions: Record<string, { default?: unknown; defaultHelp?: unknown }>) => {
    const entries = Object.entries(definitions).map(async ([name, { defaultHelp, ...definition }]) => {
      const shown: unknown =
        typeof defaultHelp === 'function'
          ? await (defaultHelp as (context: object) => unknown)({})
          : definition.default;
      return [name, { ...definition, name, default: shown }];
    });
    return Object.fromEntries(await Promise.all(entries)) as Record<string, never>;
  };
  const [flags, args] = await Promise.all([named(command.flags), named(command.args)]);
  const unlisted = { aliases: [], hiddenAliases: [], hidden: false, load: async () => command };
  return { id, summary, description, examples, usage, strict, flags, args, ...unlisted };
}
