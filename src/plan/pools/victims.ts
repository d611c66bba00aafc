import { machinesOf, ownersOf, setsOf } from '../../analysis/owners.ts';
import { titleOf } from '../../analysis/replacement.ts';
import type { Cluster } from '../../model/cluster.ts';
import { present } from '../../model/collections.ts';
import type { Owner } from '../../model/graph.ts';
import type { Machine } from '../../model/machine.ts';

/** Lowering a size lets the controller choose what goes. This says beforehand what it may choose, and afterwards what it did. */

export interface Doubt {
  /** A clause. */
  readonly text: string;
  readonly advice: string;
  /** The Machine that might go instead. */
  readonly rival?: Machine;
}

export interface Decrease {
  /** The Machines that are meant to go. */
  readonly chosen: readonly Machine[];
  /** Those that will be gone by then, or have a decrease of their own. */
  readonly earlier?: readonly Machine[];
  readonly chosenBy?: 'annotation' | 'deletion';
}

export const isAmong = (machines: readonly Machine[], { ref }: Machine) =>
  machines.some((one) => one.ref.uid === ref.uid);

/** An owner that counts a deleting Machine lets that one be deleted first, which is surer than an annotation. */
function usualChoice({ dialect }: Cluster) {
  return dialect.traits.countsDeletingMachines ? 'deletion' : 'annotation';
}

/** Why its set might take this Machine when another one is meant. A predicate. */
export function whyRival(cluster: Cluster, machine: Machine, chosenBy: Decrease['chosenBy'] = usualChoice(cluster)) {
  const [set] = ownersOf(cluster, machine);
  return set && cluster.dialect.patches.scaleDownFirst?.whyRival(machine, { set, now: cluster.now, chosenBy });
}

/** Its deployment waits for somebody to delete the old Machines, and is at rest with several sets until then. */
export function restsWithOldSets({ dialect }: Cluster, { replacesOnDelete }: Owner): boolean {
  return replacesOnDelete && dialect.traits.countsDeletingMachines === true;
}

/** The order in which such a deployment takes from its sets. */
export function compareSets(a: Owner | undefined, b: Owner | undefined): number {
  return Number(!a?.isOutdated) - Number(!b?.isOutdated) || (a?.createdAt ?? 0) - (b?.createdAt ?? 0);
}

/** Why lowering the size might take another Machine than the chosen ones. */
export function doubtAbout(cluster: Cluster, owner: Owner, decrease: Decrease): Doubt | undefined {
  const { chosen, earlier = [], chosenBy } = decrease;
  const { traits, patches } = cluster.dialect;
  const others = machinesOf(cluster, owner).filter((one) => !isAmong(chosen, one) && !isAmong(earlier, one));
  const staying = others.filter(({ deletion }) => !deletion);
  const instead = (rival: Machine, why: string | undefined): Doubt | undefined =>
    why === undefined
      ? undefined
      : {
          rival,
          text: `${rival.name} ${why}, so ${titleOf(owner.ref)} might take it instead when its size is lowered`,
          advice: rival.deletion ? 'Let that finish first.' : `Repair or delete ${rival.name} first.`,
        };
  const spared = (machine: Machine): Doubt | undefined => {
    const [set = owner] = ownersOf(cluster, machine);
    const why = patches.scaleDownFirst?.whySpared?.(machine, set, cluster.now);
    const text = `${machine.name} ${why}, so ${titleOf(owner.ref)} would take another Machine when its size is lowered`;
    return why ? { text, advice: 'End that first.' } : undefined;
  };
  // It would absorb the decrease, and leave a chosen Machine that is not deleting yet where it is.
  const absorbing =
    traits.countsDeletingMachines &&
    chosen.some(({ deletion }) => !deletion) &&
    others.find(({ deletion }) => deletion);
  const peers = staying.filter((one) => chosen.some((machine) => machine.owner?.name === one.owner?.name));
  return present([
    absorbing && instead(absorbing, 'is being deleted'),
    otherSet(cluster, owner, chosen, staying),
    ...(peers.length > 0 ? chosen.map(spared) : []),
    ...peers.map((peer) => instead(peer, whyRival(cluster, peer, chosenBy))),
  ])[0];
}

/** A deployment chooses the set, and the order of Machines holds only within that. */
function otherSet(
  cluster: Cluster,
  owner: Owner,
  chosen: readonly Machine[],
  staying: readonly Machine[],
): Doubt | undefined {
  const setsWith = (machines: readonly Machine[]) =>
    setsOf(cluster, owner).filter(({ ref }) => machines.some((machine) => machine.owner?.name === ref.name));
  const [meant, populated] = [setsWith(chosen), setsWith(staying)];
  const title = titleOf(owner.ref);
  if (!restsWithOldSets(cluster, owner)) {
    const text = `${title} is in the middle of a rollout, and chooses for itself which of its MachineSets shrinks`;
    return new Set([...meant, ...populated]).size > 1 ? { text, advice: 'Let it finish first.' } : undefined;
  }
  // A Machine that has yet to be created is due in the current set.
  const isAhead = (set: Owner) =>
    meant.length === 0 ? set.isOutdated : meant.some((own) => own !== set && compareSets(set, own) <= 0);
  const [first] = populated.filter(isAhead).sort(compareSets);
  return (
    first && {
      text: `${title} would take a Machine of its older ${titleOf(first.ref)} when its size is lowered`,
      advice: 'Replace or shrink the Machines of that set first. replace --no-surge leaves the size alone.',
    }
  );
}

/** The Machines that were running in `before`, were not meant to go, and are deleting or gone by `after`. */
export function strayVictims(before: Cluster, after: Cluster, owner: Owner, meant: readonly Machine[]): Machine[] {
  const running = after.machines.filter(({ deletion }) => !deletion);
  return machinesOf(before, owner).filter((one) => !one.deletion && !isAmong(meant, one) && !isAmong(running, one));
}
