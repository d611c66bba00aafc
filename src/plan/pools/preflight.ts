import { isMidRollout, machinesOf, setsOf } from '../../analysis/owners.ts';
import {
  calledOffOn,
  isLoweredFor,
  isOnDemand,
  isOutgoing,
  isOwedToDecrease,
  successorsIn,
  surplusOf,
} from '../../analysis/pool-change.ts';
import { titleOf, whyNoReplacement } from '../../analysis/replacement.ts';
import type { Cluster } from '../../model/cluster.ts';
import { present } from '../../model/collections.ts';
import type { Machine } from '../../model/machine.ts';
import { typedName } from '../../model/object.ts';
import { recordKey } from '../../model/records.ts';
import type { PreflightItem } from '../../model/report.ts';
import { formatTime } from '../../model/time.ts';
import { agree, count, listOf } from '../../model/words.ts';
import { topic } from '../preflight/item.ts';
import { addsFirst, type PoolChange, type PoolOptions, whyNoRollout } from './change.ts';
import { doubtAbout, restsWithOldSets } from './victims.ts';

const { note, warn, stop } = topic('pool');
type Refusals = (PreflightItem | false | undefined)[];

const names = (machines: readonly Machine[]) => listOf(machines.map(({ name }) => name));

/** What a Machine's own preflight becomes once its pool has a part in it. */
export function withPool(items: readonly PreflightItem[], change: PoolChange): PreflightItem[] {
  const { method, owner, cluster } = change;
  // The earlier run's own successor is still joining. The next member waits for it, or its control plane does.
  const isMidway =
    change.isResumed &&
    (method === 'rollout' ||
      Number(change.record.outgoing) > change.machines.filter(({ deletion }) => !deletion).length);
  const isAlone = machinesOf(cluster, owner).length === 1;
  return items.flatMap((item) => {
    if (item.topic === 'replacement') {
      return method === 'on-demand' && item.verdict === 'warn'
        ? { ...item, verdict: 'stop', advice: 'Fix that first, or use delete.' }
        : [];
    }
    if (item.topic === 'quorum' && isMidway) return [];
    // The successor comes first, so it has the vote.
    if (item.topic === 'quorum' && method === 'rollout' && addsFirst(change) && isAlone) return [];
    return item;
  });
}

export function withoutPool({ unreadOwners }: Cluster, { owner }: Machine, { pool }: PoolOptions): PreflightItem {
  return owner
    ? stop(
        `its owner ${titleOf(owner)} was not read, or has an owner that was not${unreadOwners ? `: ${unreadOwners.reason}` : ''}`,
        unreadOwners ? undefined : 'Check that it exists, and that you may list its kind.',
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
  const unread =
    method === 'shrink' ? undefined : [owner, ...setsOf(cluster, owner)].find((one) => one.unreadNeed)?.unreadNeed;
  const isChanging =
    owner.isBehind ||
    (isMidRollout(cluster, owner) && !restsWithOldSets(cluster, owner)) ||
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
    unread && stop(`it is not known whether ${title} can create a successor: ${unread.reason}`),
    !isResumed &&
      method !== 'on-demand' &&
      isChanging &&
      stop(
        `${title} is in the middle of a rollout or of scaling`,
        'Let it finish first. doctor says why, if it does not.',
      ),
    ...(method === 'shrink' ? shrinkRefusals(change) : []),
    ...(method === 'rollout' && !isResumed ? rolloutRefusals(change, unnamed) : []),
    surplusRefusal(change),
  ]);
  if (stops.length > 0) return stops;
  const [doubt] = present(decreaseRefusals(change));
  const dips = method === 'on-demand' || (method === 'rollout' && !addsFirst(change));
  const isForcedToDip =
    method === 'delete-first' &&
    owner.role === 'control-plane' &&
    pool === 'replace' &&
    !isResumed &&
    cluster.dialect.patches.rollOut;
  const why = isForcedToDip && whyNoRollout(cluster, owner, machines);
  if (why) {
    return [
      warn(
        `${title} ${why}. So it is deleted first, and the control plane is a member short until its successor has joined`,
        'Pass --no-surge to accept that.',
      ),
    ];
  }
  return [doubt ?? (dips ? warn : note)(describeMethod(change))];
}

