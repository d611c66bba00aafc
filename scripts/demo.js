import { spawnSync } from 'node:child_process';
import { fileURLToPath } from 'node:url';

const FINDINGS_REMAIN = 3;
const cwd = fileURLToPath(new URL('..', import.meta.url));

for (const [example, ...command] of [
  ['eks', 'doctor'],
  ['stuck-fleet', 'doctor'],
  ['stuck-fleet', 'doctor', 'md-0-x7k2p'],
  ['stuck-fleet', 'repair', '--dry-run', '--only', 'lost-watch,orphan-node,attach-detach-unmanaged'],
]) {
  const args = [...command, '--from', `examples/${example}`];
  console.log(`\n$ kubectl machine ${args.join(' ')}`);
  const { status } = spawnSync(process.execPath, ['bin/kubectl-machine.js', ...args], { cwd, stdio: 'inherit' });
  if (status !== FINDINGS_REMAIN) process.exit(1);
}
