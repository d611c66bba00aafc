import { describe, expect, test } from 'vitest';
import { CONTAINERS, deployment } from '../builders/builtin.ts';
import type { ApiName } from '../builders/fleet.ts';
import { poolKindOf } from '../builders/pool.ts';
import { addBudget } from '../lab/apps.ts';
import { expectExit, sampleOf, startFleet } from '../lab/fixture.ts';
import { type LiveFleet, REAL_VERSION } from '../lab/live-fleet.ts';
import { restrictTo } from '../lab/roles.ts';
import { startPool } from '../lab/stand-ins/pool.ts';
import { until } from '../lab/wait.ts';
import { lowestReadyCount, recipe } from './support.ts';

const nameOf = (api: ApiName) => `${poolKindOf(api).toLowerCase()}/pool`;
const DEFAULT = REAL_VERSION ?? 'v1beta2';

/** A Node has 4 CPUs. */
async function deploy(fleet: LiveFleet, name: string, replicas: number, cpu: string, minAvailable: number) {
  const { namespace, workload } = fleet;
  const podSpec = {
    nodeSelector: { fleet: namespace },
    containers: [{ ...CONTAINERS[0], resources: { requests: { cpu } } }],
  };
  const { status, ...app } = deployment(name, { namespace, replicas, podSpec });
  await workload.create(app);
  await until(`the pods of ${name}`, async () => (await workload.get(app)).status.readyReplicas === replicas, 120_000);
  await addBudget(fleet, name, name, minAvailable);
  return app;
}

async function recordsLeft({ management, namespace }: LiveFleet, apiVersion: string) {
  const objects = await Promise.all(
    ['Machine', 'MachineSet'].map((kind) => management.list(apiVersion, kind, { namespace })),
  );
  return objects
    .flat()
    .flatMap(({ metadata }) =>
      Object.keys(metadata.annotations ?? {}).filter((key) => key.includes('kubectl-machine')),
    );
}

test('a full pool is rotated, and then shrunk, without an application losing more than its budget allows', {
  timeout: 600_000,
}, async () => {
  const fleet = await startFleet(DEFAULT);
  const pool = await startPool(fleet, 3);
  const web = await deploy(fleet, 'web', 3, '3', 2);
  await deploy(fleet, 'ledger', 1, '100m', 1);
  const [fewestWeb, fewestLedger] = [await lowestReadyCount(fleet, 'web'), await lowestReadyCount(fleet, 'ledger')];
  const old = await pool.names();
  await restrictTo(fleet, 'delete');

  const refused = await expectExit(3, fleet.run('replace machinedeployment/pool --yes'));
  expect(refused.text).toContain('--restart-single-pods');
  const full = await expectExit(3, fleet.run('replace machinedeployment/pool --restart-single-pods --no-surge --yes'));
  expect(full.text).toContain('Make room first');

  const planned = await fleet.run('replace machinedeployment/pool --restart-single-pods --dry-run -o json');
  const { report } = await expectExit(
    0,
    fleet.run('replace machinedeployment/pool --restart-single-pods --yes -o json'),
  );
  const weighty = ({ results }) =>
    results.filter(({ action }) => ['scale', 'delete-machine'].includes(action)).map(({ description }) => description);
  expect(weighty(report)).toEqual(weighty(planned.report));
  const fresh = await pool.names();
  expect([fresh.length, fresh.filter((name) => old.includes(name)), pool.created.length]).toEqual([3, [], 6]);
  expect([await pool.replicas(), fewestWeb(), fewestLedger()]).toEqual([3, 2, 1]);

  const [retired, ...kept] = fresh;
  await expectExit(3, fleet.run(`delete ${retired} --shrink --restart-single-pods --yes`));
  await fleet.workload.patch(web, { spec: { template: { spec: { containers: CONTAINERS } } } });
  await until(
    'room',
    async () => {
      const { metadata, status } = await fleet.workload.get(web);
      return (
        status.observedGeneration === metadata.generation &&
        status.replicas === 3 &&
        status.updatedReplicas === 3 &&
        status.readyReplicas === 3
      );
    },
    120_000,
  );
  await expectExit(0, fleet.run(`delete ${retired} --shrink --restart-single-pods --yes`));
  expect([await pool.names(), await pool.replicas(), pool.created.length]).toEqual([kept, 2, 6]);
  expect([fleet.cloud.casualties, await recordsLeft(fleet, pool.owner.apiVersion)]).toEqual([[], []]);
});

