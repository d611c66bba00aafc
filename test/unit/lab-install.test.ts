import { execFileSync } from 'node:child_process';
import { createHash } from 'node:crypto';
import { once } from 'node:events';
import { mkdirSync, mkdtempSync, readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { createServer } from 'node:http';
import type { AddressInfo } from 'node:net';
import { tmpdir } from 'node:os';
import { basename, join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { ETCD_FOLDER, installFromReleases } from '../lab/servers/install.ts';

const sha256 = (content) => createHash('sha256').update(content).digest('hex');

/** Serves both projects' release layouts. Each program's content is its own name. */
async function serveReleases(damaged?: string) {
  const folder = mkdtempSync(join(tmpdir(), 'releases-'));
  mkdirSync(join(folder, ETCD_FOLDER));
  writeFileSync(join(folder, ETCD_FOLDER, 'etcd'), 'etcd');
  const archive = execFileSync('tar', ['-czf', '-', '-C', folder, ETCD_FOLDER]);
  const contentOf = (name: string) => {
    if (name === 'SHA256SUMS') return `${sha256('')}  other.tar.gz\n${sha256(archive)}  ${ETCD_FOLDER}.tar.gz\n`;
    if (name.endsWith('.sha256')) return sha256(basename(name, '.sha256'));
    if (name === damaged) return 'damaged';
    return name.endsWith('.tar.gz') ? archive : name;
  };
  const server = createServer((request, response) => response.end(contentOf(basename(request.url))));
  await once(server.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => {
    server.close();
    rmSync(folder, { recursive: true });
  });
  const url = `http://127.0.0.1:${(server.address() as AddressInfo).port}`;
  const cache = join(folder, 'cache');
  return { cache, install: () => installFromReleases(join(cache, 'bin'), { kubernetes: url, etcd: url }, 'linux') };
}

test('the lab installs its programs from release downloads', async () => {
  const { cache, install } = await serveReleases();
  await install();
  const installed = readdirSync(join(cache, 'bin')).map((name) => readFileSync(join(cache, 'bin', name), 'utf8'));
  expect(installed).toEqual(['etcd', 'kube-apiserver', 'kube-controller-manager', 'kube-scheduler', 'kubectl']);
});

test.each(['kubectl', `${ETCD_FOLDER}.tar.gz`])('a wrong checksum of %s leaves nothing installed', async (name) => {
  const { cache, install } = await serveReleases(name);
  await expect(install()).rejects.toThrow(`${name} has the checksum ${sha256('damaged')}`);
  expect(readdirSync(cache)).toEqual([]);
});
