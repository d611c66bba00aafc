import { expect, test } from 'vitest';
import { addApp } from '../lab/apps.ts';
import { expectExit } from '../lab/fixture.ts';
import { restrictTo } from '../lab/roles.ts';
import { twoWorkers } from './support.ts';

test('a hung host loses its instance first, and its volume afterwards', async () => {
  const { fleet, doomed } = await twoWorkers();
  const db = await addApp(fleet, 'db', doomed, { hasVolume: true });
  await fleet.cloud.hang(doomed.instance);
  await restrictTo(fleet, 'delete');
  const { stdout } = await expectExit(0, fleet.run('delete doomed --yes --allow out-of-service'));
  const left = [...(await fleet.workload.list('storage.k8s.io/v1', 'VolumeAttachment')), ...(await db.pods())];
  expect(left.filter(({ spec }) => spec.nodeName === doomed.nodeName)).toEqual([]);
  expect([fleet.cloud.detachedInUse, await fleet.remainsOf(doomed)]).toEqual([[], []]);
  expect(stdout).toContain('nothing left behind');
});

test('a kubelet that cannot stop a pod or unmount its volume refuses the drain, and a busy mount is named', async () => {
  const { fleet, doomed } = await twoWorkers();
  await addApp(fleet, 'db', doomed, { hasVolume: true });
  const said = async (code: number, command: string) =>
    (await expectExit(code, fleet.run(command))).text.replace(/\s+/g, ' ');
  await fleet.cloud.setFaults(doomed.instance, { plugin: true });
  expect(await said(3, 'drain doomed --yes')).toMatch(/node plugin of CSI driver \S+ is not registered/);
  await fleet.cloud.setFaults(doomed.instance, { runtime: true });
  expect(await said(3, 'drain doomed --yes')).toMatch(/container runtime of Node \S+ is down/);

  await fleet.cloud.setFaults(doomed.instance, { busyMounts: true });
  const draining = fleet.start('drain doomed --yes');
  await expect.poll(() => draining.output.stderr, { timeout: 60_000 }).toContain('has not unmounted it');
  await fleet.cloud.setFaults(doomed.instance, {});
  await expectExit(0, draining.finished);
});

test('a pod uses its grace period, and then waits on a kubelet that attaches volumes itself', async () => {
  const { fleet, doomed, spare } = await twoWorkers();
  await addApp(fleet, 'db', doomed, { hasVolume: true });
  await fleet.cloud.setFaults(doomed.instance, { stopsSlowly: true });
  const draining = fleet.start('drain doomed --yes --grace-period 3');
  spare.instance.faults = { attachesItself: true };
  expect((await expectExit(0, draining.finished)).stderr).toContain('with a grace period until');

  fleet.lab.kubeletConfigs.set(spare.instance.ip, { enableControllerAttachDetach: false });
  await fleet.cloud.setFaults(spare.instance, spare.instance.faults);
  const { stdout } = await expectExit(3, fleet.run('doctor spare'));
  expect(stdout.replace(/\s+/g, ' ')).toMatch(/APP DOWN.*enableControllerAttachDetach off/);
});
