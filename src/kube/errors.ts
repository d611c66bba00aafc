import type { V1Status } from '@kubernetes/client-node';

/** A kubeconfig that cannot be used. Its message never quotes the file, which holds credentials. */
export class ConfigError extends Error {
  readonly hint: string | undefined;

  constructor(message: string, hint?: string) {
    super(message);
    this.hint = hint;
  }
}

export type RequestProblem =
  /** Nothing was sent: refused, no route, an unknown host or a TLS failure. */
  | 'no-connection'
  | 'timeout'
  /** The connection broke, or the reply was cut. The server may have acted. */
  | 'broken'
  | 'credentials'
  | 'cancelled';

/** A request that got no whole reply. An HTTP error status is a reply, not this. */
export class RequestError extends Error {
  readonly problem: RequestProblem;

  constructor(problem: RequestProblem, message: string) {
    super(message);
    this.problem = problem;
  }
}

/** A whole reply with an error status. `details` is the server's Status object, where it sent one. */
export class StatusError extends Error {
  readonly status: number;
  readonly details: V1Status | undefined;
  readonly retryAfterMs: number | undefined;

  constructor(status: number, details: V1Status | undefined, retryAfterMs?: number) {
    super(details?.message || `the server answered ${status}`);
    this.status = status;
    this.details = details;
    this.retryAfterMs = retryAfterMs;
  }
}

/** The API server's own word that no such object exists. A 404 from a proxy, or for a whole kind, is not. */
export function isNotFound(error: unknown): boolean {
  return error instanceof StatusError && error.status === 404 && Boolean(error.details?.details?.name);
}

const BROKEN = new Set(['ECONNRESET', 'EPIPE', 'ERR_STREAM_PREMATURE_CLOSE', 'Z_BUF_ERROR', 'Z_DATA_ERROR']);

const PLAIN_WORDS: Readonly<Record<string, string>> = {
  ECONNREFUSED: 'connection refused',
  ECONNRESET: 'connection reset',
  ENOTFOUND: 'no such host',
  EAI_AGAIN: 'no such host',
  EHOSTUNREACH: 'no route to host',
  ENETUNREACH: 'network is unreachable',
  ENOENT: 'no such file',
  EACCES: 'permission denied',
  EISDIR: 'it is a folder',
};

export function describeError(error: unknown): string {
  return PLAIN_WORDS[codeOf(error)] ?? (error instanceof Error ? error.message.trim() : String(error));
}

export function codeOf(error: unknown): string {
  return error instanceof Error && 'code' in error ? String(error.code) : '';
}

export function classifyError(error: unknown): RequestError | StatusError {
  if (error instanceof RequestError || error instanceof StatusError) return error;
  const code = codeOf(error);
  const mayHaveBeenSent = BROKEN.has(code) || code === 'ETIMEDOUT' || code.startsWith('HPE_');
  return new RequestError(mayHaveBeenSent ? 'broken' : 'no-connection', describeError(error));
}
