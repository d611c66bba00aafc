import type { Budget, Pod } from '../model/builtin-objects.ts';
import type { Workload } from '../model/cluster.ts';
import { conditionOf, controllerOf, qualifiedName } from '../model/object.ts';
import { whatWasRead } from '../model/read.ts';
import { matchesSelector } from '../model/selector.ts';
import { agree, count, listOf, quote } from '../model/words.ts';
import { appName, appOf } from './apps.ts';
import { pinOf } from './placement.ts';
import { isFinished, isReady, isTerminating, podName } from './pods.ts';

/** Why a pod cannot be evicted, and what would change that. */
export interface BudgetBlock {
  readonly budgets: readonly Budget[];
  /** No amount of waiting lifts it. */
  readonly permanent: boolean;
  readonly why: string;
  readonly advice: string;
  /** kubectl arguments that carry out, or start on, the advice. */
  readonly kubectl: readonly string[];
}

export const budgetName = (budget: Budget) => qualifiedName(budget.metadata);

/** The budgets that the Eviction API consults. It ignores them for pods that are not running. */
export function budgetsOver({ budgets }: Workload, pod: Pod): Budget[] {
  if (isFinished(pod) || isTerminating(pod) || pod.status?.phase === 'Pending') return [];
  return whatWasRead(budgets).filter(
    ({ metadata, spec }) =>
      metadata.namespace === pod.metadata.namespace &&
      spec?.selector &&
      matchesSelector(spec.selector, pod.metadata.labels),
  );
}

/** Whether evicting the pod takes one of the budget's allowed disruptions. */
export function spendsBudget(
  pod: Pod,
  { spec, status: { currentHealthy = 0, desiredHealthy = 0 } = {} }: Budget,
): boolean {
  if (isReady(pod)) return true;
  return (
    spec?.unhealthyPodEvictionPolicy !== 'AlwaysAllow' && !(currentHealthy >= desiredHealthy && desiredHealthy > 0)
  );
}

/** Decides as the API server does (pkg/registry/core/pod/storage/eviction.go). */
export function budgetBlock(workload: Workload, pod: Pod): BudgetBlock | undefined {
  const budgets = budgetsOver(workload, pod);
  const [budget] = budgets;
  if (!budget) return undefined;
  if (budgets.length > 1) {
    return {
      budgets,
      permanent: true,
      why: `Pod ${podName(pod)} is under ${budgets.length} budgets, ${listOf(budgets.map(budgetName))}, and the API server evicts no such pod.`,
      advice: 'Narrow or delete all but one of them.',
      kubectl: ['-n', pod.metadata.namespace ?? '', 'get', 'pdb'],
    };
  }
  if (!spendsBudget(pod, budget) || (budget.status?.disruptionsAllowed ?? 0) > 0) return undefined;
  return { budgets, ...whyNoneAllowed(workload, pod, budget) };
}

function whyNoneAllowed(workload: Workload, pod: Pod, budget: Budget): Omit<BudgetBlock, 'budgets'> {
  const { currentHealthy = 0, desiredHealthy = 0, expectedPods = 0, conditions } = budget.status ?? {};
  const inNamespace = (...args: string[]) => ['-n', pod.metadata.namespace ?? '', ...args];
  const editBudget = inNamespace('edit', `pdb/${budget.metadata.name}`);
  const subject = `Budget ${budgetName(budget)}`;

  const verdict = conditionOf(conditions, 'DisruptionAllowed');
  if (verdict?.reason === 'SyncFailed' || expectedPods === 0) {
    const why = `${subject} cannot count its pods, so it allows no eviction${verdict?.message ? `: ${quote(verdict.message)}` : ''}.`;
    return {
      permanent: verdict?.reason === 'SyncFailed',
      why,
      advice: 'Give it a whole-number minAvailable.',
      kubectl: editBudget,
    };
  }

  const app = appOf(workload, pod);
  const needs = `${subject} needs ${desiredHealthy} of ${count(expectedPods, 'pod')}`;
  const pin = pinOf(pod, app?.spec?.template?.spec);
  const { minAvailable, maxUnavailable } = budget.spec ?? {};
  const allowsNoneAtAnySize = [0, '0%'].includes(maxUnavailable ?? -1) || minAvailable === '100%';
  if (allowsNoneAtAnySize || (!controllerOf(pod) && desiredHealthy >= expectedPods)) {
    const setting = maxUnavailable === undefined ? `minAvailable ${minAvailable}` : `maxUnavailable ${maxUnavailable}`;
    const reason = allowsNoneAtAnySize
      ? `${setting} allows no eviction at any size`
      : 'nothing can scale this bare pod';
    return { permanent: true, why: `${needs}: ${reason}.`, advice: 'Relax the budget.', kubectl: editBudget };
  }
  if (pin) {
    return {
      permanent: true,
      why: `${needs}. Scaling will not help: ${podName(pod)} is pinned to this Node.`,
      advice: `Drop the ${pin} of ${app ? appName(app) : "the pod's owner"}, or relax the budget.`,
      kubectl: app ? inNamespace('edit', appName(app)) : editBudget,
    };
  }
  if (desiredHealthy >= expectedPods) {
    const replicas = Math.max(desiredHealthy + 1, smallestSizeFor(minAvailable));
    return {
      permanent: true,
      why: `${needs}, so it allows no eviction.`,
      advice: `Scale ${app ? appName(app) : "the pod's owner"} to ${replicas}, or relax the budget.`,
      kubectl: app ? inNamespace('scale', appName(app), `--replicas=${replicas}`) : editBudget,
    };
  }
  return {
    permanent: false,
    why: `${needs}, and only ${currentHealthy} ${agree(currentHealthy, 'is', 'are')} Ready.`,
    advice: isReady(pod)
      ? 'Get its other pods Ready.'
      : 'Get its pods Ready, or set unhealthyPodEvictionPolicy: AlwaysAllow on the budget.',
    kubectl: inNamespace('get', 'pods', '-o', 'wide'),
  };
}

/** A percentage is rounded up, so 80% allows an eviction only from 5 replicas on. */
function smallestSizeFor(minAvailable: number | string | undefined): number {
  return typeof minAvailable === 'string' ? Math.ceil(100 / (100 - Number.parseInt(minAvailable, 10))) : 0;
}
