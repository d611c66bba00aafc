import { addApp } from './apps.ts';
import { startLab } from './lab.ts';
import { LiveFleet, REAL_VERSION } from './live-fleet.ts';
import { joinLate, leaveOrphan, loseWatch, withoutAttachDetach } from './scenarios.ts';

console.log('Starting etcd, two API servers, the controller manager and the scheduler...');
const lab = await startLab();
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

console.log(`
The lab is running. In another terminal:

  export KUBECONFIG=${fleet.kubeconfig} PATH=${fleet.env.PATH.split(':')[0]}:$PATH
  kubectl machine doctor --stuck-after 5s
  kubectl machine doctor blocked --stuck-after 5s
  kubectl machine repair --stuck-after 5s
  kubectl machine delete healthy --safe
  kubectl machine watch --stuck-after 5s

Ctrl-C stops it and removes its files.`);

for (const signal of ['SIGINT', 'SIGTERM']) process.on(signal, () => void lab.stop().finally(() => process.exit(0)));
