import { afterAll, beforeAll, onTestFinished } from 'vitest';
import { lease, node } from '../../builders/builtin.ts';
import { timestamp } from '../../builders/object.ts';
import { Host } from '../host/host.ts';
import { providerIdOf } from '../host/provision.ts';
import { addDatabase } from '../storage/database.ts';
import { HostFleet } from './fleet.ts';
import { type HostedControlPlane, LEASE_SECONDS, startHostedControlPlane } from './servers.ts';

/** Starts servers for the tests of a file. The result gives a test a fleet on them, with no workers yet. */
export function useHostedControlPlane() {
  let controlPlane: HostedControlPlane;
  beforeAll(async () => {
    controlPlane = await startHostedControlPlane();
  });
  afterAll(() => controlPlane?.stop());
  return async function startFleet() {
    await controlPlane.reset();
    const fleet = new HostFleet(controlPlane);
    onTestFinished(() => fleet.stop());
    await addControlPlaneMachine(await fleet.start());
    return fleet;
  };
}

/** A Machine with a writing database, and one that has room for it. */
export async function twoWorkers(fleet: HostFleet) {
  const [doomed, spare] = await Promise.all([fleet.machine('doomed'), fleet.machine('spare')]);
  return { fleet, doomed, spare, database: await addDatabase(fleet, doomed.host) };
}

/** Cluster API drains no Node of a cluster that has no control-plane Machine. This one's host is never booted. */
async function addControlPlaneMachine(fleet: HostFleet) {
  const host = new Host(`cp-${fleet.namespace}`);
  const now = () => timestamp(Date.now());
  const taints = [{ key: 'node-role.kubernetes.io/control-plane', effect: 'NoSchedule' }];
  const renew = () => fleet.workload.apply(lease('kube-node-lease', host.name, now()));
  const heartbeat = setInterval(() => void renew().catch(() => {}), (LEASE_SECONDS * 1000) / 4);
  fleet.own({ stop: () => clearInterval(heartbeat) });
  await renew();
  await fleet.workload.create(node(host.name, { providerId: providerIdOf(host), since: now(), taints }));
  await fleet.addMachine('cp', host, { role: 'control-plane' });
}
