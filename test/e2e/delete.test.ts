import { describe, expect, test } from 'vitest';
import { CAPI } from '../builders/cluster-api.ts';
import type { Raw } from '../builders/object.ts';
import { OPENSHIFT } from '../builders/openshift.ts';
import { addApp, addBudget } from '../lab/apps.ts';
import { CLUSTER_APIS, EVERY_API, expectExit, only, sampleOf, startFleet } from '../lab/fixture.ts';
import type { LiveFleet, LiveMachine } from '../lab/live-fleet.ts';
import { restrictTo } from '../lab/roles.ts';
import { joinLate, loseWatch, untilStatus } from '../lab/scenarios.ts';
import { lowestReadyCount, twoWorkers } from './support.ts';

async function expectRefused(fleet: LiveFleet, machine: LiveMachine, why: RegExp) {
  const writes = await fleet.writesDuring(async () => {
    const { stdout } = await expectExit(3, fleet.run(`delete ${machine.name} --safe --yes`));
    expect(stdout).toMatch(why);
    expect(stdout).toContain('Nothing changed.');
  });
  expect(writes).toEqual([]);
}

const isDeleting = async (fleet: LiveFleet, { object }: LiveMachine) =>
  Boolean((await fleet.management.get(object)).metadata.deletionTimestamp);

test.each(EVERY_API)(
  'a Machine with pods, a budget and a volume goes, and nothing is hurt or left (%s)',
  async (api) => {
    const { fleet, doomed } = await twoWorkers(api);
    const [web, db] = await Promise.all([
      addApp(fleet, 'web', doomed, { replicas: 3, minAvailable: 2 }),
      addApp(fleet, 'db', doomed, { hasVolume: true }),
    ]);
    const lowest = await lowestReadyCount(fleet, 'web');
    if (!fleet.isReal) await restrictTo(fleet, 'delete');
    let [plan, report, stderr] = [] as Raw[];
    const dryRun = async () => ({ report: plan } = await expectExit(0, fleet.run('delete doomed --dry-run -o json')));
    expect(await fleet.writesDuring(dryRun)).toEqual([]);
    expect(await fleet.writesDuring(() => expectExit(2, fleet.run('delete doomed')))).toEqual([]);

    const writes = await fleet.writesDuring(
      async () => ({ report, stderr } = await expectExit(0, fleet.run('delete doomed --safe --yes -o json'))),
    );
    expect(await fleet.remainsOf(doomed)).toEqual([]);
    expect(fleet.cloud.casualties).toEqual([]);
    expect(lowest()).toBeGreaterThanOrEqual(2);
    expect(report.results.filter(({ action }) => action === 'evict')).toHaveLength(4);
    // The API servers' own logs, the report and the dry run name the same writes.
    const applied = report.results.filter(({ outcome, action }) => outcome === 'applied' && action !== 'drain');
    const accepted = writes.filter(({ resource, code }) => resource !== 'events' && code < 300);
    expect(applied.map(({ target }) => target.name).sort()).toEqual(accepted.map(({ name }) => name).sort());
    const keyOf = ({ action, target }) => `${action} ${target.name}`;
    expect(plan.results.map(keyOf)).toEqual(expect.arrayContaining(applied.map(keyOf)));
    expect(stderr).toMatch(/Z doomed: cordoned[^]*4 pods evicted[^]*Machine deleted \(no way back\)[^]*Machine gone/);
    await expect
      .poll(async () => [...(await web.pods()), ...(await db.pods())].map(({ status }) => status.phase))
      .toEqual(Array(4).fill('Running'));
    expect(await fleet.writesDuring(() => expectExit(0, fleet.run('delete doomed --yes')))).toEqual([]);
  },
);

