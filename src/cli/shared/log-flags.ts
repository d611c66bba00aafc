import type { Interfaces } from '@oclif/core';
import * as Flags from '@oclif/core/flags';
import { LOG_LIMITS, type LogOptions } from '../../model/log.ts';
import { type CommonFlags, duration, word } from './flags.ts';
import { connectionOf } from './request.ts';

export const logFlags = {
  'no-logs': Flags.boolean({ summary: "Read no controller's log and no console output" }),
  'log-timeout': duration('How long all logs together may take; 0 waits forever', LOG_LIMITS.timeoutMs),
  'console-command': word({
    summary: "Read an instance's console output with this program, which gets its provider ID",
    helpValue: 'PROGRAM',
    exclusive: ['no-logs'],
  }),
};

export function logOptionsOf(flags: CommonFlags & Partial<Interfaces.InferredFlags<typeof logFlags>>): LogOptions {
  const { verbosity, log } = connectionOf(flags);
  return {
    isOff: flags['no-logs'],
    timeoutMs: flags['log-timeout'],
    useCloudClis: flags['check-instances'],
    consoleCommand: flags['console-command'],
    trace: verbosity >= 6 ? log : undefined,
  };
}
