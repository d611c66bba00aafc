import { expect, test } from 'vitest';
import { expectExit } from '../lab/fixture.ts';
import { twoWorkers, useHostedControlPlane } from './cluster/fixture.ts';
import { UNHARMED } from './storage/database.ts';

const startFleet = useHostedControlPlane();

test('delete moves a writing database to another host, and loses no write', async () => {
  const { fleet, doomed, spare, database } = await twoWorkers(await startFleet());
  const logs = await expectExit(0, fleet.run(`workload shop -- logs deployment/db -n ${fleet.namespace}`));
  expect(logs.stdout).toBe(`Serving on ${doomed.host.name}\n`);
  expect((await expectExit(0, fleet.run('doctor --stuck-after 0s'))).stdout).toContain('No problems found');

  await expectExit(0, fleet.run('delete doomed --yes'));
  expect([doomed.host.isOn, await database.nextWrite()]).toEqual([false, spare.host.name]);
  expect(database.damage()).toEqual(UNHARMED);
});

test('the lab sees the damage when a volume is taken by hand from a host that still writes', async () => {
  const { fleet, doomed, spare, database } = await twoWorkers(await startFleet());
  await doomed.host.cutOff();
  await fleet.untilReadyIs('Unknown', doomed);
  const taint = 'node.kubernetes.io/out-of-service=nodeshutdown:NoExecute';
  await expectExit(0, fleet.shell(`kubectl taint node ${doomed.host.name} ${taint}`));
  await expect.poll(() => database.nextWrite()).toBe(spare.host.name);

  await expect.poll(() => database.damage().overlaps).toBeGreaterThan(0);
  expect(database.damage().lost).toBeGreaterThan(0);
  expect(database.damage().detachedInUse).toEqual([`${database.volume} from ${doomed.host.name}`]);
});
