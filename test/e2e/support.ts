import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { onTestFinished } from 'vitest';
import type { ApiName } from '../builders/fleet.ts';
import type { MachineOptions } from '../builders/machine-api.ts';
import { startFleet } from '../lab/fixture.ts';
import { projectRoot } from '../lab/global-setup.ts';
import { inform } from '../lab/informer.ts';
import type { LiveFleet } from '../lab/live-fleet.ts';

/** A Machine to delete, and one that has room for its pods. */
export async function twoWorkers(api?: ApiName, options: MachineOptions = {}) {
  const fleet = await startFleet(api);
  const doomed = await fleet.machine('doomed', options);
  return { fleet, doomed, spare: await fleet.machine('spare') };
}

/** The script under a heading of docs/scripting.md. */
export function recipe(heading: string) {
  const page = readFileSync(join(projectRoot, 'docs', 'scripting.md'), 'utf8');
  return /```sh\n([^]*?)```/.exec(page.slice(page.indexOf(`## ${heading}`)))[1];
}

/** Watches an application from now on, for the fewest pods that were ever running at once. */
export async function lowestReadyCount({ workload, namespace }: LiveFleet, app: string) {
  const stop = new AbortController();
  onTestFinished(() => stop.abort());
  let lowest = Infinity;
  let measure = () => {};
  const pods = await inform(workload, 'v1', 'Pod', stop.signal, () => measure(), namespace);
  measure = () => {
    const running = pods
      .all()
      .filter(
        ({ metadata, status }) =>
          metadata.labels.app === app && !metadata.deletionTimestamp && status.phase === 'Running',
      );
    lowest = Math.min(lowest, running.length);
  };
  measure();
  return () => lowest;
}
