import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { Readable } from 'node:stream';
import { onTestFinished } from 'vitest';
import { doctor } from '../../../src/reconcile/inspect.ts';
import { openSnapshot } from '../../../src/sources/snapshot/open.ts';
import { requestFor } from '../support/offline.ts';

/** An empty folder that lasts as long as the test. */
export function scratchFolder() {
  const folder = mkdtempSync(join(tmpdir(), 'inputs-'));
  onTestFinished(() => rmSync(folder, { recursive: true }));
  return folder;
}

export function folderOf(files: Record<string, string | Buffer>) {
  const folder = scratchFolder();
  for (const [path, content] of Object.entries(files)) {
    mkdirSync(dirname(join(folder, path)), { recursive: true });
    writeFileSync(join(folder, path), content);
  }
  return folder;
}

export const read = async (path: string, stdin: string | Buffer = '') =>
  doctor(await openSnapshot(path, Readable.from([Buffer.from(stdin)])), requestFor(), { preflight: false });

export const checksIn = ({ findings }) => findings.map(({ check, subject }) => `${check} ${subject.name}`);
