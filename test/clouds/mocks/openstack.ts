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
    if (url.pathname.endsWith('/tokens')) {
      if (account === 'refused') {
        return [401, { error: { code: 401, message: 'The request requires authentication.' } }];
      }
      return [201, { token: tokenFor(url.origin) }, { 'x-subject-token': 'token' }];
    }
    if (!url.pathname.includes('/servers')) {
      const links = [{ rel: 'self', href: url.href }];
      const [id, microversions] = url.pathname.includes('v3')
        ? ['v3.14']
        : ['v2.1', { version: '2.96', min_version: '2.1' }];
      return [200, { version: { id, status: 'CURRENT', links, ...microversions } }];
    }
    if (url.pathname.endsWith(uuid(5))) return [200, { server: second[2] }];
    if (!url.pathname.endsWith('/detail') && !url.pathname.endsWith('/servers')) {
      return [404, { itemNotFound: { code: 404, message: 'Instance could not be found.' } }];
    }
    if (account === 'wrong' || !url.pathname.startsWith('/RegionTwo')) return [200, { servers: [] }];
    if (url.searchParams.has('marker')) return [200, { servers: second }];
    const next = `${url.origin}${url.pathname}?marker=${uuid(9)}`;
    return [200, { servers: first, servers_links: [{ rel: 'next', href: next }] }];
  });
  const id = (digit: number) => `openstack://RegionTwo/${uuid(digit)}`;
  return {
    ...api,
    ids: { witness: id(1), running: id(2), off: id(3), gone: id(4), leaked: id(5) },
    env: {
      OS_AUTH_URL: `${origin}/v3`,
      OS_USER_ID: 'user',
      OS_PASSWORD: 'secret',
      OS_PROJECT_ID: 'shop',
      OS_REGION_NAME: 'RegionOne',
    },
  };
}

/** The instances are not in the operator's default region. */
function tokenFor(origin: string) {
  const service = (type: string, version: string) => ({
    type,
    endpoints: ['RegionOne', 'RegionTwo'].map((region) => ({
      interface: 'public',
      region_id: region,
      region,
      url: `${origin}/${region}/${version}`,
    })),
  });
  const domain = { id: 'default', name: 'Default' };
  return {
    methods: ['password'],
    expires_at: '2999-01-01T00:00:00Z',
    user: { id: 'user', name: 'user', domain },
    project: { id: 'shop', name: 'shop', domain },
    catalog: [service('compute', 'v2.1'), service('identity', 'v3'), service('image', 'v2')],
  };
}
