import type { Pod } from '../model/builtin-objects.ts';
import { nodeOf } from '../model/cluster.ts';
import { present } from '../model/collections.ts';
import { eventSpan } from '../model/event.ts';
import type { DisruptionBudget, DrainStyle, NodePool } from '../model/node-pool.ts';
import { controllerOf, refTo } from '../model/object.ts';
import { firstUnread, whatWasRead } from '../model/read.ts';
import type { KeepReason, ScaleDown } from '../model/scale-down.ts';
import { formatTime, MINUTE, parseDuration } from '../model/time.ts';
import { listOf, quote } from '../model/words.ts';
import { requestedOf } from './autoscaler/utilization.ts';
import { budgetBlock } from './budgets.ts';
import type { MachineNode } from './cluster-node.ts';
import { hasStruck } from './cron.ts';
import { describeHold, holdOnNode } from './holds.ts';
import { allowedBy, describeBudget, isChosenToGo, machinesOf } from './node-pools.ts';
import { tolerates } from './placement.ts';
import { holdOn, isFinished, isMirror, isTerminating, podName, podsOn } from './pods.ts';

/** For how long each of the controller's Events counts. It repeats them every 2 and 15 minutes while they hold. */
const CURRENT_MS: Readonly<Record<string, number>> = { DisruptionBlocked: 10 * MINUTE, Unconsolidatable: 35 * MINUTE };

/** Why the controller of a NodePool does not consolidate a Node away. Only it knows prices, so its Events say the rest. */
export function consolidationOf(host: MachineNode, pool: NodePool, style: DrainStyle): ScaleDown {
  const { cluster, workload, node, machine } = host;
  const read = podsOn(workload, node);
  const pods = whatWasRead(read).filter((pod) => !isFinished(pod));
  const answer = (verdict: ScaleDown['verdict'], reasons: KeepReason[], notes: string[] = []): ScaleDown => ({
    node: node.name,
    cluster: cluster.id,
    by: cluster.dialect.title,
    group: pool.ref.name,
    verdict,
    requested: read.read ? requestedOf(node, pods) : undefined,
    reasons,
    notes,
  });
  if (machine.deletion || isChosenToGo(machine)) return answer('removing', []);

  const movable = pods.filter(
    (pod) => controllerOf(pod)?.kind !== 'DaemonSet' && !isMirror(pod) && !isTerminating(pod),
  );
  const budgets = pool.consolidation.budgets[movable.length > 0 ? 'underutilized' : 'empty'];
  const members = machinesOf(cluster, pool).filter(({ countsForBudgets }) => countsForBudgets);
  const spenders = members.filter((one) => one.deletion ?? nodeOf(cluster, one)?.ready !== 'True');
  const isSpent = (budget: DisruptionBudget) =>
    allowedBy(budget, members.length) <= (cluster.partial ? 0 : spenders.length);
  // The controller too takes a schedule that it cannot read for one that is in force.
  const isInForce = ({ window }: DisruptionBudget) =>
    !window || hasStruck(window.schedule, window.durationMs, workload.now) !== false;
  const spent = budgets.filter(isSpent).find(isInForce);
  const hold = holdOnNode(host);
  const own = present<KeepReason>([
    ...byPolicy(host, pool, movable),
    hold && { reason: 'DoNotDisruptNode', text: `The Node has ${hold}.`, advice: 'Remove the annotation.' },
    ...pods.map((pod) => whyBlocks(host, pod, style)),
    spent && {
      reason: 'NodePoolBudget',
      text: `The disruption budget of NodePool ${pool.ref.name} (${describeBudget(spent)}) ${allowedBy(spent, members.length) === 0 ? 'allows none' : `is spent on ${listOf(spenders.map(({ name }) => name))}`}.`,
      advice: 'Relax the budget.',
      object: pool.ref,
    },
  ]);
  // Its Events mostly repeat what is visible here, and outlast it.
  const said = reportedBy(host);
  const quoted = said.map(({ text }) => text);
  if (own.length > 0) return answer('kept', own, quoted);
  if (said.length > 0) return answer('kept', said);
  const missing = firstUnread(read, workload.budgets);
  if (missing) return answer('unknown', [], [`Not all that it goes by was read: ${missing.reason}.`]);
  if (movable.length === 0) return answer('unneeded', [], ['The Node is empty.']);
  return answer('unknown', [], ['No recent Event gives a reason.']);
}

function byPolicy({ machine, workload }: MachineNode, pool: NodePool, movable: readonly Pod[]): KeepReason[] {
  const { after, onlyEmpty } = pool.consolidation;
  const ofPool = (reason: string, what: string, advice?: string) => [
    { reason, text: `NodePool ${pool.ref.name} ${what}.`, advice, object: pool.ref },
  ];
  if (pool.size !== undefined) {
    return ofPool('StaticNodePool', `has a fixed size of ${pool.size}`, 'Lower spec.replicas.');
  }
  if (after === 'Never') return ofPool('ConsolidationDisabled', 'has consolidateAfter: Never', 'Set it to a duration.');
  if (machine.startup) return [{ reason: 'NotInitialized', text: 'The Node is not initialized yet.' }];
  if (onlyEmpty && movable.length > 0) {
    const what = `has consolidationPolicy: WhenEmpty, and the Node runs ${listOf(movable.map(podName))}`;
    return ofPool('NotEmpty', what, 'Set it to WhenEmptyOrUnderutilized.');
  }
  const { unsettledSince } = machine;
  if (unsettledSince === undefined || unsettledSince + (parseDuration(after) ?? 0) <= workload.now) return [];
  const what = `has consolidateAfter: ${after}, and a pod last came to the Node or left it at ${formatTime(unsettledSince)}`;
  return ofPool('ConsolidateAfter', what);
}

function whyBlocks({ workload }: MachineNode, pod: Pod, style: DrainStyle): KeepReason | undefined {
  const [hold, object] = [holdOn(pod, style, workload.now), refTo(pod)];
  if (hold) {
    const text = `${describeHold(`Pod ${podName(pod)}`, hold)}.`;
    return { reason: 'DoNotDisruptPod', text, advice: 'Let the pod finish, or remove the annotation.', object };
  }
  const block = isMirror(pod) || tolerates(pod, style.taint) ? undefined : budgetBlock(workload, pod);
  const text = `Pod ${podName(pod)} cannot be evicted. ${block?.why}`;
  return block && { reason: 'DisruptionBudget', text, advice: block.advice, object };
}

/** The newest of each reason. The controller puts the same Event on the Node and on its Machine. */
function reportedBy({ cluster, workload, node, machine }: MachineNode): KeepReason[] {
  const onNode = (workload.nodeEvents ?? [])
    .filter(({ involvedObject }) => involvedObject?.name === node.name)
    .map((event) => ({ reason: event.reason, message: event.message ?? '', at: eventSpan(event).lastAt }));
  const events = [...machine.events, ...onNode].sort((a, b) => b.at - a.at);
  return Object.entries(CURRENT_MS).flatMap(([reason, currentMs]) => {
    const event = events.find((one) => one.reason === reason && workload.now - one.at < currentMs);
    return event ? { reason, text: `${cluster.dialect.title} says: ${quote(event.message)}` } : [];
  });
}
