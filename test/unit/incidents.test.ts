import { existsSync, readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { parseDuration } from '../../src/model/time.ts';
import { doctor } from '../../src/reconcile/inspect.ts';
import { openSnapshot } from '../../src/sources/snapshot/open.ts';
import { shortfalls } from '../expected.ts';
import { sharedPath } from '../shared-folder.ts';
import { requestFor } from './support/offline.ts';

/** Each folder in these is a snapshot with an expected.json. INCIDENTS names another such collection. */
const collections = process.env.INCIDENTS
  ? [[process.env.INCIDENTS, process.env.INCIDENTS]]
  : ['captures', 'incidents'].map((name) => [name, sharedPath(name)]);

for (const [title, parent] of collections) {
  const names = parent ? readdirSync(parent).filter((name) => existsSync(join(parent, name, 'expected.json'))) : [];

  describe.skipIf(!parent)(`${title}`, () => {
    test.each(names)('%s', async (name) => {
      const expected = JSON.parse(readFileSync(join(parent, name, 'expected.json'), 'utf8'));
      const { args = [], preflight = {} } = expected;
      const stuckAfterMs = args.includes('--stuck-after')
        ? parseDuration(args[args.indexOf('--stuck-after') + 1])
        : undefined;
      const source = await openSnapshot(join(parent, name), process.stdin);
      const report = await doctor(source, requestFor({ stuckAfterMs }), { preflight: false });
      const found = report.findings.map(({ check, subject, summary }) => `${check} ${subject.name}: ${summary}`);
      expect(shortfalls(report, expected), found.join('\n')).toEqual([]);

      for (const [machine, passes] of Object.entries(preflight)) {
        const { preflights } = await doctor(source, requestFor({ stuckAfterMs, names: [machine] }), {
          preflight: true,
        });
        expect(preflights[0].passed, JSON.stringify(preflights[0].items)).toBe(passes);
      }
    });
  });
}
