import { execFile } from 'node:child_process';
import { createHash } from 'node:crypto';
import { cpSync, existsSync, readFileSync, symlinkSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { promisify } from 'node:util';
import { gunzipSync } from 'node:zlib';
import { expect, onTestFinished, test } from 'vitest';
import { parse } from 'yaml';
import manifest from '../../package.json' with { type: 'json' };
import { startFleet } from '../lab/fixture.ts';
import { projectRoot } from '../lab/global-setup.ts';
import { environmentFor, startProgram } from '../lab/plugin.ts';
import { findBinaries } from '../lab/servers/binaries.ts';
import { scratchDirectory } from '../lab/servers/process.ts';
import { startInTerminal } from '../lab/terminal.ts';

const { name, version } = manifest;
const EXAMPLE = join(projectRoot, 'examples', 'stuck-fleet');

const run = (cwd: string, command: string, ...args: string[]) => promisify(execFile)(command, args, { cwd });

/** The working tree's own files, in a repository of their own, so that building there disturbs no other test. */
async function freshCopy() {
  const scratch = scratchDirectory();
  onTestFinished(() => scratch.remove());
  const copy = join(scratch.path, 'project');
  const files = (await run(projectRoot, 'git', 'ls-files', '--cached', '--others', '--exclude-standard')).stdout
    .trim()
    .split('\n');
  for (const file of files.filter((path) => existsSync(join(projectRoot, path)))) {
    cpSync(join(projectRoot, file), join(copy, file));
  }
  await run(
    copy,
    'sh',
    '-c',
    'git init -q && git add . && git -c user.name=test -c user.email=test@example.com commit -qm copy',
  );
  return { scratch: scratch.path, copy };
}

async function expectWorks(bin: string) {
  symlinkSync((await findBinaries()).kubectl, join(bin, 'kubectl'));
  const args = ['machine', 'doctor', '--from', EXAMPLE];
  const { code, text } = await startProgram('kubectl', args, {
    env: environmentFor(bin, '/dev/null'),
    cwd: dirname(bin),
  }).finished;
  expect([code, text]).toEqual([3, expect.stringContaining('orphan-node')]);
}

test("a release's package installs with npm, and its krew archive holds an executable that needs no Node.js", async () => {
  const { scratch, copy } = await freshCopy();
  symlinkSync(join(projectRoot, 'node_modules'), join(copy, 'node_modules'));
  await run(copy, 'npm', 'run', 'release', '--', '--base-url', 'https://example.com/v');
  const released = (file: string) => join(copy, 'release', file);

  await run(scratch, 'npm', 'install', '-g', '--prefix', join(scratch, 'npm'), released(`${name}-v${version}.tar.gz`));
  await expectWorks(join(scratch, 'npm', 'bin'));

  const [{ uri, sha256, bin }] = parse(readFileSync(released('machine.yaml'), 'utf8')).spec.platforms;
  const archive = released(uri.split('/').at(-1));
  expect(createHash('sha256').update(readFileSync(archive)).digest('hex')).toBe(sha256);
  await run(scratch, 'tar', '-xzf', archive);
  const [executable, completer] = [join(scratch, bin), join(scratch, 'kubectl_complete-machine')];
  symlinkSync(bin, completer);

  const fleet = await startFleet();
  const env = { PATH: '', KUBECONFIG: fleet.kubeconfig };
  const alone = (program: string, ...args: string[]) => startProgram(program, args, { env }).finished;
  expect(await alone(executable, 'doctor')).toMatchObject({
    code: 0,
    stderr: '',
    stdout: expect.stringContaining('1 Machine'),
  });
  expect(await alone(executable, 'doctor', '--from', EXAMPLE)).toMatchObject({ code: 3, stderr: '' });
  expect((await alone(completer, 'doctor', 'c')).stdout).toMatch(/^cp-0\n(.*\n)*:4\n$/m);

  const dashboard = fleet.own(startInTerminal(`env PATH= ${executable} watch`, fleet.env));
  await dashboard.shows(/1 Machine[^]*q quit/);

  const redacted = join(scratch, 'public.tar.gz');
  expect((await alone(executable, 'snapshot', redacted, '--redact')).text).toMatch(/gives\s+the\s+same\s+findings/);
  expect(gunzipSync(readFileSync(redacted)).toString()).not.toMatch(/shop|cp-0/);
  expect(await alone(executable, 'doctor', '--from', redacted)).toMatchObject({ code: 0 });
});

test('it installs from a git URL', async () => {
  const { scratch, copy } = await freshCopy();
  await run(
    scratch,
    'npm',
    'install',
    '-g',
    '--prefer-offline',
    '--prefix',
    join(scratch, 'npm'),
    `git+file://${copy}`,
  );
  await expectWorks(join(scratch, 'npm', 'bin'));
}, 240_000);
