import { spawnSync } from 'node:child_process';
import { cpSync, mkdirSync, mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { DIALECTS } from '../../src/dialects/index.ts';
import { MACHINE_KINDS } from '../../src/model/vendors.ts';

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

test("the linter refuses a vendor's name in code, outside its dialect and the tables", { timeout: 60_000 }, () => {
  const named = {
    'src/ui/kind.ts': "export const isMachine = (kind: string) => kind === 'NodeClaim';",
    'src/model/scheme.ts': 'export const MADE_UP = /\\bkubermatic:/;',
    'src/analysis/name.ts': 'export const isOnOpenShift = true;',
    'src/plan/sentence.ts': 'export const advice = (name: string) => `Ask Talos about ${name}.`;',
    'src/diagnosis/checks/rancher/silent.ts': 'export const silent = true;',
    'src/diagnosis/checks/advice.ts': "export const check = { find: () => ({ description: 'Restart Gardener.' }) };",
  };
  const allowed = {
    'src/dialects/karpenter/kinds.ts': "export const KIND = 'NodeClaim';",
    'src/model/vendors.ts': "export const SCHEMES = ['kubermatic'];",
    'src/analysis/comment.ts': "/** As Karpenter does. */\nexport const words = 'breaks capital laws';",
    'src/diagnosis/checks/manual.ts': "export const check = { explanation: { causes: ['Gardener keeps it.'] } };",
    'src/cli/help.ts': "export class Resync { static description = 'Gardener ignores annotations.'; }",
  };
  expect(refusedBy('vendors(names)', { ...named, ...allowed })).toEqual(Object.keys(named).sort());
});

test("the table of vendors has every dialect's word for a Machine", () => {
  expect(new Set(MACHINE_KINDS)).toEqual(new Set(DIALECTS.map(({ machineKind }) => machineKind.kind)));
});
