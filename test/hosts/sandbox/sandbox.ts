import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { join } from 'node:path';
import { createRun, removeAbandonedRuns } from './run.ts';

export const BRIDGE = { name: 'lab0', network: '10.77.0', address: '10.77.0.1' };

const NAMESPACES = ['--net', '--mount', '--pid', '--mount-proc', '--kill-child'];

// The shell stays as PID 1, to reap orphans. Of all sysctls, only those of the new network can be written.
const PREPARE = `
  mount --bind /proc/sys/net /proc/sys/net
  mount --rbind /proc/sys /proc/sys
  mount -o remount,bind,ro /proc/sys
  ip link set lo up
  ip link add ${BRIDGE.name} address 02:00:00:00:00:01 type bridge
  ip address add ${BRIDGE.address}/24 dev ${BRIDGE.name}
  ip link set ${BRIDGE.name} up
  trap 'echo >&3' EXIT
  "$@" 3>&-`;

/**
 * Runs a command with a network, mounts and processes of its own, and resolves to its exit code. The kernel ends
 * all three with this process. The janitor removes what the kernel does not: cgroups and files.
 */
export async function runInSandbox(command: string[], signal?: AbortSignal) {
  await removeAbandonedRuns();
  if (signal?.aborted) return 1;
  const { directory } = createRun();
  const janitor = spawn(process.execPath, ['--import', 'tsx', join(import.meta.dirname, 'janitor.ts'), directory], {
    stdio: ['pipe', 'ignore', 'inherit'],
    detached: true,
  });
  const cleaned = once(janitor, 'exit');
  const unshare = ['unshare', ...NAMESPACES, 'sh', '-ec', PREPARE, 'sh', ...command];
  const sandbox = spawn('setpriv', ['--pdeathsig', 'KILL', ...unshare], {
    stdio: ['ignore', 'inherit', 'inherit', 'pipe'],
    env: { ...process.env, LAB_SANDBOX: directory, TMPDIR: directory },
  });
  signal?.addEventListener('abort', () => sandbox.kill('SIGKILL'));
  const exited = once(sandbox, 'exit');
  // PID 1 cannot end until the janitor has thawed every frozen host, so it says when the command is over.
  await Promise.race([exited, once(sandbox.stdio[3], 'data')]);
  janitor.stdin.end();
  const [code] = await exited;
  if ((await cleaned)[0] !== 0) throw new Error(`Could not clean up after ${directory}. The next run tries again.`);
  return code ?? 1;
}
