import { deleteAttachment } from '../../actions/node.ts';
import { actionId, isAllowedFor } from '../../actions/permission.ts';
import { removePod } from '../../actions/pod.ts';
import { isNameDead } from '../../analysis/instances.ts';
import { claimsOf, isFinished, podsOn } from '../../analysis/pods.ts';
import type { Action } from '../../model/action.ts';
import type { Pod, VolumeAttachment } from '../../model/builtin-objects.ts';
import { present } from '../../model/collections.ts';
import type { PlanStep } from '../../model/plan.ts';
import { firstUnread, mapRead, whatWasRead } from '../../model/read.ts';
import { SECOND } from '../../model/time.ts';
import { agree, count, listOf } from '../../model/words.ts';
import { endsInstanceFirst } from '../preflight/way-out.ts';
import type { Removal, Target } from './goal.ts';
import { applied, stepId } from './journal.ts';
import type { Sequence } from './sequence.ts';
import { findCluster } from './world.ts';

/** The point at which a run gives up on volumes that outlast their instance. Its reason is for the last lines. */
export const VOLUMES_LEFT = 'volumes left';

const DETACH_MS = 30 * SECOND;

/** Whether the flags let the instance go with volumes attached, or did so in an earlier run. */
export function mayOutliveInstance({ options: { allow } }: Removal, { shown }: Target): boolean {
  if (!shown) return allow.some(({ action }) => action === 'skip-detach' || action === 'out-of-service');
  const { host, machine } = shown;
  return (
    isAllowedFor({ machine, node: host?.node }, 'skip-detach', allow) ||
    (host !== undefined && endsInstanceFirst(host, { intent: 'delete', allow }))
  );
}

/**
 * Once the instance and its Node are gone, nothing can write to its volumes any more. Kubernetes would still wait six
 * minutes for an unmount, and would attach them again for as long as their pods exist.
 */
export function freeVolumes(outer: Sequence, goal: Removal, target: Target): void {
  if (goal.type !== 'delete' || !mayOutliveInstance(goal, target)) return;
  const { world, journal, about } = outer;
  const left = world.leftovers.get(target.machine.uid)?.onNode;
  const cluster = findCluster(world, target.cluster);
  if (!outer.isCurrent) {
    const { pods, attachments } = left ?? shownOnNode(target) ?? {};
    const condition = 'once the instance is gone, if it is left';
    return writeAll(outer.with({ ...about, cluster }), whatWasRead(pods), whatWasRead(attachments), { condition });
  }
  if (!left || outer.hasReached(VOLUMES_LEFT)) return;
  const depth = 'cluster';
  const attachments = whatWasRead(left.attachments);
  const unread = firstUnread(left.pods, left.attachments);
  if (unread) return outer.reach(VOLUMES_LEFT, { reason: `its volumes could not be checked: ${unread.reason}` });
  if (attachments.length === 0) {
    const hasFreed = applied(journal, about.subject, 'delete-attachment').length > 0;
    return hasFreed ? outer.reach('volumes freed', { depth, milestone: 'volumes freed' }) : undefined;
  }
  if (world.depth === 'machines') return outer.reach(VOLUMES_LEFT, { depth });

  const names = present(attachments.map(({ spec }) => spec?.source?.persistentVolumeName));
  const isFailing = attachments.every(({ status }) => status?.detachError);
  if (
    cluster &&
    isNameDead(cluster, left.name) &&
    !isFailing &&
    outer.openFor(stepId(about.subject, 'detach')) < DETACH_MS
  ) {
    // That these objects name the Machine's Node shows that this is the right cluster.
    const sequence = outer.with({ ...about, cluster: { ...cluster, links: { ...cluster.links, anchored: true } } });
    const isNew = ({ metadata }: Pod) =>
      !applied(journal, about.subject, 'remove-pod').some(({ step }) => step.action?.target.uid === metadata.uid);
    writeAll(sequence, whatWasRead(left.pods).filter(isNew), attachments, { depth });
    return sequence.wait('detach', `${count(attachments.length, 'volume')} left`, { depth, items: names });
  }
  const reason = `${listOf(names)} ${agree(names.length, 'is', 'are')} still attached to its Node. doctor says why`;
  outer.reach(VOLUMES_LEFT, { depth, reason });
}

function shownOnNode({ shown }: Target) {
  if (!shown?.cluster.workload.read) return undefined;
  const [workload, node] = [shown.cluster.workload.value, shown.host?.node];
  const name = node?.name ?? shown.machine.nodeName ?? '';
  return {
    pods: node && podsOn(workload, node),
    attachments: mapRead(workload.attachments, (byNode) => byNode.get(name) ?? []),
  };
}

function writeAll(
  sequence: Sequence,
  pods: readonly Pod[],
  attachments: readonly VolumeAttachment[],
  details: Pick<PlanStep, 'condition' | 'depth'>,
): void {
  if (attachments.length === 0) return;
  const actions = present([
    ...pods.filter((pod) => claimsOf(pod).length > 0 && !isFinished(pod)).map(removePod),
    ...attachments.map((attachment) => deleteAttachment(attachment, true)),
  ]);
  // What came after the plan was shown is left to Kubernetes.
  const isAgreed = (action: Action) => !sequence.isCurrent || sequence.journal.agreed.has(actionId(action));
  for (const action of actions.filter(isAgreed)) sequence.write(action, { ...details, milestone: action.description });
}
