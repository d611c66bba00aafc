import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdtemp, rm, writeFile } from 'node:fs/promises';
import { constants, tmpdir } from 'node:os';
import { join } from 'node:path';
import { describeError } from '../../kube/errors.ts';
import type { Target } from '../../kube/kubeconfig.ts';
import { KUBECTL, oidcToken } from '../../kube/oidc.ts';
import { OperatorError } from '../../model/errors.ts';

/** Runs kubectl with a private kubeconfig that holds only this target, and resolves to its exit code. */
export async function runKubectl(target: Target, args: readonly string[]): Promise<number> {
  const folder = await mkdtemp(join(tmpdir(), 'kubectl-machine-'));
  try {
    const kubeconfig = join(folder, 'kubeconfig');
    await writeFile(kubeconfig, JSON.stringify(kubeconfigOf(await withoutRefreshToken(target))), { mode: 0o600 });
    const child = spawn(KUBECTL, args, {
      stdio: 'inherit',
      env: { ...process.env, KUBECONFIG: kubeconfig },
    });
    // This process has to outlive kubectl to remove the credentials.
    const forward = (signal: NodeJS.Signals) => child.kill(signal);
    process.on('SIGINT', forward).on('SIGTERM', forward).on('SIGHUP', forward);
    await once(child, 'exit').catch((error: unknown) => {
      throw new OperatorError(`Cannot run kubectl: ${describeError(error)}.`, { hint: 'Put kubectl on your PATH.' });
    });
    return child.exitCode ?? 128 + (child.signalCode ? constants.signals[child.signalCode] : 0);
  } finally {
    await rm(folder, { recursive: true, force: true });
  }
}

/** kubectl would save a refreshed login in the private file, and it would be lost with that. */
async function withoutRefreshToken(target: Target): Promise<Target> {
  if (target.user['auth-provider']?.name !== 'oidc') return target;
  const token = await oidcToken(target).catch((error: unknown) => {
    throw new OperatorError(`Cannot use context ${target.context}: ${describeError(error)}`, { hint: 'Log in again.' });
  });
  return { ...target, user: { ...target.user, 'auth-provider': undefined, token } };
}

function kubeconfigOf({ context: name, namespace, server, cluster, user }: Target): object {
  return {
    apiVersion: 'v1',
    kind: 'Config',
    'current-context': name,
    clusters: [{ name, cluster: { ...cluster, server } }],
    users: [{ name, user }],
    contexts: [{ name, context: { cluster: name, user: name, namespace } }],
  };
}
