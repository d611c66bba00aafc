import { execFileSync } from 'node:child_process';
import { createHash } from 'node:crypto';
import { cpSync, mkdirSync, mkdtempSync, readFileSync, symlinkSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { build } from 'rolldown';
import { busybox } from './install.ts';

/** The one image. It sleeps unless told otherwise, so it is the pause image too. */
export const IMAGE = 'lab.example.com/tools:1';

const output = (command: string, ...args: string[]) => execFileSync(command, args, { encoding: 'utf8' });

let archive: Promise<string> | undefined;

/** Resolves to a file for `ctr images import`. */
export const imageArchive = () => (archive ??= buildImage());

/** Node.js and the servers are large, so pods mount them from the machine, and the image has only their libraries. */
async function buildImage() {
  const folder = mkdtempSync(join(tmpdir(), 'image-'));
  const root = join(folder, 'root');
  mkdirSync(join(root, 'bin'), { recursive: true });
  cpSync(busybox(), join(root, 'bin', 'busybox'));
  for (const applet of ['sh', 'sleep', 'mount', 'umount']) symlinkSync('busybox', join(root, 'bin', applet));
  for (const library of output('ldd', process.execPath).match(/\/\S+/g) ?? []) {
    cpSync(library, join(root, library), { dereference: true });
  }
  const input = join(import.meta.dirname, '..', 'storage', 'node-plugin.ts');
  await build({ input, platform: 'node', output: { file: join(root, 'node-plugin.mjs') } });

  output('tar', '-cf', join(folder, 'layer.tar'), '-C', root, '.');
  const digest = createHash('sha256')
    .update(readFileSync(join(folder, 'layer.tar')))
    .digest('hex');
  const config = {
    os: 'linux',
    architecture: process.arch === 'x64' ? 'amd64' : process.arch,
    config: { Env: ['PATH=/bin:/programs'], Cmd: ['sleep', '1000d'] },
    rootfs: { type: 'layers', diff_ids: [`sha256:${digest}`] },
  };
  const manifest = [{ Config: 'config.json', RepoTags: [IMAGE], Layers: ['layer.tar'] }];
  writeFileSync(join(folder, 'config.json'), JSON.stringify(config));
  writeFileSync(join(folder, 'manifest.json'), JSON.stringify(manifest));
  output('tar', '-cf', join(folder, 'image.tar'), '-C', folder, 'manifest.json', 'config.json', 'layer.tar');
  return join(folder, 'image.tar');
}
