import type { ClusterNode } from '../../analysis/cluster-node.ts';
import { groupByEach } from '../../model/collections.ts';
import { roleOf } from '../../model/drainable.ts';
import { affectedBy, type Finding } from '../../model/finding.ts';
import { isVirtual, nodeState } from '../../model/node.ts';
import { nodeGroupOf } from '../../model/node-group.ts';
import { keyOf } from '../../model/object.ts';
import type { NodeRow } from '../../model/report.ts';
import { compareText } from '../../model/words.ts';

/** By cluster and group. Those in no group come first, as a control plane does. */
export function nodeRowsOf(hosts: readonly ClusterNode[], findings: readonly Finding[]): NodeRow[] {
  const findingsOn = groupByEach(findings, (one) => affectedBy(one).map((ref) => `${one.cluster} ${keyOf(ref)}`));
  const rows = hosts.map(({ cluster, node }): NodeRow => {
    const group = nodeGroupOf(node);
    return {
      node: node.ref,
      cluster: cluster.id,
      group: group?.name,
      platform: group?.platform.title,
      role: isVirtual(node) ? 'virtual' : roleOf(node),
      nodeState: nodeState(node),
      version: node.version,
      providerId: node.providerId,
      createdAt: node.createdAt,
      deletingSince: node.deletingSince,
      labels: node.labels,
      checks: (findingsOn.get(`${cluster.id} ${keyOf(node.ref)}`) ?? []).map(({ check }) => check),
    };
  });
  return rows.sort((a, b) => compareText(a.cluster, b.cluster) || compareText(a.group ?? '', b.group ?? ''));
}
