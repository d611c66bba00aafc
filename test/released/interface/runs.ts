import { spawnSync } from 'node:child_process';
import { join } from 'node:path';

/** What a script may run without a cluster. `fleet` is the example fleet as the release had it. */
export const COMMAND_LINES = [
  'doctor -A --from fleet -o json',
  'doctor -A --from fleet -o json --stuck-after 1h --fail-on error --only drain-blocked,orphan-node',
  'doctor md-0-x7k2p node/vm-09 --from fleet -o json',
  'doctor --preflight --from fleet -o json',
  'doctor md-0-n5v6z --from fleet -o json',
  'list --from fleet -o json',
  'orphans --from fleet -o json',
  'handoff --from fleet -o json',
  'repair --dry-run --from fleet -o json',
  'explain -o json',
  'doctor --from fleet -o name',
  'list --from fleet -o name',
  'doctor missing --from fleet',
  'doctor missing --from fleet --ignore-not-found -o name',
  'doctor --from nowhere',
  'doctor --no-such-flag',
  'repair --from fleet',
];

export function run(root: string, line: string) {
  const { status, stdout } = spawnSync(
    process.execPath,
    [join(root, 'bin', 'kubectl-machine.js'), ...line.split(' ')],
    {
      cwd: import.meta.dirname,
      encoding: 'utf8',
      env: {},
    },
  );
  return { code: status, output: line.includes('-o json') ? JSON.parse(stdout) : stdout };
}

/** Each command's flags, by what a caller can rely on. */
export function flagsOf(commands: Record<string, { flags: Record<string, any> }>) {
  const promised = ({ type, char, options, multiple, default: fallback }) => ({
    type,
    char,
    options,
    multiple,
    fallback,
  });
  const own = ({ flags }) =>
    Object.fromEntries(Object.entries<any>(flags).map(([name, flag]) => [name, promised(flag)]));
  return JSON.parse(
    JSON.stringify(Object.fromEntries(Object.entries(commands).map(([name, one]) => [name, own(one)]))),
  );
}
