import { once } from 'node:events';
import { createServer } from 'node:http';
import type { AddressInfo } from 'node:net';
import { describe, expect, onTestFinished, test } from 'vitest';
import { Client } from '../../../src/kube/client.ts';
import { KINDS } from '../../../src/model/kinds.ts';
import { CachedReader } from '../../../src/sources/cache/cached-reader.ts';
import { LiveApi } from '../../../src/sources/live/live-api.ts';

/** Replies that a real API server gives only under conditions that are hard to bring about. */
async function scripted(reply: (url: URL, nth: number) => [number, unknown, object?] | undefined) {
  const urls: URL[] = [];
  const server = createServer((request, response) => {
    urls.push(new URL(request.url, 'http://server'));
    const [status, body, headers] = reply(urls.at(-1), urls.length) ?? [];
    if (status) {
      response.writeHead(status, { ...headers }).end(typeof body === 'string' ? body : `${JSON.stringify(body)}\n`);
    }
  });
  const sockets = new Set();
  server.on('connection', (socket) => sockets.add(socket));
  await once(server.listen(0, '127.0.0.1'), 'listening');
  const target = {
    context: 'c',
    namespace: 'default',
    server: `http://127.0.0.1:${(server.address() as AddressInfo).port}`,
    cluster: {},
    user: {},
  };
  const connect = (requestTimeoutMs: number) => {
    const client = new Client(target, { userAgent: 'test', log: undefined, requestTimeoutMs });
    onTestFinished(() => client.transport.close());
    return new LiveApi(client);
  };
  onTestFinished(() => server.close().closeAllConnections());
  return { api: connect(20_000), connect, urls, sockets };
}

const page = (names: string[], metadata = {}) => ({
  metadata: { resourceVersion: '1', ...metadata },
  items: names.map((name) => ({ metadata: { name } })),
});
const status = (code: number, more = {}) => ({ kind: 'Status', code, message: 'no', ...more });
const namesIn = (read) => (read.read ? read.value.map(({ metadata }) => metadata.name) : read.cause);
const nodes = { kind: KINDS.node };

test('requests share one connection', async () => {
  const { api, sockets } = await scripted(() => [200, page([])]);
  for (let count = 0; count < 5; count++) await api.list(nodes);
  expect(sockets.size).toBe(1);
});

describe('a list', () => {
  test('starts over when its continue token has expired, and mixes in nothing older', async () => {
    const { api } = await scripted(
      (_, nth) =>
        [
          [200, page(['old'], { continue: 'a' })],
          [410, status(410)],
          [200, page(['x'], { continue: 'b' })],
          [200, page(['y'])],
        ][nth - 1] as any,
    );
    let firstPages = 0;
    expect(namesIn(await api.list({ ...nodes, onFirstPage: () => firstPages++ }))).toEqual(['x', 'y']);
    expect(firstPages).toBe(2);
  });

  test('is unread, not short, when a later page fails', async () => {
    const { api } = await scripted((_, nth) =>
      nth === 1 ? [200, page(['x'], { continue: 'a' })] : [500, status(500)],
    );
    expect(namesIn(await api.list(nodes))).toBe('failed');
  });

  test('is retried while the server throttles', async () => {
    const { api } = await scripted((_, nth) =>
      nth < 8 ? [429, 'slow down', { 'retry-after': '0' }] : [200, page(['x'])],
    );
    expect(namesIn(await api.list(nodes))).toEqual(['x']);
  });

  test('is not retried sooner than Retry-After says, nor after a timeout', async () => {
    const throttled = await scripted(() => [429, status(429), { 'retry-after': '600' }]);
    expect([namesIn(await throttled.api.list(nodes)), throttled.urls.length]).toEqual(['failed', 1]);
    const silent = await scripted(() => undefined);
    expect(namesIn(await silent.connect(200).list(nodes))).toBe('unreachable');
    expect(silent.urls.length).toBeLessThan(2);
  });

  test.each(['<html>Log in</html>', '{"items":[', '{}'])('is unread when the answer is %s', async (body) => {
    expect(namesIn(await (await scripted(() => [200, body])).api.list(nodes))).toBe('failed');
  });
});

test("only the API server's own 404 for that name means absent", async () => {
  const answers = [status(404, { details: { name: 'x' } }), status(404, { details: {} }), 'page not found'];
  const { api } = await scripted((_, nth) => [404, answers[nth - 1]]);
  for (const expected of [[], 'failed', 'failed']) {
    expect(namesIn(await api.list({ ...nodes, name: 'x' }))).toEqual(expected);
  }
});

test('a version that fails discovery hides no kind that another serves, and proves no kind absent', async () => {
  const { api } = await scripted(({ pathname }) => {
    if (pathname === '/apis') {
      return [200, { groups: [{ name: 'a.io', versions: [{ version: 'v2' }, { version: 'v1' }] }] }];
    }
    if (pathname === '/apis/a.io/v1') return [200, { resources: [{ name: 'as', kind: 'A', namespaced: true }] }];
    return pathname === '/apis/a.io/v1/as' ? [200, page(['x'])] : [503, status(503)];
  });
  const list = async (group: string, kind: string) => namesIn(await api.list({ kind: { group, kind } }));
  expect([await list('a.io', 'A'), await list('a.io', 'B'), await list('b.io', 'B')]).toEqual([
    ['x'],
    'unreachable',
    [],
  ]);
});