function shrinkRefusals({ cluster, owner, machines, isResumed }: PoolChange): Refusals {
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

function rolloutRefusals({ cluster, owner }: PoolChange, unnamed: readonly Machine[]): Refusals {
  const title = titleOf(owner.ref);
  const { after = 0, setIn } = owner.rollout ?? {};
  const key = cluster.dialect.patches.scaleDownFirst?.key ?? '';
  const marked = unnamed.filter(({ annotations }) => key in annotations);
  return [
    setIn !== undefined &&
      stop(
        `the time of a rollout of ${title} is set in ${setIn}, which would undo this one`,
        'Set it there, or pass --no-surge.',
      ),
    !setIn &&
      after > cluster.now &&
      stop(
        `${title} has a rollout planned for ${formatTime(after)}, which this one would cancel`,
        'Wait for that, pass --no-surge, or remove it first and set it again afterwards.',
      ),
    marked.length > 0 &&
      stop(`${title} would take ${names(marked)} first, because of the annotation ${key}`, 'Remove the annotation.'),
  ];
}

/** Each decrease is judged with the Machines before it gone. A successor that is in the way is waited for instead. */
function decreaseRefusals({ cluster, owner, machines, shrinking, record, isResumed }: PoolChange): Refusals {
  const successors = isResumed ? successorsIn(cluster, owner, record).all : [];
  return machines.map((machine, index) => {
    const isReplacedAlready = machine.deletion && !cluster.dialect.traits.countsDeletingMachines;
    if (!shrinking.has(machine.ref.uid) || isReplacedAlready) return undefined;
    if (isLoweredFor(record, machine.ref)) {
      return (
        !machine.deletion &&
        !isOwedToDecrease(cluster, machine) &&
        stop(
          `${titleOf(owner.ref)} took another Machine when its size was lowered for ${machine.name}`,
          `End the change with undo ${typedName(owner.ref)}.`,
        )
      );
    }
    const earlier = [...machines.slice(0, index), ...machines.filter(({ deletion }) => deletion), ...successors];
    const doubt = doubtAbout(cluster, owner, { chosen: [machine], earlier });
    return doubt && stop(doubt.text, doubt.advice);
  });
}

/** The next change overwrites the record of one that was called off, so it has to restore that one's size. */
function surplusRefusal({ owner, method, record }: PoolChange): PreflightItem | undefined {
  const earlier = calledOffOn(owner);
  const surplus = earlier ? surplusOf(owner, earlier) : 0;
  if (surplus === 0 || (method === 'shrink' && Number(record.size) <= Number(earlier?.size))) return undefined;
  return stop(
    `a replace that was called off has left ${titleOf(owner.ref)} at ${owner.desired} replicas instead of ${earlier?.size}`,
    `Take ${count(surplus, 'Machine')} away with one delete --shrink. To keep the size, remove the annotation ${recordKey('pool')}.`,
  );
}

function describeMethod({ owner, method, record }: PoolChange): string {
  const title = titleOf(owner.ref);
  switch (method) {
    case 'surge':
      return `${title} gets ${count(Number(record.replicas) - Number(record.size), 'extra Machine')} meanwhile, and ends at ${record.size}`;
    case 'shrink':
      return `${title} ends at ${record.size}, and makes no replacement`;
    case 'rollout':
      return `${title} replaces its members itself, one at a time${owner.rollout?.removesFirst ? '. Its maxSurge is 0, so each is deleted before its successor is created' : ''}. undo stops the rollout, but not a step that has begun`;
    case 'on-demand':
      return `${title} has no size: it makes a successor once the evicted pods need one, so they wait meanwhile`;
    case 'delete-first':
      return `${owner.sizer ? `the size of ${title} belongs to ${owner.sizer.by}, so ` : ''}it is deleted first, and ${title} then makes its successor`;
  }
}
