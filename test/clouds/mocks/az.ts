import { execFile } from 'node:child_process';
import { mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { LONG_AGO, type MockCloud, serveJson } from '../mock.ts';

const run = promisify(execFile);
const SUBSCRIPTION = '00000000-0000-4000-8000-000000000001';
const COMPUTE = `/subscriptions/${SUBSCRIPTION}/resourceGroups/Shop-RG/providers/Microsoft.Compute`;

/** A login service and a Resource Manager, registered as a cloud of their own. az talks to either only over TLS. */
export async function start(home: string): Promise<MockCloud> {
  const [key, cert] = [join(home, 'key.pem'), join(home, 'cert.pem')];
  const subject = ['-subj', '/CN=mock', '-addext', 'subjectAltName=IP:127.0.0.1'];
  await run('openssl', ['req', '-x509', '-newkey', 'rsa:2048', '-nodes', '-keyout', key, '-out', cert, ...subject]);
  const { origin, ...api } = await serveJson(
    (url, account, { method }) => {
      const { origin, pathname, searchParams } = url;
      if (pathname.endsWith('/openid-configuration')) {
        const issuer = `${origin}/adfs`;
        return [200, { issuer, authorization_endpoint: `${issuer}/authorize`, token_endpoint: `${issuer}/token` }];
      }
      if (pathname.endsWith('/token')) return [200, { access_token: 'token', token_type: 'Bearer', expires_in: 3600 }];
      if (pathname === '/subscriptions') {
        const subscription = { id: `/subscriptions/${SUBSCRIPTION}`, subscriptionId: SUBSCRIPTION, tenantId: 'adfs' };
        return [200, { value: [{ ...subscription, displayName: 'shop', state: 'Enabled' }] }];
      }
      if (method === 'DELETE') return [200, {}];
      if (account === 'refused') return [403, { error: { code: 'AuthorizationFailed', message: 'Not allowed.' } }];
      if (/\/virtualmachines\/vm-\d$/.test(pathname)) {
        return [404, { error: { code: 'ResourceNotFound', message: 'The Resource was not found.' } }];
      }
      if (account === 'wrong') return [200, { value: [] }];
      const machine = (name: string, power: string, cluster = 'shop') => ({
        id: `${COMPUTE}/virtualMachines/${name}`,
        name,
        ...(searchParams.has('statusOnly')
          ? { properties: { instanceView: { statuses: [{ code: 'ProvisioningState/succeeded' }, { code: power }] } } }
          : {
              tags: { [`sigs.k8s.io_cluster-api-provider-azure_cluster_${cluster}`]: 'owned' },
              properties: { timeCreated: LONG_AGO },
            }),
      });
      const [on, off] = ['PowerState/running', 'PowerState/deallocated'];
      if (searchParams.get('$skiptoken') === 'a+b=') {
        return [200, { value: [machine('vm-2', on), machine('vm-3', off), machine('vm-5', on)] }];
      }
      return [
        200,
        { value: [machine('vm-1', on), machine('vm-9', on, 'other')], nextLink: `${url.href}&%24skiptoken=a%2Bb%3D` },
      ];
    },
    { key: readFileSync(key, 'utf8'), cert: readFileSync(cert, 'utf8') },
  );

  const settings = join(home, '.azure');
  mkdirSync(settings);
  const endpoints = {
    resource_manager: `${origin}/`,
    management: origin,
    active_directory: `${origin}/adfs`,
    active_directory_resource_id: origin,
  };
  const lines = Object.entries(endpoints).map(([name, url]) => `endpoint_${name} = ${url}`);
  writeFileSync(join(settings, 'clouds.config'), ['[Mock]', 'profile = latest', ...lines].join('\n'));
  writeFileSync(join(settings, 'config'), '[cloud]\nname = Mock\n');
  // Without an entry here, its first run looks for updates.
  writeFileSync(join(settings, 'versionCheck.json'), JSON.stringify({ versions: { none: {} } }));
  const env = {
    REQUESTS_CA_BUNDLE: cert,
    AZURE_CORE_COLLECT_TELEMETRY: 'false',
    AZURE_CORE_INSTANCE_DISCOVERY: 'false',
    AZURE_CORE_SURVEY_MESSAGE: 'false',
  };
  await run('az', ['login', '--service-principal', '-u', 'app', '-p', 'secret', '--tenant', 'adfs'], {
    env: { ...process.env, ...env },
  });
  // Azure's CCM writes the resource group in lower case.
  const id = (digit: number) => `azure://${COMPUTE.replace('Shop-RG', 'shop-rg')}/virtualMachines/vm-${digit}`;
  return {
    ...api,
    ids: { witness: id(1), running: id(2), off: id(3), gone: id(4), leaked: `azure://${COMPUTE}/virtualMachines/vm-5` },
    confirm: ['--yes', '--no-wait'],
    env,
  };
}
