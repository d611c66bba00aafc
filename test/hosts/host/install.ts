import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { unpackDebianPackages } from '../../lab/servers/debian.ts';
import { installFromConda, KUBERNETES_VERSION } from '../../lab/servers/install.ts';
import { CACHE } from '../sandbox/run.ts';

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

/** Fills the lab's cache. */
export async function installHostPrograms() {
  if (!existsSync(CONDA)) {
    console.error(`Installing Kubernetes ${KUBERNETES_VERSION} from conda-forge into ${CONDA}`);
    await installFromConda('micromamba', CONDA).catch(failWith('The kubelet and kubeadm are fetched with micromamba.'));
  }
  if (!existsSync(DEBIAN)) await unpackDebianPackages(PACKAGES, DEBIAN);
}
