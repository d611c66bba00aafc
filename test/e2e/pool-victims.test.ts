import { expect, test } from 'vitest';
import { addApp } from '../lab/apps.ts';
import { CAPI_DEFAULT, expectExit, findingsOf, startFleet } from '../lab/fixture.ts';
import type { LiveFleet } from '../lab/live-fleet.ts';
import { startPool } from '../lab/stand-ins/pool.ts';
import { until } from '../lab/wait.ts';

/** Cluster API v1.6, unless LAB_CONTROLLER is a newer one. Its MachineSets rank an unhealthy Machine highest. */
const IS_OLD = CAPI_DEFAULT === 'v1beta1';
const OLDEST = IS_OLD
  ? { strategy: { type: 'RollingUpdate', rollingUpdate: { deletePolicy: 'Oldest' } } }
  : { deletion: { order: 'Oldest' } };
const ON_DELETE = IS_OLD ? { strategy: { type: 'OnDelete' } } : { rollout: { strategy: { type: 'OnDelete' } } };
const TIMEOUT = { timeout: 300_000 };

type Pool = Awaited<ReturnType<typeof startPool>>;

async function running(pool: Pool) {
  const machines = (await pool.machines()).filter(({ metadata }) => !metadata.deletionTimestamp);
  return machines.map(({ metadata }) => metadata.name).sort();
}

/** Kills a `replace` of the whole pool while it waits for its first successor, whose name this returns. */
async function interruptReplace(fleet: LiveFleet, pool: Pool, { hasNode }: { hasNode: boolean }) {
  const size = pool.created.length;
  pool.canJoin = hasNode;
  pool.taints = [{ key: 'example.com/warming-up', effect: 'NoSchedule' }];
  const replace = fleet.start('replace machinedeployment/pool --yes');
  const successor = await until('the successor', async () =>
    (await pool.machines()).find(
      ({ metadata, status }) => metadata.name === pool.created[size] && (!hasNode || status?.nodeRef),
    ),
  );
  void replace.kill('SIGKILL');
  await replace.finished;
  pool.taints = undefined;
  return successor;
}

test('a shrink never costs an unhealthy Machine that nobody named', TIMEOUT, async () => {
  const fleet = await startFleet();
  const pool = await startPool(fleet, 3, { spec: OLDEST });
  // A tie goes to the first name.
  const [ailing, other, named] = await pool.names();
  await pool.ail(ailing);
  if (IS_OLD) {
    const writes = await fleet.writesDuring(async () => {
      const { text } = await expectExit(3, fleet.run(`delete ${named} --shrink --yes`));
      expect(text).toMatch(new RegExp(`${ailing}\\s+is\\s+unhealthy`));
    });
    expect(writes).toEqual([]);
  }
  await expectExit(0, fleet.run(`delete ${named}${IS_OLD ? ` ${ailing}` : ''} --shrink --yes`));
  const kept = IS_OLD ? [other] : [ailing, other];
  expect([await pool.names(), await pool.replicas(), pool.created.length]).toEqual([kept, kept.length, 3]);
});

test('undo takes the successor that has no Node, and never an unhealthy old Machine', TIMEOUT, async () => {
  const fleet = await startFleet();
  const pool = await startPool(fleet, 2);
  const old = await pool.names();
  await pool.ail(old[0]);
  await interruptReplace(fleet, pool, { hasNode: false });

  const { report } = await expectExit(IS_OLD ? 3 : 0, fleet.run('undo machinedeployment/pool --yes -o json'));
  if (IS_OLD) {
    expect(await pool.replicas()).toBe(3);
    const { command } = report.notes.find(({ text }) => text.includes(`${old[0]} is unhealthy`));
    await expectExit(0, fleet.shell(`${command} --yes`));
  }
  expect([await running(pool), await pool.replicas()]).toEqual([old, 2]);
});

