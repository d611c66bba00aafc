import manifest from '../package.json' with { type: 'json' };
import { OVERVIEW } from './cli/shared/catalog.ts';
import { EXIT, usageError } from './model/errors.ts';
import { flushOutput, takeOverOutputErrors, writeLines } from './ui/output.ts';

export async function main(argv: readonly string[]): Promise<void> {
  const fail = async (error: unknown) => (await import('./ui/errors.ts')).printError(error, argv);
  takeOverOutputErrors();
  let exitCode = await run(argv).catch(fail);
  const lostOutput = await flushOutput();
  if (lostOutput) exitCode = await fail(lostOutput).finally(flushOutput);
  // Not left to the event loop, which a hung credential plugin or name lookup would keep alive.
  process.exit(exitCode);
}

async function run(argv: readonly string[]): Promise<number> {
  // These two are answered without loading the commands, which keeps them quick.
  if (argv.every((word) => ['help', '--help', '-h'].includes(word))) return print(OVERVIEW);
  if (argv.every((word) => ['version', '--version'].includes(word))) return print(VERSION);

  const [{ splitCommand, refuseHabits }, { dispatch }] = await Promise.all([
    import('./cli/shared/arguments.ts'),
    import('./cli/shared/dispatch.ts'),
  ]);
  const words = splitCommand(argv);
  const { command, rest } = words.command === 'help' ? splitCommand([...words.rest, '--help']) : words;
  if (command === 'version' || (!command && rest.includes('--version'))) return print(VERSION);
  refuseHabits({ command, rest });
  if (command !== undefined) return dispatch(command, rest);
  if (!rest.includes('--help')) throw usageError('No command was given.', 'kubectl machine --help lists them.');
  return print(OVERVIEW);
}

const VERSION = `${manifest.name} ${manifest.version}`;

function print(text: string): number {
  writeLines(process.stdout, [text.trimEnd()]);
  return EXIT.ok;
}
