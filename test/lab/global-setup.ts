import { execFile } from 'node:child_process';
import { fileURLToPath } from 'node:url';
import { promisify } from 'node:util';
import { findBinaries } from './servers/binaries.ts';

export const projectRoot = fileURLToPath(new URL('../..', import.meta.url));

/** Runs once before the workers start, so that they do not race to build or to install. */
export default async function setup() {
  await Promise.all([process.env.LAB_SKIP_BUILD ? undefined : build(), findBinaries()]);
}

async function build() {
  await promisify(execFile)('npm', ['run', 'build'], { cwd: projectRoot });
}
