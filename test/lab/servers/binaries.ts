import { accessSync, constants } from 'node:fs';
import { homedir } from 'node:os';
import { delimiter, dirname, join } from 'node:path';
import { installFromConda, installFromReleases, KUBERNETES_VERSION } from './install.ts';

const SERVERS = ['etcd', 'kube-apiserver', 'kube-controller-manager', 'kube-scheduler'] as const;

export type Binaries = Record<(typeof SERVERS)[number] | 'kubectl', string>;

export const labCache = (env = process.env) =>
  join(env.XDG_CACHE_HOME || join(homedir(), '.cache'), 'kubectl-machine-lab');

/** Looks in KUBEBUILDER_ASSETS, on PATH and in the lab's cache, and installs into that cache what is still missing. */
export async function findBinaries(env = process.env): Promise<Binaries> {
  const cache = join(labCache(env), KUBERNETES_VERSION);
  const path = (env.PATH ?? '').split(delimiter);
  const directories = [env.KUBEBUILDER_ASSETS ?? '', ...path, join(cache, 'conda', 'bin'), join(cache, 'releases')];
  const found = locate(directories);
  if (found) return found;

  const conda = ['micromamba', 'mamba', 'conda'].map((name) => which(name, path)).find(Boolean);
  console.error(`Installing Kubernetes ${KUBERNETES_VERSION} and etcd for the lab into ${cache}`);
  if (conda) await installFromConda(conda, join(cache, 'conda'));
  else await installFromReleases(join(cache, 'releases'));
  const installed = locate(directories);
  if (!installed) throw new Error(`${cache} lacks one of ${SERVERS.join(', ')} or kubectl. Remove it and try again.`);
  return installed;
}

function locate(directories: string[]): Binaries | undefined {
  // Where one directory has them all, they belong together.
  const complete = directories.filter((directory) => SERVERS.every((name) => which(name, [directory])));
  const servers = Object.fromEntries(SERVERS.map((name) => [name, which(name, [...complete, ...directories])]));
  if (!SERVERS.every((name) => servers[name])) return undefined;
  // A kubectl on PATH may be a vendor's wrapper, or of another version.
  const kubectl = which('kubectl', [dirname(servers['kube-apiserver']), ...directories]);
  return kubectl ? ({ ...servers, kubectl } as Binaries) : undefined;
}

export function which(name: string, directories: string[]) {
  return directories
    .filter(Boolean)
    .map((directory) => join(directory, name))
    .find(isExecutable);
}

function isExecutable(path: string) {
  try {
    accessSync(path, constants.X_OK);
    return true;
  } catch {
    return false;
  }
}
