import { describe, expect, test } from 'vitest';
import { pod } from '../builders/builtin.ts';
import { CAPI, capiObject } from '../builders/cluster-api.ts';
import { addApp } from '../lab/apps.ts';
import { EVERY_API, expectExit, findingsOf, sampleOf } from '../lab/fixture.ts';
import type { LiveFleet } from '../lab/live-fleet.ts';
import { restrictTo } from '../lab/roles.ts';
import { twoWorkers } from './support.ts';

const appsOn = async ({ workload }: LiveFleet, nodeName: string) =>
  (await workload.list('v1', 'Pod', { fieldSelector: `spec.nodeName=${nodeName}` }))
    .map(({ metadata }) => metadata.labels.app)
    .sort();

test.each(sampleOf(EVERY_API))('a drain is done once, and leaves the Machine and the DaemonSets (%s)', async (api) => {
  const { fleet, doomed } = await twoWorkers(api);
  await Promise.all([
    addApp(fleet, 'db', doomed, { hasVolume: true }),
    addApp(fleet, 'logs', doomed, { kind: 'DaemonSet' }),
  ]);
  await expectExit(0, fleet.run(`drain node/${doomed.nodeName} --yes`));
  expect(await appsOn(fleet, doomed.nodeName)).toEqual(['logs']);
  expect(
    (await fleet.workload.list('storage.k8s.io/v1', 'VolumeAttachment')).filter(
      ({ spec }) => spec.nodeName === doomed.nodeName,
    ),
  ).toEqual([]);
  expect(await fleet.writesDuring(() => expectExit(0, fleet.run('drain doomed --yes')))).toEqual([]);
  expect(JSON.stringify(await fleet.management.get(doomed.object))).not.toMatch(/exclude-|deletionTimestamp/);
});

test("pods go in the rules' order, and skipped or completing ones are not evicted", async () => {
  const { fleet, doomed } = await twoWorkers('v1beta2');
  const rule = (app: string, drain: object) =>
    fleet.management.create(
      capiObject(
        'v1beta2',
        'MachineDrainRule',
        app,
        { spec: { drain, pods: [{ selector: { matchLabels: { app } } }] } },
        { namespace: fleet.namespace },
      ),
    );
  await Promise.all([
    rule('first', { behavior: 'Drain', order: -1 }),
    rule('storage', { behavior: 'Drain', order: 100 }),
    rule('agent', { behavior: 'Skip' }),
  ]);
  const [job] = await Promise.all([
    addApp(fleet, 'job', doomed, { labels: { 'cluster.x-k8s.io/drain': 'wait-completed' } }),
    ...['first', 'web', 'storage', 'agent'].map((name) => addApp(fleet, name, doomed)),
  ]);
  const writes = await fleet.writesDuring(async () => {
    const running = fleet.start('drain doomed --yes');
    await expect.poll(() => appsOn(fleet, doomed.nodeName)).toEqual(['agent', 'job', 'storage']);
    await fleet.workload.delete((await job.pods())[0]);
    await expectExit(0, running.finished);
  });
  expect(writes.filter(({ resource }) => resource === 'pods/eviction').map(({ name }) => name.split('-')[0])).toEqual([
    'first',
    'web',
    'storage',
  ]);
  expect(writes.filter(({ verb }) => verb === 'delete')).toEqual([]);
});

test("unmanaged pods and emptyDir data each need kubectl's flag", async () => {
  const { fleet, doomed } = await twoWorkers();
  await fleet.workload.create(pod('bare', doomed.nodeName, { app: null, namespace: fleet.namespace }));
  await addApp(fleet, 'cache', doomed, { podSpec: { volumes: [{ name: 'scratch', emptyDir: {} }] } });
  const overrides = async (flags: string) =>
    (await expectExit(3, fleet.run(`drain doomed --yes -o json ${flags}`.trim()))).report.preflights[0].items.flatMap(
      ({ override }) => override ?? [],
    );
  expect(await overrides('')).toEqual(['--force', '--delete-emptydir-data']);
  expect(await overrides('--force')).toEqual(['--delete-emptydir-data']);
  await expectExit(0, fleet.run('drain doomed --yes --force --delete-emptydir-data'));
});

test('a role that may not evict is refused before the cordon, by the rule that it lacks', async () => {
  const { fleet, doomed } = await twoWorkers();
  await addApp(fleet, 'web', doomed);
  await restrictTo(fleet, 'read');
  expect((await expectExit(3, fleet.run('drain doomed --yes'))).stdout).toContain(
    `needs create on pods/eviction in namespace ${fleet.namespace}`,
  );
  await restrictTo(fleet, 'repair');
  await expectExit(0, fleet.run('drain doomed --yes'));
});

test.each([
  ['a pause', 'cluster.x-k8s.io/paused', 'the Machine is paused'],
  ['a pre-drain hook', `${CAPI.preDrain}/backup`, 'the pre-drain hook backup has to run first'],
])('%s that comes up during a drain ends it', async (_, annotation, why) => {
  const { fleet, doomed } = await twoWorkers();
  await addApp(fleet, 'web', doomed, { replicas: 2, minAvailable: 1 });
  fleet.cloud.mayStart = () => false;
  const running = fleet.start('drain doomed --yes');
  await expect.poll(() => running.output.stderr).toContain('1 pod left');
  await fleet.management.annotate(doomed.object, { [annotation]: '' });
  expect((await expectExit(3, running.finished)).stdout).toContain(why);
  expect(await appsOn(fleet, doomed.nodeName)).toEqual(['web']);
});

