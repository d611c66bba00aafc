import { dirname } from 'node:path';
import { type Command, Config, Help, settings } from '@oclif/core';
import manifest from '../../../package.json' with { type: 'json' };
import { takeOverOutputErrors } from '../../ui/output.ts';
import { COMMANDS } from '../index.ts';
import type { CommandName } from './catalog.ts';

export async function showHelp(name: CommandName): Promise<void> {
  // oclif, as it loads, adds a listener that throws.
  takeOverOutputErrors();
  await new Help(await loadConfig()).showCommandHelp(await helpOf(name));
}

/** oclif's own line repeats every flag. */
function usageOf(id: CommandName): string {
  const { args, strict } = COMMANDS[id];
  const names = Object.entries(args).map(([name, { required }]) => {
    const word = name.toUpperCase() + (strict ? '' : '...');
    return required ? word : `[${word}]`;
  });
  return [id, ...names, '[FLAGS]'].join(' ');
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
  const command = COMMANDS[id];
  const { summary, description, examples, strict } = command;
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
  const unlisted = {
    aliases: [],
    hiddenAliases: [],
    hidden: false,
    load: async () => command as unknown as Command.Class,
  };
  return { id, summary, description, examples, usage: command.usage ?? usageOf(id), strict, flags, args, ...unlisted };
}
