import { type MockCloud, serveJson } from '../mock.ts';

const uuid = (digit: number) => `0000000${digit}-0000-4000-8000-000000000000`;

export async function start(): Promise<MockCloud> {
  const server = (digit: number, status: string, cluster = 'shop') => ({
    id: uuid(digit),
    name: `server-${digit}`,
    status,
    'OS-EXT-STS:task_state': null,
    metadata: { [`kubernetes.io-cluster-${cluster}`]: '1' },
    flavor: { id: '1', original_name: 'small' },
    image: '',
    addresses: {},
  });
  const first = [server(1, 'ACTIVE'), server(9, 'ACTIVE', 'other')];
  const second = [server(2, 'ACTIVE'), server(3, 'SHUTOFF'), server(5, 'ACTIVE')];
  const { origin, ...api } = await serveJson((url, account) => {
    if (!url.pathname.includes('/servers')) {
      const links = [{ rel: 'self', href: `${url.origin}/v2.1/` }];
      return [200, { version: { id: 'v2.1', status: 'CURRENT', version: '2.96', min_version: '2.1', links } }];
    }
    if (account === 'refused') return [401, { error: { code: 401, message: 'The request requires authentication.' } }];
    if (url.pathname.endsWith(uuid(5))) return [200, { server: second[2] }];
    if (account === 'wrong') return [200, { servers: [] }];
    if (url.searchParams.has('marker')) return [200, { servers: second }];
    const next = `${url.origin}${url.pathname}?marker=${uuid(9)}`;
    return [200, { servers: first, servers_links: [{ rel: 'next', href: next }] }];
  });
  const id = (digit: number) => `openstack://RegionOne/${uuid(digit)}`;
  return {
    ...api,
    ids: { witness: id(1), running: id(2), off: id(3), gone: id(4), leaked: id(5) },
    env: { OS_AUTH_TYPE: 'none', OS_ENDPOINT: `${origin}/v2.1` },
  };
}
