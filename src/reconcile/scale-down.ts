import { scaleDownByAutoscaler } from '../analysis/autoscaler/scale-down.ts';
import { type ClusterNode, clusterNodesOf } from '../analysis/cluster-node.ts';
import { consolidationOf } from '../analysis/consolidation.ts';
import { nodePoolOf } from '../analysis/node-pools.ts';
import { NOT_ASKED } from '../model/named-reads.ts';
import { keyOf } from '../model/object.ts';
import type { Request } from '../model/request.ts';
import type { ScaleDown } from '../model/scale-down.ts';
import type { Source } from '../sources/source.ts';
import { type Survey, survey } from './survey.ts';

/**
 * Why each named Node is kept. Whether its pods fit elsewhere takes every Node's pods, so those are read only when
 * nothing else keeps it.
 */
export async function scaleDownsOf(source: Source, request: Request, seen: Survey): Promise<ScaleDown[]> {
  const answers = answersIn(seen);
  if (!answers.some(({ needsRoom }) => needsRoom)) return answers.map(({ answer }) => answer);
  // The Node may be removed between the two looks.
  const again = { ...request, selection: { ...request.selection, ignoreNotFound: true } };
  return answersIn(await survey(source, again, { focus: 'all' })).map(({ answer }) => answer);
}

function answersIn({ named }: Survey) {
  return named.flatMap(({ cluster, ref, machine }) => {
    const isNamed = machine
      ? (one: ClusterNode) => one.machine === machine
      : ({ node }: ClusterNode) => keyOf(node.ref) === keyOf(ref);
    const host = clusterNodesOf(cluster).find(isNamed);
    if (!host) return [];
    const [pool, style] = [machine && nodePoolOf(cluster, machine), cluster.dialect.traits.drainStyle];
    if (machine && pool && style) {
      return { answer: consolidationOf({ ...host, machine }, pool, style), needsRoom: false };
    }
    // Its deletion has a timeline, whoever began it.
    const answer = machine?.deletion ? undefined : scaleDownByAutoscaler(host);
    return answer
      ? { answer, needsRoom: answer.verdict === 'unknown' && host.workload.unscheduledPods === NOT_ASKED }
      : [];
  });
}
