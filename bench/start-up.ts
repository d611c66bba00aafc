import { execFileSync } from 'node:child_process';
import { mkdirSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { projectRoot } from '../test/lab/global-setup.ts';
import { environmentFor, installPlugin } from '../test/lab/plugin.ts';
import { findBinaries } from '../test/lab/servers/binaries.ts';
import { scratchDirectory } from '../test/lab/servers/process.ts';
import { describe, measure, report, sideBySide } from './measure.ts';

/** Both forms of the plugin are started by kubectl, so their times include kubectl's own. */
export async function startUp() {
  const directory = scratchDirectory();
  const { kubectl } = await findBinaries();
  const alone = join(directory.path, 'standalone');
  mkdirSync(alone);
  symlinkSync(kubectl, join(alone, 'kubectl'));
  execFileSync(process.execPath, ['scripts/standalone.js', '--out', alone], { cwd: projectRoot, stdio: 'ignore' });
  const installed = environmentFor(installPlugin(directory.path, kubectl), '/dev/null');

  for (const [form, env] of Object.entries({ 'npm package': installed, executable: { ...installed, PATH: alone } })) {
    const run =
      (...args: string[]) =>
      async () => ({ ...(await measure(env, args)), megabytes: 0 });
    const [help, commandHelp, version] = await sideBySide(
      21,
      run('machine', '--help'),
      run('machine', 'doctor', '--help'),
      run('version', '--client'),
    );
    const detail = `${describe(help)} against ${describe(version)}; doctor --help takes ${describe(commandHelp)}`;
    report(`--help of the ${form} / kubectl version --client`, help.seconds / version.seconds, 2, detail);
  }
  await directory.remove();
}