describe.each(CLUSTER_APIS.slice(-1))('the Machine is not deleted (%s)', (api) => {
  test('with a budget that cannot be met, until the advice is followed', async () => {
    const { fleet, doomed } = await twoWorkers(api);
    const web = await addApp(fleet, 'web', doomed, { replicas: 2, minAvailable: 2 });
    await expectRefused(
      fleet,
      doomed,
      /STOP +PodDisruptionBudget fleet-\d+\/web needs 2 of 2 pods[^]*Scale deploy\/web to 3[^]*--allow delete-pod/,
    );
    await expectExit(3, fleet.run('doctor --preflight'));

    await expectExit(0, fleet.run(`workload shop -- -n ${fleet.namespace} scale deploy/web --replicas=3`));
    await expect.poll(async () => (await fleet.workload.get(web.budget)).status.disruptionsAllowed).toBe(1);
    await expectExit(0, fleet.run('delete doomed --yes'));
  });

  test('with two budgets on one pod', async () => {
    const { fleet, doomed } = await twoWorkers(api);
    await addApp(fleet, 'web', doomed, { replicas: 2, minAvailable: 1 });
    await addBudget(fleet, 'second', 'web', 1);
    await expectRefused(fleet, doomed, /under 2 PodDisruptionBudgets[^]*Narrow or delete all but one/);
  });

  test('with a volume that will not detach', async () => {
    const { fleet, doomed } = await twoWorkers(api);
    const db = await addApp(fleet, 'db', doomed, { hasVolume: true });
    fleet.cloud.busyVolumes.set(db.volumeName, 'volume is busy');
    const running = fleet.start('delete doomed --yes');
    await expect.poll(() => running.output.stderr).toContain('volume is busy');
    const { code, stdout } = await running.kill('SIGINT');
    expect([code, await isDeleting(fleet, doomed)]).toEqual([130, false]);
    expect(stdout).toMatch(/volume is busy[^]*was not deleted[^]*is left cordoned[^]*machine undo/);
    await expectRefused(fleet, doomed, /will not detach: "volume is busy"[^]*--allow skip-detach/);

    await expectExit(0, fleet.shell(`${/^ +kubectl machine undo .*/m.exec(stdout)[0]} --yes`));
    expect((await fleet.workload.get(doomed.node)).spec.unschedulable).toBeUndefined();
  });

  test("when its nodeRef names another instance's Node", async () => {
    const { fleet, doomed } = await twoWorkers(api);
    await fleet.workload.delete(doomed.node);
    await fleet.cloud.register({ ...doomed.instance, providerId: 'aws:///zone-a/i-newcomer' });
    await expectRefused(fleet, doomed, /another instance's \(aws:\/\/\/zone-a\/i-newcomer\)/);
  });

  test("when etcd's quorum is at risk, whatever the flags", async () => {
    const fleet = await startFleet(api);
    const [second, third] = [
      await fleet.machine('cp-1', { role: 'control-plane' }),
      await fleet.machine('cp-2', { role: 'control-plane' }),
    ];
    await fleet.cloud.powerOff(third.instance);
    await expectRefused(fleet, second, /1 of 3 members would be left healthy[^]*No flag overrides this/);
    await expectExit(3, fleet.run('delete cp-1 --yes --force --allow skip-drain --allow skip-detach'));
    await expectExit(0, fleet.run('delete cp-2 --yes'));
  });
});

describe('hooks', () => {
  test.each(only(...CLUSTER_APIS, 'openshift'))(
    'run before any eviction, and the guard holds the instance for its volume (%s)',
    async (api) => {
      const { fleet, doomed } = await twoWorkers(api, { preDrainHooks: { backup: 'velero' } });
      const db = await addApp(fleet, 'db', doomed, { hasVolume: true });
      fleet.cloud.busyVolumes.set(db.volumeName, 'volume is busy');
      expect((await expectExit(3, fleet.run('drain doomed --yes'))).stdout).toContain(
        'no drain may start ahead of the pre-drain hook',
      );

      const running = fleet.start('delete doomed --yes');
      await expect.poll(() => running.output.stderr).toContain('backup (owner velero)');
      expect((await db.pods()).map(({ spec, metadata }) => [spec.nodeName, metadata.deletionTimestamp])).toEqual([
        [doomed.nodeName, undefined],
      ]);
      const lift =
        api === 'openshift'
          ? { spec: { lifecycleHooks: { preDrain: null } } }
          : { metadata: { annotations: { [`${CAPI.preDrain}/backup`]: null } } };
      await fleet.management.patch(doomed.object, lift);
      await expect.poll(() => running.output.stderr, { timeout: 90_000 }).toContain('volume is busy');
      expect(doomed.instance.exists).toBe(true);

      fleet.cloud.busyVolumes.clear();
      fleet.cloud.changed();
      await expectExit(0, running.finished);
      expect([await fleet.remainsOf(doomed), fleet.cloud.casualties]).toEqual([[], []]);
    },
  );

  test.each(only(...CLUSTER_APIS.slice(-1), 'openshift'))(
    "leave a control plane's etcd hook to its owner (%s)",
    async (api) => {
      const fleet = await startFleet(api);
      const etcdHook =
        api === 'openshift'
          ? { preDrainHooks: { EtcdQuorumOperator: 'clusteroperator/etcd' } }
          : { preTerminateHooks: { 'kcp-cleanup': '' } };
      const [name] = Object.keys(Object.values(etcdHook)[0]);
      await fleet.machine('cp-1', { role: 'control-plane' });
      const doomed = await fleet.machine('cp-2', { role: 'control-plane', ...etcdHook });
      const overrides = `--allow remove-hook=${name} --allow skip-drain`;
      await expectExit(3, fleet.run(`delete cp-2 --yes --timeout 5s ${overrides}`));
      await expectExit(3, fleet.run(`repair cp-2 --yes --stuck-after 0s ${overrides}`));
      const { metadata, spec } = await fleet.management.get(doomed.object);
      expect(JSON.stringify([metadata.annotations, spec])).toContain(name);
      expect(doomed.instance.exists).toBe(true);

      const lift =
        api === 'openshift'
          ? { spec: { lifecycleHooks: { preDrain: null } } }
          : { metadata: { annotations: { [`${CAPI.preTerminate}/${name}`]: null } } };
      await fleet.management.patch(doomed.object, lift);
      await expectExit(0, fleet.run('delete cp-2 --yes'));
      expect(await fleet.remainsOf(doomed)).toEqual([]);
    },
  );
});

test.each(only('v1beta2'))('a kubeadm Machine that the controller does not drain is drained (%s)', async (api) => {
  const fleet = await startFleet(api);
  await Promise.all([fleet.machine('cp-1', { role: 'control-plane' }), fleet.machine('spare')]);
  const doomed = await fleet.machine('cp-2', { role: 'control-plane' });
  const owner = {
    apiVersion: 'controlplane.cluster.x-k8s.io/v1beta2',
    kind: 'KubeadmControlPlane',
    name: 'cp',
    uid: '1',
  };
  await fleet.management.patch(doomed.object, { metadata: { ownerReferences: [owner] } });
  const podSpec = { tolerations: [{ key: 'node-role.kubernetes.io/control-plane', effect: 'NoSchedule' }] };
  await addApp(fleet, 'web', doomed, { replicas: 2, podSpec });
  await addApp(fleet, 'db', doomed, { hasVolume: true, podSpec });
  const { stderr } = await expectExit(0, fleet.run('delete cp-2 --yes --timeout 60s'));
  expect(stderr).toMatch(/Machine deleted[^]*3 pods evicted[^]*hook removed/);
  expect([await fleet.remainsOf(doomed), fleet.cloud.casualties]).toEqual([[], []]);
});

test.each(only('openshift'))("a drain exclusion that would skip a Machine's hooks is refused (%s)", async (api) => {
  const { fleet, doomed } = await twoWorkers(api, {
    preDrainHooks: { backup: 'velero' },
    annotations: { [OPENSHIFT.skipDrain]: '' },
  });
  await expectRefused(fleet, doomed, /its drain is switched off/);
});

describe('it does not wait forever', () => {
  test.each(sampleOf(CLUSTER_APIS))("for a DaemonSet's volume (%s)", async (api) => {
    const { fleet, doomed } = await twoWorkers(api);
    await addApp(fleet, 'logs', doomed, { kind: 'DaemonSet', hasVolume: true });
    await expectExit(0, fleet.run('delete doomed --yes'));
    expect(await fleet.remainsOf(doomed)).toEqual([]);
  });

  test.each(sampleOf(CLUSTER_APIS))('for a dead Node, but asks first (%s)', async (api) => {
    const { fleet, doomed } = await twoWorkers(api);
    await addApp(fleet, 'db', doomed, { hasVolume: true });
    await fleet.cloud.powerOff(doomed.instance);
    await expectRefused(fleet, doomed, /is unreachable[^]*--allow skip-detach[^]*--allow out-of-service/);
    await expectExit(0, fleet.run('delete doomed --yes --allow skip-detach'));
    expect(await fleet.remainsOf(doomed)).toEqual([]);
  });

  test.each(sampleOf(CLUSTER_APIS))('for a workload API that goes away after the drain (%s)', async (api) => {
    const { fleet, doomed } = await twoWorkers(api, { preTerminateHooks: { storage: 'rook' } });
    await addApp(fleet, 'db', doomed, { hasVolume: true });
    const running = fleet.start('delete doomed --yes');
    await expect.poll(() => running.output.stderr).toContain('controller told that drain and detach are done');
    await untilStatus(fleet, doomed, /PreTerminateDeleteHookSucceeded/);
    await fleet.gate.stop();
    await fleet.management.annotate(doomed.object, { [`${CAPI.preTerminate}/storage`]: null });
    expect((await expectExit(4, running.finished)).stdout).toContain('its Node could not be checked');
    expect(await fleet.remainsOf(doomed)).toEqual(['Node']);

    await fleet.gate.open();
    for (const name of [`node/${doomed.nodeName}`, `node/${doomed.nodeName}`, 'doomed']) {
      await expectExit(0, fleet.run(`delete ${name} --yes`));
    }
    expect([await fleet.remainsOf(doomed), fleet.cloud.casualties]).toEqual([[], []]);
  });
});

test.each(CLUSTER_APIS.slice(-1))(
  'an earlier drain is not trusted after an uncordon and new pods (%s)',
  async (api) => {
    const { fleet, doomed } = await twoWorkers(api);
    await expectExit(0, fleet.run('drain doomed --yes'));
    expect(Object.keys((await fleet.management.get(doomed.object)).metadata.annotations)).toContain(
      'kubectl-machine/drained',
    );
    await fleet.workload.patch(doomed.node, { spec: { unschedulable: null } });
    await addApp(fleet, 'db', doomed, { hasVolume: true });
    const { report } = await expectExit(0, fleet.run('delete doomed --yes -o json'));
    expect(report.results.map(({ action }) => action).slice(0, 3)).toEqual(['record-apps', 'cordon', 'evict']);
    expect(fleet.cloud.casualties).toEqual([]);
  },
);

describe.skipIf(only('v1beta1').length === 0)('it joins a deletion that is under way', () => {
  test.each(only('v1beta1'))('and resyncs a controller that idles (%s)', async (api) => {
    const fleet = await startFleet(api);
    const machine = await loseWatch(fleet);
    await expectExit(0, fleet.run('delete idle --yes'));
    expect(await fleet.remainsOf(machine)).toEqual([]);
  });

  test.each(only('v1beta1'))('and deletes a late Node only once its Lease has run out (%s)', async (api) => {
    const fleet = await startFleet(api);
    const { machine, release } = await joinLate(fleet);
    const running = fleet.start('delete late --yes -o json');
    await expect.poll(() => running.output.stderr).toContain('waiting for the controller');
    const writes = await fleet.writesDuring(async () => {
      await release();
      await expectExit(0, running.finished);
    });
    const { spec } = await fleet.workload.get({
      apiVersion: 'coordination.k8s.io/v1',
      kind: 'Lease',
      metadata: { namespace: 'kube-node-lease', name: machine.nodeName },
    });
    const deletion = writes.find(({ verb, resource }) => verb === 'delete' && resource === 'nodes');
    expect(Date.parse(deletion.receivedAt)).toBeGreaterThan(
      Date.parse(spec.renewTime) + spec.leaseDurationSeconds * 1000,
    );
    expect(await fleet.remainsOf(machine)).toEqual([]);
  });
});

test.each(CLUSTER_APIS.slice(0, 1))(
  'several Machines share a budget, and stay within --max-disruptions (%s)',
  async (api) => {
    const { fleet, doomed } = await twoWorkers(api);
    const others = [await fleet.machine('second'), await fleet.machine('third')];
    await addApp(fleet, 'web', doomed, { replicas: 3, minAvailable: 2 });
    const lowest = await lowestReadyCount(fleet, 'web');
    const names = 'doomed second third';
    expect(
      await fleet.writesDuring(() => expectExit(3, fleet.run(`delete ${names} --yes --max-disruptions 2`))),
    ).toEqual([]);
    const { report } = await expectExit(0, fleet.run(`delete ${names} --yes --parallel 2 -o json`));
    expect(report.preflights).toHaveLength(3);
    expect(await Promise.all([doomed, ...others].map((machine) => fleet.remainsOf(machine)))).toEqual([[], [], []]);
    expect([lowest() >= 2, fleet.cloud.casualties]).toEqual([true, []]);
  },
);
