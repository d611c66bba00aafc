import { expect, test } from 'vitest';
import { CAPI } from '../builders/cluster-api.ts';
import type { ApiName } from '../builders/fleet.ts';
import { addApp } from '../lab/apps.ts';
import { expectExit, sampleOf } from '../lab/fixture.ts';
import type { LiveFleet, LiveMachine } from '../lab/live-fleet.ts';
import { kubectl, restrictTo } from '../lab/roles.ts';
import { twoWorkers } from './support.ts';

async function stateOf(fleet: LiveFleet, { object, node }: LiveMachine) {
  const [machine, own] = [await fleet.management.get(object), await fleet.workload.get(node)];
  const keys = [machine, own].flatMap(({ metadata }) => Object.keys(metadata.annotations ?? {}));
  return { cordoned: own.spec.unschedulable ?? false, records: keys.filter((key) => key.includes('kubectl-machine')) };
}

test.each(sampleOf<ApiName>(['v1beta1', 'openshift']))(
  '%s: undo takes a drain back, and history shows both',
  async (api) => {
    const { fleet, doomed } = await twoWorkers(api);
    await addApp(fleet, 'web', doomed);
    await restrictTo(fleet, 'repair');
    await expectExit(0, fleet.run('drain doomed --ignore-daemonsets --yes'));
    const { report: left } = await expectExit(0, fleet.run('doctor --stuck-after 0s -o json'));
    expect(left.findings).toMatchObject([{ check: 'left-behind', severity: 'info', subject: { name: 'doomed' } }]);

    expect(await fleet.writesDuring(() => expectExit(0, fleet.run('undo doomed --dry-run')))).toEqual([]);
    await expectExit(0, fleet.shell(`${left.findings[0].command} --yes`));
    expect(await stateOf(fleet, doomed)).toEqual({ cordoned: false, records: [] });
    expect((await expectExit(0, fleet.run('undo doomed'))).text).toContain('left nothing');

    const { report } = await expectExit(0, fleet.run('history doomed -o json'));
    expect(report.history.map(({ action }) => action)).toEqual([
      'record-apps',
      'hold-off',
      'hold-off',
      'cordon',
      'evict',
      'record-drain',
      'uncordon',
      'lift-hold',
      'lift-hold',
      'remove-records',
    ]);
    expect(new Set(report.history.map(({ user }) => user))).toEqual(
      new Set(['system:serviceaccount:kubectl-machine:kubectl-machine']),
    );
    expect((await fleet.run('history spare -o json')).report.history).toEqual([]);
  },
);

test.each(['before the drain', 'after lifting ours'])(
  'undo leaves a cordon that somebody else set %s',
  async (when) => {
    const { fleet, doomed } = await twoWorkers();
    const byHand = (verb: string) => kubectl(fleet, fleet.lab.workload, verb, doomed.nodeName);
    if (when === 'before the drain') await byHand('cordon');
    await expectExit(0, fleet.run('drain doomed --yes'));
    if (when === 'after lifting ours') for (const verb of ['uncordon', 'cordon']) await byHand(verb);

    const { text } = await expectExit(0, fleet.run('undo doomed --yes'));
    expect(text).toContain('stays cordoned');
    expect(await stateOf(fleet, doomed)).toEqual({ cordoned: true, records: [] });
  },
);

test('a deletion cannot be undone, and its history outlives the Machine', async () => {
  const { fleet, doomed } = await twoWorkers('v1beta2', { preTerminateHooks: { backup: 'velero' } });
  const running = fleet.start('delete doomed --yes');
  await expect.poll(() => running.output.stderr, { timeout: 60_000 }).toContain('drain and detach are done');
  void running.kill('SIGKILL');

  const { text } = await expectExit(3, fleet.run('undo doomed --yes'));
  expect(text).toContain('cannot be undone');
  const { annotations } = (await fleet.management.get(doomed.object)).metadata;
  expect([CAPI.skipDrain in annotations, `${CAPI.preTerminate}/kubectl-machine` in annotations]).toEqual([false, true]);
  expect((await stateOf(fleet, doomed)).cordoned).toBe(true);

  await fleet.management.annotate(doomed.object, { [`${CAPI.preTerminate}/backup`]: null });
  await expectExit(0, fleet.run('delete doomed --yes'));
  expect((await expectExit(0, fleet.run('history doomed'))).text).toMatch(
    /Cordon Node.*Delete Machine.*Remove this plugin's pre-terminate hook/s,
  );
});
