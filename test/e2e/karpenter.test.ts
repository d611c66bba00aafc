import { expect, test } from 'vitest';
import { KARPENTER } from '../builders/karpenter.ts';
import { addApp } from '../lab/apps.ts';
import { expectExit, findingsOf } from '../lab/fixture.ts';
import { REAL_VERSION } from '../lab/live-fleet.ts';
import { restrictTo } from '../lab/roles.ts';
import { lowestReadyCount, twoWorkers } from './support.ts';

test.skipIf(REAL_VERSION)(
  'delete keeps the NodeClaim until its pods have moved and its volume is detached',
  async () => {
    const { fleet, doomed } = await twoWorkers('karpenter', { spec: { terminationGracePeriod: '1s' } });
    const [db] = await Promise.all([
      addApp(fleet, 'db', doomed, { hasVolume: true }),
      addApp(fleet, 'web', doomed, { replicas: 3, minAvailable: 2 }),
      addApp(fleet, 'agent', doomed, { kind: 'DaemonSet' }),
    ]);
    const lowest = await lowestReadyCount(fleet, 'web');
    fleet.cloud.busyVolumes.set(db.volumeName, 'volume is busy');
    await restrictTo(fleet, 'delete');

    const running = fleet.start('delete nodeclaim/doomed --safe --yes');
    await expect.poll(() => running.output.stderr, { timeout: 60_000 }).toContain('volume is busy');
    // Deleting it now would start Karpenter's clock, after which the disk goes down with the instance.
    expect((await fleet.management.get(doomed.object)).metadata.deletionTimestamp).toBeUndefined();

    fleet.cloud.busyVolumes.clear();
    fleet.cloud.changed();
    const { text } = await expectExit(0, running.finished);
    expect([await fleet.remainsOf(doomed), fleet.cloud.casualties, lowest()]).toEqual([[], [], 2]);
    expect(text).toContain('terminationGracePeriod');
    expect(text).not.toMatch(/\bMachine\b/);
  },
);

test.skipIf(REAL_VERSION)(
  'a pod that asks not to be disrupted is never evicted, and is named once it holds up a deletion',
  async () => {
    const { fleet, doomed } = await twoWorkers('karpenter');
    const [job] = await (await addApp(fleet, 'job', doomed)).pods();
    await fleet.workload.annotate(job, { [KARPENTER.doNotDisrupt]: 'true' });
    const writes = await fleet.writesDuring(async () => {
      const { text } = await expectExit(
        3,
        fleet.run('delete doomed --yes --force --allow skip-drain --allow delete-pod'),
      );
      expect(text).toContain(`${KARPENTER.doNotDisrupt}=true`);
    });
    expect(writes).toEqual([]);

    await fleet.workload.delete(doomed.node);
    await expect.poll(() => findingsOf(fleet), { timeout: 30_000 }).toEqual(['drain-held doomed']);
    const { report } = await fleet.run('doctor nodepool/general --dialect karpenter -o json --stuck-after 0s');
    await expectExit(0, fleet.shell(report.findings[0].command));
    await expect.poll(() => fleet.remainsOf(doomed), { timeout: 30_000 }).toEqual([]);
    expect(fleet.cloud.casualties).toEqual([]);
  },
);
