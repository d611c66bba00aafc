import { mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { onTestFinished, vi } from 'vitest';
import { Clouds } from '../../../src/clouds/clouds.ts';
import type { InstanceSource } from '../../../src/model/instance.ts';
import { doctor } from '../../../src/reconcile/inspect.ts';
import type { Fleet } from '../../builders/fleet.ts';
import type { Raw } from '../../builders/object.ts';
import { requestFor, sourceOf } from '../support/offline.ts';

/** A cloud in memory. `states` is by the name in `aws:///ZONE/i-NAME`, and the zone is the scope. */
export function cloudWith(states: Raw, otherwise = 'running'): InstanceSource {
  const answer = (providerId: string) => {
    const state = states[providerId.replace(/.*\/i-/, '')] ?? otherwise;
    const scope = providerId.replace(/[^/]*$/, '');
    return { providerId, source: 'cloud', scope, ...(typeof state === 'string' ? { state } : state) };
  };
  return { ask: async ({ about, witnesses }) => ({ answers: [...about, ...witnesses].map(answer) }) };
}

export function diagnoseWith(fleet: Fleet, instances: InstanceSource | undefined, selection: Raw = {}) {
  return doctor({ ...sourceOf(fleet), instances }, requestFor(selection), { preflight: false });
}

export const offersOf = ({ actions }: Raw) => actions.map(({ action, risk }) => `${action}:${risk}`);

/** Makes a shell script the only program on PATH. Its body can print `$DIR/reply`. */
export function fakeProgram(name: string, body: string | object) {
  const directory = mkdtempSync(join(tmpdir(), 'clouds-'));
  onTestFinished(() => {
    vi.unstubAllEnvs();
    rmSync(directory, { recursive: true });
  });
  const [path, log] = [join(directory, name), join(directory, 'calls')];
  writeFileSync(join(directory, 'reply'), JSON.stringify(body));
  writeFileSync(log, '');
  const script = typeof body === 'string' ? body : 'cat "$DIR/reply"';
  writeFileSync(path, `#!/bin/sh\nPATH=/usr/bin:/bin DIR='${directory}'\necho "$*" >> "$DIR/calls"\n${script}\n`, {
    mode: 0o755,
  });
  vi.stubEnv('PATH', directory);
  return { path, calls: () => readFileSync(log, 'utf8').split('\n').slice(0, -1) };
}

export function clouds(options: Raw = {}) {
  const opened = new Clouds({ useCloudClis: !options.command, command: undefined, timeoutMs: 0, ...options });
  onTestFinished(() => opened.close());
  return opened;
}

/** What the source says, before the witness rule. */
export async function answersOf(source: InstanceSource, about: string[], management?) {
  return (await source.ask({ cluster: 'default/shop', about, witnesses: [], listTagged: false }, management)).answers;
}
