import type { Budget, Pod } from '../model/builtin-objects.ts';
import type { Workload } from '../model/cluster.ts';
import { groupBy, once, present } from '../model/collections.ts';
import { kubectlTarget } from '../model/command-line.ts';
import type { Actor } from '../model/finding.ts';
import { conditionOf, qualifiedName } from '../model/object.ts';
import { whatWasRead } from '../model/read.ts';
import { matchesSelector, selectorIndex } from '../model/selector.ts';
import { agree, count, listOf, quote } from '../model/words.ts';
import { appOf, customOwnerOf } from './apps.ts';
import { allowsNoneAtAnySize, wayOut } from './budget-advice.ts';
import { operatorOf } from './budget-operators.ts';
import { nodeNamed } from './placement.ts';
import { isFinished, isReady, isTerminating, podName, troubleOf } from './pods.ts';

/** Why a pod cannot be evicted, and what would change that. */
export interface BudgetBlock {
  readonly budgets: readonly Budget[];
  /** The budget cannot recover by itself. Where that is not certain, it is not permanent. */
  readonly permanent: boolean;
  /** The operator that lifts the budget when the pod can safely go. Nothing may go past such a budget. */
  readonly liftedBy?: string | undefined;
  /** That operator has not begun, since the Node is not cordoned. */
  readonly needsCordon?: boolean;
  /** Who can act on the advice, if not the application's owner. */
  readonly actor?: Actor | undefined;
  readonly why: string;
  readonly advice: string;
  /** kubectl arguments that carry out, or start on, the advice. */
  readonly kubectl: readonly string[];
}

type Verdict = Omit<BudgetBlock, 'budgets'>;

export const budgetName = (budget: Budget) => qualifiedName(budget.metadata);

const indexOf = once((budgets: Workload['budgets']) => {
  const selecting = whatWasRead(budgets).filter(({ spec }) => spec?.selector);
  const byNamespace = [...groupBy(selecting, ({ metadata }) => metadata.namespace ?? '')];
  return new Map(
    byNamespace.map(([namespace, own]) => [namespace, selectorIndex(own, ({ spec }) => spec?.selector ?? {})]),
  );
});

export function budgetsSelecting({ budgets }: Pick<Workload, 'budgets'>, pod: Pod): Budget[] {
  return indexOf(budgets).get(pod.metadata.namespace ?? '')?.(pod.metadata.labels) ?? [];
}

/** The budgets that the Eviction API consults. It ignores them for pods that are not running. */
export function budgetsOver(workload: Pick<Workload, 'budgets'>, pod: Pod): Budget[] {
  const isExempt = isFinished(pod) || isTerminating(pod) || pod.status?.phase === 'Pending';
  return isExempt ? [] : budgetsSelecting(workload, pod);
}

