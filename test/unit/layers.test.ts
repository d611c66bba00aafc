import { spawnSync } from 'node:child_process';
import { cpSync, mkdirSync, mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';

const root = join(import.meta.dirname, '..', '..');

const wrong = {
  'src/model/up.ts': "export { a } from '../analysis/a.ts';",
  'src/diagnosis/dialect.ts': "import type { A } from '../dialects/a.ts'; export type B = A;",
  'src/diagnosis/io.ts': "export * from 'node:fs';",
  'src/clouds/write.ts': "export * from '../sources/a.ts';",
  'src/kube/model.ts': "export * from '../model/a.ts';",
  'src/cli/deep/lazy.ts': "export const load = () => import('../../sources/a.ts');",
  'src/ui/type.ts': "export type B = import('../reconcile/a.ts').A;",
  'src/sources/fixture.ts': "export * from '../../test/a.ts';",
  'src/helpers/new.ts': "export * from '../model/a.ts';",
};
const right = {
  'src/diagnosis/fine.ts': "export * from '../analysis/a.ts';",
  'src/sources/deep/fine.ts': "export * from '../../kube/a.ts'; export * from '../a.ts'; export * from 'node:fs';",
  'src/main.ts': "export * from './cli/a.ts';",
};

test('the linter refuses exactly the imports that cross the layers', { timeout: 60_000 }, () => {
  const project = mkdtempSync(join(tmpdir(), 'layers-'));
  onTestFinished(() => rmSync(project, { recursive: true }));
  for (const file of ['.oxlintrc.json', 'scripts/lint-layers.js', 'package.json']) {
    cpSync(join(root, file), join(project, file));
  }
  for (const [file, text] of Object.entries({ ...wrong, ...right })) {
    mkdirSync(dirname(join(project, file)), { recursive: true });
    writeFileSync(join(project, file), text);
  }

  const oxlint = join(root, 'node_modules/oxlint/bin/oxlint');
  const run = spawnSync(process.execPath, [oxlint, '--format=json', 'src'], { cwd: project, encoding: 'utf8' });

  expect(run.status).toBe(1);
  const refused = JSON.parse(run.stdout).diagnostics.filter(({ code }) => code === 'layers(imports)');
  expect(refused.map(({ filename }) => filename).sort()).toEqual(Object.keys(wrong).sort());
});
