import { spawnSync } from 'node:child_process';
import { existsSync } from 'node:fs';
import { delimiter, join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { installAws, PYTHON } from '../../clouds/install.ts';
import { projectRoot } from '../../lab/global-setup.ts';
import { startProgram } from '../../lab/plugin.ts';
import { scratchDirectory } from '../../lab/servers/process.ts';

const SYSTEM_PATH = ['/usr/sbin', '/usr/bin', '/sbin', '/bin'];
/** These programs call out by themselves, so they get a network with nothing but loopback. */
const ISOLATE = ['--map-root-user', '--net', 'sh', '-c', 'ip link set lo up && exec "$@"', 'sh'];
const canIsolate =
  spawnSync('unshare', [...ISOLATE, 'true'], { env: { PATH: SYSTEM_PATH.join(delimiter) } }).status === 0;
const installed = process.env.LAB_CLOUD_CLIS?.split(delimiter) ?? [];

test.for([
  ['aws', /Unable to locate credentials/],
  ['govc', /Login failure/],
  ['az', /AuthorizationFailed/],
  ['gcloud', /Rate Limit Exceeded/],
  ['openstack', /401/],
  ['hcloud', /unauthorized/],
] as const)('the real %s, against a mock', { timeout: 280_000 }, async ([cli, refusal], { skip }) => {
  skip(!canIsolate, 'network namespaces are not available');
  const isInstalled = installed.some((folder) => existsSync(join(folder, cli)));
  skip(cli === 'aws' ? !PYTHON : !isInstalled, cli === 'aws' ? 'needs Python 3.11 and pip' : 'not in LAB_CLOUD_CLIS');
  const aws = cli === 'aws' ? await installAws() : undefined;
  const home = scratchDirectory();
  onTestFinished(() => home.remove());
  const path = [...installed, ...(aws ? [join(aws, 'bin')] : []), ...SYSTEM_PATH];

  const scenario = [process.execPath, '--import', 'tsx', 'test/clouds/scenario.ts', cli];
  const env = { HOME: home.path, PATH: path.join(delimiter), PYTHONPATH: aws };
  const { code, stdout, stderr } = await startProgram('unshare', [...ISOLATE, ...scenario], { env, cwd: projectRoot })
    .finished;

  expect(code, stderr).toBe(0);
  const { leaked, right, wrong, refused, writesBefore, writes } = JSON.parse(stdout);
  for (const state of ['running', 'off', 'gone']) {
    expect(right.orphans[state], stdout).toMatchObject({ state, source: cli });
    expect(wrong.orphans[state]).toMatchObject({ state: 'unknown', reason: expect.stringContaining('wrong account') });
    expect(refused.orphans[state]).toMatchObject({ state: 'unknown', reason: expect.stringMatching(refusal) });
  }
  expect(right.leaks.map(({ instance }) => instance.providerId)).toEqual(leaked ? [leaked] : []);
  // The scenario then ran the command that the finding printed.
  expect(writesBefore).toEqual([]);
  if (writes) expect(writes).toEqual([expect.stringMatching(new RegExp(`^DELETE .*/${leaked.split('/').at(-1)}$`))]);
});