const caused = (reason: string) => ({ details: { causes: [{ reason }] } });
test.each([
  [404, { details: { name: 'p' } }, 'gone'],
  [409, {}, 'conflict'],
  [429, caused('DisruptionBudget'), 'budget'],
  [429, {}, 'busy'],
  [403, caused('NamespaceTerminating'), 'namespace-terminating'],
  [403, {}, 'forbidden'],
  [400, {}, 'rejected'],
  [500, { message: 'This pod has more than one PodDisruptionBudget' }, 'several-budgets'],
  [500, {}, 'uncertain'],
])('an eviction that gets %i %j is %s, and is sent once', async (code, more, failure) => {
  const { api, urls } = await scripted(() => [code, status(code, more), { 'retry-after': '0' }]);
  const reply = await api.write({
    verb: 'evict',
    target: { apiVersion: 'v1', kind: 'Pod', namespace: 'a', name: 'p' },
  });
  expect([reply, urls.length]).toMatchObject([{ failure }, 1]);
});

describe('a cache', () => {
  test('goes on from a bookmark, and lists again after a 410', async () => {
    const { api, urls } = await scripted(
      (_, nth) =>
        [
          [200, page(['old'])],
          [200, { type: 'BOOKMARK', object: { metadata: { resourceVersion: '7' } } }],
          [200, { type: 'ERROR', object: status(410) }],
          [200, page(['new'])],
        ][nth - 1] as any,
    );
    const cache = new CachedReader(api, () => {});
    await expect.poll(async () => namesIn(await cache.list(nodes)), { timeout: 10_000 }).toEqual(['new']);
    expect(urls.slice(0, 4).map(({ searchParams }) => searchParams.get('resourceVersion'))).toEqual([
      null,
      '1',
      '7',
      null,
    ]);
  });

  test('reads events that are indented over several lines', async () => {
    const added = (name: string) => JSON.stringify({ type: 'ADDED', object: { metadata: { name } } }, null, 1);
    const { api } = await scripted(
      (_, nth) =>
        [
          [200, page([])],
          [200, added('a') + added('b')],
        ][nth - 1] as any,
    );
    const cache = new CachedReader(api, () => {});
    await expect.poll(async () => namesIn(await cache.list(nodes)), { timeout: 10_000 }).toEqual(['a', 'b']);
  });

  test('polls where the role may list but not watch', async () => {
    let name = 'old';
    const { api } = await scripted(({ searchParams }) =>
      searchParams.has('watch') ? [403, status(403)] : [200, page([name])],
    );
    const cache = new CachedReader(api, () => {});
    expect(namesIn(await cache.list(nodes))).toEqual(['old']);
    name = 'new';
    await expect.poll(async () => namesIn(await cache.list(nodes)), { timeout: 10_000 }).toEqual(['new']);
  });
});

describe('a subresource', () => {
  const pod = { apiVersion: 'v1', kind: 'Pod', namespace: 'capi-system', name: 'manager-1' };
  const node = { apiVersion: 'v1', kind: 'Node', name: 'n' };
  const options = { container: 'manager', previous: true, tailLines: 0, limitBytes: 4096 };

  test('a log is read as text, with its options, and the cache asks once for each set of them', async () => {
    const { api, urls } = await scripted((_, nth) => [200, nth === 1 ? '{"msg":"one"}\ntwo\n' : '']);
    const cache = new CachedReader(api, () => {});
    expect(await cache.subresource(pod, 'log', options)).toEqual({ read: true, value: '{"msg":"one"}\ntwo\n' });
    await cache.subresource(pod, 'log', { tailLines: 0, ...options });
    expect(await cache.subresource(pod, 'log')).toEqual({ read: true, value: '' });
    expect(urls.map(({ pathname, search }) => pathname + search)).toEqual([
      '/api/v1/namespaces/capi-system/pods/manager-1/log?container=manager&previous=true&tailLines=0&limitBytes=4096',
      '/api/v1/namespaces/capi-system/pods/manager-1/log',
    ]);
  });

  test('JSON keeps its declared fields only, and another reply is no answer', async () => {
    const kubeletconfig = { enableControllerAttachDetach: false };
    const { api } = await scripted((_, nth) => [200, nth === 1 ? { kubeletconfig: { ...kubeletconfig, a: 1 } } : {}]);
    expect(await api.subresource(node, 'proxy/configz')).toEqual({ read: true, value: { kubeletconfig } });
    expect(await api.subresource(node, 'proxy/configz')).toMatchObject({ read: false, cause: 'failed' });
  });

  test('a refusal names the rule that is missing', async () => {
    const { api } = await scripted(() => [403, { kind: 'Status', message: 'User "u" cannot get resource "x"' }]);
    expect(await api.subresource(pod, 'log')).toMatchObject({
      reason: 'forbidden: needs get on pods/log in namespace capi-system',
    });
    expect(await api.subresource(node, 'proxy/configz')).toMatchObject({
      reason: 'forbidden: needs get on nodes/proxy cluster-wide',
    });
  });
});
