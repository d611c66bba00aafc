import http from 'node:http';
import https from 'node:https';
import { pipeline, type Readable } from 'node:stream';
import { createGunzip } from 'node:zlib';
import { type Credential, Credentials } from './credentials.ts';
import { classifyError, RequestError } from './errors.ts';
import type { Target } from './kubeconfig.ts';
import { ServerClock } from './server-clock.ts';

export interface HttpRequest {
  readonly method: 'GET' | 'POST' | 'PATCH' | 'DELETE';
  readonly path: string;
  readonly query?: Readonly<Record<string, string | undefined>>;
  readonly accept?: string | undefined;
  readonly body?: object;
  readonly signal?: AbortSignal | undefined;
}

export interface HttpResponse {
  readonly status: number;
  readonly retryAfterMs: number | undefined;
  readonly body: Readable;
}

export interface TransportOptions {
  readonly userAgent: string;
  /** Gets one line for each request. Headers and bodies are never logged. */
  readonly log: ((line: string) => void) | undefined;
}

/** Each chunk is a trip to the thread pool, and a page of 500 objects is megabytes. */
const GUNZIP_CHUNK_BYTES = 256 * 1024;

/** Authenticated HTTP to one API server. The client library's own has no timeout, and drops fields that it does not know. */
export class Transport {
  readonly clock = new ServerClock();
  readonly #target: Target;
  readonly #options: TransportOptions;
  readonly #closed = new AbortController();
  readonly #credentials: Credentials;
  readonly #inFlight = new Set<(error: RequestError) => void>();
  readonly #agents = new Map<string, http.Agent>();

  constructor(target: Target, options: TransportOptions) {
    this.#target = target;
    this.#options = options;
    this.#credentials = new Credentials(target, this.#closed.signal);
  }

  get closed(): AbortSignal {
    return this.#closed.signal;
  }

  /** `timeoutMs` covers `consume` too, but not a login prompt; 0 waits forever. */
  async exchange<T>(request: HttpRequest, timeoutMs: number, consume: (response: HttpResponse) => Promise<T>) {
    const credential = await this.#credentials.get();
    const renewed = Symbol('renewed');
    const first = await this.#attempt<T | typeof renewed>(request, credential, timeoutMs, async (response) =>
      response.status === 401 && this.#credentials.reject(credential) ? renewed : consume(response),
    );
    return first === renewed ? this.#attempt(request, await this.#credentials.get(), timeoutMs, consume) : first;
  }

  close(): void {
    this.#closed.abort();
    for (const stop of this.#inFlight) stop(new RequestError('cancelled', 'cancelled'));
    for (const agent of this.#agents.values()) agent.destroy();
  }

  async #attempt<T>(
    request: HttpRequest,
    credential: Credential,
    timeoutMs: number,
    consume: (response: HttpResponse) => Promise<T>,
  ): Promise<T> {
    if (this.closed.aborted || request.signal?.aborted) throw new RequestError('cancelled', 'cancelled');
    const url = urlOf(this.#target.server, request);
    const startedAt = performance.now();
    const log = (outcome: string) =>
      this.#options.log?.(
        `${request.method} ${url.href} ${outcome} in ${Math.round(performance.now() - startedAt)} ms`,
      );

    let stop: (error: RequestError) => void = () => {};
    const stopped = new Promise<never>((_, reject) => {
      stop = reject;
    });
    const cancel = () => stop(new RequestError('cancelled', 'cancelled'));
    const giveUp = () => stop(new RequestError('timeout', `no answer within ${timeoutMs / 1000}s`));
    const timer = timeoutMs > 0 ? setTimeout(giveUp, timeoutMs) : undefined;
    request.signal?.addEventListener('abort', cancel);
    this.#inFlight.add(stop);
    let outgoing: http.ClientRequest | undefined;
    let incoming: http.IncomingMessage | undefined;
    try {
      const answered = new Promise<http.IncomingMessage>((resolve, reject) => {
        outgoing = this.#open(url, request, credential).on('response', resolve).on('error', reject);
      });
      incoming = await Promise.race([answered, stopped]);
      this.clock.learn(incoming.headers.date);
      log(String(incoming.statusCode));
      return await Promise.race([consume(toResponse(incoming)), stopped]);
    } catch (error) {
      const failure = classifyError(error);
      if (failure instanceof RequestError && failure.problem !== 'cancelled') log(failure.message);
      throw failure;
    } finally {
      clearTimeout(timer);
      request.signal?.removeEventListener('abort', cancel);
      this.#inFlight.delete(stop);
      if (!incoming?.readableEnded) outgoing?.destroy();
    }
  }

  #open(url: URL, { method, accept, body }: HttpRequest, credential: Credential): http.ClientRequest {
    const { cluster } = this.#target;
    const payload = body && JSON.stringify(body);
    const headers = {
      accept: accept ?? 'application/json',
      'user-agent': this.#options.userAgent,
      ...(!cluster['disable-compression'] && { 'accept-encoding': 'gzip' }),
      ...credential.headers,
      ...(payload && {
        'content-type': method === 'PATCH' ? 'application/merge-patch+json' : 'application/json',
        'content-length': Buffer.byteLength(payload),
      }),
    };
    const options = { ...credential.options, method, headers, agent: this.#agentFor(credential) };
    return (url.protocol === 'https:' ? https : http).request(url, options).end(payload);
  }

  /** A connection keeps the certificate it was opened with, so a rotated one needs a new pool. */
  #agentFor({ certificate, agent: fresh }: Credential): http.Agent {
    const agent = this.#agents.get(certificate) ?? fresh;
    this.#agents.set(certificate, agent);
    return agent;
  }
}

function urlOf(server: string, { path, query = {} }: HttpRequest): URL {
  const url = new URL(server + path);
  for (const [name, value] of Object.entries(query)) if (value) url.searchParams.set(name, value);
  return url;
}

function toResponse(incoming: http.IncomingMessage): HttpResponse {
  const seconds = Number.parseInt(incoming.headers['retry-after'] ?? '', 10);
  return {
    status: incoming.statusCode ?? 0,
    retryAfterMs: seconds >= 0 ? seconds * 1000 : undefined,
    // An error on either stream reaches whoever reads the last one.
    body:
      incoming.headers['content-encoding'] === 'gzip'
        ? pipeline(incoming, createGunzip({ chunkSize: GUNZIP_CHUNK_BYTES }), () => {})
        : incoming,
  };
}
