import { type ExecFileException, execFile } from 'node:child_process';
import { basename } from 'node:path';
import { promisify } from 'node:util';
import * as v from 'valibot';
import { shellQuote } from '../model/command-line.ts';
import { maskSecrets } from '../model/secrets.ts';
import { formatDuration } from '../model/time.ts';
import { quote } from '../model/words.ts';

/** Its message is the reason why a state is unknown. */
export class NoAnswer extends Error {}

/** The cloud itself has said that no such instance exists. */
export class NotFound extends NoAnswer {}

export interface Call<T> {
  readonly program: string;
  readonly args: readonly string[];
  /** Added to the operator's environment, which holds their login. */
  readonly env?: Readonly<Record<string, string>>;
  /** The error text with which the program fails when the one instance that it is asked about does not exist. */
  readonly notFound?: RegExp | undefined;
  readonly mostOutputMib?: number;
  /** Reads the standard output. */
  readonly reply: v.GenericSchema<string, T>;
}

export type Run = <T>(call: Call<T>) => Promise<T>;

export interface RunOptions {
  /** 0 waits forever. */
  readonly timeoutMs: number;
  readonly signal: AbortSignal;
  readonly log?: ((line: string) => void) | undefined;
}

const MOST_OUTPUT_MIB = 256;

export function json<T>(schema: v.GenericSchema<unknown, T>): v.GenericSchema<string, T> {
  return v.pipe(v.string(), v.trim(), v.parseJson(), schema);
}

export function programRunner(options: RunOptions): Run {
  return async (call) => {
    const name = basename(call.program);
    options.log?.([call.program, ...call.args].map(shellQuote).join(' '));
    const output = await outputOf(call, options).catch((error: ExecFileException) => {
      const isNotFound = typeof error.code === 'number' && call.notFound?.test(error.stderr ?? '');
      throw new (isNotFound ? NotFound : NoAnswer)(
        `${name} ${whyFailed(error, options.timeoutMs, call.mostOutputMib)}`,
      );
    });
    const parsed = v.safeParse(call.reply, output, { abortEarly: true });
    if (parsed.success) return parsed.output;
    // The output itself stays out of the reason, since a cloud's objects can hold secrets.
    const path = v.getDotPath(parsed.issues[0]);
    throw new NoAnswer(`${name} did not print the JSON that was expected${path ? ` at ${path}` : ''}`);
  };
}

/** No shell, and no input: a program that prompts for a login fails instead of waiting. */
async function outputOf(call: Call<unknown>, { timeoutMs, signal }: RunOptions): Promise<string> {
  const { program, args, env, mostOutputMib = MOST_OUTPUT_MIB } = call;
  const running = promisify(execFile)(program, args, {
    env: { ...process.env, ...env },
    timeout: Math.ceil(timeoutMs),
    signal,
    killSignal: 'SIGKILL',
    maxBuffer: mostOutputMib * 2 ** 20,
  });
  running.child.stdin?.end();
  return (await running).stdout;
}

function whyFailed(
  { code, killed, signal, stderr = '' }: ExecFileException,
  timeoutMs: number,
  mostMib = MOST_OUTPUT_MIB,
): string {
  if (code === 'ENOENT') return 'is not installed, or not on PATH';
  if (code === 'EACCES') return 'is not executable';
  if (code === 'ERR_CHILD_PROCESS_STDIO_MAXBUFFER') return `printed more than ${mostMib} MiB`;
  if (typeof code === 'string') return `could not be run (${code})`;
  if (killed) return `did not answer within ${formatDuration(timeoutMs)}; --request-timeout sets that limit`;
  const ending = signal ? `was ended by ${signal}` : `exited with ${code}`;
  return stderr.trim() ? `${ending}: ${quote(maskSecrets(stderr))}` : ending;
}
