import { readdirSync, readFileSync, statSync } from 'node:fs';
import { join } from 'node:path';

/** These can be written, but count by themselves. */
const COUNTERS = /ns_last_pid|perf_event_max_sample_rate|stat_refresh/;

function valueIn(path: string) {
  const { mode } = statSync(path);
  const isSetting = (mode & 0o600) === 0o600 && !COUNTERS.test(path);
  try {
    return isSetting ? readFileSync(path, 'utf8') : undefined;
  } catch {
    // It has no value yet.
    return undefined;
  }
}

/** Every sysctl, as this process sees it. */
export function machineSettings(folder = '/proc/sys'): Record<string, string> {
  const settings = readdirSync(folder, { withFileTypes: true }).map((entry) => {
    const path = join(folder, entry.name);
    // This one mounts a file system when it is read.
    if (entry.name === 'binfmt_misc') return {};
    return entry.isDirectory() ? machineSettings(path) : { [path]: valueIn(path) };
  });
  return Object.assign({}, ...settings);
}
