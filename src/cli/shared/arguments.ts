import { usageError } from '../../model/errors.ts';
import { COMMANDS } from '../index.ts';

/** The flags that take no value, in any command: flags may come before the command is known. */
const SWITCHES = new Set([
  '--help',
  '--version',
  '--watch',
  ...Object.values(COMMANDS).flatMap(({ flags }) =>
    Object.entries(flags).flatMap(([name, flag]) =>
      flag.type === 'boolean' ? [`--${name}`, ...(flag.allowNo ? [`--no-${name}`] : [])] : [],
    ),
  ),
]);

/** Short switches, then at most one short flag that takes a value: `-A`, `-An`. */
const ENDS_IN_SHORT_VALUE_FLAG = /^-[Ahwy]*[^Ahwy-]$/;

export function takesNextWord(word: string): boolean {
  return word.startsWith('--') ? !word.includes('=') && !SWITCHES.has(word) : ENDS_IN_SHORT_VALUE_FLAG.test(word);
}

export interface CommandWords {
  readonly command: string | undefined;
  /** Everything else, in order. */
  readonly rest: readonly string[];
}

/** kubectl's verbs that mean one of ours. */
const ALIASES = new Map([
  ['get', 'list'],
  ['describe', 'doctor'],
]);

/** kubectl takes flags before the subcommand too, and spells a switch in more ways than oclif does. */
export function splitCommand(argv: readonly string[]): CommandWords {
  let command: string | undefined;
  const rest: string[] = [];
  for (let index = 0; index < argv.length; index++) {
    const word = argv[index] ?? '';
    if (word === '--') return { command, rest: [...rest, ...argv.slice(index)] };
    if (takesNextWord(word)) rest.push(...argv.slice(index, ++index + 1));
    else if (command === undefined && !word.startsWith('-')) command = ALIASES.get(word) ?? word;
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

const OUR_WORD_FOR = new Map([
  ['cordon', 'kubectl machine drain NAME cordons and drains. To cordon only, use kubectl cordon.'],
  ['uncordon', 'kubectl machine undo NAME lifts a cordon that this plugin set.'],
  ['wait', 'kubectl machine doctor NAME --wait blocks until the Machine is healthy or gone.'],
  ['events', "kubectl machine history lists this plugin's writes, and doctor NAME quotes a Machine's warnings."],
  ['status', 'kubectl machine doctor says what is stuck, and why.'],
  ['rollout', 'kubectl machine doctor machinedeployment/NAME --wait follows a rollout.'],
]);

/** For a habit from kubectl that has no equal here, points to the nearest thing. */
export function refuseHabits({ command = '', rest }: CommandWords): void {
  const hint = OUR_WORD_FOR.get(command);
  if (hint) throw usageError(`There is no command "${command}".`, hint);
  const watch = command === 'list' && rest.find((word) => word === '-w' || word === '--watch');
  if (watch) throw usageError(`list has no flag ${watch}.`, 'kubectl machine watch follows the fleet as it changes.');
}
