import { execFileSync } from 'node:child_process';
import { symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { Fleet } from '../../builders/fleet.ts';
import { retriedError, runController } from '../../builders/logs.ts';
import { ago } from '../../builders/object.ts';
import { folderOf, read } from '../snapshot/support.ts';

const fleet = new Fleet('openshift');
fleet.machine('web-1', { stage: 'provisioning', created: ago('1h') });
const { name, namespace } = runController(fleet).metadata;
const OBJECTS = JSON.stringify({ apiVersion: 'v1', kind: 'List', items: fleet.management });
const LOG = retriedError('web-1', 'no image');

const section = (container: string, log: string) =>
  `==== START logs for container ${container} of pod ${namespace}/${name} ====\n${log}==== END logs for container ${container} of pod ${namespace}/${name} ====\n`;
const SECTIONS = section('proxy', retriedError('web-1', 'other')) + section('manager', LOG);
const linesIn = ({ findings }) => findings.flatMap(({ logs }) => logs?.excerpts.map(({ message }) => message) ?? []);

test.each([
  ['a must-gather', `image/namespaces/${namespace}/pods/${name}/manager/manager/logs/current.log`, LOG],
  ['a troubleshoot.sh bundle', `bundle/cluster-resources/pods/logs/${namespace}/${name}/manager.log`, LOG],
  ["Cluster API's test artifacts", `clusters/bootstrap/logs/${namespace}/controllers/${name}/manager.log`, LOG],
  ['kubectl cluster-info dump', `${namespace}/${name}/logs.txt`, SECTIONS],
  [
    'a snapshot, saved by PowerShell',
    `management/logs/${namespace}/${name}/manager.log`,
    Buffer.from(`\uFEFF${LOG}`, 'utf16le'),
  ],
])('the log in %s is found, in a folder and in an archive', async (_, path, content) => {
  const folder = folderOf({ 'all.json': OBJECTS, [path]: content });
  expect(linesIn(await read(folder))).toEqual(['no image']);
  expect(linesIn(await read('-', execFileSync('tar', ['-czf', '-', '-C', folder, '.'])))).toEqual(['no image']);
});

test('so is one that kubectl cluster-info dump prints between its lists', async () => {
  expect(linesIn(await read('-', `${OBJECTS}\n${SECTIONS}{"kind":"List","items":[]}`))).toEqual(['no image']);
});

test('only the end of a large log is read', async () => {
  const log = retriedError('web-1', 'early') + `${'x'.repeat(2 ** 20)}\n`.repeat(9) + LOG;
  const folder = folderOf({ 'all.json': OBJECTS, [`management/logs/${namespace}/${name}/manager.log`]: log });
  expect(linesIn(await read(folder))).toEqual(['no image']);
});

test('a link is not followed to a file outside the dump', async () => {
  const logs = `management/logs/${namespace}/${name}`;
  const folder = folderOf({ 'all.json': OBJECTS, [`${logs}/other.log`]: '' });
  symlinkSync(join(folderOf({ private: LOG }), 'private'), join(folder, logs, 'manager.log'));
  expect(linesIn(await read(folder))).toEqual([]);
});
