import { type Cluster, nodeOf } from '../model/cluster.ts';
import { guardOn, type Machine } from '../model/machine.ts';
import { agree, listOf } from '../model/words.ts';

/** Whether the Machine runs an API server or an etcd member. Those of a hosted control plane run neither. */
export function isInControlPlane(machine: Machine): boolean {
  return machine.role !== 'worker';
}

/**
 * Safety rule 4: why taking this Machine away could cost etcd its quorum. No flag overrides it.
 * `gone` are the earlier Machines of a batch, judged as deleted and not replaced.
 */
export function quorumRisk(cluster: Cluster, machine: Machine, gone: readonly Machine[] = []): string | undefined {
  if (!isInControlPlane(machine) || cluster.lifecycle === 'deleting') return undefined;
  if (cluster.partial) return 'the other control-plane Machines were not read';
  const members = cluster.machines.filter(
    (one) => isInControlPlane(one) && !gone.some(({ name }) => name === one.name),
  );
  const others = members.filter(({ name }) => name !== machine.name);
  const names = (machines: readonly Machine[]) => listOf(machines.map(({ name }) => name));

  // A guard announces a deletion, so two operators who start at once see each other.
  const deleting = others.filter((other) => other.deletion || (!machine.deletion && guardOn(other)));
  if (deleting.length > 0) return `${names(deleting)} ${agree(deleting.length, 'is', 'are')} already being deleted`;
  const unknown = others.filter((other) => healthOf(cluster, other) === 'unknown');
  if (unknown.length > 0) return `the health of ${names(unknown)} is unknown`;

  const isHealthyRest = (member: Machine) => others.includes(member) && healthOf(cluster, member) === 'healthy';
  // Where etcd has Machines of its own, healthy API servers do not make up for its members.
  const voters = [members, ...(machine.role === 'etcd' ? [members.filter(({ role }) => role === 'etcd')] : [])];
  for (const group of voters) {
    const healthy = group.filter(isHealthyRest).length;
    if (healthy * 2 <= group.length) {
      return `${healthy} of ${group.length} members would be left healthy, which is no majority`;
    }
  }
  const isLastOfItsRole = !members.some((member) => member.role === machine.role && isHealthyRest(member));
  return isLastOfItsRole ? `it is the last healthy ${machine.role} Machine` : undefined;
}

function healthOf(cluster: Cluster, machine: Machine): NonNullable<Machine['memberHealth']> {
  if (machine.failure || machine.memberHealth === 'unhealthy') return 'unhealthy';
  if (!machine.expectsNode) return machine.memberHealth ?? 'unknown';
  if (!cluster.workload.read) return 'unknown';
  return nodeOf(cluster, machine)?.ready === 'True' ? (machine.memberHealth ?? 'healthy') : 'unhealthy';
}
