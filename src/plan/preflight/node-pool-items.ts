import { clusterNodeOf, type MachineNode } from '../../analysis/cluster-node.ts';
import { describeHold, holdOnNode } from '../../analysis/holds.ts';
import { holdsOn } from '../../analysis/maintenance.ts';
import { describeLimits, isChosenToGo, limitsReached, nodePoolOf } from '../../analysis/node-pools.ts';
import { podName, podsLeft } from '../../analysis/pods.ts';
import { localVolumes, volumesLeft } from '../../analysis/volumes.ts';
import type { Cluster } from '../../model/cluster.ts';
import { present } from '../../model/collections.ts';
import type { Machine } from '../../model/machine.ts';
import { describeObservation } from '../../model/observation.ts';
import { whatWasRead } from '../../model/read.ts';
import type { PreflightItem } from '../../model/report.ts';
import { formatDuration, formatTime } from '../../model/time.ts';
import { listOf } from '../../model/words.ts';
import { type PreflightOptions, topic } from './item.ts';

type Intent = PreflightOptions['intent'];

/** What a preflight must add where the controller creates and removes Machines by itself. */
export function nodePoolItems(cluster: Cluster, machine: Machine, intent: Intent): PreflightItem[] {
  if (!cluster.dialect.traits.drainStyle) return [];
  const host = clusterNodeOf(cluster, machine);
  return present([
    ...(host ? holdItems(host) : []),
    intent !== 'drain' && deadlineItem(cluster, machine),
    host && (intent === 'drain' ? chosenItem(host) : earlyClockItem(host)),
    !machine.deletion && replacementItem(cluster, machine, intent),
  ]);
}

function holdItems(host: MachineNode): PreflightItem[] {
  const { note, warn, stop } = topic('pods');
  const onNode = !host.machine.deletion && holdsOn(host.cluster, host.machine).length === 0 && holdOnNode(host);
  return present([
    ...whatWasRead(podsLeft(host)).map(({ pod, hold }) => {
      if (!hold) return undefined;
      const text = describeHold(podName(pod), hold);
      if (hold.until !== undefined) return note(text);
      return host.machine.deletion ? warn(text) : stop(text, 'Let it finish, or have its owner remove the annotation.');
    }),
    onNode && warn(`its Node has ${onNode}: somebody wants it left alone`),
  ]);
}

function deadlineItem({ dialect }: Cluster, { deletion, forcesAfterMs }: Machine): PreflightItem | undefined {
  const at = deletion?.deadlines[0]?.at;
  const when = at
    ? `by ${formatTime(at)}`
    : forcesAfterMs !== undefined && `${formatDuration(forcesAfterMs)} after the deletion`;
  if (!when) return undefined;
  return topic('controller')[deletion ? 'warn' : 'note'](
    `${when}, ${dialect.title} deletes the pods that are left, in spite of PodDisruptionBudgets, and stops waiting for volumes (terminationGracePeriod)`,
  );
}

/** Holding back the deletion keeps no volume safe where the controller starts it by itself, and then stops waiting. */
function earlyClockItem(host: MachineNode): PreflightItem | undefined {
  const { cluster, machine } = host;
  if (machine.forcesAfterMs === undefined || !isChosenToGo(machine)) return undefined;
  if (whatWasRead(volumesLeft(host)).length === 0) return undefined;
  return topic('volumes').warn(
    `${cluster.dialect.title} has already chosen to delete it, so a volume has only ${formatDuration(machine.forcesAfterMs)} to detach`,
  );
}

/** A drain cannot keep a Machine whose replacement is on its way. */
function chosenItem(host: MachineNode): PreflightItem | undefined {
  if (!isChosenToGo(host.machine)) return undefined;
  const text = `${host.cluster.dialect.title} has already chosen to delete the instance`;
  const advice = 'No annotation stops that any more.';
  const local = localVolumes(host).map(({ metadata }) => metadata.name);
  return local.length > 0
    ? topic('volumes').stop(`${text}, and with it the data of ${listOf(local)}`, advice)
    : topic('replacement').warn(text, advice);
}

function replacementItem(cluster: Cluster, machine: Machine, intent: Intent): PreflightItem | undefined {
  const { note, warn } = topic('replacement');
  const nodePool = nodePoolOf(cluster, machine);
  if (!nodePool) return undefined;
  const pool = `${nodePool.ref.kind} ${nodePool.ref.name}`;
  const full = limitsReached(nodePool);
  if (nodePool.fault) return warn(`${pool} cannot launch a replacement: ${nodePool.fault.why}`);
  const [failure] = nodePool.failedLaunches?.reported ?? [];
  if (failure) return warn(`the last launches of ${pool} failed: ${describeObservation(failure)}`);
  if (full.length > 0) {
    return warn(`${pool} is at its limit (${describeLimits(full)}), so it launches nothing until this one is gone`);
  }
  if (nodePool.size !== undefined) return intent === 'drain' ? undefined : note(`${pool} will replace it`);
  return note(`${pool} launches a Node only for evicted pods that fit nowhere else, and they wait for it`);
}
