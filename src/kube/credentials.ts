import { readFile } from 'node:fs/promises';
import { type Connection, connectionTo, type Login } from './connection.ts';
import { describeError, RequestError } from './errors.ts';
import { runExecPlugin } from './exec-plugin.ts';
import type { Target } from './kubeconfig.ts';
import type { UserEntry } from './kubeconfig-file.ts';
import { oidcToken } from './oidc.ts';
import { decodeText } from './text.ts';

export interface Credential extends Connection {
  readonly expiresAt: number;
}

/** Files are rotated under a running process, so they are read again this often, as client-go does. */
const REREAD_MS = 60_000;

/** Hands one credential to any number of requests, so that a plugin runs, and prompts, once. */
export class Credentials {
  readonly #target: Target;
  readonly #signal: AbortSignal;
  #current: Credential | undefined;
  #loading: Promise<Credential> | undefined;

  constructor(target: Target, signal: AbortSignal) {
    this.#target = target;
    this.#signal = signal;
  }

  async get(): Promise<Credential> {
    if (this.#current && Date.now() < this.#current.expiresAt) return this.#current;
    this.#loading ??= load(this.#target, this.#signal).finally(() => {
      this.#loading = undefined;
    });
    this.#current = await this.#loading;
    return this.#current;
  }

  /** Forgets a credential that got a 401. False when asking again cannot give another one. */
  reject(credential: Credential): boolean {
    const { exec, tokenFile, 'auth-provider': provider } = this.#target.user;
    if (this.#current === credential) this.#current = undefined;
    return Boolean(exec || tokenFile || provider);
  }
}

async function load(target: Target, signal: AbortSignal): Promise<Credential> {
  try {
    const { expiresAt, ...login } = await logIn(target, signal);
    return { ...(await connectionTo(target, login)), expiresAt };
  } catch (error) {
    if (error instanceof RequestError) throw error;
    const path = error instanceof Error && 'path' in error ? `cannot read ${String(error.path)}: ` : '';
    throw new RequestError('credentials', path + describeError(error));
  }
}

/**
 * The client library would run a credential plugin once for each parallel request, without KUBERNETES_EXEC_INFO or the
 * terminal. It also ignores `tokenFile`, and refreshes an OIDC token without saving it. So it is handed their results.
 */
async function logIn(target: Target, signal: AbortSignal): Promise<Login & { readonly expiresAt: number }> {
  // kubectl never sends credentials in the clear.
  if (target.server.startsWith('http:')) return { expiresAt: Infinity };
  const { user } = target;
  const provider = user['auth-provider'];
  if (provider && provider.name !== 'oidc') {
    throw new Error(`kubectl has dropped the ${provider.name} auth provider; use that cloud's credential plugin`);
  }
  const stored = {
    token: (await (provider ? oidcToken(target, signal) : bearerToken(user))) || undefined,
    username: user.username || undefined,
    password: user.password ?? '',
    certFile: user['client-certificate'] || undefined,
    certData: user['client-certificate-data'] || undefined,
    keyFile: user['client-key'] || undefined,
    keyData: user['client-key-data'] || undefined,
  };
  if (!user.exec || stored.token || stored.username || stored.certFile || stored.certData) {
    const rotates = user.tokenFile || stored.certFile || provider;
    return { ...stored, expiresAt: rotates ? Date.now() + REREAD_MS : Infinity };
  }

  const status = await runExecPlugin(user.exec, target, signal);
  const expiresAt = Date.parse(status.expirationTimestamp ?? '');
  const base64 = (pem: string | null | undefined) => (pem ? Buffer.from(pem).toString('base64') : undefined);
  return {
    token: status.token || undefined,
    certData: base64(status.clientCertificateData),
    keyData: base64(status.clientKeyData),
    // A fast laptop clock makes a new token look expired. A 401 then says when it really is.
    expiresAt: expiresAt > Date.now() ? expiresAt : Infinity,
  };
}

async function bearerToken({ token, tokenFile }: UserEntry): Promise<string | undefined> {
  try {
    return (tokenFile ? decodeText(await readFile(tokenFile)) : token)?.trim();
  } catch (error) {
    if (token) return token;
    throw error;
  }
}
