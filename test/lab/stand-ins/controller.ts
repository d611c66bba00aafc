import type { Raw } from '../../builders/object.ts';
import type { Api } from '../api.ts';
import { inform, workQueue } from '../informer.ts';
import type { Cloud, Instance } from './cloud.ts';

export interface ControllerContext {
  /** The cluster that holds the Machines, and the one that holds the Nodes as the controller reaches it. */
  management: Api;
  workload: Api;
  namespace: string;
  cloud: Cloud;
  instanceOf(machine: Raw): Instance | undefined;
  signal: AbortSignal;
}

/** The real controllers look again after 5 to 30 seconds. */
export const REQUEUE_MS = 250;

/** Calls `reconcile` with the latest state of each Machine that changes. It may return when to be called again. */
export async function watchMachines(
  { management, namespace, signal }: ControllerContext,
  apiVersion: string,
  reconcile: (machine: Raw) => Promise<number | void>,
  reactsTo: (machine: Raw) => boolean = () => true,
) {
  const enqueue = workQueue(signal, async (name) => {
    const machine = await management.get({ apiVersion, kind: 'Machine', metadata: { namespace, name } });
    return machine && reconcile(machine);
  });
  const machines = await inform(
    management,
    apiVersion,
    'Machine',
    signal,
    (machine) => reactsTo(machine) && enqueue(machine.metadata.name),
    namespace,
  );
  return { enqueue, machines };
}
