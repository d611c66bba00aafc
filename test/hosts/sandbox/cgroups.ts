import { existsSync, mkdirSync, readdirSync, readFileSync, rmdirSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { until } from '../../lab/wait.ts';

export interface Hierarchy {
  /** Those of cgroup v1, as `mount -o` takes them. Empty for cgroup v2. */
  controllers: string;
  /** The cgroup in which each host gets its own. */
  parent: string;
}

const read = (...path: string[]) => readFileSync(join(...path), 'utf8').trim();

/** The mounted hierarchies that this process is in. */
export function findHierarchies(): Hierarchy[] {
  const mounts = read('/proc/mounts')
    .split('\n')
    .map((line) => line.split(' '));
  return read('/proc/self/cgroup')
    .split('\n')
    .flatMap((line) => {
      const [, controllers, own] = /^\d+:(.*?):(.*)$/.exec(line);
      const [, root] =
        mounts.find(([, , type, options]) =>
          controllers
            ? type === 'cgroup' && options.split(',').includes(controllers.split(',')[0])
            : type === 'cgroup2',
        ) ?? [];
      if (!root) return [];
      return [{ controllers, parent: (!controllers && delegatingAncestor(root, own)) || join(root, own) }];
    });
}

/** In v2, a cgroup that has processes passes no controllers on, and enabling any would change the machine. */
function delegatingAncestor(root: string, path: string): string | undefined {
  const enabled = read(root, path, 'cgroup.subtree_control').split(' ');
  if (['cpu', 'memory', 'pids'].every((controller) => enabled.includes(controller))) return join(root, path);
  return path === '/' ? undefined : delegatingAncestor(root, dirname(path));
}

/** Returns its path in each hierarchy. */
export function createCgroup(hierarchies: Hierarchy[], name: string) {
  return hierarchies.map(({ controllers, parent }) => {
    const path = join(parent, name);
    mkdirSync(path);
    // A cpuset of v1 takes no process until it has both.
    for (const file of controllers.includes('cpuset') ? ['cpuset.cpus', 'cpuset.mems'] : []) {
      writeFileSync(join(path, file), read(parent, file));
    }
    // On a busy machine a cgroup gets the time of one thread, and a host has several programs.
    if (controllers.split(',').includes('cpu')) writeFileSync(join(path, 'cpu.shares'), '4096');
    return path;
  });
}

export function setFrozen(cgroups: string[], isFrozen: boolean) {
  const states = { 'freezer.state': isFrozen ? 'FROZEN' : 'THAWED', 'cgroup.freeze': isFrozen ? '1' : '0' };
  for (const [file, state] of Object.entries(states)) {
    for (const path of cgroups.map((cgroup) => join(cgroup, file)).filter(existsSync)) writeFileSync(path, state);
  }
}

const childrenOf = (cgroup: string) =>
  readdirSync(cgroup, { withFileTypes: true })
    .filter((entry) => entry.isDirectory())
    .map(({ name }) => name);

const deepestFirst = (cgroup: string): string[] => [
  ...childrenOf(cgroup).flatMap((name) => deepestFirst(join(cgroup, name))),
  cgroup,
];

export const cgroupsNamed = (hierarchies: Hierarchy[], prefix: string) =>
  hierarchies
    .filter(({ parent }) => existsSync(parent))
    .flatMap(({ parent }) =>
      childrenOf(parent)
        .filter((name) => name.startsWith(prefix))
        .map((name) => join(parent, name)),
    );

/** For cgroups whose processes have been killed. In v1, a frozen process dies only once it is thawed. */
export async function removeCgroups(find: () => string[]) {
  await until('the processes of the hosts to end', () => {
    const all = find().flatMap(deepestFirst);
    setFrozen(all, false);
    for (const cgroup of all) rmdirSync(cgroup);
    return find().length === 0;
  });
}
