import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { parseDuration } from '../../src/model/time.ts';
import { doctor } from '../../src/reconcile/inspect.ts';
import { openSnapshot } from '../../src/sources/snapshot/open.ts';
import { sharedPath } from '../shared-folder.ts';
import { requestFor } from './support/offline.ts';

const folder = sharedPath('captures');
const captures = folder ? readdirSync(folder, { withFileTypes: true }).filter((entry) => entry.isDirectory()) : [];

describe.skipIf(!folder)('captures of real controllers', () => {
  test.each(captures.map(({ name }) => name))('%s', async (name) => {
    const { args, must, quiet, keepNodes } = JSON.parse(readFileSync(join(folder, name, 'expected.json'), 'utf8'));
    const request = requestFor({ stuckAfterMs: parseDuration(args[args.indexOf('--stuck-after') + 1]) });
    const { findings } = await doctor(await openSnapshot(join(folder, name), process.stdin), request, {
      preflight: false,
    });

    const isFound = ({ check, names }) =>
      findings.some(
        (finding) =>
          finding.check === check && [finding.subject, ...finding.related].some((ref) => names.includes(ref.name)),
      );
    expect(must.filter((entry) => !isFound(entry))).toEqual([]);
    expect(findings.filter(({ severity, subject }) => severity !== 'info' && quiet.includes(subject.name))).toEqual([]);
    const deletions = findings
      .flatMap(({ actions }) => actions)
      .filter(({ action, risk }) => action === 'delete-node' && risk !== 'dangerous');
    expect(deletions.filter(({ target }) => keepNodes.includes(target.name))).toEqual([]);
  });
});
