import { mkdtempSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { expectExit, startFleet } from '../lab/fixture.ts';
import { startProgram } from '../lab/plugin.ts';
import { startGate } from '../lab/servers/gate.ts';

async function setUp() {
  const fleet = await startFleet('kubermatic', { controller: false });
  const folder = mkdtempSync(join(fleet.lab.directory, 'contexts-'));
  const { url, ca, token } = fleet.server;
  const run = (contexts: Record<string, { server?: string; user?: object }>, command: string) => {
    const each = (part: string, valueOf) =>
      Object.entries(contexts).map(([name, one]) => ({ name, [part]: valueOf(one, name) }));
    const authority = { 'certificate-authority-data': Buffer.from(ca).toString('base64') };
    const config = {
      clusters: each('cluster', ({ server = url }) => ({ server, ...authority })),
      users: each('user', ({ user = { token } }) => user),
      contexts: each('context', (_, name) => ({ cluster: name, user: name, namespace: fleet.namespace })),
    };
    writeFileSync(join(folder, 'config'), JSON.stringify(config));
    const env = { ...fleet.env, KUBECONFIG: join(folder, 'config') };
    return startProgram('kubectl', ['machine', ...command.split(' ')], { env }).finished;
  };
  return { fleet, folder, token, run };
}

test('--all-contexts reports each cluster once, and says which contexts were not read', async () => {
  const { fleet, run } = await setUp();
  const [other, closed] = [
    fleet.own(await startGate(fleet.server.port)),
    fleet.own(await startGate(fleet.server.port)),
  ];
  await closed.stop();
  const contexts = {
    main: {},
    'main-again': {},
    other: { server: other.url },
    down: { server: closed.url },
    expired: { user: { token: 'old' } },
  };
  const { report } = await expectExit(4, run(contexts, 'list --all-contexts -o json'));
  expect(report.contexts.map(({ outcome }) => outcome)).toEqual(['not read', 'not read', 'read', 'duplicate', 'read']);
  expect(report.machines.map(({ context, machine }) => `${context} ${machine.name}`)).toEqual([
    'main cp-0',
    'other cp-0',
  ]);

  const { stdout } = await expectExit(0, run(contexts, 'doctor --contexts main,other'));
  expect(stdout).toMatch(/^other .* no problems$/m);
  expect((await expectExit(1, run(contexts, 'doctor --contexts main,mian'))).stderr).toMatch('no context "mian"');
  expect((await expectExit(2, run(contexts, 'list --all-contexts -o name'))).stderr).toMatch('-o name');
  expect((await expectExit(2, run(contexts, 'drain cp-0 --contexts main,other'))).stderr).toMatch('one context');
});

test('contexts that share a login run its credential plugin one after the other', async () => {
  const { folder, token, run } = await setUp();
  const apiVersion = 'client.authentication.k8s.io/v1';
  const reply = JSON.stringify({ apiVersion, kind: 'ExecCredential', status: { token } });
  const script = `echo begins >> ${folder}/log; sleep 0.2; echo ends >> ${folder}/log; echo '${reply}'`;
  const user = { exec: { apiVersion, command: 'sh', args: ['-c', script], interactiveMode: 'IfAvailable' } };
  await expectExit(0, run({ a: { user }, b: { user } }, 'list --all-contexts'));
  expect(readFileSync(join(folder, 'log'), 'utf8')).toBe('begins\nends\nbegins\nends\n');
});
