import type { Pod } from '../model/builtin-objects.ts';
import type { Cluster } from '../model/cluster.ts';
import { groupBy, once } from '../model/collections.ts';
import type { Machine } from '../model/machine.ts';
import type { DisruptionBudget, NodePool, PendingPod } from '../model/node-pool.ts';
import { matchesSelector, type SelectorRequirement } from '../model/selector.ts';
import { WELL_KNOWN_LABEL } from '../model/vendors.ts';
import { requiredAffinity, tolerates } from './placement.ts';
import { parseQuantity, requestsOf } from './resources.ts';

export function nodePoolOf({ nodePools }: Cluster, { owner }: Machine): NodePool | undefined {
  return nodePools?.find(({ ref }) => ref.kind === owner?.kind && ref.name === owner.name);
}

const byOwner = once((machines: readonly Machine[]) => groupBy(machines, ({ owner }) => owner?.name));

export function machinesOf({ machines }: Cluster, { ref }: NodePool): readonly Machine[] {
  return byOwner(machines).get(ref.name) ?? [];
}

/** By labels and taints. Whether any instance type is large enough is not known here. */
function couldTake({ requirements, taints }: NodePool, pod: Pod): boolean {
  const mayHave = (key: string, value: string) => {
    const matchExpressions = requirements.filter((requirement) => requirement.key === key);
    return matchExpressions.length > 0
      ? matchesSelector({ matchExpressions }, { [key]: value })
      : WELL_KNOWN_LABEL.test(key);
  };
  const mayMeet = ({ key, operator, values = [] }: SelectorRequirement) => {
    if (operator === 'In') return values.some((value) => mayHave(key, value));
    const offered = requirements.find((one) => one.key === key && one.operator === 'In')?.values;
    const matchExpressions = [{ key, operator, values }];
    return offered?.some((value) => matchesSelector({ matchExpressions }, { [key]: value })) ?? true;
  };
  const terms = requiredAffinity(pod)?.nodeSelectorTerms ?? [{}];
  return (
    Object.entries(pod.spec?.nodeSelector ?? {}).every(([key, value]) => mayHave(key, value)) &&
    terms.some(({ matchExpressions = [] }) => matchExpressions.every(mayMeet)) &&
    taints.every((taint) => taint.effect === 'PreferNoSchedule' || tolerates(pod, taint))
  );
}

/** The pods that wait, and that this pool could take. A static pool launches nothing for pods. */
export const waitingFor = once((nodePool: NodePool): readonly PendingPod[] =>
  nodePool.size === undefined ? nodePool.pending.filter(({ pod }) => couldTake(nodePool, pod)) : [],
);

/** For each pod that waits, the pools that could take it. */
export const takersOf = once((nodePools: readonly NodePool[]) => {
  const takers = new Map<PendingPod, NodePool[]>();
  for (const nodePool of nodePools) {
    for (const pending of waitingFor(nodePool)) takers.set(pending, [...(takers.get(pending) ?? []), nodePool]);
  }
  return takers;
});

/** The limits that are used up, or that leave less than `pod` asks for. */
export function limitsReached({ limits }: NodePool, pod?: Pod): NodePool['limits'] {
  const requests = pod ? requestsOf(pod) : {};
  return limits.filter(({ resource, limit, used }) => {
    const left = parseQuantity(limit) - parseQuantity(used);
    // A limit of no GPUs holds back only the pods that ask for one.
    const isAlwaysNeeded = ['cpu', 'memory', 'nodes'].includes(resource);
    return left < (requests[resource] ?? 0) || (left <= 0 && isAlwaysNeeded);
  });
}

export function describeLimits(limits: NodePool['limits']): string {
  return limits.map(({ resource, limit, used }) => `${resource} ${used} of ${limit}`).join(', ');
}

/** How many of a pool's Machines the budget lets go at a time. */
export function allowedBy({ nodes }: DisruptionBudget, size: number): number {
  return nodes.endsWith('%') ? Math.ceil((size * Number.parseInt(nodes, 10)) / 100) : Number(nodes);
}

export const isStanding = ({ window }: DisruptionBudget) => window?.isAlwaysOn ?? true;
export const describeBudget = ({ nodes, window }: DisruptionBudget) =>
  `nodes: ${nodes}${window ? `, ${window.text}` : ''}`;

/** Its controller has chosen to delete the Machine, and no longer heeds a hold. */
export function isChosenToGo({ disruption, deletion }: Machine): boolean {
  return disruption?.isUnderWay === true && !deletion;
}
