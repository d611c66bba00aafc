import { setTimeout as sleep } from 'node:timers/promises';
import { ATTACH_DETACH, BOOTSTRAP_TAINT, lease } from '../builders/builtin.ts';
import { CAPI } from '../builders/cluster-api.ts';
import { KUBERMATIC } from '../builders/kubermatic.ts';
import { ago, timestamp } from '../builders/object.ts';
import { addApp } from './apps.ts';
import type { LiveFleet, LiveMachine } from './live-fleet.ts';
import { until } from './wait.ts';

/** The failures that this plugin was made for, each provoked the way it happens. */

export function untilStatus(fleet: LiveFleet, { object, name }: LiveMachine, pattern: RegExp) {
  return until(
    `${pattern} in the status of ${name}`,
    async () => pattern.test(JSON.stringify((await fleet.management.get(object)).status)),
    150_000,
  );
}

/** Deletes a Machine whose instance will not go yet. `release` lets it. */
export async function deleteSlowly(fleet: LiveFleet, machine: LiveMachine) {
  const [infrastructure] = machine.dependents;
  machine.instance.protected = true;
  await fleet.management.delete(machine.object);
  await until(
    'the deletion of the instance to begin',
    async () => (await fleet.management.get(infrastructure)).metadata.deletionTimestamp,
  );
  return async function release() {
    machine.instance.protected = false;
    fleet.cloud.changed();
    await until('the infrastructure object to go', async () => !(await fleet.management.get(infrastructure)));
  };
}

/** Needs a controller before v1.6.2. No other Machine may have its infrastructure kind, and no Node event may follow. */
export async function prepareLostWatch(fleet: LiveFleet, name = 'idle', options = {}) {
  const machine = await fleet.machine(name, { infrastructure: { kind: 'SpareMachine' }, ...options });
  const release = await deleteSlowly(fleet, machine);
  await fleet.cloud.powerOff(machine.instance);
  await untilStatus(fleet, machine, /PreTerminateDeleteHookSucceeded/);
  await fleet.controller?.restart();
  // Whatever the start-up set off has to be over.
  await sleep(fleet.isReal ? 5000 : 200);
  return { machine, release };
}

export async function loseWatch(fleet: LiveFleet, name?: string, options?: object) {
  const { machine, release } = await prepareLostWatch(fleet, name, options);
  await release();
  return machine;
}

/** The Node registers after the deletion began. `release` lets the instance go. */
export async function joinLate(fleet: LiveFleet, name = 'late') {
  const machine = await fleet.machine(name, { stage: 'provisioned' });
  await untilStatus(fleet, machine, /Provisioned/);
  const release = await deleteSlowly(fleet, machine);
  await fleet.cloud.register(machine.instance, { taints: [BOOTSTRAP_TAINT] });
  return { machine, release };
}

/** Drain and detach finish, the workload API goes away, and only then is the last hook lifted. */
export async function repeatDrain(fleet: LiveFleet, name = 'redrain') {
  const machine = await fleet.machine(name, { preTerminateHooks: { storage: 'storage-operator' } });
  await fleet.management.delete(machine.object);
  await untilStatus(fleet, machine, /PreTerminateDeleteHookSucceeded/);
  await fleet.gate.stop();
  await fleet.management.annotate(machine.object, { [`${CAPI.preTerminate}/storage`]: null });
  return machine;
}

/** Kubermatic: the instance is lost. Whether the controller then waits for the CCM is up to `external`. */
export async function loseInstance(fleet: LiveFleet, { external }: { external: boolean }, name = 'lost') {
  const machine = await fleet.machine(name, { annotations: { [KUBERMATIC.externalCcm]: String(external) } });
  await fleet.cloud.powerOff(machine.instance);
  machine.instance.exists = false;
  fleet.cloud.changed();
  return machine;
}

export async function runCcm(fleet: LiveFleet, isAlive: boolean) {
  await fleet.workload.apply(
    lease('kube-system', 'cloud-controller-manager', isAlive ? timestamp(Date.now()) : ago('1h'), 3600),
  );
  fleet.cloud.hasCcm = isAlive;
  fleet.cloud.changed();
}

export async function withoutAttachDetach(fleet: LiveFleet, name = 'unmanaged') {
  const machine = await fleet.machine(name, { node: { annotations: { [ATTACH_DETACH]: null } } });
  return { machine, app: await addApp(fleet, 'queue', machine, { hasVolume: true, staysPending: true }) };
}

/** A dead Node that names a Machine that no longer exists. */
export async function leaveOrphan(fleet: LiveFleet, name = 'orphan') {
  const instance = {
    providerId: `aws:///zone-a/i-${name}-${fleet.namespace}`,
    nodeName: `${name}.${fleet.namespace}`,
    ip: '',
    running: true,
    exists: false,
  };
  const node = await fleet.cloud.register(
    instance,
    fleet.api.provenance({ metadata: { name, namespace: fleet.namespace, uid: `uid-of-${name}` } }),
  );
  await fleet.cloud.powerOff(instance);
  return { node, instance, name: instance.nodeName };
}
