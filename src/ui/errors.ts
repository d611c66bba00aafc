import { EXIT, type ExitCode, OperatorError } from '../model/errors.ts';
import { clean } from './clean.ts';

/** Only a bug prints a stack. */
export function printError(error: unknown): ExitCode {
  if (error instanceof OperatorError) {
    process.stderr.write(`error: ${clean(error.message)}\n${error.hint ? `${clean(error.hint)}\n` : ''}`);
    return error.exitCode;
  }
  const stack = error instanceof Error ? (error.stack ?? error.message) : String(error);
  process.stderr.write(
    `error: this is a bug in kubectl-machine. Please report it.\n${stack.split('\n').map(clean).join('\n')}\n`,
  );
  return EXIT.cannotRun;
}
