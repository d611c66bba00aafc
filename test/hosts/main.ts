import { join } from 'node:path';
import buildPlugin, { projectRoot } from '../lab/global-setup.ts';
import { installHostPrograms } from './host/install.ts';
import { machineSettings } from './sandbox/machine-settings.ts';
import { runInSandbox } from './sandbox/sandbox.ts';

if (process.platform !== 'linux' || process.getuid() !== 0) {
  console.error(
    'The tests on real hosts need Linux and root, to create namespaces and cgroups. `npm test` needs neither.',
  );
  process.exit(2);
}

await installHostPrograms();
await buildPlugin();

const stop = new AbortController();
for (const signal of ['SIGINT', 'SIGTERM', 'SIGHUP']) process.on(signal, () => stop.abort());
// npm cannot pass a SIGKILL on.
const parent = process.ppid;
setInterval(() => process.ppid === parent || stop.abort(), 500).unref();

const before = machineSettings();
const vitest = [process.execPath, join(projectRoot, 'node_modules', 'vitest', 'vitest.mjs'), 'run'];
const config = ['--config', join(import.meta.dirname, 'vitest.config.ts')];
process.exitCode = await runInSandbox([...vitest, ...config, ...process.argv.slice(2)], stop.signal);

for (const [path, value] of Object.entries(machineSettings())) {
  if (!(path in before) || value === before[path]) continue;
  console.error(`${path} changed during the run, from ${before[path]?.trim()} to ${value?.trim()}.`);
  process.exitCode = 1;
}
