import { getSystemErrorMap } from 'node:util';
import { OperatorError } from '../model/errors.ts';

/** What has happened to this process's standard output. */
const stdout: { failure?: NodeJS.ErrnoException; hasDocument?: boolean } = {};

/** Neither a reader that leaves early, such as `head`, nor a full disk may end a deletion halfway. */
export function takeOverOutputErrors(): void {
  process.stdout.removeAllListeners('error').on('error', (error: Error) => (stdout.failure ??= error));
  process.stderr.removeAllListeners('error').on('error', () => {});
}

/** Resolves to the error to report if output was lost. A reader that left has lost none that it wanted. */
export async function flushOutput(): Promise<OperatorError | undefined> {
  await Promise.all([process.stdout, process.stderr].map((stream) => new Promise((done) => stream.write('', done))));
  const { failure } = stdout;
  if (!failure || failure.code === 'EPIPE') return undefined;
  const [, cause = failure.message] = getSystemErrorMap().get(failure.errno ?? 0) ?? [];
  return new OperatorError(`Cannot write to standard output: ${cause}.`);
}

export function writeLines(stream: NodeJS.WritableStream, lines: readonly string[]): void {
  if (lines.length === 0) return;
  // Node ignores a write that a filling disk cuts short. The write after it fails.
  stream.write(lines.join('\n'));
  stream.write('\n');
}

/** Standard output holds one document at most, so an error after the report adds none. */
export async function printDocument(data: object, format: 'json' | 'yaml' | 'json-line'): Promise<void> {
  if (stdout.hasDocument) return;
  stdout.hasDocument = true;
  const json = JSON.stringify(data, null, format === 'json' ? 2 : 0);
  const text = format === 'yaml' ? (await import('js-yaml')).dump(JSON.parse(json), { lineWidth: -1 }).trimEnd() : json;
  writeLines(process.stdout, [text]);
}
