import { isAllowed } from '../../actions/permission.ts';
import { deletePod } from '../../actions/pod.ts';
import { isLive } from '../../analysis/applications.ts';
import { guardianOf } from '../../analysis/budget-operators.ts';
import { budgetBlock } from '../../analysis/budgets.ts';
import type { ClusterNode } from '../../analysis/cluster-node.ts';
import { podName, podsLeft } from '../../analysis/pods.ts';
import { groupBy } from '../../model/collections.ts';
import { shellQuote } from '../../model/command-line.ts';
import { whatWasRead } from '../../model/read.ts';
import type { PreflightItem } from '../../model/report.ts';
import { agree, listOf } from '../../model/words.ts';
import { type PreflightOptions, topic } from './item.ts';

/** `--allow skip-drain` gives up availability. An operator holds a pod for the sake of its data, so each has to be named. */
export function skippedDrainItems(host: ClusterNode, { allow }: PreflightOptions): PreflightItem[] {
  const { stop, stopUnless } = topic('budgets');
  const { workload } = host;
  const skipped = topic('pods').warn(
    'the drain is skipped: its pods die with the instance, in spite of PodDisruptionBudgets',
  );
  const pods = whatWasRead(podsLeft(host)).flatMap(({ pod }) => (isLive(pod) ? pod : []));
  if (pods.length > 0 && !workload.budgets.read) {
    return [skipped, stop(`whether an operator holds one of its pods cannot be told: ${workload.budgets.reason}`)];
  }
  const byOperator = groupBy(pods, (pod) => budgetBlock(workload, pod)?.liftedBy ?? guardianOf(pod)?.name);
  const holds = [...byOperator].map(([operator, held]) =>
    stopUnless(
      held.every((pod) => isAllowed(deletePod(pod, true), allow)),
      held.map((pod) => `--allow ${shellQuote(`delete-pod=${podName(pod)}`)}`).join(' '),
      `${operator} holds ${listOf(held.map(podName))} until ${agree(held.length, 'its', 'their')} data or role is safe elsewhere, and a skipped drain does not wait for that`,
      'Leave out --allow skip-drain, so that the drain cordons the Node and waits.',
    ),
  );
  return [skipped, ...holds];
}
