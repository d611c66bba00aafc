// Lets `npm test`, `npm run demo` and an install from a git URL work in a clone where nothing is installed yet.
import { spawnSync } from 'node:child_process';
import { existsSync } from 'node:fs';
import { fileURLToPath } from 'node:url';

const root = fileURLToPath(new URL('..', import.meta.url));

if (!existsSync(new URL('../node_modules/rolldown', import.meta.url))) {
  // npm passes its own settings down, and those of `npm install -g` would send this install to the global folder too.
  const flags = ['--global=false', '--location=project', `--prefix=${root}`, '--include=dev', '--dry-run=false'];
  const { status } = spawnSync('npm', ['ci', '--ignore-scripts', '--no-audit', '--no-fund', ...flags], {
    cwd: root,
    stdio: ['ignore', 2, 2],
    shell: process.platform === 'win32',
  });
  process.exitCode = status ?? 1;
}
