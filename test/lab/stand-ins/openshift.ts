import { node } from '../../builders/builtin.ts';
import { condition, timestamp } from '../../builders/object.ts';
import { OPENSHIFT } from '../../builders/openshift.ts';
import { type ControllerContext, REQUEUE_MS, watchMachines } from './controller.ts';
import { drainOnce } from './node-work.ts';

/** OpenShift's machine controller. It waits for no volume, and its drain exclusion skips the pre-drain hooks too. */
export async function startOpenShift(context: ControllerContext) {
  const { management, workload, cloud } = context;
  await watchMachines(context, 'machine.openshift.io/v1beta1', async (machine) => {
    const { metadata, spec, status = {} } = machine;
    if (!metadata.deletionTimestamp) return;
    const nodeName = status.nodeRef?.name;
    if (!status.conditions?.some(({ type }) => type === 'Drained')) {
      if (nodeName && !(OPENSHIFT.skipDrain in (metadata.annotations ?? {}))) {
        if (spec.lifecycleHooks?.preDrain?.length) return;
        if (!(await drainOnce(workload, nodeName))) return REQUEUE_MS;
      }
      await management.patchStatus(machine, {
        phase: 'Deleting',
        conditions: [condition('Drained', true, { since: timestamp(Date.now()) })],
      });
      return;
    }
    if (spec.lifecycleHooks?.preTerminate?.length) return;
    if (!(await cloud.terminate(context.instanceOf(machine)))) return REQUEUE_MS;
    if (nodeName) await workload.delete(node(nodeName));
    await management.removeFinalizer(machine, OPENSHIFT.finalizer);
  });
}
