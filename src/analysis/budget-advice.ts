import type { App, Budget, Pod } from '../model/builtin-objects.ts';
import type { Workload } from '../model/cluster.ts';
import { kubectlTarget } from '../model/command-line.ts';
import { controllerOf } from '../model/object.ts';
import { appName, appOf, customOwnerOf } from './apps.ts';
import { nodeNamed, pinOf } from './placement.ts';
import { podName } from './pods.ts';
import { claimOf, isLocalTo, isShared, volumesOfPod } from './volumes.ts';

export interface WayOut {
  /** Continues the sentence "The budget needs 1 of 1 pod". */
  readonly reason: string;
  readonly advice: string;
  /** kubectl arguments, in the pod's namespace. */
  readonly kubectl: readonly string[];
}

export function allowsNoneAtAnySize({ spec }: Budget): boolean {
  return [0, '0%'].includes(spec?.maxUnavailable ?? -1) || spec?.minAvailable === '100%';
}

/** What would let this pod go, under a budget that needs every pod. Scaling is advised only where it would work. */
export function wayOut(workload: Workload, pod: Pod, budget: Budget): WayOut {
  const { minAvailable, maxUnavailable } = budget.spec ?? {};
  const desired = budget.status?.desiredHealthy ?? 1;
  const app = appOf(workload, pod);
  const owner = controllerOf(pod);
  const ownerName = app ? appName(app) : `${owner?.kind} ${owner?.name}`;
  const editBudget = ['edit', `pdb/${budget.metadata.name}`];
  const relax = (reason: string, consequence: string): WayOut => ({
    reason,
    advice: `Relax the budget to allow one disruption, and restore it after the drain. ${consequence}`,
    kubectl: editBudget,
  });
  const whileItMoves =
    desired > 1 ? 'One pod is missing while it moves.' : 'The application is down while its pod moves.';

  const node = nodeNamed(workload.nodes, pod.spec?.nodeName);
  const local = node && volumesOfPod(workload, pod).find((volume) => isLocalTo(node, volume));
  if (local) {
    return {
      reason: `. Scaling will not move ${podName(pod)}: the data of its claim ${claimOf(local)} is on this Node's own disks`,
      advice: 'Copy or replicate that data to another Node first, then relax the budget.',
      kubectl: ['describe', `pv/${local.metadata.name}`],
    };
  }
  if (allowsNoneAtAnySize(budget)) {
    const setting = maxUnavailable === undefined ? `minAvailable ${minAvailable}` : `maxUnavailable ${maxUnavailable}`;
    return { reason: `: ${setting} allows no eviction at any size`, advice: 'Relax the budget.', kubectl: editBudget };
  }
  if (!owner) return relax(': nothing can scale this bare pod', 'Nothing will recreate the pod.');
  const pin = pinOf(pod, app?.spec?.template?.spec);
  if (pin) {
    return {
      reason: `. Scaling will not help: ${podName(pod)} is pinned to this Node`,
      advice: `Drop the ${pin} of ${ownerName}, or relax the budget.`,
      kubectl: app ? ['edit', appName(app)] : editBudget,
    };
  }
  const obstacle = whyNotScale(workload, pod, app);
  if (obstacle) return relax(`, so it allows no eviction. ${obstacle}`, whileItMoves);

  const reason = ', so it allows no eviction';
  const replicas = Math.max(desired + 1, smallestSizeFor(minAvailable));
  const manager = customOwnerOf(app ?? pod);
  if (manager) {
    return {
      reason,
      advice: `Raise the replicas to ${replicas} in ${manager.kind} ${manager.name}, whose operator manages these pods, or relax the budget.`,
      kubectl: ['edit', ...kubectlTarget(manager)],
    };
  }
  return {
    reason,
    advice: `Scale ${ownerName} to ${replicas}, or relax the budget.`,
    kubectl: app ? ['scale', appName(app), `--replicas=${replicas}`] : editBudget,
  };
}

function whyNotScale(workload: Workload, pod: Pod, app: App | undefined): string | undefined {
  const owner = controllerOf(pod);
  if (owner?.kind === 'Job') return `Job ${owner.name} has no replicas to raise: it holds the Node until it completes`;
  if (owner?.kind === 'StatefulSet') {
    return `Another replica of ${app ? appName(app) : `sts/${owner.name}`} would be a new member, without this one's identity or data`;
  }
  const shared = volumesOfPod(workload, pod)
    .filter(isShared)
    .map(({ spec }) => spec?.claimRef?.name);
  const exclusive = pod.spec?.volumes
    ?.map(({ persistentVolumeClaim }) => persistentVolumeClaim?.claimName)
    .find((claim) => claim && !shared.includes(claim));
  return exclusive && `A replica on another Node could not mount the ReadWriteOnce claim ${exclusive}`;
}

/** A percentage is rounded up, so 80% allows an eviction only from 5 replicas on. */
function smallestSizeFor(minAvailable: number | string | undefined): number {
  return typeof minAvailable === 'string' ? Math.ceil(100 / (100 - Number.parseInt(minAvailable, 10))) : 0;
}
