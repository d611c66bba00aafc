import { execFile, spawnSync } from 'node:child_process';
import { createHash } from 'node:crypto';
import { existsSync, readFileSync } from 'node:fs';
import { homedir } from 'node:os';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { installAtomically } from '../lab/servers/install.ts';

const REQUIREMENTS = join(import.meta.dirname, 'requirements.txt');

/** The interpreter itself, since a version manager's shim needs the user's environment. Undefined without pip. */
export const PYTHON =
  spawnSync('python3', ['-c', 'import pip, sys; assert sys.version_info >= (3, 11); print(sys.executable)'], {
    encoding: 'utf8',
  }).stdout?.trim() || undefined;

/** Resolves to the folder for PYTHONPATH, whose `bin` has `aws` and `moto_server`. */
export async function installAws(): Promise<string> {
  const digest = createHash('sha256').update(PYTHON).update(readFileSync(REQUIREMENTS)).digest('hex').slice(0, 12);
  const cache = process.env.XDG_CACHE_HOME || join(homedir(), '.cache');
  const directory = join(cache, 'kubectl-machine-lab', `aws-${digest}`);
  if (existsSync(directory)) return directory;
  const install = ['-m', 'pip', 'install', '--quiet', '--no-deps', '--no-compile', '--requirement', REQUIREMENTS];
  await installAtomically(directory, (staging) => promisify(execFile)(PYTHON, [...install, '--target', staging]));
  return directory;
}
