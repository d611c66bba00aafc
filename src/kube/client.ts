import { setMaxListeners } from 'node:events';
import { setTimeout as sleep } from 'node:timers/promises';
import type { V1Status } from '@kubernetes/client-node';
import { RequestError, StatusError } from './errors.ts';
import { parseJson } from './json.ts';
import type { Target } from './kubeconfig.ts';
import { isProtobuf, type Message, PROTOBUF, parseProtobuf } from './protobuf.ts';
import { STATUS } from './protobuf-messages.ts';
import { type HttpRequest, type HttpResponse, Transport, type TransportOptions } from './transport.ts';

export interface ClientOptions extends TransportOptions {
  readonly requestTimeoutMs: number;
}

export interface ObjectRequest extends HttpRequest {
  /** Prefers protobuf, and says what to read of it. */
  readonly message?: Message | undefined;
}

const MOST_THROTTLED_RETRIES = 10;
const MOST_FAULT_RETRIES = 3;
/** Far above a page of 500 of the largest objects seen in practice, and below what a string can hold. */
const LARGEST_REPLY_BYTES = 256 * 2 ** 20;

/** Requests to one API server. They reject with a StatusError or a RequestError. */
export class Client {
  readonly server: string;
  readonly requestTimeoutMs: number;
  readonly transport: Transport;

  constructor(target: Target, options: ClientOptions) {
    this.server = target.server;
    this.requestTimeoutMs = options.requestTimeoutMs;
    this.transport = new Transport(target, options);
    setMaxListeners(0, this.transport.closed);
  }

  /** Sends once: only the caller knows whether a write is safe to repeat. */
  async send<T>({ message, ...request }: ObjectRequest): Promise<T> {
    const accept = message ? `${PROTOBUF},application/json` : request.accept;
    const body = await this.#exchange({ ...request, accept }, this.requestTimeoutMs);
    const parsed = message && isProtobuf(body) ? parseProtobuf(body, message) : parseJson(body.toString());
    if (!parsed) throw new RequestError('broken', 'the reply was cut, or is not JSON');
    return parsed as T;
  }

  /** The reply is cut off after `mostBytes`. */
  async sendForText(request: HttpRequest, timeoutMs: number, mostBytes?: number): Promise<string> {
    return (await this.#exchange(request, timeoutMs, mostBytes)).toString();
  }

  #exchange(request: HttpRequest, timeoutMs: number, mostBytes?: number): Promise<Buffer> {
    return this.transport.exchange(request, timeoutMs, async (response) => {
      if (response.status >= 300) throw await statusErrorOf(response);
      return readBody(response, mostBytes);
    });
  }

  /** Retries throttling and passing faults. Never a timeout, so that a silent server costs one. */
  async get<T>(request: Omit<ObjectRequest, 'method'>): Promise<T> {
    const giveUpAt = performance.now() + (this.requestTimeoutMs || Infinity);
    for (let retries = 0; ; retries++) {
      try {
        return await this.send<T>({ ...request, method: 'GET' });
      } catch (error) {
        const waitMs = retryDelayMs(error, retries);
        if (waitMs === undefined || performance.now() + waitMs > giveUpAt) throw error;
        await sleep(waitMs, undefined, { signal: this.transport.closed }).catch(() => {});
      }
    }
  }
}

function retryDelayMs(error: unknown, retries: number): number | undefined {
  const status = error instanceof StatusError ? error.status : 0;
  const retryAfterMs = error instanceof StatusError ? error.retryAfterMs : undefined;
  if (retryAfterMs !== undefined && (status === 429 || status >= 500)) {
    return retries < MOST_THROTTLED_RETRIES ? retryAfterMs : undefined;
  }
  const passing = status === 429 || status >= 500 || (error instanceof RequestError && error.problem === 'broken');
  return passing && retries < MOST_FAULT_RETRIES ? 50 * 3 ** retries : undefined;
}

export async function statusErrorOf(response: HttpResponse): Promise<StatusError> {
  const bytes = await readBody(response);
  const body: V1Status | undefined = isProtobuf(bytes)
    ? { kind: 'Status', ...parseProtobuf(bytes, STATUS) }
    : parseJson(bytes.toString());
  return new StatusError(response.status, body?.kind === 'Status' ? body : undefined, response.retryAfterMs);
}

async function readBody({ body }: HttpResponse, mostBytes = Infinity): Promise<Buffer> {
  const chunks: Buffer[] = [];
  let bytes = 0;
  for await (const chunk of body as AsyncIterable<Buffer>) {
    bytes += chunk.length;
    if (bytes > LARGEST_REPLY_BYTES) throw new RequestError('broken', 'the reply is larger than 256 MiB');
    chunks.push(chunk);
    if (bytes >= mostBytes) break;
  }
  return Buffer.concat(chunks, bytes);
}
