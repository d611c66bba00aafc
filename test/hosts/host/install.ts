import { execFile } from 'node:child_process';
import { existsSync } from 'node:fs';
import { mkdir, readdir, writeFile } from 'node:fs/promises';
import { dirname, join } from 'node:path';
import { promisify } from 'node:util';
import { installAtomically, installFromConda, KUBERNETES_VERSION } from '../../lab/servers/install.ts';
import { CACHE } from '../sandbox/run.ts';

const run = promisify(execFile);

const PACKAGES = ['containerd', 'runc', 'containernetworking-plugins', 'busybox-static'];
const CONDA = join(CACHE, KUBERNETES_VERSION, 'conda');
const DEBIAN = join(CACHE, 'debian');

export const KUBERNETES_PROGRAMS = join(CONDA, 'bin');
export const PROGRAM_FOLDERS = [KUBERNETES_PROGRAMS, join(DEBIAN, 'usr', 'bin'), join(DEBIAN, 'usr', 'sbin')];
export const CNI_PLUGINS = join(DEBIAN, 'usr', 'lib', 'cni');

export const busybox = () => ['bin', 'usr/bin'].map((folder) => join(DEBIAN, folder, 'busybox')).find(existsSync);

const failWith = (advice: string) => (cause: Error) => {
  throw new Error(`${advice}\n${cause.message}`);
};

/** Fills the lab's cache. The packages are only unpacked, so nothing is installed or started on the machine. */
export async function installHostPrograms() {
  if (!existsSync(CONDA)) {
    console.error(`Installing Kubernetes ${KUBERNETES_VERSION} from conda-forge into ${CONDA}`);
    await installFromConda('micromamba', CONDA).catch(failWith('The kubelet and kubeadm are fetched with micromamba.'));
  }
  if (existsSync(DEBIAN)) return;
  console.error(`Unpacking ${PACKAGES.join(', ')} into ${DEBIAN}`);
  await installAtomically(DEBIAN, async (staging) => {
    const cwd = dirname(staging);
    await downloadPackages(cwd).catch(failWith('The packages are fetched with apt-get.'));
    const archives = (await readdir(cwd)).filter((name) => name.endsWith('.deb'));
    await mkdir(staging);
    await Promise.all(archives.map((archive) => run('dpkg', ['-x', archive, staging], { cwd })));
  });
}

/** With package lists of its own, since the machine's may be stale and are not ours to update. */
async function downloadPackages(cwd: string) {
  const settings = [
    `Dir::State::Lists "${cwd}/lists";`,
    `Dir::Cache "${cwd}";`,
    'Acquire::Languages "none";',
    '#clear APT::Update::Pre-Invoke;',
    '#clear APT::Update::Post-Invoke;',
    '#clear APT::Update::Post-Invoke-Success;',
  ];
  await mkdir(join(cwd, 'lists', 'partial'), { recursive: true });
  await writeFile(join(cwd, 'apt.conf'), settings.join('\n'));
  await run('apt-get', ['--config-file', 'apt.conf', 'update'], { cwd });
  await run('apt-get', ['--config-file', 'apt.conf', 'download', ...PACKAGES], { cwd });
}
