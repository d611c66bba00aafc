import { expect, test } from 'vitest';
import { expectExit } from '../lab/fixture.ts';
import { startPool } from '../lab/stand-ins/pool.ts';
import { useHostedControlPlane } from './cluster/fixture.ts';
import { killAt } from './kill.ts';
import { addDatabase, UNHARMED } from './storage/database.ts';

const startFleet = useHostedControlPlane();

test('a pool of three with a writing database is replaced, though the command is killed twice', async () => {
  const fleet = await startFleet();
  const pool = await startPool(fleet, 3);
  const old = [...fleet.hosts.values()].filter(({ isOn }) => isOn);
  const database = await addDatabase(fleet, old[1]);
  const command = 'replace machinedeployment/pool --yes';

  const first = await database.pod();
  await killAt(
    fleet.startCommand(command),
    'the database to be evicted',
    async () => (await database.pod())?.metadata.uid !== first.metadata.uid,
  );
  await killAt(
    fleet.startCommand(command),
    'two old hosts to be gone',
    () => old.filter(({ isOn }) => !isOn).length === 2,
  );
  await expectExit(0, fleet.run(command));

  expect(old.map(({ isOn }) => isOn)).toEqual([false, false, false]);
  expect([await pool.names(), await pool.replicas()]).toEqual([['pool-3', 'pool-4', 'pool-5'], 3]);
  expect(await database.nextWrite()).toMatch(/^pool-[345]-/);
  expect(database.damage()).toEqual(UNHARMED);
  await expectExit(0, fleet.run('doctor --stuck-after 0s'));
});
