import { LONG_AGO, type MockCloud, serveJson } from '../mock.ts';

export async function start(): Promise<MockCloud> {
  const server = (id: number, status: string, cluster = 'shop') => ({
    id,
    name: `server-${id}`,
    status,
    created: LONG_AGO,
    labels: { [`caph-cluster-${cluster}`]: 'owned' },
    public_net: { ipv4: { ip: '192.0.2.1' }, ipv6: { ip: '2001:db8::/64' } },
    server_type: { id: 1, name: 'cx22' },
    datacenter: { id: 1, name: 'fsn1-dc14', location: { id: 1, name: 'fsn1' } },
  });
  const pages = [
    [server(1, 'running'), server(9, 'running', 'other')],
    [server(2, 'running'), server(3, 'off'), server(5, 'running')],
  ];
  const { origin, ...api } = await serveJson((url, account) => {
    if (account === 'refused') return [401, { error: { code: 'unauthorized', message: 'unable to authenticate' } }];
    if (url.pathname.endsWith('/5')) return [200, { server: pages[1][2], action: { id: 1, status: 'success' } }];
    if (/\/\d$/.test(url.pathname)) return [404, { error: { code: 'not_found', message: 'server not found' } }];
    if (account === 'wrong' || url.searchParams.has('name')) return [200, { servers: [] }];
    const page = Number(url.searchParams.get('page') ?? 1);
    const pagination = { page, last_page: 2, next_page: page === 1 ? 2 : null };
    return [200, { servers: pages[page - 1], meta: { pagination } }];
  });
  return {
    ...api,
    ids: { witness: 'hcloud://1', running: 'hcloud://2', off: 'hcloud://3', gone: 'hcloud://4', leaked: 'hcloud://5' },
    env: { HCLOUD_ENDPOINT: origin, HCLOUD_TOKEN: 'x'.repeat(64) },
  };
}
