import { expect, test } from 'vitest';
import { ATTACH_DETACH, CSI_DRIVER } from '../builders/builtin.ts';
import { expectExit } from '../lab/fixture.ts';
import { until } from '../lab/wait.ts';
import { twoWorkers, useHostedControlPlane } from './cluster/fixture.ts';
import { reconfigureKubelet } from './host/provision.ts';
import { UNHARMED } from './storage/database.ts';

const startFleet = useHostedControlPlane();

const DOCTOR = 'doctor --stuck-after 0s';

test('a CSI node plugin that is down is named, on the Node that a pod goes to and on the one that it leaves', async () => {
  const { fleet, doomed, spare, database } = await twoWorkers(await startFleet());
  await fleet.driver.crashOn(spare.host);
  expect((await expectExit(3, fleet.run('delete doomed --yes'))).text).toContain(CSI_DRIVER);

  await expectExit(0, fleet.shell(`kubectl drain ${doomed.host.name} --ignore-daemonsets`));
  await until('the pod to be scheduled', async () => (await database.pod()).spec.nodeName === spare.host.name);
  expect((await fleet.run(DOCTOR)).stdout).toContain((await fleet.driver.pluginOn(spare.host)).metadata.name);
  await fleet.driver.mendOn(spare.host);
  expect(await database.nextWrite()).toBe(spare.host.name);

  await expectExit(0, fleet.shell(`kubectl uncordon ${doomed.host.name}`));
  await fleet.driver.crashOn(spare.host);
  for (const command of ['drain', 'delete']) {
    expect((await expectExit(3, fleet.run(`${command} spare --yes --timeout 20s`))).text).toContain(CSI_DRIVER);
  }
  expect(await database.nextWrite()).toBe(spare.host.name);

  await expectExit(0, fleet.run('delete spare --yes --allow skip-drain --allow skip-detach --timeout 2m'));
  expect([await database.nextWrite(), database.damage()]).toEqual([doomed.host.name, UNHARMED]);
});

test('a busy mount keeps the instance, is explained, and the same command finishes once it is free', async () => {
  const { fleet, doomed, spare, database } = await twoWorkers(await startFleet());
  const staged = '/var/lib/kubelet/plugins/kubernetes.io/csi/*/*/globalmount';
  const holder = await doomed.host.run(`cd ${staged}; sleep 1000 >/dev/null 2>&1 & echo $!`);

  const { text } = await expectExit(3, fleet.run('delete doomed --yes --timeout 30s'));
  expect(doomed.host.isOn).toBe(true);
  expect(text).toMatch(/mount\s+busy/);
  expect(text).toContain(`${fleet.namespace}/db`);
  // For half a minute, it may still be an ordinary detach.
  const diagnosis = async () => (await fleet.run(DOCTOR)).stdout;
  await expect.poll(diagnosis, { interval: 5000 }).toMatch(/volume-detach-stuck.*mount\s+busy/s);

  await doomed.host.run(`kill ${holder}`);
  await expectExit(0, fleet.run('delete doomed --yes'));
  expect([await database.nextWrite(), database.damage()]).toEqual([spare.host.name, UNHARMED]);
});

test('a kubelet that is set to attach volumes itself is no room for one, and only its setting cures that', async () => {
  const { fleet, doomed, spare, database } = await twoWorkers(await startFleet());
  const isManaged = async () => ATTACH_DETACH in ((await fleet.workload.get(spare.node)).metadata.annotations ?? {});
  await reconfigureKubelet(spare.host, { enableControllerAttachDetach: false });
  await until('the kubelet to remove the annotation', async () => !(await isManaged()));
  await fleet.driver.untilRegisteredOn(spare.host);
  expect((await expectExit(3, fleet.run('delete doomed --yes'))).text).toContain('enableControllerAttachDetach');

  await expectExit(0, fleet.shell(`kubectl drain ${doomed.host.name} --ignore-daemonsets`));
  await until('the pod to be scheduled', async () => (await database.pod()).spec.nodeName === spare.host.name);
  expect((await fleet.run(DOCTOR)).stdout).toContain('enableControllerAttachDetach');

  // Without /configz, nothing tells this kubelet from one that has merely lost the annotation.
  await reconfigureKubelet(spare.host, { enableControllerAttachDetach: false, enableDebuggingHandlers: false });
  const configz = `/api/v1/nodes/${spare.host.name}/proxy/configz`;
  await until('the kubelet', () =>
    fleet.workload.request('GET', configz).then(
      () => false,
      ({ code }) => code === 404,
    ),
  );
  const repair = 'repair spare --yes --stuck-after 0s --allow enable-attach-detach --timeout 20s';
  expect((await expectExit(3, fleet.run(repair))).text).toContain('unverified');

  await reconfigureKubelet(spare.host, {});
  expect([await database.nextWrite(), database.damage()]).toEqual([spare.host.name, UNHARMED]);
});
