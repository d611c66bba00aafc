import { expect, test } from 'vitest';
import { expectExit } from '../lab/fixture.ts';
import { twoWorkers, useHostedControlPlane } from './cluster/fixture.ts';
import { IMAGE } from './host/image.ts';
import { UNHARMED } from './storage/database.ts';

const startFleet = useHostedControlPlane();

test('a Node that is cut off is not called drained, since its pod runs on', async () => {
  const fleet = await startFleet();
  const [doomed] = await Promise.all([fleet.machine('doomed'), fleet.machine('spare')]);
  await fleet.addApp('web', doomed.host, { containers: [{ name: 'main', image: IMAGE, command: ['sleep', '77d'] }] });
  await doomed.host.cutOff();
  await fleet.untilReadyIs('Unknown', doomed);
  expect((await expectExit(3, fleet.run('drain doomed --yes --timeout 60s'))).text).not.toContain('is drained');
  expect(await doomed.host.run('grep -als 77[d] /proc/*/cmdline')).not.toBe('');
});

test('a host whose containerd is dead is refused, and both a reboot and the way out that it names keep every write', async () => {
  const { fleet, doomed, spare, database } = await twoWorkers(await startFleet());
  await doomed.host.stop('containerd');
  await fleet.untilReadyIs('False', doomed);
  expect((await expectExit(3, fleet.run('delete doomed --yes --timeout 20s'))).text).toMatch(/container\s+runtime/);
  expect(await database.nextWrite()).toBe(doomed.host.name);

  await doomed.host.reboot();
  await fleet.untilReadyIs('True', doomed);
  expect(await database.nextWrite()).toBe(doomed.host.name);

  await doomed.host.stop('containerd');
  await fleet.untilReadyIs('False', doomed);
  await expectExit(0, fleet.run('delete doomed --yes --allow skip-drain --allow skip-detach --timeout 2m'));
  expect([await database.nextWrite(), database.damage()]).toEqual([spare.host.name, UNHARMED]);
});

test.each(['out-of-service', 'skip-detach'])(
  'under a hung kubelet, the instance ends before its volume is freed, with --allow %s',
  async (permission) => {
    const { fleet, doomed, spare, database } = await twoWorkers(await startFleet());
    await doomed.host.signal('kubelet', 'STOP');
    await fleet.untilReadyIs('Unknown', doomed);
    await expectExit(3, fleet.run('delete doomed --yes'));
    expect(await database.nextWrite()).toBe(doomed.host.name);

    await expectExit(0, fleet.run(`delete doomed --yes --allow ${permission} --timeout 2m`));
    const attachments = await fleet.workload.list('storage.k8s.io/v1', 'VolumeAttachment');
    expect(attachments.map(({ spec }) => spec.nodeName)).not.toContain(doomed.host.name);
    expect([doomed.host.isOn, await database.nextWrite()]).toEqual([false, spare.host.name]);
    expect(database.damage()).toEqual(UNHARMED);
  },
);
