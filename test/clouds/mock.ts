import { once } from 'node:events';
import { createServer, type IncomingMessage, type ServerResponse } from 'node:http';
import { createServer as createTlsServer } from 'node:https';
import type { AddressInfo } from 'node:net';

type Environment = Record<string, string>;

/** A cloud on loopback, with one instance for each role. `gone` never existed, or was deleted. */
export interface MockCloud {
  ids: { witness: string; running: string; off: string; gone: string; leaked?: string };
  /** What points the CLI at it, and keeps the CLI from calling anywhere else. */
  env: Environment;
  /** Each makes the next calls go wrong in that way, and may return what the environment needs for it. */
  wrongAccount(): Environment | void | Promise<Environment>;
  refuse(): Environment | void;
  /** Keeps the delete command from prompting. */
  confirm?: string[];
  /** The requests that were not reads, where the mock can tell. */
  writes?: string[];
}

export type Account = 'right' | 'wrong' | 'refused';

type Handler = (
  url: URL,
  account: Account,
  request: IncomingMessage,
) => [status: number, body: unknown, headers?: object];

/** A JSON API that notes every request but reads and logins. */
export async function serveJson(handle: Handler, tls?: { key: string; cert: string }) {
  let account: Account = 'right';
  const writes: string[] = [];
  const listener = (request: IncomingMessage, response: ServerResponse) => {
    const url = new URL(request.url, origin);
    if (request.method !== 'GET' && !/\/tokens?$/.test(url.pathname)) writes.push(`${request.method} ${url.pathname}`);
    const [status, body, headers] = handle(url, account, request);
    response.writeHead(status, { 'content-type': 'application/json', ...headers }).end(JSON.stringify(body));
  };
  const server = (tls ? createTlsServer(tls, listener) : createServer(listener)).listen(0, '127.0.0.1');
  await once(server, 'listening');
  const origin = `${tls ? 'https' : 'http'}://127.0.0.1:${(server.address() as AddressInfo).port}`;
  return {
    origin,
    writes,
    wrongAccount: () => void (account = 'wrong'),
    refuse: () => void (account = 'refused'),
  };
}

export const LONG_AGO = '2020-01-01T00:00:00Z';
