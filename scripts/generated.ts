import type { Command } from '@oclif/core';
import { COMMANDS } from '../src/cli/index.ts';
import { connectionFlags } from '../src/cli/shared/flags.ts';
import { formatDuration } from '../src/model/time.ts';
import { CHECK_REFERENCE } from '../src/reconcile/explain.ts';
import { describeActions } from '../src/ui/text/explain.ts';
import { exampleFiles } from './example.ts';
import { nodesExampleFiles } from './example-nodes.ts';

const NOTICE = '<!-- Generated from the source by `npm run generate`. -->';
const code = (text: string) => `\`${text}\``;

/** Every file that is made from the source, by its path. A test holds the checked-in ones to this. */
export function generatedFiles(): Record<string, string> {
  const example = Object.entries({ 'stuck-fleet': exampleFiles(), eks: nodesExampleFiles() }).flatMap(
    ([folder, files]) => Object.entries(files).map(([path, content]) => [`examples/${folder}/${path}`, content]),
  );
  return { 'docs/checks.md': checksPage(), 'docs/commands.md': commandsPage(), ...Object.fromEntries(example) };
}

function checksPage() {
  return [
    NOTICE,
    '# Checks',
    '',
    '`kubectl machine explain CHECK` prints the same text. A wait becomes a finding after `--stuck-after`; a state that',
    'cannot heal, after 30 seconds at most. Each action is listed at its lowest risk: see [Safety](safety.md).',
    '',
    '| Check | Meaning |',
    '|---|---|',
    ...CHECK_REFERENCE.map(({ name, title }) => `| [${code(name)}](#${name}) | ${title} |`),
    ...CHECK_REFERENCE.flatMap((check) => [
      '',
      `## ${check.name}`,
      '',
      check.when,
      '',
      `- **Not when:** ${check.notWhen}`,
      `- **Causes:** ${check.causes.join(' ')}`,
      `- **Repair:** ${check.repair}`,
      `- **Actions:** ${describeActions(check, code)}`,
      ...(check.hides.length > 0
        ? [`- **Takes the place of, or lists as its symptoms:** ${check.hides.map(code).join(', ')}`]
        : []),
    ]),
    '',
  ].join('\n');
}

function flagTable(flags: [string, Command.Flag.Any][]) {
  const row = ([name, flag]: [string, Command.Flag.Any]) => {
    const value = flag.type === 'option' ? ` ${flag.options?.join('\\|') ?? String(flag.helpValue)}` : '';
    const isDuration = flag.type === 'option' && flag.helpValue === 'DURATION' && flag.default !== 0;
    const fallback =
      flag.default === undefined ? '' : code(isDuration ? formatDuration(Number(flag.default)) : String(flag.default));
    const spellings = name === flag.char ? `-${name}` : `${flag.char ? `-${flag.char}, ` : ''}--${name}`;
    return `| ${code(spellings + value)} | ${flag.summary} | ${fallback} |`;
  };
  return ['| Flag | Meaning | Default |', '|---|---|---|', ...flags.map(row)];
}

function commandsPage() {
  return [
    NOTICE,
    '# Commands',
    '',
    'Flags may come before or after the command. A name is `NAME`, `machine/NAME` or `node/NAME`. Durations are written',
    'as in Go: `90s`, `1h30m`. Exit codes and JSON are in [Scripting](scripting.md).',
    '',
    'Every command that talks to a cluster takes these flags; see [Kubeconfigs](installing.md#kubeconfigs).',
    '',
    ...flagTable(Object.entries(connectionFlags)),
    ...Object.entries(COMMANDS).flatMap(([name, command]) => [
      '',
      `## ${name}`,
      '',
      `${command.summary}. ${command.description}`,
      '',
      '```sh',
      ...command.examples.map(String),
      '```',
      '',
      ...flagTable(Object.entries(command.flags).filter(([flag, { hidden }]) => !hidden && !(flag in connectionFlags))),
    ]),
    '',
  ].join('\n');
}
