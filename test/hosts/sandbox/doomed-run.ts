// A run for the tests of the sandbox. With a running host and a frozen one, it waits for the named file and exits.
import { existsSync } from 'node:fs';
import { until } from '../../lab/wait.ts';
import { Host } from '../host/host.ts';
import { runInSandbox } from './sandbox.ts';

if (process.argv[2] === 'inside') {
  const [running, frozen] = await Promise.all([new Host('running').boot(), new Host('frozen').boot()]);
  await running.run('mount -t tmpfs doomed /var/log; for root in /sys/fs/cgroup/*/; do mkdir "$root/pods"; done');
  frozen.hang();
  console.log('up');
  await until('the test to end the run', () => existsSync(process.argv[3]));
  process.exit(7);
}
const inside = [process.execPath, '--import', 'tsx', import.meta.filename, 'inside', process.argv[2]];
process.exitCode = await runInSandbox(inside);
