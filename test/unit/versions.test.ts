import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { rowOf } from '../../src/plan/timeline.ts';
import { survey } from '../../src/reconcile/survey.ts';
import { openSnapshot } from '../../src/sources/snapshot/open.ts';
import { reportJson } from '../../src/ui/json.ts';
import { listLines } from '../../src/ui/text/list.ts';
import { type ApiName, EVERY_API, Fleet } from '../builders/fleet.ts';
import { controlPlane, machineDeployment } from '../builders/graph.ts';
import { condition, NOW } from '../builders/object.ts';
import { diagnose, requestFor, sourceOf } from './support/offline.ts';

async function rowsOf(source) {
  const { fleet, findings } = await survey(source, requestFor());
  const checksOn = ({ name }) => findings.filter(({ subject }) => subject.name === name).map(({ check }) => check);
  return fleet.clusters.flatMap((cluster) => cluster.machines.map((one) => rowOf(cluster, one, checksOn(one))));
}

const rowIn = async (fleet: Fleet, name = 'm') =>
  (await rowsOf(sourceOf(fleet))).find(({ machine }) => machine.name === name);

/** A control plane that has been asked for v1.34.3, and has one member of it. */
function upgrading() {
  const fleet = new Fleet('v1beta1');
  const machines = { 'cp-1': { spec: { version: 'v1.34.3' } }, 'cp-2': { spec: { version: 'v1.33.4' } } };
  controlPlane(fleet, { machines, spec: { version: 'v1.34.3' }, status: { updatedReplicas: 1 } });
  fleet.change('Machine', 'cp-0', { spec: { version: 'v1.33.4' } });
  return fleet;
}

test.each(EVERY_API)("%s: a Machine's version is its kubelet's", async (api) => {
  const fleet = new Fleet(api);
  fleet.machine('m', {
    spec: { version: 'v1.0.0' },
    node: { status: { nodeInfo: { kubeletVersion: 'v1.33.4+rke2r1' } } },
  });
  expect((await rowIn(fleet)).version).toBe('v1.33.4+rke2r1');
});

describe('whether a Machine is up to date', () => {
  test('follows from the version that its owner wants', async () => {
    expect(await rowIn(upgrading(), 'cp-2')).toMatchObject({ version: 'v1.33.4', isUpToDate: false });
  });

  test.each([true, false])('Cluster API says %s in a condition', async (status) => {
    const fleet = new Fleet('v1beta2');
    fleet.machine('m', { status: { conditions: [condition('UpToDate', status)] } });
    expect((await rowIn(fleet)).isUpToDate).toBe(status);
  });

  test.each([true, false])('Karpenter says so by drift: %s', async (isDrifted) => {
    const fleet = new Fleet('karpenter');
    fleet.machine('m', { conditions: [condition('Drifted', isDrifted)] });
    expect((await rowIn(fleet)).isUpToDate).toBe(!isDrifted);
  });

  test.each<[ApiName, number, boolean | undefined]>([
    ['kubermatic', 2, true],
    ['gardener', 0, false],
    ['gardener', 1, undefined],
  ])('%s: with %i of 2 counted as updated, it is %s', async (api, updatedReplicas, expected) => {
    const fleet = new Fleet(api);
    machineDeployment(fleet, 'md', { machines: { m: {}, other: {} }, status: { updatedReplicas } });
    expect((await rowIn(fleet)).isUpToDate).toBe(expected);
  });
});

test('a stalled upgrade names both versions and who is behind, and so does the tree', async () => {
  const { findings, trees } = reportJson(await diagnose(upgrading(), { names: ['kcp/cp'] }));
  expect(findings[0].summary).toContain('from v1.33.4 to v1.34.3');
  expect(findings[0].evidence).toContain('cp-0 and cp-2 do not have v1.34.3 yet.');
  expect(trees).toMatchObject([{ version: 'v1.33.4 to v1.34.3' }]);
});

describe('list', () => {
  const options = { wide: false, namespaces: true };

  test('marks a Machine that is out of date', async () => {
    const lines = listLines(await rowsOf(sourceOf(upgrading())), Date.parse(NOW), options);
    expect(lines.join('\n')).toMatch(/AGE +VERSION .*\n.*cp-0 .* v1.33.4,outdated .*\n.*cp-1 .* v1.34.3 /);
  });

  test('fits a terminal of 80 columns, and says what it has left out', async () => {
    const rows = await rowsOf(
      await openSnapshot(join(import.meta.dirname, '../../examples/stuck-fleet'), process.stdin),
    );
    const versioned = rows.map((row) => ({ ...row, version: 'v1.33.4', isUpToDate: false }));
    const lines = listLines(versioned, Date.parse(NOW), { ...options, width: 80 });
    expect(Math.max(...lines.map(({ length }) => length))).toBeLessThanOrEqual(80);
    expect(lines[0]).toMatch(/NAME .*NODE-STATE +VERSION +FINDINGS$/);
    expect(lines.at(-1)).toMatch(/^-o wide also shows .*NODE/);
  });
});
