import { existsSync, readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { parseArgs } from 'node:util';
import { beforeEach, describe, expect, test, vi } from 'vitest';
import { parseDuration } from '../../src/model/time.ts';
import { doctor } from '../../src/reconcile/inspect.ts';
import { openStored } from '../../src/reconcile/open.ts';
import { reportJson } from '../../src/ui/json.ts';
import { shortfalls } from '../expected.ts';
import { sharedPath } from '../shared-folder.ts';
import { requestFor } from './support/offline.ts';

/** Each folder in these is a snapshot with an expected.json. */
const SETS = [
  // Recorded from real controllers.
  'captures',
  // Recorded, or rebuilt from public reports.
  'incidents',
  // Incidents with a second fault that could hide the first.
  'cases/hidden',
  // Where a controller does something other than one would assume.
  'cases/upstream',
  // Stalls that look like progress, or like another stall.
  'cases/stalls',
  // Recorded from real kubelets, with a CSI driver and etcd.
  'cases/hosts',
  // Causes that are only in a log or on a console, and healthy logs full of errors.
  'cases/logs',
  // No Machine API, somebody else's drain, a sick Node, a Node that an autoscaler keeps.
  'cases/nodes',
];

/** INCIDENTS names one such folder by its path, in place of all of them. */
const collections = process.env.INCIDENTS
  ? [[process.env.INCIDENTS, process.env.INCIDENTS]]
  : SETS.map((name) => [name, sharedPath(name)]);

/** Runs `doctor -A --from FOLDER ARGS`. An argument that is not known here fails the test. */
async function doctorOn(folder: string, args: string[]) {
  const { values, positionals } = parseArgs({
    args,
    allowPositionals: true,
    options: { 'stuck-after': { type: 'string' }, only: { type: 'string' }, 'check-instances': { type: 'boolean' } },
  });
  const instances = values['check-instances'] && { useCloudClis: true, command: undefined };
  const source = await openStored(folder, process.stdin, { instances, requestTimeoutMs: 0, verbosity: 0 } as any);
  const stuckAfterMs = values['stuck-after'] && parseDuration(values['stuck-after']);
  return ({ names = positionals, preflight = false } = {}) =>
    doctor(source, requestFor({ stuckAfterMs, names, checks: values.only?.split(',') ?? [] }), { preflight });
}

// With --check-instances, no cloud CLI of whoever runs the tests may start.
beforeEach(() => {
  vi.stubEnv('PATH', '/nonexistent');
  return () => vi.unstubAllEnvs();
});

for (const [title, parent] of collections) {
  const names = parent ? readdirSync(parent).filter((name) => existsSync(join(parent, name, 'expected.json'))) : [];

  describe.skipIf(!parent)(`${title}`, () => {
    test.each(names)('%s', async (name) => {
      const expected = JSON.parse(readFileSync(join(parent, name, 'expected.json'), 'utf8'));
      const { args = [], preflight = {}, explains = {}, secrets = [] } = expected;
      const run = await doctorOn(join(parent, name), args);
      const report = await run();
      const found = report.findings.map(({ check, subject, summary }) => `${check} ${subject.name}: ${summary}`);
      expect(shortfalls(report, expected), found.join('\n')).toEqual([]);
      for (const secret of secrets) expect(JSON.stringify(report)).not.toContain(secret);

      for (const [machine, passes] of Object.entries(preflight)) {
        const { preflights } = await run({ names: [machine], preflight: true });
        expect(preflights[0].passed, `${machine}: ${JSON.stringify(preflights[0].items)}`).toBe(passes);
      }
      for (const [subject, patterns] of Object.entries<string[]>(explains)) {
        const json = JSON.stringify(reportJson(await run({ names: [subject] })));
        for (const pattern of patterns) expect(json).toMatch(new RegExp(pattern, 'i'));
      }
    });
  });
}
