import { execFileSync } from 'node:child_process';
import { once } from 'node:events';
import { mkdirSync, mkdtempSync, readFileSync, writeFileSync } from 'node:fs';
import { createServer, type IncomingMessage, type ServerResponse } from 'node:http';
import { type AddressInfo, connect, createServer as createTcpServer } from 'node:net';
import { join } from 'node:path';
import { text } from 'node:stream/consumers';
import { describe, expect, test } from 'vitest';
import { stringify } from 'yaml';
import { Client } from '../../src/kube/client.ts';
import { loadTarget } from '../../src/kube/kubeconfig.ts';
import { expectExit, startFleet } from '../lab/fixture.ts';
import { startProgram } from '../lab/plugin.ts';
import { startFaultProxy } from '../lab/servers/fault-proxy.ts';

async function setUp() {
  const fleet = await startFleet('kubermatic', { controller: false });
  const { url, ca, token } = fleet.server;
  const folder = mkdtempSync(join(fleet.lab.directory, 'config-'));
  const file = (name: string, content: string | Buffer, mode = 0o600) => {
    mkdirSync(join(folder, name, '..'), { recursive: true });
    writeFileSync(join(folder, name), content, { mode });
    return join(folder, name);
  };
  const config = ({ cluster = {}, user = { token } as object, name = 'main' } = {}) =>
    stringify({
      'current-context': name,
      clusters: [
        {
          name,
          cluster: { server: url, 'certificate-authority-data': Buffer.from(ca).toString('base64'), ...cluster },
        },
      ],
      users: [{ name, user }],
      contexts: [{ name, context: { cluster: name, user: name, namespace: fleet.namespace } }],
    });
  /** Both programs get the same environment and flags, and must list the same Machines, or both fail. */
  async function expectAsKubectl(paths: string[], { flags = [], env = {}, works = true } = {}) {
    const options = { env: { ...fleet.env, KUBECONFIG: paths.join(':'), ...env } };
    const theirs = await startProgram('kubectl', ['get', 'machines.cluster.k8s.io', '-o', 'name', ...flags], options)
      .finished;
    const ours = await startProgram('kubectl', ['machine', 'list', '-o', 'name', ...flags], options).finished;
    const expected = works ? [true, 'machine.cluster.k8s.io/cp-0\n'] : [false, ''];
    expect([theirs.code === 0, theirs.stdout], theirs.stderr).toEqual(expected);
    expect([ours.code === 0, ours.stdout], ours.stderr).toEqual(expected);
    return ours;
  }
  return { fleet, url, ca, token, folder, file, config, expectAsKubectl };
}

