import { parseArgs } from 'node:util';
import { EXIT, type ExitCode, OperatorError } from '../model/errors.ts';
import { clean, cleanAll } from './clean.ts';
import { errorJson } from './json.ts';
import { printDocument } from './output.ts';

/** Only a bug prints a stack. A caller that asked for JSON or YAML also gets the error in that form. */
export async function printError(error: unknown, argv: readonly string[]): Promise<ExitCode> {
  const { message, hint, exitCode } =
    error instanceof OperatorError
      ? error
      : { message: 'this is a bug in kubectl-machine. Please report it.', hint: undefined, exitCode: EXIT.cannotRun };
  const stack = error instanceof Error ? (error.stack ?? error.message) : String(error);
  const details = error instanceof OperatorError ? (hint ? [hint] : []) : stack.split('\n');
  process.stderr.write(`${[`error: ${message}`, ...details].map(clean).join('\n')}\n`);
  const format = formatAskedFor(argv);
  if (format) await printDocument(cleanAll(errorJson({ message, hint, exitCode })), format);
  return exitCode;
}

/** Read leniently, since the error may be that the command line cannot be parsed. */
function formatAskedFor(argv: readonly string[]) {
  const options = { output: { type: 'string', short: 'o' } } as const;
  const { values, positionals } = parseArgs({ args: [...argv], options, strict: false });
  const format = String(values.output).replace(/^=/, '');
  if (format === 'json' && positionals.includes('watch')) return 'json-line';
  return format === 'json' || format === 'yaml' ? format : undefined;
}
