import { readFile } from 'node:fs/promises';
import type { RequestOptions } from 'node:https';
import { KubeConfig } from '@kubernetes/client-node';
import { describeError, RequestError } from './errors.ts';
import { runExecPlugin } from './exec-plugin.ts';
import type { Target } from './kubeconfig.ts';
import type { UserEntry } from './kubeconfig-file.ts';
import { oidcToken } from './oidc.ts';

export interface Credential {
  readonly tls: Pick<RequestOptions, 'ca' | 'cert' | 'key'>;
  readonly authorization: string | undefined;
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
  // kubectl never sends credentials in the clear.
  if (target.server.startsWith('http:')) return { tls: {}, authorization: undefined, expiresAt: Infinity };
  const { user } = target;
  const stored = await storedCredential(target, signal).catch((error: unknown) => {
    const path = error instanceof Error && 'path' in error ? `cannot read ${String(error.path)}: ` : '';
    throw new RequestError('credentials', path + describeError(error));
  });
  if (!user.exec || stored.authorization || stored.tls.cert) return stored;

  const status = await runExecPlugin(user.exec, target, signal);
  const expiresAt = Date.parse(status.expirationTimestamp ?? '');
  return {
    tls: { ca: stored.tls.ca, cert: status.clientCertificateData ?? undefined, key: status.clientKeyData ?? undefined },
    authorization: status.token ? `Bearer ${status.token}` : undefined,
    // A fast laptop clock makes a new token look expired. A 401 then says when it really is.
    expiresAt: expiresAt > Date.now() ? expiresAt : Infinity,
  };
}

/** The client library reads the certificates. It ignores `tokenFile`, and cannot refresh OIDC tokens as kubectl does. */
async function storedCredential(target: Target, signal: AbortSignal): Promise<Credential> {
  const { server, cluster, user } = target;
  const provider = user['auth-provider'];
  if (provider && provider.name !== 'oidc') {
    throw new Error(`kubectl has dropped the ${provider.name} auth provider; use that cloud's credential plugin`);
  }
  const config = new KubeConfig();
  config.loadFromClusterAndUser(
    {
      name: 'cluster',
      server,
      skipTLSVerify: false,
      caFile: cluster['certificate-authority'] || undefined,
      caData: cluster['certificate-authority-data'] || undefined,
    },
    {
      name: 'user',
      token: (await (provider ? oidcToken(target, signal) : bearerToken(user))) || undefined,
      certFile: user['client-certificate'] || undefined,
      certData: user['client-certificate-data'] || undefined,
      keyFile: user['client-key'] || undefined,
      keyData: user['client-key-data'] || undefined,
    },
  );
  const headers: Record<string, string> = {};
  const options: RequestOptions = { headers };
  await config.applyToHTTPSOptions(options);
  const basic = user.username && `Basic ${Buffer.from(`${user.username}:${user.password ?? ''}`).toString('base64')}`;
  const rotates = user.tokenFile || user['client-certificate'] || provider;
  return {
    tls: { ca: options.ca ?? undefined, cert: options.cert ?? undefined, key: options.key ?? undefined },
    authorization: headers.Authorization ?? (basic || undefined),
    expiresAt: rotates ? Date.now() + REREAD_MS : Infinity,
  };
}

async function bearerToken({ token, tokenFile }: UserEntry): Promise<string | undefined> {
  try {
    return (tokenFile ? await readFile(tokenFile, 'utf8') : token)?.trim();
  } catch (error) {
    if (token) return token;
    throw error;
  }
}

export function impersonationHeaders(user: UserEntry): Record<string, string | string[]> {
  if (!user.as) return {};
  const extras = Object.entries(user['as-user-extra'] ?? {}).map(
    ([key, values]) => [`Impersonate-Extra-${encodeURIComponent(key)}`, values] as const,
  );
  return {
    'Impersonate-User': user.as,
    ...(user['as-uid'] && { 'Impersonate-Uid': user['as-uid'] }),
    ...(user['as-groups']?.length && { 'Impersonate-Group': user['as-groups'] }),
    ...Object.fromEntries(extras),
  };
}
