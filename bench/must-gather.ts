import { execFileSync } from 'node:child_process';
import { appendFileSync, mkdirSync, mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { Fleet } from '../test/builders/fleet.ts';
import { retriedError, runController } from '../test/builders/logs.ts';
import { ago } from '../test/builders/object.ts';
import { describe, measure, report, sideBySide } from './measure.ts';

const PLUGIN = join(import.meta.dirname, '..', 'bin', 'kubectl-machine.js');

/** A must-gather with 1 GB of logs: 200 MB of the machine controller's, and 20 MB for each of 40 other controllers. */
export async function mustGather() {
  const folder = mkdtempSync(join(tmpdir(), 'must-gather-'));
  const [dump, archive] = [join(folder, 'dump'), join(folder, 'dump.tar.gz')];
  const fleet = new Fleet('openshift');
  fleet.machine('web-1', { stage: 'provisioning', created: ago('1h') });
  const leader = runController(fleet).metadata;
  const lines = Array.from({ length: 3000 }, (_, index) =>
    retriedError(`db-${index % 50}`, `${'failed to sync: '.repeat(14)}${index}`, [ago('2h')]),
  );
  const megabyte = lines
    .join('')
    .slice(0, 1e6 - 1)
    .concat('\n');
  const writeLog = (namespace: string, pod: string, megabytes: number) => {
    const path = join(dump, 'namespaces', namespace, 'pods', pod, 'manager/manager/logs/current.log');
    mkdirSync(dirname(path), { recursive: true });
    for (let written = 0; written < megabytes; written++) appendFileSync(path, megabyte);
    appendFileSync(path, retriedError('web-1', 'no image'));
  };
  try {
    writeLog(leader.namespace, leader.name, 200);
    for (let index = 0; index < 40; index++) writeLog('other', `controller-${index}`, 20);
    writeFileSync(join(dump, 'all.json'), JSON.stringify({ apiVersion: 'v1', kind: 'List', items: fleet.management }));
    execFileSync('tar', ['-I', 'gzip -1', '-cf', archive, '-C', dump, '.']);
    const doctor = (from: string) => measure(process.env, [PLUGIN, 'doctor', '--from', from], [3], process.execPath);
    // With its output thrown away, grep would stop at the first match. So it looks for a name that is not there.
    const grep = () => measure(process.env, ['-r', 'web-2', join(dump, 'namespaces', leader.namespace)], [1], 'grep');
    const [ours, baseline] = await sideBySide(3, () => doctor(dump), grep);
    const packed = await doctor(archive);
    const detail = `${describe(ours)} against ${describe(baseline)}`;
    report("doctor of a must-gather / grep -r of the controller's logs", ours.seconds / baseline.seconds, 5, detail);
    report('MB for a must-gather with 1 GB of logs', ours.megabytes, 500, describe(ours));
    report('MB for the same as a .tar.gz', packed.megabytes, 500, describe(packed));
  } finally {
    rmSync(folder, { recursive: true });
  }
}
