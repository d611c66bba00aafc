import { environmentFor, installPlugin } from '../test/lab/plugin.ts';
import { findBinaries } from '../test/lab/servers/binaries.ts';
import { scratchDirectory } from '../test/lab/servers/process.ts';
import { describe, measure, report, sideBySide } from './measure.ts';

export async function startUp() {
  const directory = scratchDirectory();
  const env = environmentFor(installPlugin(directory.path, (await findBinaries()).kubectl), '/dev/null');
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
  report('--help / kubectl version --client', help.seconds / version.seconds, 2, detail);
  await directory.remove();
}
