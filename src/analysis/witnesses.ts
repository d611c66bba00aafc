import { type Cluster, nodeOf, workloadOf } from '../model/cluster.ts';
import { groupBy, present } from '../model/collections.ts';
import { isMachineRef } from '../model/dialect.ts';
import type { Answer, Instance, InstanceQuestion } from '../model/instance.ts';
import { isBefore, type Machine } from '../model/machine.ts';
import { isVirtual, type Node } from '../model/node.ts';
import { nodeGroupOf } from '../model/node-group.ts';
import { providerIdsOf } from './instances.ts';
import { isForeign, isUnreferenced } from './node-links.ts';

/** The instances in trouble, and the Ready Nodes that can show whether a source sees this cluster at all. */
export function questionFor(cluster: Cluster, listTagged: boolean): InstanceQuestion {
  const nodes = (workloadOf(cluster)?.nodes ?? []).filter(
    // A virtual Node's provider ID names no instance, so the cloud would call it gone.
    (node) => cluster.links.machineOf(node) ?? !(isForeign(cluster, node) || isVirtual(node)),
  );
  const inTrouble = new Set(nodes.filter((node) => isNodeInTrouble(cluster, node)));
  const about = new Set(
    present([
      ...[...inTrouble].flatMap((node) => providerIdsOf(cluster, node)),
      ...cluster.machines.filter((machine) => isMachineInTrouble(cluster, machine)).map(({ providerId }) => providerId),
      ...cluster.strays.map(({ providerId }) => providerId),
    ]),
  );
  const isNeeded = about.size > 0 || listTagged;
  const ready = isNeeded ? nodes.filter((node) => !inTrouble.has(node)) : [];
  const witnesses = oneOfEachOwnerFirst(cluster, ready).flatMap((node) => providerIdsOf(cluster, node));
  return {
    cluster: cluster.id,
    about: [...about].sort(),
    witnesses: witnesses.filter((providerId) => !about.has(providerId)),
    listTagged,
  };
}

function isNodeInTrouble(cluster: Cluster, node: Node): boolean {
  if (node.ready !== 'True') return true;
  const machine = cluster.links.machineOf(node);
  if (machine) return isMachineInTrouble(cluster, machine);
  if (isUnreferenced(cluster, cluster.links, node)) return node.provenance !== undefined;
  // Either a pool's Node, or one whose name a Machine has given to another instance.
  return cluster.links.referencesTo(node.name).some(({ by }) => isMachineRef(cluster.dialect, by));
}

/** A Machine that drains a Ready Node is left out: a slow program would stand between each look and its write. */
function isMachineInTrouble(cluster: Cluster, machine: Machine): boolean {
  const step = machine.deletion?.step;
  if (machine.failure || (step && (step === 'unreported' || !isBefore(step, 'infrastructure')))) return true;
  return cluster.workload.read && machine.expectsNode && !nodeOf(cluster, machine);
}

/** Machines of one owner share an account, so the first few should cover as many owners as they can. */
function oneOfEachOwnerFirst({ links }: Cluster, nodes: readonly Node[]): Node[] {
  const ownerOf = (node: Node) => links.machineOf(node)?.owner?.name ?? nodeGroupOf(node)?.name ?? '';
  return [...groupBy(nodes, ownerOf).values()]
    .flatMap((group) => group.map((node, rank) => ({ node, rank })))
    .sort((a, b) => a.rank - b.rank)
    .map(({ node }) => node);
}

/**
 * The witness rule. To a login for the wrong account, region or project every instance looks gone. So `off` and `gone`
 * count only where the same source, in the same scope, reports the instance of a Ready Node as running.
 */
export function believe({ about, witnesses }: InstanceQuestion, answers: readonly Answer[]): Map<string, Instance> {
  const scopeOf = ({ source, scope }: Answer) => JSON.stringify([source, scope]);
  const [subjects, ready] = [new Set(about), new Set(witnesses)];
  const testimony = groupBy(answers, (answer) => (ready.has(answer.providerId) ? scopeOf(answer) : undefined));
  return new Map(
    answers
      .filter(({ providerId }) => subjects.has(providerId))
      .map((answer): [string, Instance] => {
        const { scope, ...instance } = answer;
        const { providerId, source } = instance;
        const doubt = doubtAbout(answer, testimony.get(scopeOf(answer)) ?? []);
        const reason = `${source} reports it as ${instance.state}, but ${doubt}`;
        return [providerId, doubt ? { providerId, source, state: 'unknown', reason } : instance];
      }),
  );
}

function doubtAbout({ state }: Answer, witnesses: readonly Answer[]): string | undefined {
  if (state === 'running' || state === 'unknown') return undefined;
  if (witnesses.length === 0) {
    return 'no Ready Node is in the same region or scope to show that this is the right account';
  }
  if (!witnesses.some((witness) => witness.state === 'running')) {
    return 'it reports no instance of a Ready Node as running, so this may be the wrong account';
  }
  const unseen = state === 'gone' && witnesses.find((witness) => witness.state === 'gone');
  return unseen
    ? `it says the same of ${unseen.providerId}, whose Node is Ready, so it may see only part of the cluster`
    : undefined;
}
