import { machinesOf } from '../../analysis/owners.ts';
import { standaloneNodesOf } from '../../analysis/standalone.ts';
import { type Cluster, type Fleet, workloadOf } from '../../model/cluster.ts';
import { groupBy, once, present } from '../../model/collections.ts';
import type { Finding } from '../../model/finding.ts';
import { keyOf, type StringMap } from '../../model/object.ts';
import { type LabelSelector, matchesSelector } from '../../model/selector.ts';

/** Such as `cluster.x-k8s.io/cluster-name`. Nodes and attachments lack it, and belong to their cluster all the same. */
const NAMES_THE_CLUSTER = /cluster(-name)?$/;

/**
 * Whether `-l` picks a finding's subject. A Machine's labels count for its Node, its owners, its Cluster and their
 * controllers. Whatever has no Machine is picked by its own.
 */
export function pickedByLabels({ clusters }: Fleet, selector: LabelSelector): (finding: Finding) => boolean {
  const byId = groupBy(clusters, ({ id }) => id);
  const judgeOf = once((cluster: Cluster) => judge(cluster, selector));
  return (finding) => byId.get(finding.cluster)?.some((cluster) => judgeOf(cluster)(finding)) ?? false;
}

function judge(cluster: Cluster, selector: LabelSelector): (finding: Finding) => boolean {
  const { machines, owners = [], object, links } = cluster;
  const sample = (machines[0] ?? owners[0] ?? object)?.labels ?? {};
  const inherited = Object.fromEntries(Object.entries(sample).filter(([key]) => NAMES_THE_CLUSTER.test(key)));
  const matches = (labels: StringMap = {}) => matchesSelector(selector, { ...inherited, ...labels });
  const isPicked = (below: readonly { readonly labels: StringMap }[], own?: StringMap) =>
    below.length > 0 ? below.some(({ labels }) => matchesSelector(selector, labels)) : matches(own);

  const ofOwners = owners.flatMap((owner) => {
    const picked = isPicked(machinesOf(cluster, owner), owner.labels);
    return present([owner, ...owner.parts]).map(({ ref }) => [ref, picked] as const);
  });
  const isAnyPicked =
    isPicked(machines, object?.labels) ||
    ofOwners.some(([, picked]) => picked) ||
    standaloneNodesOf(cluster).some(({ node }) => matches(node.labels));
  const shared = present([cluster, object?.infrastructure, ...owners.map(({ madeFrom }) => madeFrom)]);
  const verdicts = new Map(
    [
      ...machines.map((machine) => [machine.ref, isPicked([machine])] as const),
      ...(workloadOf(cluster)?.nodes ?? []).map(
        (node) => [node.ref, isPicked(present([links.machineOf(node)]), node.labels)] as const,
      ),
      ...ofOwners,
      ...shared.map(({ ref }) => [ref, isAnyPicked] as const),
    ].map(([ref, picked]) => [keyOf(ref), picked]),
  );
  return ({ subject, isClusterWide }) => (isClusterWide ? isAnyPicked : (verdicts.get(keyOf(subject)) ?? matches()));
}
