import { LONG_AGO, type MockCloud, serveJson } from '../mock.ts';

const ZONE = 'europe-west1-b';

export async function start(): Promise<MockCloud> {
  const { origin, ...api } = await serveJson((url, account, { method }) => {
    const zone = `${url.origin}/compute/v1/projects/shop-prod/zones/${ZONE}`;
    const instance = (name: string, status: string, cluster = 'shop') => ({
      name,
      zone,
      status,
      selfLink: `${zone}/instances/${name}`,
      creationTimestamp: LONG_AGO,
      labels: { [`capg-cluster-${cluster}`]: 'owned' },
      scheduling: { automaticRestart: false },
      metadata: { items: [{ key: 'user-data', value: 'a bootstrap secret' }] },
    });
    if (method === 'DELETE' || url.pathname.includes('/operations/')) {
      return [200, { name: 'op', zone, status: 'DONE', operationType: 'delete', selfLink: `${zone}/operations/op` }];
    }
    if (/\/instances\/vm-\d$/.test(url.pathname)) {
      const message = `The resource '${url.pathname.replace('/compute/v1/', '')}' was not found`;
      return [404, { error: { code: 404, message, errors: [{ message, reason: 'notFound' }] } }];
    }
    if (account === 'wrong') return [200, { items: {} }];
    const page = (...instances: object[]) => ({ items: { [`zones/${ZONE}`]: { instances } } });
    if (!url.searchParams.has('pageToken')) {
      return [200, { ...page(instance('vm-1', 'RUNNING'), instance('vm-9', 'RUNNING', 'other')), nextPageToken: 'x' }];
    }
    // Only the second page fails, which gcloud would let pass with a warning.
    if (account === 'refused') return [429, { error: { code: 429, message: 'Rate Limit Exceeded' } }];
    return [200, page(instance('vm-2', 'RUNNING'), instance('vm-3', 'TERMINATED'), instance('vm-5', 'RUNNING'))];
  });
  const id = (digit: number) => `gce://shop-prod/${ZONE}/vm-${digit}`;
  return {
    ...api,
    ids: { witness: id(1), running: id(2), off: id(3), gone: id(4), leaked: id(5) },
    confirm: ['--quiet'],
    env: {
      CLOUDSDK_API_ENDPOINT_OVERRIDES_COMPUTE: `${origin}/compute/v1/`,
      CLOUDSDK_AUTH_DISABLE_CREDENTIALS: 'true',
      CLOUDSDK_CORE_CHECK_GCE_METADATA: 'false',
      CLOUDSDK_METRICS_ENVIRONMENT: 'test',
      CLOUDSDK_CORE_DISABLE_USAGE_REPORTING: 'true',
      CLOUDSDK_COMPONENT_MANAGER_DISABLE_UPDATE_CHECK: 'true',
    },
  };
}
