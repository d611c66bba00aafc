import { execFile } from 'node:child_process';
import { existsSync } from 'node:fs';
import { readdir } from 'node:fs/promises';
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
    await run('apt-get', ['download', ...PACKAGES], { cwd }).catch(
      failWith('The packages are fetched with apt-get, which may need `apt-get update` first.'),
    );
    for (const archive of await readdir(cwd)) await run('dpkg', ['-x', archive, staging], { cwd });
  });
}
