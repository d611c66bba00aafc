import manifest from '../package.json' with { type: 'json' };
import { splitCommand } from './commands/shared/arguments.ts';
import { OVERVIEW } from './commands/shared/catalog.ts';
import { EXIT, usageError } from './model/errors.ts';

export async function main(argv: readonly string[]): Promise<void> {
  // A reader that leaves early, such as `head`, must not end a deletion halfway.
  for (const stream of [process.stdout, process.stderr]) stream.on('error', () => {});
  const exitCode = await run(argv).catch(async (error: unknown) => (await import('./ui/errors.ts')).printError(error));
  await Promise.all(
    [process.stdout, process.stderr].map((stream) => new Promise((flushed) => stream.write('', flushed))),
  );
  // Not left to the event loop, which a hung credential plugin or name lookup would keep alive.
  process.exit(exitCode);
}

async function run(argv: readonly string[]): Promise<number> {
  const words = splitCommand(argv);
  const { command, rest } = words.command === 'help' ? splitCommand([...words.rest, '--help']) : words;
  if (command === 'version' || (!command && rest.includes('--version'))) {
    process.stdout.write(`${manifest.name} ${manifest.version}\n`);
    return EXIT.ok;
  }
  if (command !== undefined) return (await import('./commands/shared/dispatch.ts')).dispatch(command, rest);
  if (rest.length > 0 && !rest.includes('--help')) {
    throw usageError('No command was given.', 'kubectl machine --help lists them.');
  }
  process.stdout.write(OVERVIEW);
  return EXIT.ok;
}
