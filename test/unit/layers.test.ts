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

/** The files in which the linter finds fault by that rule. */
function refusedBy(rule: string, files: Record<string, string>) {
  const project = mkdtempSync(join(tmpdir(), 'layers-'));
  onTestFinished(() => rmSync(project, { recursive: true }));
  for (const path of ['.oxlintrc.json', 'scripts', 'package.json']) {
    cpSync(join(root, path), join(project, path), { recursive: true });
  }
  for (const [file, text] of Object.entries(files)) {
    mkdirSync(dirname(join(project, file)), { recursive: true });
    writeFileSync(join(project, file), text);
  }

  const oxlint = join(root, 'node_modules/oxlint/bin/oxlint');
  const run = spawnSync(process.execPath, [oxlint, '--format=json', 'src'], { cwd: project, encoding: 'utf8' });

  expect(run.status).toBe(1);
  const refused = JSON.parse(run.stdout).diagnostics.filter(({ code }) => code === rule);
  return refused.map(({ filename }) => filename).sort();
}

test('the linter refuses exactly the imports that cross the layers', { timeout: 60_000 }, () => {
  expect(refusedBy('layers(imports)', { ...wrong, ...right })).toEqual(Object.keys(wrong).sort());
});

test('the linter refuses a cycle of imports, static or dynamic', { timeout: 60_000 }, () => {
  const files = {
    'src/cli/a.ts': "export * from './b.ts';",
    'src/cli/b.ts': "export * from './a.ts';",
    'src/cli/index.ts': "import {\n  load,\n} from './watch.ts';\nexport const all = [load];",
    'src/cli/watch.ts': "export const load = () => import('./shared/watching.ts');",
    'src/cli/shared/watching.ts': "export { all } from '../index.ts';",
    'src/cli/list.ts': "export type Flags = object;\nexport const load = () => import('./shared/listing.ts');",
    'src/cli/shared/listing.ts': "export type { Flags } from '../list.ts';\nexport * from '../a.ts';",
  };
  expect(refusedBy('import(no-cycle)', files)).toEqual(['src/cli/a.ts', 'src/cli/b.ts']);
  expect(refusedBy('layers(dynamic-cycles)', files)).toEqual(['src/cli/watch.ts']);
});