describe.each(REAL_VERSION ? [] : sampleOf<ApiName>(['kubermatic', 'v1beta1', 'gardener', 'openshift']))(
  '%s',
  (api) => {
    test('replace and shrink take exactly the Machine that is named', async () => {
      const fleet = await startFleet(api);
      const pool = await startPool(fleet, 2);
      await expectExit(0, fleet.run('replace pool-0 --yes'));
      expect([await pool.names(), await pool.replicas()]).toEqual([['pool-1', 'pool-2'], 2]);
      await expectExit(0, fleet.run('delete pool-1 --shrink --yes'));
      expect([await pool.names(), await pool.replicas(), pool.created.length]).toEqual([['pool-2'], 1, 3]);
      expect(await recordsLeft(fleet, pool.owner.apiVersion)).toEqual([]);
    });
  },
);

test('no Machine goes while no successor is Ready, and undo restores the size', async () => {
  const fleet = await startFleet(DEFAULT);
  const pool = await startPool(fleet, 2);
  const old = await pool.names();
  pool.canJoin = false;
  const { report } = await expectExit(3, fleet.run(`replace ${nameOf(DEFAULT)} --yes --stuck-after 3s -o json`));
  expect(report.findings.map(({ check }) => check)).toEqual(['never-joined']);
  const left = report.notes.find(({ text }) => text.includes('is at 3 replicas instead of 2'));
  expect(await pool.names()).toEqual(expect.arrayContaining(old));

  await expectExit(0, fleet.shell(`${left.command} --yes`));
  await expect.poll(() => pool.names(), { timeout: 60_000 }).toEqual(old);
  expect(await pool.replicas()).toBe(2);
  expect(await recordsLeft(fleet, pool.owner.apiVersion)).toEqual([]);
});

test('after a kill, the same command replaces no Machine twice', { timeout: 300_000 }, async () => {
  const fleet = await startFleet(DEFAULT);
  const pool = await startPool(fleet, 2);
  const old = await pool.names();
  const first = fleet.start(`replace ${nameOf(DEFAULT)} --yes`);
  await until('the second successor', () => pool.created.length === 4, 120_000);
  void first.kill('SIGKILL');
  await first.finished;
  await expectExit(0, fleet.run(`replace ${nameOf(DEFAULT)} --yes`));
  expect([await pool.names(), await pool.replicas()]).toEqual([
    pool.created.filter((name) => !old.includes(name)).sort(),
    2,
  ]);
  expect(pool.created).toHaveLength(4);
});

test.skipIf(REAL_VERSION)("the runbook's recipes rotate a pool and retire a Machine, as they are printed", async () => {
  const fleet = await startFleet(DEFAULT);
  const pool = await startPool(fleet, 2);
  const run = (heading: string) =>
    fleet.shell(`NAMESPACE=${fleet.namespace} POOL=pool MACHINE=pool-2\n${recipe(heading)}`);
  expect((await expectExit(0, run('Rotate a pool'))).stdout).toBe('replaced pool-0\nreplaced pool-1\n');
  await expectExit(0, run('Retire one Machine'));
  expect([await pool.names(), await pool.replicas()]).toEqual([['pool-3'], 1]);
});

test('a size that the cluster autoscaler owns is never written', { timeout: 300_000 }, async () => {
  const fleet = await startFleet(DEFAULT);
  const annotations = { 'cluster.x-k8s.io/cluster-api-autoscaler-node-group-min-size': '1' };
  const pool = await startPool(fleet, 2, { annotations });
  const [doomed] = await pool.names();
  const { text } = await expectExit(3, fleet.run(`delete ${doomed} --shrink --yes`));
  expect(text).toContain('cluster-autoscaler');
  const { report } = await expectExit(0, fleet.run(`replace ${doomed} --yes -o json`));
  expect(report.results.map(({ action }) => action)).not.toContain('scale');
  expect([(await pool.names()).includes(doomed), await pool.replicas(), pool.created.length]).toEqual([false, 2, 3]);
});
