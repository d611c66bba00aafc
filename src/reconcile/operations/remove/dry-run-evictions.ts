import pLimit from 'p-limit';
import { eviction } from '../../../actions/pod.ts';
import { budgetBlock } from '../../../analysis/budgets.ts';
import type { ClusterNode } from '../../../analysis/cluster-node.ts';
import { isTerminating, podName, podsLeft } from '../../../analysis/pods.ts';
import { uniqueBy } from '../../../model/collections.ts';
import { whatWasRead } from '../../../model/read.ts';
import type { PreflightItem } from '../../../model/report.ts';
import { quote } from '../../../model/words.ts';
import { isFinal } from '../../../model/write.ts';
import { topic } from '../../../plan/preflight/item.ts';
import type { LiveSource } from '../../../sources/source.ts';
import { MOST_AT_ONCE } from '../run/runner.ts';
import { apiFor } from '../run/send.ts';

/** Asks the server what it would answer. That shows what no object does: a missing right, or a webhook that refuses. */
export async function dryRunEvictions(source: LiveSource, host: ClusterNode): Promise<PreflightItem[]> {
  const pods = whatWasRead(podsLeft(host)).flatMap(({ pod, drainBehavior }) =>
    drainBehavior === 'evict' && !isTerminating(pod) && !budgetBlock(host.workload, pod) ? pod : [],
  );
  // Pods of one owner and budget get the same answer.
  const samples = uniqueBy(pods, (pod) => pod.metadata.ownerReferences?.[0]?.uid ?? pod);
  const api = samples.length > 0 ? await apiFor(source, host, 'workload') : undefined;
  if (!api?.read) return [];
  const { stop, warn } = topic('budgets');
  const limit = pLimit(MOST_AT_ONCE);
  const items = await Promise.all(
    samples.map((pod) =>
      limit(async () => {
        const reply = await api.value.write(eviction(host.node, pod, { dryRun: true }).write);
        if (reply.ok || !(isFinal(reply.failure) || reply.failure === 'budget' || reply.failure === 'busy')) return [];
        return (isFinal(reply.failure) ? stop : warn)(
          `The eviction of ${podName(pod)} is refused: ${quote(reply.message)}`,
        );
      }),
    ),
  );
  return items
    .flat()
    .sort((a, b) => Number(b.verdict === 'stop') - Number(a.verdict === 'stop'))
    .slice(0, 5);
}
