import { readdirSync } from 'node:fs';
import { join } from 'node:path';
import { buffer } from 'node:stream/consumers';
import { describe, expect, test } from 'vitest';
import { stringify } from 'yaml';
import { ZipFile } from 'yazl';
import { Fleet } from '../../builders/fleet.ts';
import { checksIn, folderOf, read } from './support.ts';

function zipOf(files: Record<string, string>, options = {}) {
  const zip = new ZipFile();
  for (const [name, content] of Object.entries(files)) zip.addBuffer(Buffer.from(content), name, options);
  zip.end();
  return buffer(zip.outputStream);
}

const readZip = (zip: Buffer) => read(join(folderOf({ 'bundle.zip': zip }), 'bundle.zip'));
const replaced = (zip: Buffer, from: string, to: string) =>
  Buffer.from(zip.toString('latin1').replaceAll(from, to), 'latin1');

/** Overwrites a field of each entry in the archive's directory. */
function announcing(zip: Buffer, field: keyof typeof DIRECTORY_FIELDS, value: number) {
  for (let at = zip.indexOf('PK\x01\x02'); at >= 0; at = zip.indexOf('PK\x01\x02', at + 1)) {
    const [offset, bytes] = DIRECTORY_FIELDS[field];
    zip.writeUIntLE(value, at + offset, bytes);
  }
  return zip;
}
const DIRECTORY_FIELDS = { flags: [8, 2], size: [24, 4] };

const fleet = new Fleet('v1beta2');
fleet.machine('m', { deleting: 'finalizers' });
const BUNDLE = {
  'bundle/management/all.json': JSON.stringify(fleet.management),
  'bundle/clusters/default/shop/nœuds.yaml': stringify(fleet.workload),
  'bundle/logs/manager.log': '{',
  '__MACOSX/bundle/._all.json': '\0',
};

test.each<[string, () => Promise<Buffer>]>([
  ['compressed', () => zipOf(BUNDLE)],
  ['stored', () => zipOf(BUNDLE, { compress: false })],
  ['in the 64-bit format', () => zipOf(BUNDLE, { forceZip64Format: true })],
  ["with Windows' backslashes", async () => replaced(await zipOf(BUNDLE), 'clusters/default/', 'clusters\\default\\')],
])('a zip archive reads like its folder, from a file or a pipe: %s', async (_, build) => {
  const { findings, summary } = await read(folderOf(BUNDLE));
  expect([checksIn({ findings }), summary.nodes]).toEqual([['finalizer-stuck m'], 2]);
  for (const report of [await readZip(await build()), await read('-', await build())]) {
    expect([checksIn(report), report.summary]).toEqual([checksIn({ findings }), summary]);
  }
});

describe('a zip archive is refused', () => {
  const one = (options = {}) => zipOf({ 'a.json': `{"a":"${'b'.repeat(1000)}"}` }, options);
  test.each<[string, () => Promise<Buffer>, RegExp]>([
    ['when it is cut', async () => (await zipOf(BUNDLE)).subarray(0, 900), /Cannot read .*bundle.zip: .*truncated/],
    ['when it is empty', () => zipOf({}), /no Kubernetes objects/],
    [
      'when a byte has changed',
      async () => replaced(await one({ compress: false }), '"a"', '"c"'),
      /a.json is damaged/,
    ],
    ['when it has a password', async () => announcing(await one(), 'flags', 1), /a.json is protected by a password/],
    ['when it holds more than it announces', async () => announcing(await one(), 'size', 10), /too many bytes/],
    ['for a file past the limit', async () => announcing(await one(), 'size', 2 ** 29), /limit of 500 MiB a file/],
    [
      'for a total past the limit, before any file is read',
      async () => announcing(await zipOf({ 'a.json': '{', 'b.log': 'b' }), 'size', 2 ** 32 - 2),
      /more than the limit of 4096 MiB/,
    ],
  ])('%s', async (_, build, message) => {
    await expect(readZip(await build())).rejects.toMatchObject({
      exitCode: 1,
      message: expect.stringMatching(message),
    });
  });

  test.each(['../a.json', '/a/a.json', '..\\a.json'])('for an entry named %s, and nothing is written', async (name) => {
    const folder = folderOf({ 'in/a.zip': replaced(await zipOf({ 'xx/a.json': '{}' }), 'xx/a.json', name) });
    await expect(read(join(folder, 'in', 'a.zip'))).rejects.toThrow(/outside its own folder/);
    expect(readdirSync(folder, { recursive: true })).toEqual(['in', 'in/a.zip']);
  });
});
