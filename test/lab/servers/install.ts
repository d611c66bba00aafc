import { execFile } from 'node:child_process';
import { createHash } from 'node:crypto';
import { existsSync } from 'node:fs';
import { mkdir, mkdtemp, rename, rm, writeFile } from 'node:fs/promises';
import { dirname, join } from 'node:path';
import { promisify } from 'node:util';

const run = promisify(execFile);

export const KUBERNETES_VERSION = '1.34.3';
const ETCD_VERSION = '3.6.5';
const ARCH = process.arch === 'x64' ? 'amd64' : process.arch;
export const ETCD_FOLDER = `etcd-v${ETCD_VERSION}-linux-${ARCH}`;

const RELEASES = {
  kubernetes: `https://dl.k8s.io/release/v${KUBERNETES_VERSION}`,
  etcd: `https://github.com/etcd-io/etcd/releases/download/v${ETCD_VERSION}`,
};

export function installFromConda(client: string, directory: string) {
  const minor = KUBERNETES_VERSION.replace(/\.\d+$/, '');
  const packages = [`kubernetes-server=${minor}`, `kubernetes-client=${minor}`, 'etcd'];
  // The programs are self-contained, so the environment still works once it is moved.
  return installAtomically(directory, (staging) =>
    run(client, [
      'create',
      '--yes',
      '--quiet',
      '--prefix',
      staging,
      '--override-channels',
      '-c',
      'conda-forge',
      ...packages,
    ]),
  );
}

export async function installFromReleases(directory: string, releases = RELEASES, platform: string = process.platform) {
  if (platform !== 'linux') {
    throw new Error('Kubernetes releases its servers for Linux only. Install micromamba, or set KUBEBUILDER_ASSETS.');
  }
  await installAtomically(directory, async (staging) => {
    await mkdir(staging);
    for (const name of ['kube-apiserver', 'kube-controller-manager', 'kube-scheduler', 'kubectl']) {
      const url = `${releases.kubernetes}/bin/linux/${ARCH}/${name}`;
      const checksum = (await download(`${url}.sha256`)).toString();
      await writeFile(join(staging, name), await downloadVerified(url, checksum), { mode: 0o755 });
    }
    const checksums = (await download(`${releases.etcd}/SHA256SUMS`)).toString().split('\n');
    const checksum = checksums.find((line) => line.trim().endsWith(`${ETCD_FOLDER}.tar.gz`)) ?? '';
    const archive = join(dirname(staging), 'etcd.tar.gz');
    await writeFile(archive, await downloadVerified(`${releases.etcd}/${ETCD_FOLDER}.tar.gz`, checksum));
    await run('tar', ['-xzf', archive, '-C', staging, '--strip-components=1', `${ETCD_FOLDER}/etcd`]);
  });
}

/** An interrupted installation leaves nothing at `directory`, and of two at once the first to finish wins. */
export async function installAtomically(directory: string, fill: (staging: string) => Promise<unknown>) {
  await mkdir(dirname(directory), { recursive: true });
  const scratch = await mkdtemp(`${directory}-partial-`);
  try {
    await fill(join(scratch, 'staging'));
    await rename(join(scratch, 'staging'), directory).catch((error) => {
      if (!existsSync(directory)) throw error;
    });
  } finally {
    await rm(scratch, { recursive: true, force: true });
  }
}

async function downloadVerified(url: string, checksumLine: string) {
  const content = await download(url);
  const [expected] = checksumLine.trim().split(/\s/);
  const actual = createHash('sha256').update(content).digest('hex');
  if (actual !== expected) throw new Error(`${url} has the checksum ${actual}, but "${expected}" was published.`);
  return content;
}

async function download(url: string) {
  const advice = 'Install micromamba, or set KUBEBUILDER_ASSETS to a folder with the binaries.';
  const response = await fetch(url).catch((cause) => {
    throw new Error(`Could not reach ${url}. ${advice}`, { cause });
  });
  if (!response.ok) throw new Error(`${url} answered ${response.status}. ${advice}`);
  return Buffer.from(await response.arrayBuffer());
}
