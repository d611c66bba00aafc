import { type SpawnOptions, spawn } from 'node:child_process';
import { once } from 'node:events';
import { closeSync, mkdtempSync, openSync, readFileSync } from 'node:fs';
import { rm } from 'node:fs/promises';
import type { Socket } from 'node:net';
import { tmpdir } from 'node:os';
import { basename, join } from 'node:path';
import { until } from '../wait.ts';

// The kernel closes descriptor 3 however this process ends, SIGKILL included; the subshell then kills the child's group.
const TETHER = '(trap "" INT TERM HUP; read _ <&3; kill -s KILL -- -$$) </dev/null >/dev/null 2>&1 & exec "$@" 3<&-';

/** Spawns a child, in a process group of its own, that cannot outlive this process. */
export function spawnTethered(
  command: string,
  args: string[],
  options: Omit<SpawnOptions, 'stdio'> & { stdio: unknown[] },
) {
  const stdio = [...options.stdio, 'pipe'] as SpawnOptions['stdio'];
  const child = spawn('/bin/sh', ['-c', TETHER, 'sh', command, ...args], { ...options, stdio, detached: true });
  child.once('exit', () => child.stdio[3]?.destroy());
  return child;
}

export type Daemon = ReturnType<typeof startDaemon>;

/** Runs a server with its output in `log`. */
export function startDaemon(command: string, args: string[], log: string, env: Record<string, string> = {}) {
  const output = openSync(log, 'a');
  // A bare environment keeps the user's kubeconfig and proxies out. Less garbage collection halves the start-up.
  const child = spawnTethered(command, args, { stdio: ['ignore', output, output], env: { GOGC: '400', ...env } });
  closeSync(output);
  const exited = once(child, 'exit');
  const hasExited = () => child.exitCode !== null || child.signalCode !== null;
  return {
    pid: child.pid,
    /** Waits for `probe`, and fails with the end of the log if the server exits first. */
    async ready(probe: () => unknown) {
      await until(`${basename(command)} (see ${log})`, () => hasExited() || probe(), 170_000);
      if (hasExited()) throw new Error(`${basename(command)} exited:\n${readFileSync(log, 'utf8').slice(-2000)}`);
    },
    async stop() {
      child.kill('SIGKILL');
      await exited;
    },
  };
}

/** A temporary directory that is removed when this process ends, at the latest. */
export function scratchDirectory() {
  const path = mkdtempSync(join(tmpdir(), 'machine-lab-'));
  const janitor = spawn('/bin/sh', ['-c', 'read _; sleep 1; rm -rf "$0"', path], {
    stdio: ['pipe', 'ignore', 'ignore'],
    detached: true,
  });
  janitor.unref();
  (janitor.stdin as Socket).unref();
  return {
    path,
    async remove() {
      await rm(path, { recursive: true, force: true, maxRetries: 3 });
      janitor.kill('SIGKILL');
    },
  };
}
