import type { Pod } from '../../model/builtin-objects.ts';
import { groupBy, present, uniqueBy } from '../../model/collections.ts';
import { shellQuote } from '../../model/command-line.ts';
import { controllerOf } from '../../model/object.ts';
import { firstUnread, whatWasRead } from '../../model/read.ts';
import { readRecord } from '../../model/records.ts';
import type { PreflightItem } from '../../model/report.ts';
import { agree, count, listOf } from '../../model/words.ts';
import { deletePod } from '../actions/pod.ts';
import { appOf } from '../apps.ts';
import { budgetName, budgetsOver, spendsBudget } from '../budgets.ts';
import { ignoresCordon, obstacleOf } from '../drain-obstacles.ts';
import { pinOf } from '../placement.ts';
import { isAllowed } from '../plan.ts';
import { type Host, isFinished, isTerminating, podName, podsLeft, unreadDrainRules } from '../pods.ts';
import { type PreflightOptions, topic } from './item.ts';
import { podsWithoutRoom } from './room.ts';

const names = (pods: readonly Pod[]) => listOf(pods.map(podName));

export function podItems(host: Host, options: PreflightOptions): PreflightItem[] {
  const { cluster } = host;
  const { note, warn, stop } = topic('pods');
  const left = podsLeft(host);
  const unread = firstUnread(left, unreadDrainRules(host));
  if (unread) return [stop(`which pods to drain cannot be told: ${unread.reason}`)];
  const invalidRule = whatWasRead(cluster.drainRules).find((rule) => rule.invalid);
  if (invalidRule) return [stop(`MachineDrainRule ${invalidRule.name} has an invalid selector`, 'Mend or delete it.')];

  const withFate = (wanted: string) => whatWasRead(left).flatMap(({ pod, fate }) => (fate === wanted ? pod : []));
  const [evicted, completing] = [withFate('evict'), withFate('wait')];
  const moving = evicted.filter((pod) => !isFinished(pod) && !isTerminating(pod));
  const homeless = podsWithoutRoom(host, moving.filter(controllerOf));
  const returning = moving.filter((pod) => ignoresCordon(host, pod));
  return present([
    ...budgetItems(host, evicted, options),
    ...consentItems(host, moving, options),
    completing.length > 0 && note(`the drain waits for ${names(completing)} to complete`),
    returning.length > 0 &&
      warn(`${names(returning)} may come back: the cordon does not keep ${agree(returning.length, 'it', 'them')} off`),
    homeless.length > 0
      ? topic('room').warn(
          `no other Node has room for ${names(homeless)}, by requests, selectors, taints and volume zones`,
        )
      : topic('room').ok(moving.length > 0 ? `${count(moving.length, 'pod')} can move` : 'no pods to move'),
  ]);
}

/** kubectl drain's two refusals. On a deleting Machine the controller evicts these pods whatever is said here. */
export function consentItems({ machine }: Host, pods: readonly Pod[], options: PreflightOptions): PreflightItem[] {
  const { stopUnless } = topic('pods');
  const isMoot = options.intent === 'forecast' || machine.deletion !== undefined;
  const running = pods.filter((pod) => !isFinished(pod) && !isTerminating(pod));
  const unmanaged = running.filter((pod) => !controllerOf(pod));
  const withScratch = running.filter((pod) => pod.spec?.volumes?.some((volume) => volume.emptyDir));
  return present([
    unmanaged.length > 0 && stopUnless(isMoot || options.force, '--force', `nothing will recreate ${names(unmanaged)}`),
    withScratch.length > 0 &&
      stopUnless(
        isMoot || options.deleteEmptyDirData,
        '--delete-emptydir-data',
        `the emptyDir data of ${names(withScratch)} will be lost`,
      ),
  ]);
}

function budgetItems(host: Host, pods: readonly Pod[], { allow, afterEvictions }: PreflightOptions): PreflightItem[] {
  const { ok, warn, stop, stopUnless } = topic('budgets');
  const { workload, node, machine } = host;
  if (pods.length === 0) return [];
  if (!workload.budgets.read) return [stop(`the budgets were not read: ${workload.budgets.reason}`)];

  const isResumed =
    afterEvictions || machine.deletion !== undefined || (node.cordoned && readRecord('cordoned', node.annotations));
  const obstacles = present(pods.map((pod) => obstacleOf(host, pod)));
  const items = [...groupBy(obstacles, ({ why }) => why).values()].flatMap(([first, ...rest]) => {
    if (!first) return [];
    if (first.cause !== 'budget') return topic('pods').stop(first.why, first.advice);
    if (isResumed && !first.permanent) return warn(`${first.why} The drain waits for it.`);
    const isWaived = [first, ...rest].every(({ pod }) => isAllowed(deletePod(pod), allow));
    const flag = rest.length > 0 ? '--allow delete-pod' : `--allow ${shellQuote(`delete-pod=${podName(first.pod)}`)}`;
    return stopUnless(isWaived, flag, first.why, first.advice);
  });
  const all = [...items, ...(obstacles.length === 0 ? stallsHalfway(host, pods, allow) : [])];
  return all.length > 0 ? all : [ok('budgets allow it')];
}

/** A budget that allows some evictions now, but would need replacements that can never run. */
function stallsHalfway({ workload }: Host, pods: readonly Pod[], allow: PreflightOptions['allow']): PreflightItem[] {
  const budgets = uniqueBy(
    pods.flatMap((pod) => budgetsOver(workload, pod)),
    budgetName,
  );
  return budgets.flatMap((budget) => {
    const covered = pods.filter((pod) => budgetsOver(workload, pod).includes(budget) && spendsBudget(pod, budget));
    const lost = covered.filter((pod) => !controllerOf(pod) || pinOf(pod, appOf(workload, pod)?.spec?.template?.spec));
    const allowed = budget.status?.disruptionsAllowed ?? 0;
    if (covered.length <= allowed || lost.length < allowed) return [];
    return topic('budgets').stopUnless(
      covered.every((pod) => isAllowed(deletePod(pod), allow)),
      '--allow delete-pod',
      `budget ${budgetName(budget)} allows ${allowed} of the ${covered.length} evictions, and ${names(lost)} cannot be replaced elsewhere`,
      'Unpin those pods, or relax the budget.',
    );
  });
}
