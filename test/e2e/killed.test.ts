import { expect, test } from 'vitest';
import { CAPI } from '../builders/cluster-api.ts';
import { addApp } from '../lab/apps.ts';
import { expectExit, sampleOf, startFleet } from '../lab/fixture.ts';
import type { Started } from '../lab/plugin.ts';
import { until } from '../lab/wait.ts';

const ORDERS = [
  {
    order: 'drain first',
    api: 'v1beta1',
    options: {},
    writes: [
      'record-apps',
      'cordon',
      'evict',
      'record-drain',
      'mark-node',
      'add-guard',
      'delete-machine',
      'record-drain',
      'mark-drained',
      'release-guard',
    ],
  },
  {
    order: 'guard first',
    api: 'v1beta2',
    options: { role: 'control-plane' },
    writes: [
      'record-apps',
      'mark-node',
      'add-guard',
      'delete-machine',
      'record-drain',
      'mark-drained',
      'release-guard',
    ],
  },
] as const;

/** Safety rule 7. The proxy holds back the reply to the nth write until the command is dead. */
test.each(ORDERS)(
  'killed after each of its writes in turn, the same command finishes the job: $order',
  async ({ api, options, writes }) => {
    const fleet = await startFleet(api);
    await Promise.all([fleet.machine('spare'), fleet.machine('cp-1', { role: 'control-plane' })]);
    let [running, writesLeft]: [Started | undefined, number] = [undefined, 0];
    await fleet.intercept({
      after: ({ isWrite }, status) => isWrite && status < 300 && --writesLeft === 0 && running.kill('SIGKILL'),
    });

    const kills = sampleOf(writes.map((_, index) => writes.length - index));
    for (const nth of [...kills, writes.length + 1]) {
      // The hook keeps the controller from finishing ahead of the command's last writes.
      const machine = await fleet.machine(`doomed-${nth}`, {
        ...options,
        preTerminateHooks: { test: 'test' },
        node: { taints: undefined },
      });
      const app = await addApp(fleet, `db-${nth}`, machine, { hasVolume: true });
      const command = `delete ${machine.name} --yes -o json`;
      const liftHook = () => fleet.management.annotate(machine.object, { [`${CAPI.preTerminate}/test`]: null });
      writesLeft = nth;
      running = fleet.start(command);
      const isMarked = async () => CAPI.skipDetach in (await fleet.management.get(machine.object)).metadata.annotations;
      const lifted = until('the drain to be marked as done', isMarked).then(liftHook);
      if (nth <= writes.length) {
        expect((await running.finished).code, `after ${writes[nth - 1]}`).toBe('SIGKILL');
        const { metadata } = (await fleet.management.get(machine.object)) ?? {};
        if (metadata && !metadata.deletionTimestamp) {
          expect(Object.keys(metadata.annotations).join()).not.toContain('exclude-');
        }
        running = fleet.start(command);
      }
      await lifted;
      const { report } = await expectExit(0, running.finished);
      if (nth > writes.length) {
        const applied = report.results.filter(({ outcome, action }) => outcome === 'applied' && action !== 'drain');
        expect(applied.map(({ action }) => action)).toEqual(writes);
      }
      expect([await fleet.remainsOf(machine), fleet.cloud.casualties]).toEqual([[], []]);
      await fleet.workload.patch(app.object, { spec: { replicas: 0 } });
    }
    const survivors = await fleet.management.list(`cluster.x-k8s.io/${api}`, 'Machine', { namespace: fleet.namespace });
    expect(survivors.flatMap(({ metadata }) => Object.keys(metadata.annotations ?? {}))).toEqual([]);
  },
  240_000,
);

test('a guard that a killed delete left on a live Machine is found and released', async () => {
  const fleet = await startFleet('v1beta2');
  const machine = await fleet.machine('doomed', { preDrainHooks: { backup: 'velero' } });
  let running: Started | undefined;
  await fleet.intercept({
    after: ({ method, url }) => method === 'PATCH' && url.includes('/machines/') && running?.kill('SIGKILL'),
  });
  running = fleet.start('delete doomed --yes');
  await running.finished;
  running = undefined;
  const { report } = await expectExit(0, fleet.run('repair --yes --stuck-after 0s -o json'));
  expect(report.results).toMatchObject([{ action: 'release-guard', verified: true }]);
  expect(Object.keys((await fleet.management.get(machine.object)).metadata.annotations)).toEqual([
    `${CAPI.preDrain}/backup`,
  ]);
});

test('a deletion that is refused takes its guard back', async () => {
  const fleet = await startFleet('v1beta2');
  const machine = await fleet.machine('doomed', { preDrainHooks: { backup: 'velero' } });
  await fleet.intercept({ before: ({ method }) => (method === 'DELETE' ? '403' : undefined) });
  expect((await expectExit(3, fleet.run('delete doomed --yes'))).stderr).toContain('hook taken back');
  expect(Object.keys((await fleet.management.get(machine.object)).metadata.annotations)).toEqual([
    `${CAPI.preDrain}/backup`,
  ]);
});
