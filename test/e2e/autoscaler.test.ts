import { expect, onTestFinished, test } from 'vitest';
import { statusMap } from '../builders/autoscaler.ts';
import { timestamp } from '../builders/object.ts';
import { startFleet } from '../lab/fixture.ts';
import { restrictTo } from '../lab/roles.ts';

test("with the shipped role, watch follows the autoscaler's status, and asks for no other ConfigMap", async () => {
  const fleet = await startFleet();
  const { api } = fleet.lab.workload;
  const statusWith = (longUnregistered: number) =>
    statusMap([{ name: 'bulk', target: 3, longUnregistered }], { at: timestamp(Date.now()), namespace: 'default' });
  const map = await api.create(statusWith(2));
  onTestFinished(async () => {
    await api.delete(map);
  });
  await restrictTo(fleet, 'read');

  const requests = await fleet.requestsDuring(async () => {
    const watch = fleet.start('watch');
    const lines = () => watch.events().map(({ type, finding }) => `${type} ${finding?.check}`);
    await expect.poll(lines, { timeout: 60_000 }).toEqual(['opened scale-up-blocked']);
    await api.update(map, () => ({ data: statusWith(0).data }));
    await expect.poll(lines, { timeout: 60_000 }).toEqual(['opened scale-up-blocked', 'resolved scale-up-blocked']);
    await watch.kill('SIGTERM');
  });
  const forMaps = requests.map(({ uri }) => uri).filter((uri) => uri.includes('/configmaps'));
  expect(forMaps).not.toEqual([]);
  for (const uri of forMaps) expect(uri).toContain('cluster-autoscaler-status');
});