describe('as kubectl does', () => {
  test('the first of several files wins, and missing or empty ones are passed over', async () => {
    const { file, folder, config, expectAsKubectl } = await setUp();
    const [good, bad] = [file('good', config()), file('bad', config({ user: { token: 'wrong' } }))];
    const other = file('other', config({ name: 'other', user: { token: 'wrong' } }));
    await expectAsKubectl([join(folder, 'missing'), file('empty', ''), good, bad, other]);
    await expectAsKubectl([bad, good], { works: false });
    await expectAsKubectl([other, good], { works: false });
    await expectAsKubectl([other, good], { flags: ['--context', 'main'] });
    await expectAsKubectl([bad], { flags: ['--kubeconfig', good] });
    await expectAsKubectl([file('windows', Buffer.from(`\ufeff${config().replaceAll('\n', '\r\n')}`, 'utf16le'))]);
  });

  test('paths are relative to their file: the authority, a tokenFile and a client certificate', async () => {
    const { fleet, file, folder, ca, token, config, expectAsKubectl } = await setUp();
    file('sub/ca.crt', ca);
    file('sub/token', `${token}\n`);
    const cluster = { 'certificate-authority-data': undefined, 'certificate-authority': 'ca.crt' };
    await expectAsKubectl([file('sub/by-token', config({ cluster, user: { tokenFile: 'token' } }))]);
    const { cert, key } = fleet.server.clientAuthority;
    const request = [
      '-newkey',
      'rsa:2048',
      '-nodes',
      '-subj',
      '/O=system:masters/CN=by-certificate',
      '-keyout',
      'sub/client.key',
      '-out',
      'sub/client.crt',
    ];
    execFileSync(
      'openssl',
      ['req', '-x509', '-CA', cert, '-CAkey', key, '-addext', 'basicConstraints=CA:FALSE', ...request],
      { cwd: folder, stdio: 'ignore' },
    );
    await expectAsKubectl([
      file(
        'sub/by-certificate',
        config({ cluster, user: { 'client-certificate': 'client.crt', 'client-key': 'client.key' } }),
      ),
    ]);
  });

  test('tls-server-name, insecure-skip-tls-verify, and an authority that does not vouch for the server', async () => {
    const { fleet, file, config, expectAsKubectl } = await setUp();
    await expectAsKubectl([file('right', config({ cluster: { 'tls-server-name': 'kubernetes.default.svc' } }))]);
    await expectAsKubectl([file('wrong', config({ cluster: { 'tls-server-name': 'example.com' } }))], { works: false });
    await expectAsKubectl(
      [
        file(
          'other',
          config({
            cluster: { 'certificate-authority-data': Buffer.from(fleet.lab.management.ca).toString('base64') },
          }),
        ),
      ],
      { works: false },
    );
    await expectAsKubectl([
      file('skip', config({ cluster: { 'certificate-authority-data': undefined, 'insecure-skip-tls-verify': true } })),
    ]);
  });

  test("an intermediate authority is enough, and without one the system's store counts", async () => {
    const { fleet, file, folder, config, expectAsKubectl } = await setUp();
    const issue = (name: string, issuer?: string, ...extensions: string[]) => {
      const key = ['-newkey', 'ec', '-pkeyopt', 'ec_paramgen_curve:P-256', '-nodes', '-keyout', `${name}.key`];
      const signer = issuer ? ['-CA', `${issuer}.crt`, '-CAkey', `${issuer}.key`] : [];
      const more = extensions.flatMap((extension) => ['-addext', extension]);
      const options = { cwd: folder, stdio: 'ignore' } as const;
      execFileSync(
        'openssl',
        ['req', '-x509', '-subj', `/CN=${name}`, '-out', `${name}.crt`, ...key, ...signer, ...more],
        options,
      );
      return readFileSync(join(folder, `${name}.crt`), 'utf8');
    };
    const [root, intermediate] = [issue('root'), issue('intermediate', 'root')];
    issue('sibling', 'root');
    const cert = issue('server', 'intermediate', 'basicConstraints=CA:FALSE', 'subjectAltName=IP:127.0.0.1');
    const tls = { cert: cert + intermediate, key: readFileSync(join(folder, 'server.key'), 'utf8') };
    const front = fleet.own(await startFaultProxy({ ...fleet.server, tls }, {}));
    const trusting = (authority?: string) => {
      const cluster = {
        server: front.url,
        'certificate-authority-data': undefined,
        'certificate-authority': authority,
      };
      return [file('config', config({ cluster }))];
    };
    const store = { SSL_CERT_FILE: join(folder, 'root.crt') };

    await expectAsKubectl(trusting('intermediate.crt'));
    await expectAsKubectl(trusting('sibling.crt'), { env: store, works: false });
    await expectAsKubectl(trusting(), { works: false });
    await expectAsKubectl(trusting(), { env: store });
    await expectAsKubectl(trusting(), { env: { SSL_CERT_DIR: join(file('store/company.pem', root), '..') } });
  });

  test('impersonation, by flags and in the file', async () => {
    const { file, token, config, expectAsKubectl } = await setUp();
    const plain = file('plain', config());
    const { stderr } = await expectAsKubectl([plain], { flags: ['--as', 'nobody'], works: false });
    expect(stderr).toMatch(/forbidden: needs list on machines.cluster.k8s.io in namespace fleet-\d+/);
    await expectAsKubectl([plain], { flags: ['--as', 'nobody', '--as-group', 'a', '--as-group', 'system:masters'] });
    await expectAsKubectl([file('as', config({ user: { token, as: 'nobody', 'as-groups': ['system:masters'] } }))]);
  });

  test('a server with a path prefix', async () => {
    const { fleet, file, config, expectAsKubectl } = await setUp();
    const rancher = fleet.own(await startFaultProxy(fleet.server, {}, '/k8s/clusters/c-m-1'));
    await expectAsKubectl([file('config', config({ cluster: { server: `${rancher.url}/` } }))]);
  });

  test('proxy-url, over HTTP or SOCKS, and HTTPS_PROXY', async () => {
    const { fleet, file, config, expectAsKubectl } = await setUp();
    // Whatever they are asked for, both proxies connect to the lab. The name is one that only they can resolve.
    const tunnel = (socket) =>
      socket
        .on('error', () => {})
        .pipe(connect(fleet.server.port, '127.0.0.1').on('error', () => {}))
        .pipe(socket);
    const http = createServer().on('connect', (_, socket) => tunnel(socket.write('HTTP/1.1 200 OK\r\n\r\n') && socket));
    const socks = createTcpServer((socket) =>
      socket.once('data', () =>
        socket
          .once('data', () => tunnel(socket.write(Buffer.from([5, 0, 0, 1, 0, 0, 0, 0, 0, 0])) && socket))
          .write(Buffer.from([5, 0])),
      ),
    );
    const [httpPort, socksPort] = await Promise.all(
      [http, socks].map(async (server) => {
        fleet.own({ stop: () => server.close() });
        await once(server.listen(0, '127.0.0.1'), 'listening');
        return (server.address() as AddressInfo).port;
      }),
    );
    const behind = { server: 'https://lab.invalid:6443', 'tls-server-name': 'kubernetes.default.svc' };
    await expectAsKubectl([
      file('http', config({ cluster: { ...behind, 'proxy-url': `http://127.0.0.1:${httpPort}` } })),
    ]);
    await expectAsKubectl([
      file('socks', config({ cluster: { ...behind, 'proxy-url': `socks5://127.0.0.1:${socksPort}` } })),
    ]);
    await expectAsKubectl([file('env', config({ cluster: behind }))], {
      env: { HTTPS_PROXY: `127.0.0.1:${httpPort}` },
    });
  });

  test('a credential plugin is found beside the file, and gets the same information', async () => {
    const { file, folder, token, config, expectAsKubectl } = await setUp();
    const apiVersion = 'client.authentication.k8s.io/v1';
    file(
      'bin/login',
      `#!/bin/sh\necho "$KUBERNETES_EXEC_INFO" >> "$1"\necho '{"apiVersion":"${apiVersion}","kind":"ExecCredential","status":{"token":"'$TOKEN'"}}'\n`,
      0o700,
    );
    const exec = {
      apiVersion,
      command: './bin/login',
      args: [join(folder, 'calls')],
      env: [{ name: 'TOKEN', value: token }],
      interactiveMode: 'IfAvailable',
      provideClusterInfo: true,
    };
    await expectAsKubectl([file('config', config({ user: { exec } }))]);
    const [theirs, ...ours] = readFileSync(join(folder, 'calls'), 'utf8')
      .trim()
      .split(/\n+/)
      .map((line) => JSON.parse(line, (_, value) => value ?? undefined));
    expect(ours).toEqual([theirs]);

    const missing = { ...exec, command: 'no-such-login', installHint: 'Install it with brew.' };
    expect(
      (await expectAsKubectl([file('missing', config({ user: { exec: missing } }))], { works: false })).stderr,
    ).toContain('is not installed. Install it with brew.');
    expect(
      (
        await expectAsKubectl([file('always', config({ user: { exec: { ...exec, interactiveMode: 'Always' } } }))], {
          works: false,
        })
      ).stderr,
    ).toContain('needs a terminal');
  });
});

