import { mkdtempSync, readFileSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { runExecPlugin } from '../../../src/kube/exec-plugin.ts';

const apiVersion = 'client.authentication.k8s.io/v1';
const REPLY = JSON.stringify({ apiVersion, status: { token: 't' } });

/** Runs each script as a credential plugin, all at once, and gives what they wrote to the file `log`. */
async function logOf(interactiveMode: string, ...scripts: string[]) {
  const folder = mkdtempSync(join(tmpdir(), 'plugins-'));
  const { isTTY } = process.stdin;
  process.stdin.isTTY = true;
  onTestFinished(() => {
    process.stdin.isTTY = isTTY;
    rmSync(folder, { recursive: true });
  });
  const run = (script: string) => {
    const exec = {
      apiVersion,
      interactiveMode,
      command: 'sh',
      args: ['-c', `cd ${folder}; ${script}; echo '${REPLY}'`],
    };
    return runExecPlugin(exec as any, {} as any, new AbortController().signal);
  };
  await Promise.allSettled(scripts.map(run));
  return readFileSync(join(folder, 'log'), 'utf8').split('\n').slice(0, -1);
}

test('plugins that may prompt run one at a time, also after one has failed', async () => {
  const prompt = (name: string) => `echo ${name} asks >> log; sleep 0.1; echo ${name} ends >> log`;
  expect(await logOf('IfAvailable', `${prompt('a')}; exit 1`, prompt('b'))).toEqual([
    'a asks',
    'a ends',
    'b asks',
    'b ends',
  ]);
});

test('different plugins that cannot prompt run side by side', async () => {
  expect(await logOf('Never', 'until [ -s log ]; do sleep 0.01; done; echo a >> log', 'echo b >> log')).toEqual([
    'b',
    'a',
  ]);
});
