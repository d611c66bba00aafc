export const EXIT = { ok: 0, cannotRun: 1, usage: 2, findings: 3, blindSpots: 4, interrupted: 130 } as const;

export type ExitCode = (typeof EXIT)[keyof typeof EXIT];

/** A failure the operator can act on. It prints without a stack; any other error is a bug. */
export class OperatorError extends Error {
  readonly hint: string | undefined;
  readonly exitCode: ExitCode;

  constructor(message: string, options: { hint?: string | undefined; exitCode?: ExitCode } = {}) {
    super(message);
    this.name = 'OperatorError';
    this.hint = options.hint;
    this.exitCode = options.exitCode ?? EXIT.cannotRun;
  }
}

export function usageError(message: string, hint?: string): OperatorError {
  return new OperatorError(message, { hint, exitCode: EXIT.usage });
}
