import { execFile } from 'node:child_process';
import { delimiter } from 'node:path';
import { promisify } from 'node:util';
import { describeError, RequestError } from './errors.ts';
import { loadTarget, type Target } from './kubeconfig.ts';

/** client-go refreshes a token this long before it expires. */
const EXPIRY_MARGIN_MS = 10_000;
const REFRESH_TIMEOUT_MS = 30_000;

export const KUBECTL = process.env.KUBECTL_PATH ?? 'kubectl';

/**
 * The ID token of the `oidc` auth provider. Many issuers honour a refresh token only once, so whoever uses it has to
 * save its successor, or the operator is logged out. kubectl does that under its own lock, so it does the refreshing.
 */
export async function oidcToken({ context, files = [] }: Target, signal?: AbortSignal): Promise<string> {
  const env = { ...process.env, KUBECONFIG: files.join(delimiter) };
  const saved = () => loadTarget({ context }, env).user['auth-provider']?.config?.['id-token'] ?? '';
  const token = saved();
  if (isFresh(token)) return token;

  const request = ['--context', context, 'get', '--raw', '/version'];
  const problem = await promisify(execFile)(KUBECTL, request, { env, signal, timeout: REFRESH_TIMEOUT_MS }).then(
    () => 'it saved no new one',
    // The issuer's reply follows on further lines, and may quote a token.
    (error: Error & { stderr?: string }) => error.stderr?.trim().split('\n')[0] || describeError(error),
  );
  const refreshed = saved();
  if (refreshed && refreshed !== token) return refreshed;
  throw new RequestError('credentials', `the OIDC token has expired, and kubectl could not refresh it: ${problem}`);
}

function isFresh(token: string): boolean {
  const claims = Buffer.from(token.split('.')[1] ?? '', 'base64url').toString();
  const [, expiresAt] = /"exp"\s*:\s*(\d+)/.exec(claims) ?? [];
  return Number(expiresAt) * 1000 > Date.now() + EXPIRY_MARGIN_MS;
}