test('naming the successor of an unfinished replace is refused, and changes nothing', TIMEOUT, async () => {
  const fleet = await startFleet();
  const pool = await startPool(fleet, 2);
  const successor = await interruptReplace(fleet, pool, { hasNode: true });
  await fleet.management.patch(successor, { metadata: { labels: { fresh: 'yes' } } });

  for (const selection of [successor.metadata.name, '-l fresh=yes']) {
    const writes = await fleet.writesDuring(async () => {
      const { text } = await expectExit(3, fleet.run(`replace ${selection} --yes`));
      expect(text).toMatch(/middle\s+of\s+another\s+replace/);
    });
    expect(writes).toEqual([]);
  }
  const node = { apiVersion: 'v1', kind: 'Node', metadata: { name: successor.status.nodeRef.name } };
  await fleet.workload.patch(node, { spec: { taints: null } });
  await expectExit(0, fleet.run('replace machinedeployment/pool --yes'));
  expect([await pool.names(), await pool.replicas()]).toEqual([pool.created.slice(2).sort(), 2]);
});

test('undo fails while the pool stays too large, and doctor reports that until it is shrunk', TIMEOUT, async () => {
  const fleet = await startFleet();
  const pool = await startPool(fleet, 2);
  const old = await pool.names();
  await interruptReplace(fleet, pool, { hasNode: true });

  await expectExit(3, fleet.run('undo machinedeployment/pool --yes'));
  expect(await findingsOf(fleet)).toContain('left-behind pool');
  expect((await expectExit(3, fleet.run(`replace ${old[0]} --yes`))).text).toMatch(/called\s+off/);

  const { report } = await expectExit(3, fleet.run('undo machinedeployment/pool --yes -o json'));
  const { command } = report.notes.find(({ text }) => text.includes('stays at 3 replicas, and had 2'));
  await expectExit(0, fleet.shell(`${command} --yes`));
  expect([await pool.names(), await pool.replicas()]).toEqual([old, 2]);
  expect(await findingsOf(fleet)).not.toContain('left-behind pool');
});

test('no Machine is drained for a successor that has a taint of its own', TIMEOUT, async () => {
  const fleet = await startFleet();
  const pool = await startPool(fleet, 1);
  const [{ metadata, status }] = await pool.machines();
  const node = { apiVersion: 'v1', kind: 'Node', metadata: { name: status.nodeRef.name } };
  const web = await addApp(fleet, 'web', { node } as never, { replicas: 2 });
  pool.taints = [{ key: 'dedicated', value: 'gpu', effect: 'NoSchedule' }];

  const { text } = await expectExit(3, fleet.run(`replace ${metadata.name} --yes --stuck-after 3s --timeout 40s`));
  expect(text).toContain('dedicated=gpu:NoSchedule');
  expect((await web.pods()).map((pod) => pod.status.phase)).toEqual(['Running', 'Running']);
  expect((await fleet.workload.get(node)).spec.unschedulable).toBeUndefined();
});

test('a deployment with the strategy OnDelete gets its new template from replace', TIMEOUT, async () => {
  const fleet = await startFleet();
  const pool = await startPool(fleet, 3, { spec: ON_DELETE });
  const [first, ...others] = await pool.names();
  await pool.changeTemplate();

  await expectExit(0, fleet.run(`replace ${first} --yes`));
  const [fresh] = pool.created.slice(3);
  expect(await pool.names()).toEqual([...others, fresh].sort());
  // A lower size would be taken from the old set.
  expect((await expectExit(3, fleet.run(`delete ${fresh} --shrink --yes`))).text).toMatch(/its\s+older\s+MachineSet/);

  await expectExit(0, fleet.run(`replace ${others.join(' ')} --yes`));
  expect([await pool.names(), await pool.replicas()]).toEqual([pool.created.slice(3).sort(), 3]);
  const owners = (await pool.machines()).map(({ metadata }) => metadata.ownerReferences[0].name);
  expect(new Set(owners).size).toBe(1);
});

test('a Machine that goes unnamed once the size is lowered is reported', TIMEOUT, async () => {
  const fleet = await startFleet();
  const pool = await startPool(fleet, 3);
  const [named, lost] = await pool.machines();
  const hook = 'pre-terminate.delete.hook.machine.cluster.x-k8s.io/backup';
  await fleet.management.annotate(named, { [hook]: 'velero' });

  const shrink = fleet.run(`delete ${named.metadata.name} --shrink --yes`);
  await until('the lower size', async () => (await pool.replicas()) === 2);
  await fleet.management.delete(lost);
  await fleet.management.annotate(named, { [hook]: null });
  expect((await expectExit(3, shrink)).text).toMatch(new RegExp(`${lost.metadata.name}\\s+was\\s+not\\s+named`));
});