test('a credential plugin runs once more after a 401', async () => {
  const { fleet, file, folder, token, config } = await setUp();
  const apiVersion = 'client.authentication.k8s.io/v1beta1';
  const script = `#!/bin/sh\n[ -e "$0.calls" ] && TOKEN=${token}\necho run >> "$0.calls"\necho '{"apiVersion":"${apiVersion}","status":{"token":"'\${TOKEN:-expired}'"}}'\n`;
  const KUBECONFIG = file('config', config({ user: { exec: { apiVersion, command: file('login', script, 0o700) } } }));
  await expectExit(0, fleet.run('list', { env: { KUBECONFIG } }));
  expect(readFileSync(join(folder, 'login.calls'), 'utf8')).toBe('run\nrun\n');
});

describe('an expired OIDC token', () => {
  /** An issuer that honours each refresh token once. Its ID tokens are a ServiceAccount's, which the server accepts. */
  async function setUpLogin(refreshToken: string) {
    const { fleet, file, config } = await setUp();
    const kubectl = (args: string) =>
      execFileSync('kubectl', [...args.split(' '), '-n', fleet.namespace], { env: fleet.env, encoding: 'utf8' });
    kubectl('create serviceaccount login');
    kubectl(
      `create clusterrolebinding ${fleet.namespace} --clusterrole=cluster-admin --serviceaccount=${fleet.namespace}:login`,
    );
    const idToken = kubectl('create token login').trim();
    let refreshes = 0;
    async function answer(request: IncomingMessage, response: ServerResponse) {
      const reply = (status: number, body: object) =>
        response.writeHead(status, { 'content-type': 'application/json' }).end(JSON.stringify(body));
      if (request.method === 'GET') return reply(200, { token_endpoint: `http://${request.headers.host}/token` });
      const given = new URLSearchParams(await text(request)).get('refresh_token');
      if (given !== `refresh-${refreshes}`) return reply(400, { error: 'invalid_grant' });
      reply(200, { access_token: 'unused', id_token: idToken, refresh_token: `refresh-${++refreshes}` });
    }
    const issuer = createServer((request, response) => void answer(request, response));
    fleet.own({ stop: () => issuer.close() });
    await once(issuer.listen(0, '127.0.0.1'), 'listening');
    const login = {
      'idp-issuer-url': `http://127.0.0.1:${(issuer.address() as AddressInfo).port}`,
      'client-id': 'lab',
      'id-token': `e30.${Buffer.from('{"exp":1}').toString('base64url')}.c2ln`,
      'refresh-token': refreshToken,
    };
    const KUBECONFIG = file('config', config({ user: { 'auth-provider': { name: 'oidc', config: login } } }));
    return { run: (line: string) => fleet.run(line, { env: { KUBECONFIG } }), KUBECONFIG };
  }

  test.each(['list', 'workload kubermatic -- get nodes'])('is refreshed once, and saved: %s', async (line) => {
    const { run, KUBECONFIG } = await setUpLogin('refresh-0');
    await expectExit(0, run(line));
    await expectExit(0, run('list'));
    expect(readFileSync(KUBECONFIG, 'utf8')).toContain('refresh-token: refresh-1');
  });

  test('that cannot be refreshed asks for a new login', async () => {
    const { run } = await setUpLogin('revoked');
    const { stderr } = await expectExit(1, run('list'));
    expect(stderr).toMatch(/OIDC token has expired, and kubectl could not refresh it: .*invalid_grant.*\nLog in again/);
    expect(stderr).not.toContain('revoked');
  });
});

