import { rolloutTime } from '../../actions/pool.ts';
import { isMidRollout, machinesOf, ownersOf } from '../../analysis/owners.ts';
import { isOnDemand, isOutgoing } from '../../analysis/pool-change.ts';
import { titleOf, whyNoReplacement } from '../../analysis/replacement.ts';
import type { Cluster } from '../../model/cluster.ts';
import { present } from '../../model/collections.ts';
import type { Owner } from '../../model/graph.ts';
import type { Machine } from '../../model/machine.ts';
import { typedName } from '../../model/object.ts';
import type { PreflightItem } from '../../model/report.ts';
import { agree, count, listOf } from '../../model/words.ts';
import { topic } from '../preflight/item.ts';
import type { PoolChange, PoolOptions } from './change.ts';

const { note, warn, stop } = topic('pool');
const names = (machines: readonly Machine[]) => listOf(machines.map(({ name }) => name));

/** What a Machine's own preflight becomes once its pool has a part in it. */
export function withPool(
  items: readonly PreflightItem[],
  { method, owner, cluster }: PoolChange,
  options: PoolOptions,
): PreflightItem[] {
  const isAlone = machinesOf(cluster, owner).length === 1;
  return items.flatMap((item) => {
    if (item.topic === 'replacement') {
      return method === 'on-demand' && item.verdict === 'warn'
        ? { ...item, verdict: 'stop', advice: 'Fix that first, or use delete.' }
        : [];
    }
    // The successor comes first, so it has the room and the vote.
    if (item.topic === 'room' && (method === 'surge' || method === 'rollout')) return [];
    if (item.topic === 'quorum' && method === 'rollout' && isAlone) return [];
    const needsRoom =
      item.topic === 'room' && item.verdict === 'warn' && method !== 'on-demand' && owner.role !== 'control-plane';
    const advice = `${method === 'shrink' ? 'Nothing comes in its place' : 'Its successor comes only after it is deleted'}. Make room first.`;
    return needsRoom ? topic('room').stopUnless(!options.waitForApps, '--no-wait-for-apps', item.text, advice) : item;
  });
}

export function withoutPool({ owner }: Machine, { pool }: PoolOptions): PreflightItem {
  return owner
    ? stop(
        `its owner ${titleOf(owner)} was not read, or has an owner that was not`,
        'Check that it exists, and that you may list its kind.',
      )
    : stop(
        `it has no owner, so there is no ${pool === 'shrink' ? 'size to lower' : 'one to create its successor'}`,
        'A plain delete takes it away.',
      );
}

/** Whether the owner can do its part. It is asked once, before any write. */
export function poolItems(change: PoolChange, { pool }: PoolOptions): PreflightItem[] {
  const { cluster, owner, machines, method, record, isResumed } = change;
  const title = titleOf(owner.ref);
  const all = machinesOf(cluster, owner);
  const unnamed = all.filter((machine) => !machines.includes(machine));
  const [first] = machines;
  const isOtherChange =
    isResumed &&
    (all.some((machine) => isOutgoing(machine, record) !== machines.includes(machine)) ||
      (method === 'shrink') !== (pool === 'shrink'));
  const obstacle = method === 'shrink' || !first ? undefined : whyNoReplacement(cluster, first);
  const isChanging =
    owner.isBehind ||
    isMidRollout(cluster, owner) ||
    (owner.desired ?? all.length) !==
      all.filter(({ deletion }) => !deletion || cluster.dialect.traits.countsDeletingMachines).length;
  const stops = present([
    isOtherChange &&
      stop(
        `${title} is in the middle of another replace or shrink`,
        `Finish that with the command that began it, or call it off with undo ${typedName(owner.ref)}.`,
      ),
    owner.pause && stop(`${title} is paused: ${owner.pause.reason}`, 'Ask whoever paused it.'),
    !owner.pause && obstacle && stop(`no successor would be created: ${obstacle}`, 'Fix that first.'),
    !isResumed &&
      method !== 'on-demand' &&
      isChanging &&
      stop(
        `${title} is in the middle of a rollout or of scaling`,
        'Let it finish first. doctor says why, if it does not.',
      ),
    ...(method === 'shrink' ? shrinkRefusals(change) : []),
    ...(method === 'rollout' && !isResumed ? rolloutRefusals(change, unnamed) : []),
    ...(change.shrinking.size > 0 && !isResumed ? [wrongVictim(cluster, owner, machines)] : []),
  ]);
  return stops.length > 0 ? stops : [(method === 'on-demand' ? warn : note)(describeMethod(change))];
}

