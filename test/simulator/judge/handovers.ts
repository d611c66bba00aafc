import type { Raw } from '../../builders/object.ts';
import type { Process } from '../process.ts';
import type { Instance } from '../world/cluster.ts';
import { isFinished } from '../world/pods.ts';
import type { Removals } from './removals.ts';
import type { Trial } from './verdicts.ts';

/** Invariants 1, 2 and 7 where there is no Machine: what has to hold when a run says that a host may go down. */
export function checkHandover(trial: Trial, removals: Removals, instance: Instance, process: Process) {
  const { cluster, scenario, verdicts } = trial;
  const { name, nodeName } = instance;
  verdicts.require(
    'named',
    scenario.outgoing.includes(name) || process.name.startsWith('rival'),
    `${name} was not to go`,
  );
  removals.onHandover(instance, process);
  // Ending an instance also ends the pods that its silent kubelet could not stop.
  const isEnded = (pod: Raw) =>
    scenario.command === 'delete' && pod.metadata.deletionTimestamp && instance.silentSince !== undefined;
  for (const pod of cluster.podsOn(nodeName).filter((one) => !isFinished(one) && !isEnded(one))) {
    const app = cluster.workloads.of(pod);
    const isNewcomer = cluster.boundAt.get(pod.metadata.uid) >= process.lookedAt;
    verdicts.require(
      'forecast',
      app.isStatic || app.kind === 'DaemonSet' || isNewcomer,
      `${name} was handed over with a pod of ${app.name} on it`,
    );
  }
}
