// Writes release/kubectl-machine: the Node.js that runs this script, with the bundle inside it.
// --archive also packs it for krew.
import { execFileSync } from 'node:child_process';
import {
  chmodSync,
  copyFileSync,
  existsSync,
  mkdirSync,
  mkdtempSync,
  readFileSync,
  renameSync,
  rmSync,
  writeFileSync,
} from 'node:fs';
import { isBuiltin } from 'node:module';
import { join, resolve } from 'node:path';
import { parseArgs } from 'node:util';
import { inject } from 'postject';
import { rolldown } from 'rolldown';
import manifest from '../package.json' with { type: 'json' };
import config from '../rolldown.config.js';
import { licenceNotices } from './licence-notices.js';

/** Node.js looks for a script inside itself once this marker in its binary has been changed. */
const FUSE = 'NODE_SEA_FUSE_fce680ab2cc467b6e072b8b5df1996b2';
const IS_MAC = process.platform === 'darwin';

const { values } = parseArgs({
  options: { archive: { type: 'boolean' }, out: { type: 'string', default: 'release' } },
});
if (process.config.variables.node_shared) {
  console.error(`${process.execPath} needs a shared libnode, so it cannot stand alone. Use a build from nodejs.org.`);
  process.exit(1);
}

const out = resolve(values.out);
mkdirSync(out, { recursive: true });
const scratch = mkdtempSync(join(out, '.standalone-'));
const run = (command, ...args) => execFileSync(command, args, { cwd: scratch, stdio: 'pipe' });
try {
  const moduleIds = await bundle();
  await assemble();
  if (values.archive) pack(moduleIds);
  renameSync(join(scratch, manifest.name), join(out, manifest.name));
  console.log(`Wrote ${join(values.out, manifest.name)}`);
} finally {
  rmSync(scratch, { recursive: true, force: true });
}

/**
 * The executable takes one CommonJS script, and Ink has a top-level await. The first pass makes one module, in which
 * whatever is imported lazily, Ink included, becomes a function. The second pass can then make that CommonJS.
 */
async function bundle() {
  const first = await rolldown({ ...config, input: 'src/standalone.ts', plugins: [config.plugins, lazyBuiltins()] });
  const { output } = await first.write({ file: join(scratch, 'module.js'), format: 'esm', codeSplitting: false });
  const second = await rolldown({ cwd: scratch, input: './module.js', platform: 'node', external: config.external });
  await second.write({
    file: join(scratch, 'script.cjs'),
    format: 'cjs',
    minify: true,
    keepNames: true,
    dynamicImportInCjs: false,
  });
  return output[0].moduleIds;
}

/** Imports of Node's own modules would all move to the top of the script, where they double the time of `--help`. */
function lazyBuiltins() {
  const prefix = '\0builtin:';
  return {
    name: 'lazy-builtins',
    // The bundler's own code needs node:module before any of ours runs.
    resolveId: (id) => (isBuiltin(id) && id !== 'node:module' ? `${prefix}${id}` : undefined),
    load: (id) =>
      id.startsWith(prefix) ? `module.exports = process.getBuiltinModule('${id.slice(prefix.length)}');` : undefined,
  };
}

async function assemble() {
  const settings = { main: 'script.cjs', output: 'blob', useCodeCache: true, disableExperimentalSEAWarning: true };
  writeFileSync(join(scratch, 'settings.json'), JSON.stringify(settings));
  run(process.execPath, '--experimental-sea-config', 'settings.json');
  const executable = join(scratch, manifest.name);
  copyFileSync(process.execPath, executable);
  chmodSync(executable, 0o755);
  if (IS_MAC) run('codesign', '--remove-signature', executable);
  await inject(executable, 'NODE_SEA_BLOB', readFileSync(join(scratch, 'blob')), {
    sentinelFuse: FUSE,
    machoSegmentName: 'NODE_SEA',
  });
  if (IS_MAC) run('codesign', '--sign', '-', executable);
}

function pack(moduleIds) {
  const nodeLicence = ['LICENSE', 'share/doc/nodejs/LICENSE', 'share/doc/nodejs/copyright']
    .map((path) => resolve(process.execPath, '../..', path))
    .find(existsSync);
  if (!nodeLicence) {
    throw new Error(`The archive needs the licence of ${process.execPath}, and there is none beside it.`);
  }
  copyFileSync(nodeLicence, join(scratch, 'LICENSE-NODE'));
  copyFileSync(join(config.cwd, 'LICENSE'), join(scratch, 'LICENSE'));
  writeFileSync(join(scratch, 'THIRD-PARTY-NOTICES.txt'), licenceNotices(moduleIds));
  const platform = `${process.platform}-${process.arch === 'x64' ? 'amd64' : process.arch}`;
  const archive = join(out, `${manifest.name}-v${manifest.version}-${platform}.tar.gz`);
  run('tar', '-czf', archive, manifest.name, 'LICENSE', 'LICENSE-NODE', 'THIRD-PARTY-NOTICES.txt');
}
