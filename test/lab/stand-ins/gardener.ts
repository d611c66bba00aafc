import { node } from '../../builders/builtin.ts';
import { GARDENER, GARDENER_STEPS } from '../../builders/gardener.ts';
import type { Raw } from '../../builders/object.ts';
import { inform } from '../informer.ts';
import { type ControllerContext, REQUEUE_MS, watchMachines } from './controller.ts';
import { drainOnce, isDetached } from './node-work.ts';

/** Gardener's machine controller. It ignores changed annotations, and deletes a Machine whose Node is deleted. */
export async function startGardener(context: ControllerContext) {
  const { management, workload, cloud, signal } = context;

  async function reconcile(machine: Raw) {
    const { metadata, status } = machine;
    const nodeName = metadata.labels?.node;
    if (!metadata.deletionTimestamp) return;
    const moveTo = async (description: string) => {
      await management.patchStatus(machine, {
        currentStatus: { phase: 'Terminating' },
        lastOperation: { description, state: 'Processing' },
      });
      return 1;
    };
    switch (status?.lastOperation?.description) {
      case GARDENER_STEPS.drain: {
        const isDone =
          metadata.labels?.['force-deletion'] === 'True' ||
          ((await drainOnce(workload, nodeName)) && (await isDetached(workload, nodeName)));
        return isDone ? moveTo(GARDENER_STEPS.infrastructure) : REQUEUE_MS;
      }
      case GARDENER_STEPS.infrastructure:
        return (await cloud.terminate(context.instanceOf(machine))) ? moveTo(GARDENER_STEPS.node) : REQUEUE_MS;
      case GARDENER_STEPS.node:
        await workload.delete(node(nodeName));
        await management.removeFinalizer(machine, GARDENER.finalizer);
        return;
      default:
        return moveTo(GARDENER_STEPS.drain);
    }
  }

  const generations = new Map<string, number>();
  const hasNewGeneration = ({ metadata }: Raw) =>
    generations.get(metadata.uid) !== metadata.generation &&
    Boolean(generations.set(metadata.uid, metadata.generation));
  const { machines } = await watchMachines(context, GARDENER.apiVersion, reconcile, hasNewGeneration);
  async function followNode(changed: Raw) {
    const machine = machines.all().find(({ metadata }) => metadata.labels?.node === changed.metadata.name);
    if (machine && !signal.aborted && !(await workload.get(changed))) await management.delete(machine);
  }
  await inform(workload, 'v1', 'Node', signal, (changed) => void followNode(changed).catch(() => {}));
}