test('a pod that keeps coming back ends the drain', async () => {
  const { fleet, doomed } = await twoWorkers();
  await addApp(fleet, 'sticky', doomed, { podSpec: { nodeName: doomed.nodeName } });
  expect((await expectExit(3, fleet.run('drain doomed --yes'))).stdout).toContain('keeps coming back');
});

describe('the dangerous ways past a blocked deletion work as doctor prints them', () => {
  async function paste(fleet: LiveFleet, action: string) {
    const { report } = await expectExit(3, fleet.run('doctor doomed --stuck-after 0s -o json'));
    const { command } = report.findings.flatMap(({ actions }) => actions).find((offered) => offered.action === action);
    expect(await fleet.writesDuring(() => fleet.run('repair doomed --yes --stuck-after 0s'))).toEqual([]);
    const { report: repaired } = await fleet.shell(`${command} --yes -o json`);
    expect(repaired.results[0]).toMatchObject({ action, risk: 'dangerous', outcome: 'applied', verified: true });
  }
  const untilFound = (fleet: LiveFleet, check: string) =>
    expect.poll(() => findingsOf(fleet), { interval: 200 }).toContain(`${check} doomed`);

  test.each([
    ['delete-pod', 'v1beta2'],
    ...sampleOf(['kubermatic', 'v1beta1', 'openshift', 'gardener']).map((api) => ['skip-drain', api]),
  ])('%s (%s)', async (action, api) => {
    const { fleet, doomed } = await twoWorkers(api as 'v1beta1');
    await addApp(fleet, 'ledger', doomed, { minAvailable: 1 });
    await fleet.management.delete(doomed.object);
    await untilFound(fleet, 'drain-blocked');
    await paste(fleet, action);
    await expectExit(0, fleet.run('doctor doomed --wait --ignore-not-found'));
    expect(await fleet.remainsOf(doomed)).toEqual([]);
  });

  test('delete-pod, after which repair gives a slow controller time to notice', async () => {
    const { fleet, doomed } = await twoWorkers('kubermatic');
    await addApp(fleet, 'ledger', doomed, { minAvailable: 1 });
    doomed.instance.protected = true;
    await fleet.management.delete(doomed.object);
    await untilFound(fleet, 'drain-blocked');
    const running = fleet.start('repair doomed --yes --stuck-after 0s --allow delete-pod');
    await expect.poll(() => running.output.stderr).toContain('waiting for the controller to go on');
    doomed.instance.protected = false;
    await expectExit(0, running.finished);
  });

  test('skip-detach', async () => {
    const { fleet, doomed } = await twoWorkers('v1beta2');
    fleet.cloud.busyVolumes.set((await addApp(fleet, 'db', doomed, { hasVolume: true })).volumeName, 'volume is busy');
    await fleet.management.delete(doomed.object);
    await untilFound(fleet, 'volume-detach-stuck');
    await paste(fleet, 'skip-detach');
    expect(await fleet.remainsOf(doomed)).toEqual([]);
  });

  test.each(sampleOf(['openshift', 'v1beta2'] as const))('remove-hook, which leaves the others (%s)', async (api) => {
    const { fleet, doomed } = await twoWorkers(api, {
      preDrainHooks: { first: "$(touch pwned) \x1b[31m'owner'", second: 'b' },
    });
    await fleet.management.delete(doomed.object);
    await untilFound(fleet, 'hook-pending');
    await paste(fleet, 'remove-hook');
    expect((await fleet.run('doctor doomed --stuck-after 0s')).stdout).toContain(
      'waits on the pre-drain hook second (owner b)',
    );
  });

  test.each(sampleOf(['v1beta1', 'kubermatic'] as const))(
    "remove-finalizer, which needs the operator's word on the instance (%s)",
    async (api) => {
      const { fleet, doomed } = await twoWorkers(api);
      doomed.instance.protected = true;
      await fleet.management.delete(doomed.object);
      await untilFound(fleet, 'infrastructure-stuck');
      const [finalizer] = (await fleet.management.get(doomed.dependents[0] ?? doomed.object)).metadata.finalizers;
      const unvouched = `repair doomed --yes --stuck-after 0s --allow remove-finalizer=${finalizer} --instance-gone aws:///other`;
      expect(await fleet.writesDuring(() => expectExit(3, fleet.run(unvouched)))).toEqual([]);
      await paste(fleet, 'remove-finalizer');
    },
  );
});

test('out-of-service lets a dead Node give up its volume', async () => {
  const { fleet, doomed } = await twoWorkers();
  await addApp(fleet, 'db', doomed, { hasVolume: true });
  await fleet.cloud.powerOff(doomed.instance);
  await expectExit(0, fleet.run('drain doomed --yes --allow out-of-service'));
  await expectExit(0, fleet.run('delete doomed --yes'));
  expect([await fleet.remainsOf(doomed), fleet.cloud.casualties]).toEqual([[], []]);
});
