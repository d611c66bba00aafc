import { node } from '../../builders/builtin.ts';
import { KUBERMATIC } from '../../builders/kubermatic.ts';
import type { Raw } from '../../builders/object.ts';
import { type ControllerContext, REQUEUE_MS, watchMachines } from './controller.ts';
import { drainOnce, isUnreachable } from './node-work.ts';

/** Kubermatic's machine-controller. Without the external CCM annotation it recreates a lost instance at once. */
export async function startKubermatic(context: ControllerContext) {
  const { management, workload, cloud } = context;

  async function remove(machine: Raw, found: Raw | undefined) {
    const skipsEviction = !found || isUnreachable(found) || KUBERMATIC.skipEviction in found.metadata.annotations;
    if (!skipsEviction && !(await drainOnce(workload, found.metadata.name))) return REQUEUE_MS;
    if (!(await cloud.terminate(context.instanceOf(machine)))) return REQUEUE_MS;
    await management.removeFinalizer(machine, KUBERMATIC.instanceFinalizer);
    if (found) await workload.delete(found);
    await management.removeFinalizer(machine, KUBERMATIC.nodeFinalizer);
  }

  async function replaceLostInstance(machine: Raw, found: Raw | undefined) {
    const instance = context.instanceOf(machine);
    if (!instance || instance.exists) return;
    if (found && machine.metadata.annotations?.[KUBERMATIC.externalCcm] === 'true') return REQUEUE_MS;
    Object.assign(instance, { exists: true, running: true, ip: instance.ip.replace(/^10\./, '172.') });
    await management.patch(machine, { status: { addresses: [{ type: 'InternalIP', address: instance.ip }] } });
    // The new kubelet takes over a Node of its name, old address included.
    if (found) {
      await workload.patchStatus(found, node(instance.nodeName, { ip: found.status.addresses[1].address }).status);
    } else await cloud.register(instance, { labels: { 'machine-controller/owned-by': machine.metadata.uid } });
  }

  const { enqueue, machines } = await watchMachines(context, 'cluster.k8s.io/v1alpha1', async (machine) => {
    const nodeName = machine.status?.nodeRef?.name;
    return (machine.metadata.deletionTimestamp ? remove : replaceLostInstance)(
      machine,
      nodeName && (await workload.get(node(nodeName))),
    );
  });
  cloud.onChange(() => machines.all().forEach(({ metadata }) => enqueue(metadata.name)));
}
