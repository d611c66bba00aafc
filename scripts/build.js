// Bundles src/ into dist/. A command that runs meanwhile sees the old build or the new one, never half of either:
// chunks are named by their content and arrive before the entries that import them, each by an atomic rename.
import { mkdirSync, readdirSync, renameSync, rmSync, statSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { rolldown } from 'rolldown';
import config from '../rolldown.config.js';
import { licenceNotices } from './licence-notices.js';

const dist = join(config.cwd, config.output.dir);
/** A running command may still import a chunk of the build it started with. `--clean` keeps none, for packing. */
const keepReplacedMs = process.argv.includes('--clean') ? 0 : 15 * 60_000;

const startedAt = Date.now();
const bundle = await rolldown({
  ...config,
  onLog: (level, log, report) => report(log.code === 'UNRESOLVED_IMPORT' && isOurs(log.id) ? 'error' : level, log),
});
const { output } = await bundle.generate(config.output).catch((error) => {
  console.error(error.message);
  process.exit(1);
});
await bundle.close();

const files = new Map([
  ['THIRD-PARTY-NOTICES.txt', licenceNotices(output.flatMap((file) => file.moduleIds ?? []))],
  ...output
    .toSorted((a, b) => Number(a.isEntry ?? false) - Number(b.isEntry ?? false))
    .map((file) => [file.fileName, file.code ?? file.source]),
]);

mkdirSync(dist, { recursive: true });
for (const [name, content] of files) {
  const unfinished = join(dist, `.${name}.${process.pid}`);
  writeFileSync(unfinished, content);
  renameSync(unfinished, join(dist, name));
}
for (const name of readdirSync(dist).filter((found) => !files.has(found))) {
  const writtenAt = statSync(join(dist, name), { throwIfNoEntry: false })?.mtimeMs ?? 0;
  if (writtenAt < startedAt - keepReplacedMs) rmSync(join(dist, name), { recursive: true, force: true });
}

function isOurs(moduleId = '') {
  return !moduleId.includes('node_modules');
}
