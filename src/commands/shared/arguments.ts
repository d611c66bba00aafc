import { usageError } from '../../model/errors.ts';

/** The flags that take no value. A test holds this to the commands' own definitions. */
export const SWITCHES = new Set([
  '--all-namespaces',
  '--all-pods',
  '--delete',
  '--delete-emptydir-data',
  '--delete-local-data',
  '--dry-run',
  '--force',
  '--help',
  '--ignore-not-found',
  '--leader-elect',
  '--preflight',
  '--repair',
  '--safe',
  '--version',
  '--wait',
  '--yes',
]);

/** Short switches, then at most one short flag that takes a value: `-A`, `-An`. */
const ENDS_IN_SHORT_VALUE_FLAG = /^-[Ahy]*[^Ahy-]$/;

export function takesNextWord(word: string): boolean {
  return word.startsWith('--') ? !word.includes('=') && !SWITCHES.has(word) : ENDS_IN_SHORT_VALUE_FLAG.test(word);
}

export interface CommandWords {
  readonly command: string | undefined;
  /** Everything else, in order. */
  readonly rest: readonly string[];
}

/** kubectl takes flags before the subcommand too, and spells a switch in more ways than oclif does. */
export function splitCommand(argv: readonly string[]): CommandWords {
  let command: string | undefined;
  const rest: string[] = [];
  for (let index = 0; index < argv.length; index++) {
    const word = argv[index] ?? '';
    if (word === '--') return { command, rest: [...rest, ...argv.slice(index)] };
    if (takesNextWord(word)) rest.push(...argv.slice(index, ++index + 1));
    else if (command === undefined && !word.startsWith('-')) command = word;
    else rest.push(...plainSwitch(word));
  }
  return { command, rest };
}

function plainSwitch(word: string): string[] {
  const [, name = '', value = ''] = /^(--[a-z-]+|-[Ay])=(.*)$/.exec(word) ?? [];
  if (!SWITCHES.has(name) && name.length !== 2) return [word === '-h' ? '--help' : word];
  const isDryRun = name === '--dry-run';
  if (value === 'true' || (isDryRun && (value === 'client' || value === 'server'))) return [name];
  if ((value === 'false' && name !== '--safe') || (isDryRun && value === 'none')) return [];
  throw usageError(`${name} takes no value, but was given "${value}".`);
}