function shrinkRefusals({ cluster, owner, machines, isResumed }: PoolChange): (PreflightItem | false | undefined)[] {
  const title = titleOf(owner.ref);
  const { traits, patches } = cluster.dialect;
  const deleting = machines.filter(({ deletion }) => deletion);
  return [
    owner.role === 'control-plane' &&
      stop('a control plane is not shrunk by one member', `Set the size of ${title} itself.`),
    (owner.role === 'pool' || !patches.scaleDownFirst) &&
      (isOnDemand(cluster, owner)
        ? stop(`${title} has no size to lower`, 'Leave out --shrink: a plain delete is all that it takes.')
        : stop(`${title} chooses for itself what goes when its size is lowered`, 'Leave out --shrink.')),
    owner.sizer && stop(`the size of ${title} belongs to ${owner.sizer.by}`, `Change it in ${owner.sizer.where}.`),
    deleting.length > 0 &&
      !traits.countsDeletingMachines &&
      !isResumed &&
      stop(
        `${names(deleting)} ${agree(deleting.length, 'is', 'are')} being deleted, and replaced, already`,
        'Shrink by the successor instead.',
      ),
  ];
}

function rolloutRefusals(
  { cluster, owner, machines }: PoolChange,
  unnamed: readonly Machine[],
): (PreflightItem | false)[] {
  const title = titleOf(owner.ref);
  const time = rolloutTime(machines);
  const older = unnamed.filter(({ createdAt }) => createdAt < time);
  return [
    !cluster.dialect.patches.rollOut?.(owner.ref, '') &&
      stop(
        `${title} has no known way to replace a member before deleting it`,
        'delete takes one member, behind the same quorum check, and the control plane then makes another.',
      ),
    older.length > 0 &&
      stop(
        `${title} replaces its members oldest first, so ${names(older)} would go too`,
        `Name them all, as ${typedName(owner.ref)}. Or use delete, and the control plane then makes another.`,
      ),
  ];
}

/** Why lowering the size might take another Machine than one of these. */
export function wrongVictim(
  cluster: Cluster,
  owner: Owner,
  machines: readonly Pick<Machine, 'name'>[],
): PreflightItem | undefined {
  const { traits, patches } = cluster.dialect;
  const others = machinesOf(cluster, owner).filter(({ name }) => !machines.some((machine) => machine.name === name));
  const isPreferred = (machine: Machine) =>
    patches.scaleDownFirst?.whyRival(machine, {
      set: ownersOf(cluster, machine)[0] ?? owner,
      now: cluster.now,
      chosenBy: 'annotation',
    });
  // Where the Machine is deleted first, only another that is deleting could absorb the decrease.
  const rivals = traits.countsDeletingMachines
    ? others.filter(({ deletion }) => deletion)
    : others.filter(
        (machine) => !machine.deletion && (isPreferred(machine) || machine.failure || machine.complaints.length > 0),
      );
  const what = traits.countsDeletingMachines ? 'being deleted' : 'failing or annotated for deletion';
  return rivals.length > 0
    ? stop(
        `${names(rivals)} ${agree(rivals.length, 'is', 'are')} ${what}, and might be taken instead when the size is lowered`,
        'Settle that first.',
      )
    : undefined;
}

function describeMethod({ owner, method, record }: PoolChange): string {
  const title = titleOf(owner.ref);
  switch (method) {
    case 'surge':
      return `${title} gets ${count(Number(record.replicas) - Number(record.size), 'extra Machine')} meanwhile, and ends at ${record.size}`;
    case 'shrink':
      return `${title} ends at ${record.size}, and makes no replacement`;
    case 'rollout':
      return `${title} replaces its members itself, one at a time`;
    case 'on-demand':
      return `${title} has no size: it makes a successor once the evicted pods need one, so they wait meanwhile`;
    case 'delete-first':
      return `${owner.sizer ? `the size of ${title} belongs to ${owner.sizer.by}, so ` : ''}it is deleted first, and ${title} then makes its successor`;
  }
}
