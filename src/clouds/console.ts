import * as v from 'valibot';
import { LOG_LIMITS, type LogOptions } from '../model/log.ts';
import { known, type Read, unread } from '../model/read.ts';
import { cloudOf } from './built-in.ts';
import { isSafeArgument } from './command.ts';
import { type Call, NoAnswer, programRunner } from './program.ts';

/** What an instance has printed on its console, by its cloud's CLI or else by `--console-command`. */
export async function consoleOutput(
  providerId: string,
  options: LogOptions,
  signal: AbortSignal,
): Promise<Read<string>> {
  const call = callFor(providerId, options);
  if (!call) return unread('uncollected', 'no program prints it');
  const run = programRunner({ timeoutMs: 0, signal, log: options.trace });
  return run({ ...call, mostOutputMib: LOG_LIMITS.bytes / 2 ** 20 }).then(known, (error: unknown) => {
    if (error instanceof NoAnswer) return unread('failed', error.message);
    throw error;
  });
}

function callFor(providerId: string, { useCloudClis, consoleCommand }: LogOptions): Call<string> | undefined {
  const cloud = useCloudClis ? cloudOf(providerId) : undefined;
  const location = cloud?.locate(providerId);
  const builtIn = location && cloud?.consoleOutput?.(location);
  if (builtIn || !consoleCommand || !isSafeArgument(providerId)) return builtIn;
  return { program: consoleCommand, args: [providerId], reply: v.string() };
}