test("in a pod it uses the ServiceAccount, and follows its token's rotation", async () => {
  const { fleet, file, folder, ca, token } = await setUp();
  file('account/ca.crt', ca);
  file('account/namespace', 'own');
  file('account/token', 'expired');
  const env = {
    HOME: folder,
    KUBERNETES_SERVICE_HOST: '127.0.0.1',
    KUBERNETES_SERVICE_PORT: String(fleet.server.port),
  };
  const target = loadTarget({}, env, join(folder, 'account'));
  const client = new Client(target, { userAgent: 'test', log: undefined, requestTimeoutMs: 20_000 });
  await expect(client.get({ path: '/api/v1/nodes' })).rejects.toMatchObject({ status: 401 });
  file('account/token', token);
  expect([target.namespace, await client.get({ path: '/api/v1/nodes' })]).toMatchObject(['own', { kind: 'NodeList' }]);
  client.transport.close();
});

test('-v logs each request, and no credential', async () => {
  const fleet = await startFleet();
  const { stderr } = await expectExit(0, fleet.run('-v=9 doctor'));
  expect(stderr).toMatch(/^GET https:.*\/secrets\/shop-kubeconfig 200 in \d+ ms$/m);
  for (const { token } of [fleet.lab.management, fleet.lab.workload]) expect(stderr).not.toContain(token);
});

test.each([
  [
    'exec',
    (marker: string) => ({
      exec: { apiVersion: 'client.authentication.k8s.io/v1beta1', command: 'touch', args: [marker] },
    }),
  ],
  ['tokenFile', (marker: string) => ({ tokenFile: marker })],
  ['client-key', (marker: string) => ({ 'client-key': marker })],
])('a Secret whose kubeconfig has %s is not used', async (field, user) => {
  const { folder, config } = await setUp();
  const fleet = await startFleet();
  const marker = join(folder, 'marker');
  const value = Buffer.from(config({ user: user(marker) })).toString('base64');
  await fleet.management.patch(
    { apiVersion: 'v1', kind: 'Secret', metadata: { namespace: fleet.namespace, name: 'shop-kubeconfig' } },
    { data: { value } },
  );
  expect((await expectExit(3, fleet.run('doctor'))).stdout).toContain(
    `uses ${field}, but a kubeconfig from a Secret may hold inline credentials only`,
  );
  await expectExit(1, fleet.run('workload shop -- get nodes'));
  expect(() => readFileSync(marker)).toThrow(/ENOENT/);
  await expectExit(0, fleet.run(`doctor --workload-kubeconfig ${fleet.lab.workload.kubeconfig}`));
});
