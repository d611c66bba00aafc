import { execFile } from 'node:child_process';
import { createHash } from 'node:crypto';
import { cpSync, existsSync, mkdirSync, readFileSync, symlinkSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { promisify } from 'node:util';
import { expect, onTestFinished, test } from 'vitest';
import { parse } from 'yaml';
import { projectRoot } from '../lab/global-setup.ts';
import { environmentFor, startProgram } from '../lab/plugin.ts';
import { findBinaries } from '../lab/servers/binaries.ts';
import { scratchDirectory } from '../lab/servers/process.ts';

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
  const args = ['machine', 'doctor', '--from', join(projectRoot, 'examples', 'stuck-fleet')];
  const { code, text } = await startProgram('kubectl', args, {
    env: environmentFor(bin, '/dev/null'),
    cwd: dirname(bin),
  }).finished;
  expect([code, text]).toEqual([3, expect.stringContaining('orphan-node')]);
}

test('the release archive works through npm install -g, and as krew would unpack it', async () => {
  const { scratch, copy } = await freshCopy();
  symlinkSync(join(projectRoot, 'node_modules'), join(copy, 'node_modules'));
  await run(copy, 'npm', 'run', 'release', '--', '--base-url', 'https://example.com/v');
  const [{ uri, sha256, bin }] = parse(readFileSync(join(copy, 'release', 'machine.yaml'), 'utf8')).spec.platforms;
  const archive = join(copy, 'release', uri.split('/').at(-1));
  expect(createHash('sha256').update(readFileSync(archive)).digest('hex')).toBe(sha256);

  await run(scratch, 'npm', 'install', '-g', '--prefix', join(scratch, 'npm'), archive);
  await expectWorks(join(scratch, 'npm', 'bin'));

  mkdirSync(join(scratch, 'krew'));
  await run(scratch, 'tar', '-xzf', archive);
  symlinkSync(join(scratch, 'package', bin), join(scratch, 'krew', 'kubectl-machine'));
  await expectWorks(join(scratch, 'krew'));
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
