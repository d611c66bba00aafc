import { existsSync, mkdirSync, readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { homedir } from 'node:os';
import { join } from 'node:path';
import { cgroupsNamed, findHierarchies, type Hierarchy, removeCgroups } from './cgroups.ts';

export const CACHE = join(process.env.XDG_CACHE_HOME || join(homedir(), '.cache'), 'kubectl-machine-lab');

/** All that can outlive a sandbox. It is written down first, so that another process can remove it. */
export interface Run {
  directory: string;
  hierarchies: Hierarchy[];
  cgroupPrefix: string;
}

export const readRun = (directory: string): Run => JSON.parse(readFileSync(join(directory, 'run.json'), 'utf8'));

/** The run whose sandbox this process is in. */
export const enclosingRun = () => (process.env.LAB_SANDBOX ? readRun(process.env.LAB_SANDBOX) : undefined);

/** A run within a run, as in the tests of the sandbox, has names that the outer one removes too. */
const runsFolder = () => join(enclosingRun()?.directory ?? CACHE, 'runs');

export function createRun(): Run {
  const run = {
    directory: join(runsFolder(), String(process.pid)),
    hierarchies: findHierarchies(),
    cgroupPrefix: `${enclosingRun()?.cgroupPrefix ?? 'machine-lab.'}${process.pid}.`,
  };
  mkdirSync(run.directory, { recursive: true });
  writeFileSync(join(run.directory, 'run.json'), JSON.stringify(run));
  return run;
}

export async function removeRun(directory: string) {
  if (existsSync(join(directory, 'run.json'))) {
    const { hierarchies, cgroupPrefix } = readRun(directory);
    await removeCgroups(() => cgroupsNamed(hierarchies, cgroupPrefix));
  }
  rmSync(directory, { recursive: true, force: true, maxRetries: 5 });
}

/** For a run that was killed together with its janitor. */
export async function removeAbandonedRuns() {
  for (const pid of existsSync(runsFolder()) ? readdirSync(runsFolder()) : []) {
    if (Number(pid) === process.pid || !existsSync(`/proc/${pid}`)) await removeRun(join(runsFolder(), pid));
  }
}
