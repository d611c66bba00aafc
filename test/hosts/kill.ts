import { expect } from 'vitest';
import type { Started } from '../lab/plugin.ts';
import { until } from '../lab/wait.ts';

/** Kills a command as soon as `probe` holds, and fails if it ends before that. */
export async function killAt(running: Started, what: string, probe: () => unknown) {
  const ended = running.finished.then(({ code, text }) => expect(code, text).toBe('SIGKILL'));
  await Promise.race([until(what, probe, 600_000), ended]);
  await running.kill('SIGKILL');
  await ended;
}