/** Whether a budget refuses the eviction that would leave the pod's application with none Ready. */
export function needsReadyPod(workload: Pick<Workload, 'budgets'>, pod: Pod): boolean {
  return budgetsOver(workload, pod).some(({ status }) => (status?.desiredHealthy ?? 0) > 0);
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

const inNamespaceOf = (pod: Pod, ...args: string[]) => ['-n', pod.metadata.namespace ?? '', ...args];

/** Decides as the API server does (pkg/registry/core/pod/storage/eviction.go). */
export function budgetBlock(workload: Workload, pod: Pod): BudgetBlock | undefined {
  const budgets = budgetsOver(workload, pod);
  const [budget] = budgets;
  if (!budget) return undefined;
  if (budgets.length > 1) return { budgets, ...underSeveral(workload, pod, budgets) };
  if (!spendsBudget(pod, budget) || (budget.status?.disruptionsAllowed ?? 0) > 0) return undefined;
  return {
    budgets,
    ...(operatorsVerdict(workload, pod, budget) ?? uncounted(pod, budget) ?? counted(workload, pod, budget)),
  };
}

function underSeveral(workload: Workload, pod: Pod, budgets: readonly Budget[]): Verdict {
  const why = `Pod ${podName(pod)} is under ${budgets.length} PodDisruptionBudgets, ${listOf(budgets.map(budgetName))}, and the API server evicts no such pod.`;
  // An operator that lifts all but one of them clears this, as Rook does when it swaps its budgets.
  const lifted = present(budgets.map((budget) => operatorsVerdict(workload, pod, budget)));
  const [verdict] = lifted;
  if (verdict && lifted.length >= budgets.length - 1) return { ...verdict, why: `${why} ${verdict.why}` };
  return {
    permanent: !verdict,
    why,
    advice: 'Narrow or delete all but one of them.',
    kubectl: inNamespaceOf(pod, 'get', 'pdb'),
  };
}

function operatorsVerdict({ nodes }: Workload, pod: Pod, budget: Budget): Verdict | undefined {
  const operator = operatorOf(pod, budget);
  if (!operator) return undefined;
  const hold = {
    permanent: false,
    liftedBy: operator.name,
    why: `${operator.name} holds pod ${podName(pod)} with PodDisruptionBudget ${budgetName(budget)} until ${operator.until}.`,
  };
  const node = nodeNamed(nodes, pod.spec?.nodeName);
  if (operator.needsCordon && node?.cordoned === false) {
    const advice = `Cordon the Node: ${operator.name} does not begin while ${node.name} is not cordoned.`;
    return { ...hold, needsCordon: true, actor: 'platform', advice, kubectl: ['cordon', node.name] };
  }
  return {
    ...hold,
    actor: operator.actor,
    advice: operator.advice,
    kubectl: inNamespaceOf(pod, ...operator.look(pod)),
  };
}

function uncounted(pod: Pod, budget: Budget): Verdict | undefined {
  const { expectedPods = 0, observedGeneration, conditions } = budget.status ?? {};
  const { reason, message = '' } = conditionOf(conditions, 'DisruptionAllowed') ?? {};
  const subject = `PodDisruptionBudget ${budgetName(budget)}`;
  if (reason === 'SyncFailed') {
    return {
      // Any other failure to count is an API error, which the controller retries.
      permanent: /scale|no controller/i.test(message),
      why: `${subject} cannot count its pods, so it allows no eviction${message ? `: ${quote(message)}` : ''}.`,
      advice: 'Give it a whole-number minAvailable.',
      kubectl: inNamespaceOf(pod, 'edit', `pdb/${budget.metadata.name}`),
    };
  }
  if (expectedPods > 0 && (observedGeneration ?? Infinity) >= (budget.metadata.generation ?? 0)) return undefined;
  return {
    permanent: false,
    why: `${subject} has not counted its pods yet, so it allows no eviction.`,
    advice: 'If that lasts, check that kube-controller-manager is running.',
    kubectl: inNamespaceOf(pod, 'describe', `pdb/${budget.metadata.name}`),
  };
}

/** Why another pod of the budget is not Ready, where that pod says. */
function troubleUnder({ podsElsewhere }: Workload, budget: Budget, blocked: Pod): string | undefined {
  const peers = podsElsewhere.filter((pod) => pod.metadata.uid !== blocked.metadata.uid && selects(budget, pod));
  return present(peers.map(troubleOf))[0];
}

export function selects({ metadata, spec }: Budget, pod: Pod): boolean {
  return metadata.namespace === pod.metadata.namespace && matchesSelector(spec?.selector ?? {}, pod.metadata.labels);
}

function counted(workload: Workload, pod: Pod, budget: Budget): Verdict {
  const { currentHealthy = 0, desiredHealthy = 0, expectedPods = 0 } = budget.status ?? {};
  const needs = `PodDisruptionBudget ${budgetName(budget)} needs ${desiredHealthy} of ${count(expectedPods, 'pod')}`;
  // A whole-number budget counts the pods that exist, so it misses one that the app is about to create.
  const wanted = typeof budget.spec?.minAvailable === 'number' ? appOf(workload, pod)?.spec?.replicas : undefined;
  if (!allowsNoneAtAnySize(budget) && desiredHealthy < Math.max(expectedPods, wanted ?? 0)) {
    const trouble = troubleUnder(workload, budget, pod);
    return {
      permanent: false,
      why: `${needs}, and only ${currentHealthy} ${agree(currentHealthy, 'is', 'are')} Ready.`,
      advice: isReady(pod)
        ? `Get its other pods Ready.${trouble ? ` ${trouble}` : ''}`
        : 'Get its pods Ready, or set unhealthyPodEvictionPolicy: AlwaysAllow on the budget.',
      kubectl: inNamespaceOf(pod, 'get', 'pods', '-o', 'wide'),
    };
  }
  const manager = customOwnerOf(budget);
  if (manager) {
    return {
      // An operator that is not known here may still lift it.
      permanent: false,
      why: `${needs}, so it allows no eviction. It belongs to ${manager.kind} ${manager.name}.`,
      advice: `Have that ${manager.kind}'s operator move the pod or allow a disruption. It would undo an edit of the budget.`,
      kubectl: inNamespaceOf(pod, 'describe', ...kubectlTarget(manager)),
    };
  }
  const { reason, advice, kubectl } = wayOut(workload, pod, budget);
  return { permanent: true, why: `${needs}${reason}.`, advice, kubectl: inNamespaceOf(pod, ...kubectl) };
}
