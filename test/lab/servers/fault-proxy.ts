import { once } from 'node:events';
import type { IncomingMessage, ServerResponse } from 'node:http';
import { Agent, createServer, request } from 'node:https';
import type { AddressInfo } from 'node:net';
import { buffer } from 'node:stream/consumers';
import type { ApiServer } from './api-server.ts';

export const FAULTS = ['429', '500', '403', 'reset', 'cut', 'stall', 'lost-reply'] as const;

export type Fault = (typeof FAULTS)[number] | '401';

export interface Intercepted {
  method: string;
  url: string;
  authorization: string | undefined;
  /** Any change but an Event or a dry run. */
  isWrite: boolean;
}

export interface Interception {
  /** Runs before the request is forwarded, and says what goes wrong with it. */
  before?(request: Intercepted): Fault | void | Promise<Fault | void>;
  /** Runs once the server has answered, before the client hears of it. */
  after?(request: Intercepted, status: number): unknown;
  /** By how much the `Date` of each reply is ahead. */
  clockAheadMs?: number;
}

/** An HTTPS proxy in front of one of the lab's API servers. It passes credentials on, and ignores a path `prefix`. */
export async function startFaultProxy(target: ApiServer, interception: Interception, prefix = '') {
  const agent = new Agent({ ca: target.ca, keepAlive: true });
  async function handle(incoming: IncomingMessage, outgoing: ServerResponse) {
    const { method = 'GET', headers } = incoming;
    if (!incoming.url?.startsWith(prefix)) return void outgoing.writeHead(404).end();
    const url = incoming.url.slice(prefix.length);
    const body = await buffer(incoming);
    const seen = {
      method,
      url,
      authorization: headers.authorization,
      isWrite: method !== 'GET' && !/\/events\b|dryRun/.test(url),
    };
    const fault = await interception.before?.(seen);
    if (fault === 'stall') return;
    if (fault === 'reset') return void incoming.socket.destroy();
    if (Number(fault) >= 400) {
      const status = { kind: 'Status', code: Number(fault), message: `injected ${Number(fault)}` };
      return void outgoing
        .writeHead(status.code, fault === '429' ? { 'retry-after': '0' } : {})
        .end(JSON.stringify(status));
    }
    const upstream = request(target.url + url, { method, headers, agent }).end(body);
    upstream.on('error', () => outgoing.destroy());
    outgoing.on('close', () => outgoing.writableFinished || upstream.destroy());
    const [answer] = await once(upstream, 'response');
    answer.on('error', () => outgoing.destroy());
    await interception.after?.(seen, answer.statusCode);
    if (fault === 'lost-reply') return void incoming.socket.destroy();
    const date = new Date(Date.now() + (interception.clockAheadMs ?? 0)).toUTCString();
    outgoing.writeHead(answer.statusCode, { ...answer.headers, date }).flushHeaders();
    if (fault !== 'cut') return void answer.pipe(outgoing);
    answer.once('data', (chunk) =>
      outgoing.write(chunk.subarray(0, chunk.length >> 1), () => incoming.socket.destroy()),
    );
  }
  const server = createServer(
    { ...target.tls, noDelay: true },
    (incoming, outgoing) => void handle(incoming, outgoing).catch(() => outgoing.destroy()),
  );
  await once(server.listen(0, '127.0.0.1'), 'listening');
  return {
    url: `https://127.0.0.1:${(server.address() as AddressInfo).port}${prefix}`,
    async stop() {
      server.close().closeAllConnections();
      agent.destroy();
    },
  };
}
