import { once } from 'node:events';
import { mkdirSync, symlinkSync } from 'node:fs';
import { delimiter, dirname, join } from 'node:path';
import { checkOutput } from '../schema.ts';
import { projectRoot } from './global-setup.ts';
import { spawnTethered } from './servers/process.ts';

export interface StartOptions {
  env?: Record<string, string | undefined>;
  input?: string;
  cwd?: string;
}

/** A folder for PATH with kubectl and the built plugin, under the names that kubectl looks for. */
export function installPlugin(directory: string, kubectl: string) {
  const bin = join(directory, 'bin');
  mkdirSync(bin, { recursive: true });
  for (const name of ['kubectl-machine', 'kubectl_complete-machine']) {
    symlinkSync(join(projectRoot, 'bin', `${name}.js`), join(bin, name));
  }
  symlinkSync(kubectl, join(bin, 'kubectl'));
  return bin;
}

/** Only what is listed here, so that neither the user's kubeconfig nor their proxies are ever used. */
export function environmentFor(bin: string, kubeconfig: string) {
  return {
    PATH: [bin, dirname(process.execPath), '/usr/bin', '/bin'].join(delimiter),
    HOME: dirname(bin),
    KUBECONFIG: kubeconfig,
    // A warning that only a later Node.js prints then shows on stderr with this one too.
    NODE_PENDING_DEPRECATION: '1',
  };
}

export type Started = ReturnType<typeof startProgram>;

export function startProgram(command: string, args: string[], { env, input = '', cwd }: StartOptions) {
  const child = spawnTethered(command, args, { env, cwd, stdio: ['pipe', 'pipe', 'pipe'] });
  const output = { stdout: '', stderr: '' };
  child.stdout.setEncoding('utf8').on('data', (chunk) => (output.stdout += chunk));
  child.stderr.setEncoding('utf8').on('data', (chunk) => (output.stderr += chunk));
  child.stdin.on('error', () => {}).end(input);
  const finished = once(child, 'close').then(() => ({
    code: child.exitCode ?? child.signalCode,
    ...output,
    /** Both streams, for a failing assertion to show. */
    text: output.stdout + output.stderr,
    get report() {
      return checkOutput(JSON.parse(output.stdout));
    },
  }));
  return {
    pid: child.pid,
    output,
    finished,
    /** What `watch` has printed so far. */
    events: () =>
      output.stdout
        .split('\n')
        .slice(0, -1)
        .map((line) => checkOutput(JSON.parse(line))),
    kill(signal: NodeJS.Signals) {
      child.kill(signal);
      return finished;
    },
  };
}
