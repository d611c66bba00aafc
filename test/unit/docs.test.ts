import { existsSync, readdirSync, readFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { expect, test } from 'vitest';
import { generatedFiles } from '../../scripts/generated.ts';
import { CHECK_REFERENCE } from '../../src/reconcile/explain.ts';
import { doctor } from '../../src/reconcile/inspect.ts';
import { openSnapshot } from '../../src/sources/snapshot/open.ts';
import { styleFor } from '../../src/ui/style.ts';
import { findingsByCluster } from '../../src/ui/text/findings.ts';
import { requestFor } from './support/offline.ts';

const root = join(import.meta.dirname, '..', '..');
const read = (path: string) => readFileSync(join(root, path), 'utf8');

test.each(Object.entries(generatedFiles()))('%s is what `npm run generate` writes', (path, content) => {
  expect(read(path)).toBe(content);
});

test('the README promises no repair of a rollout or a cluster, whose checks offer none', () => {
  const stalls = CHECK_REFERENCE.filter(({ name }) => name === 'rollout-stalled' || name === 'cluster-stalled');
  expect(stalls.map(({ actions }) => actions)).toEqual([[], []]);
  expect(read('README.md')).not.toMatch(/repairs\s+(it|them|[^,.]*\b(rollout|cluster)s?)\b/);
});

test("the README's findings are what doctor prints", async () => {
  const report = await doctor(
    await openSnapshot(join(root, 'examples', 'stuck-fleet'), process.stdin),
    requestFor({ checks: ['volume-detach-stuck', 'drain-blocked'] }),
    {
      preflight: false,
    },
  );
  const style = styleFor({ isTTY: true, columns: 100 }, { NO_COLOR: '1' });
  expect(read('README.md')).toContain(
    findingsByCluster(report.findings, { style, now: report.takenAt, wide: false }).slice(2).join('\n'),
  );
});

const PAGES = [
  'README.md',
  'CHANGELOG.md',
  'CONTRIBUTING.md',
  'SECURITY.md',
  ...readdirSync(join(root, 'docs'), { recursive: true, encoding: 'utf8' })
    .filter((name) => name.endsWith('.md'))
    .map((name) => `docs/${name}`),
];

test.each(PAGES)('every file that %s names exists', (page) => {
  const links = [...read(page).matchAll(/\]\(([^)#:]+)(?:#[\w-]+)?\)/g)].map(([, path]) => [join(dirname(page), path)]);
  const sources = [...read(page).matchAll(/`([\w-]+\/[\w/-]+\.ts)`/g)].map(([, path]) => [
    path,
    `src/${path}`,
    `src/reconcile/${path}`,
  ]);
  expect([...links, ...sources].filter((places) => !places.some((path) => existsSync(join(root, path))))).toEqual([]);
});

const anchorsOf = (page: string) =>
  [...read(page).matchAll(/^#+ (.+)$/gm)].map(([, heading]) =>
    heading
      .toLowerCase()
      .replace(/[^\w -]/g, '')
      .replaceAll(' ', '-'),
  );

test.each(PAGES)('every heading that %s links to exists', (page) => {
  const broken = [...read(page).matchAll(/\]\(([^)#:]*)#([\w-]+)\)/g)].filter(
    ([, path, anchor]) => !anchorsOf(path ? join(dirname(page), path) : page).includes(anchor),
  );
  expect(broken.map(([link]) => link)).toEqual([]);
});
