import { deleteAttachment } from '../../actions/node.ts';
import { actionId, isAllowedFor } from '../../actions/permission.ts';
import { removePod } from '../../actions/pod.ts';
import { budgetsOver } from '../../analysis/budgets.ts';
import { isNameDead } from '../../analysis/instances.ts';
import { claimsOf, isFinished, isTerminating, podsOn } from '../../analysis/pods.ts';
import type { Action } from '../../model/action.ts';
import type { Pod, VolumeAttachment } from '../../model/builtin-objects.ts';
import { present } from '../../model/collections.ts';
import { firstUnread, mapRead, type Read, whatWasRead } from '../../model/read.ts';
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
const COLLECTION_MS = 120 * SECOND;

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
  const left = world.leftovers.get(target.subject.uid)?.onNode;
  const cluster = findCluster(world, target.cluster);
  if (!outer.isCurrent) {
    const condition = 'once the instance is gone, if it is left';
    for (const action of writesFor(left ?? shownOnNode(target))) {
      outer.with({ ...about, cluster }).write(action, { condition });
    }
    return;
  }
  if (!left || outer.hasReached(VOLUMES_LEFT)) return;
  const depth = 'cluster';
  const unread = firstUnread(left.pods, left.attachments);
  if (unread) return outer.reach(VOLUMES_LEFT, { reason: `its volumes could not be checked: ${unread.reason}` });

  const attachments = whatWasRead(left.attachments);
  // What came after the plan was shown is left to Kubernetes.
  const writes = writesFor(left).filter(
    (action) => journal.agreed.has(actionId(action)) && journal.attempts.get(actionId(action))?.outcome !== 'applied',
  );
  if (writes.length === 0 && attachments.length === 0) {
    const hasFreed = applied(journal, about.subject, 'delete-attachment').length > 0;
    return hasFreed ? outer.reach('volumes freed', { depth, milestone: 'volumes freed' }) : undefined;
  }
  if (world.depth === 'machines') return outer.reach(VOLUMES_LEFT, { depth });

  const names = present(attachments.map(({ spec }) => spec?.source?.persistentVolumeName));
  if (cluster && isNameDead(cluster, left.name)) {
    // That these objects name the Machine's Node shows that this is the right cluster.
    const sequence = outer.with({ ...about, cluster: { ...cluster, links: { ...cluster.links, anchored: true } } });
    // A budget would refuse these. Kubernetes collects them within about a minute.
    const held = podsWithClaims(left).filter((pod) => isHeldByBudget(target, pod));
    const mayGo = attachments.length > 0 && outer.openFor(stepId(about.subject, 'leftover pods')) < COLLECTION_MS;
    sequence.wait('leftover pods', held.length > 0 && mayGo && `${count(held.length, 'pod')} left`, { depth });
    for (const action of held.length > 0 ? [] : writes) {
      sequence.write(action, { depth, milestone: action.description });
    }
    const mayDetach =
      held.length === 0 &&
      attachments.some(({ status }) => !status?.detachError) &&
      outer.openFor(stepId(about.subject, 'detach')) < DETACH_MS;
    sequence.wait('detach', mayDetach && `${count(attachments.length, 'volume')} left`, { depth, items: names });
  }
  if (attachments.length === 0 || !outer.isCurrent) return;
  const reason = `${listOf(names)} ${agree(names.length, 'is', 'are')} still attached to its Node. doctor says why`;
  outer.reach(VOLUMES_LEFT, { depth, reason });
}

interface OnNode {
  readonly pods?: Read<readonly Pod[]> | undefined;
  readonly attachments?: Read<readonly VolumeAttachment[]>;
}

function shownOnNode({ shown }: Target): OnNode {
  if (!shown?.cluster.workload.read) return {};
  const [workload, node] = [shown.cluster.workload.value, shown.host?.node];
  const name = node?.name ?? shown.machine?.nodeName ?? '';
  return {
    pods: node && podsOn(workload, node),
    attachments: mapRead(workload.attachments, (byNode) => byNode.get(name) ?? []),
  };
}

function podsWithClaims({ pods }: OnNode): Pod[] {
  return whatWasRead(pods).filter((pod) => claimsOf(pod).length > 0 && !isFinished(pod));
}

function isHeldByBudget({ shown }: Target, pod: Pod): boolean {
  return !isTerminating(pod) && (!shown?.host || budgetsOver(shown.host.workload, pod).length > 0);
}

function writesFor(left: OnNode): Action[] {
  const attachments = whatWasRead(left.attachments).map((one) => deleteAttachment(one, true));
  return present([...podsWithClaims(left).map(removePod), ...attachments]);
}
