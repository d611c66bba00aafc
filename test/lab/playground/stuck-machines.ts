import { addApp } from '../apps.ts';
import type { Lab } from '../lab.ts';
import { LiveFleet, REAL_VERSION } from '../live-fleet.ts';
import { joinLate, leaveOrphan, loseWatch, withoutAttachDetach } from '../scenarios.ts';

/** Machines that are stuck in the ways that `repair` was made for, beside two healthy ones. */
export async function startStuckMachines(lab: Lab) {
  const fleet = await LiveFleet.start(lab, REAL_VERSION ?? 'v1beta1');
  const [healthy, blocked, hooked] = [
    await fleet.machine('healthy'),
    await fleet.machine('blocked'),
    await fleet.machine('hooked', { preTerminateHooks: { backup: 'backup-operator' } }),
  ];
  await fleet.machine('spare');
  await addApp(fleet, 'web', healthy, { replicas: 3, minAvailable: 2 });
  await addApp(fleet, 'db', healthy, { hasVolume: true });
  await addApp(fleet, 'ledger', blocked, { minAvailable: 1 });
  await Promise.all([blocked, hooked].map(({ object }) => fleet.management.delete(object)));
  await Promise.all([withoutAttachDetach(fleet), leaveOrphan(fleet), joinLate(fleet)]);
  await loseWatch(fleet);
  return fleet;
}
