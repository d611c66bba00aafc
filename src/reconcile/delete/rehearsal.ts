import pLimit from 'p-limit';
import { uniqueBy } from '../../model/collections.ts';
import { whatWasRead } from '../../model/read.ts';
import type { PreflightItem } from '../../model/report.ts';
import { eviction } from '../../policy/actions/pod.ts';
import { budgetBlock } from '../../policy/budgets.ts';
import { type Host, isTerminating, podsLeft } from '../../policy/pods.ts';
import { topic } from '../../policy/preflight/item.ts';
import { apiFor } from '../execute/executor.ts';
import type { Run } from '../execute/run.ts';
import { isFinal, MOST_AT_ONCE, refusalOf } from './evictions.ts';

/** Asks the server what it would answer. That shows what no object does: a missing right, or a webhook that refuses. */
export async function rehearseEvictions(run: Run, host: Host): Promise<PreflightItem[]> {
  const { workload } = host;
  const pods = whatWasRead(podsLeft(host)).flatMap(({ pod, fate }) =>
    fate === 'evict' && !isTerminating(pod) && !budgetBlock(workload, pod) ? pod : [],
  );
  // Pods of one owner and budget get the same answer.
  const samples = uniqueBy(pods, (pod) => pod.metadata.ownerReferences?.[0]?.uid ?? pod);
  const api = samples.length > 0 ? await apiFor(run, host.cluster, 'workload') : undefined;
  if (!api?.read) return [];
  const limit = pLimit(MOST_AT_ONCE);
  const { stop, warn } = topic('budgets');
  const items = await Promise.all(
    samples.map(async (pod) => {
      const reply = await limit(() => run.deadline.within(() => api.value.write(eviction(host.node, pod, true).write)));
      if (reply.ok || !(isFinal(reply) || reply.failure === 'budget' || reply.failure === 'busy')) return [];
      return (isFinal(reply) ? stop : warn)(refusalOf(pod, reply.message));
    }),
  );
  return items
    .flat()
    .sort((a, b) => Number(b.verdict === 'stop') - Number(a.verdict === 'stop'))
    .slice(0, 5);
}
