import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import { text } from 'node:stream/consumers';
import pLimit, { type LimitFunction } from 'p-limit';
import * as v from 'valibot';
import { codeOf, describeError, RequestError } from './errors.ts';
import type { Target } from './kubeconfig.ts';
import type { ExecEntry } from './kubeconfig-file.ts';
import { whyPluginIsDenied } from './kuberc.ts';

const ExecCredential = v.object({
  apiVersion: v.string(),
  status: v.object({
    token: v.nullish(v.string()),
    clientCertificateData: v.nullish(v.string()),
    clientKeyData: v.nullish(v.string()),
    expirationTimestamp: v.nullish(v.string()),
  }),
});

type ExecStatus = v.InferOutput<typeof ExecCredential>['status'];

const turns = new Map<string, LimitFunction>();
/** A cloud's CLI takes a core and 100 MB. */
const withRoom = pLimit(8);

/**
 * Prompts would mix on the terminal, so plugins that get it take turns. So do runs of one command line: the first may
 * open a browser, and leaves a token in its cache for the others.
 */
export function runExecPlugin(exec: ExecEntry, target: Target, signal: AbortSignal): Promise<ExecStatus> {
  const interactive = exec.interactiveMode !== 'Never' && process.stdin.isTTY === true;
  const queue = interactive ? 'terminal' : JSON.stringify([exec.command, exec.args, exec.env]);
  const inTurn = turns.get(queue) ?? pLimit(1);
  turns.set(queue, inTurn);
  return inTurn(() => withRoom(() => run(exec, target, interactive, signal)));
}

/** Runs a credential plugin as client-go does: with KUBERNETES_EXEC_INFO, and the terminal for its prompts. */
async function run(exec: ExecEntry, target: Target, interactive: boolean, signal: AbortSignal): Promise<ExecStatus> {
  const failure = (what: string) => new RequestError('credentials', `the credential plugin ${exec.command} ${what}`);
  const denial = whyPluginIsDenied(exec.command);
  if (denial) throw failure(`is not run: ${denial}`);
  if (exec.interactiveMode === 'Always' && !interactive) throw failure('needs a terminal, and there is none');

  const spec = { interactive, cluster: exec.provideClusterInfo ? clusterInfo(target) : undefined };
  const child = spawn(exec.command, exec.args ?? [], {
    signal,
    stdio: [interactive ? 'inherit' : 'ignore', 'pipe', 'inherit'],
    env: {
      ...process.env,
      ...Object.fromEntries((exec.env ?? []).map(({ name, value }) => [name, value ?? ''])),
      KUBERNETES_EXEC_INFO: JSON.stringify({ apiVersion: exec.apiVersion, kind: 'ExecCredential', spec }),
    },
  });
  const [output] = await Promise.all([text(child.stdout), once(child, 'close')]).catch((error: unknown) => {
    const installHint = exec.installHint ? `. ${exec.installHint.trim()}` : '';
    throw failure(codeOf(error) === 'ENOENT' ? `is not installed${installHint}` : `failed: ${describeError(error)}`);
  });
  if (child.exitCode !== 0) throw failure(`exited with ${child.exitCode ?? child.signalCode}`);

  const parsed = v.safeParse(v.pipe(v.string(), v.parseJson(), ExecCredential), output);
  if (!parsed.success) throw failure('printed no ExecCredential');
  const { apiVersion, status } = parsed.output;
  if (apiVersion !== exec.apiVersion) throw failure(`answered in ${apiVersion}, not in ${exec.apiVersion}`);
  if (!status.token && !(status.clientCertificateData && status.clientKeyData)) {
    throw failure('gave neither a token nor a certificate');
  }
  return status;
}

function clusterInfo({ server, cluster }: Target): object {
  const { extensions, 'certificate-authority': caFile, ...fields } = cluster;
  return {
    ...fields,
    ...(caFile && { 'certificate-authority-data': readFileSync(caFile, 'base64') }),
    server,
    config: extensions?.find(({ name }) => name === 'client.authentication.k8s.io/exec')?.extension,
  };
}
