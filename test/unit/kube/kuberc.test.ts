import { existsSync, mkdirSync, mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { expect, onTestFinished, test, vi } from 'vitest';
import { runExecPlugin } from '../../../src/kube/exec-plugin.ts';

const apiVersion = 'client.authentication.k8s.io/v1';
const HEADER = 'apiVersion: kubectl.config.k8s.io/v1beta1\nkind: Preference\n';
const DENY = `${HEADER}credentialPluginPolicy: DenyAll`;
const allow = (entry: string) => `${HEADER}credentialPluginPolicy: Allowlist\ncredentialPluginAllowlist: [{${entry}}]`;

/** Runs the plugin `login`, which is on PATH, under this kuberc. `HOME` in any argument is the scratch folder. */
async function logIn(kuberc: string | undefined, command = 'login', env = {}) {
  const home = mkdtempSync(join(tmpdir(), 'kuberc-'));
  onTestFinished(() => {
    vi.unstubAllEnvs();
    rmSync(home, { recursive: true });
  });
  const fill = (text: string) => text.replace('HOME', home);
  mkdirSync(join(home, '.kube'));
  if (kuberc !== undefined) writeFileSync(join(home, '.kube', 'kuberc'), fill(kuberc));
  const script = `#!/bin/sh\n: > '${home}/ran'\necho '${JSON.stringify({ apiVersion, status: { token: 't' } })}'\n`;
  for (const folder of [home, join(home, '.kube')]) writeFileSync(join(folder, 'login'), script, { mode: 0o755 });
  for (const [name, value] of Object.entries({ HOME: 'HOME', PATH: 'HOME', KUBERC: '', KUBECTL_KUBERC: '', ...env })) {
    vi.stubEnv(name, fill(value));
  }
  const exec = { apiVersion, command: fill(command), interactiveMode: 'Never' };
  const refusal = await runExecPlugin(exec, {}, new AbortController().signal).then(
    () => undefined,
    (error) => error.message,
  );
  return { refusal, ran: existsSync(join(home, 'ran')) };
}

test.each([
  ['there is no kuberc', undefined],
  ['the kuberc has no policy', `${HEADER}aliases: []`],
  ['a damaged kuberc has no policy', 'aliases: ['],
  ['all are allowed', `${HEADER}credentialPluginPolicy: AllowAll`],
  ['it is listed', allow('command: login')],
  ['it is listed in the older spelling', allow('name: login')],
  ['its path is listed', allow('command: HOME/login')],
  ['its name is listed, and the kubeconfig has its path', allow('command: login'), 'HOME/login'],
  ['kuberc is switched off', DENY, 'login', { KUBERC: 'off' }],
])('a credential plugin runs if %s', async (_, ...setting) => {
  expect(await logIn(...setting)).toEqual({ refusal: undefined, ran: true });
});

test.each([
  ['all are denied', /kuberc has credentialPluginPolicy: DenyAll/, DENY],
  ['the policy follows another document', /DenyAll/, `kind: Other\n---\n${DENY}`],
  ['the file was saved on Windows', /DenyAll/, `\ufeff${DENY.replaceAll('\n', '\r\n')}`],
  ['another is listed', /not in the credentialPluginAllowlist/, allow('command: other')],
  ['a namesake elsewhere is listed', /not in the/, allow('command: login'), 'HOME/.kube/login'],
  ['the policy is misspelt', /not a valid kuberc/, `${HEADER}credentialPluginPolicy: denyall`],
  ['a list has no policy', /without credentialPluginPolicy/, `${HEADER}credentialPluginAllowlist: [{name: login}]`],
  ['KUBERC names a missing file', /absent cannot be read/, undefined, 'login', { KUBERC: 'HOME/absent' }],
])('a credential plugin is not started if %s', async (_, reason, ...setting) => {
  expect(await logIn(...setting)).toEqual({ refusal: expect.stringMatching(reason), ran: false });
});
