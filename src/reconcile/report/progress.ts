import { isInTheWay } from '../../analysis/blockers.ts';
import { machinesOf, ownerNamed, ownersOf } from '../../analysis/owners.ts';
import { gapOf } from '../../analysis/stalls.ts';
import type { Cluster } from '../../model/cluster.ts';
import { groupBy, present } from '../../model/collections.ts';
import { type Finding, isAtLeast, type Severity } from '../../model/finding.ts';
import type { Owner } from '../../model/graph.ts';
import type { Machine } from '../../model/machine.ts';
import { keyOf, qualifiedName } from '../../model/object.ts';
import { count } from '../../model/words.ts';
import { waitOf } from '../../plan/timeline.ts';
import { namesCluster } from '../names.ts';
import type { Survey } from '../survey.ts';
import { nest } from './nest.ts';

export interface Pending {
  /** How far the work has come, if that can be counted. */
  readonly progress?: string;
  /** Empty once there is nothing left to wait for. */
  readonly items: readonly string[];
}

/** What `doctor --wait` still waits for. Only what is late goes by the name of a check: the rest is ordinary work. */
export function pendingIn(seen: Survey, failOn: Severity): Pending {
  const counts = ({ severity, silenced }: Finding) => !silenced && isAtLeast(severity, failOn);
  const { findings, waits } = nest(seen, seen.isAskedFor);
  const members = new Map(seen.members.map((member) => [keyOf(member.machine.ref), member]));
  const underWay = ({ subject, state }: Finding) => {
    const member = members.get(keyOf(subject));
    if (!member) return subject.kind === 'Node' ? state : 'not finished';
    const awaited = waitOf(member.cluster, member.machine);
    if (member.machine.deletion) return `deleting (${awaited})`;
    return awaited ? `waiting for ${awaited}` : state;
  };
  const items = [
    ...findings.filter(counts).map(({ subject, check }) => `${qualifiedName(subject)}: ${check}`),
    ...waits.filter(counts).map((wait) => `${qualifiedName(wait.subject)}: ${underWay(wait)}`),
  ];
  return { progress: progressIn(seen), items: [...new Set(items)] };
}

function progressIn({ fleet, members, named }: Survey): string {
  const machinesIn = groupBy(members, ({ cluster }) => cluster);
  const texts = fleet.clusters.map((cluster) => {
    const machines = (machinesIn.get(cluster) ?? []).map(({ machine }) => machine);
    const here = named.filter((one) => one.cluster === cluster);
    const owners = here.some(namesCluster)
      ? (cluster.owners ?? [])
      : [...machines.flatMap((machine) => ownersOf(cluster, machine)), ...present(here.map(({ owner }) => owner))];
    const tops = [...new Set(owners)].filter(({ parent }) => !ownerNamed(cluster, parent));
    const text = progressOf(cluster, machines, tops);
    return text && (fleet.clusters.length > 1 ? `${cluster.id}: ${text}` : text);
  });
  return present(texts).join('; ');
}

/** `upgrading v1.33.4 to v1.34.3: control plane 2 of 3, workers 0 of 3` */
function progressOf(cluster: Cluster, machines: readonly Machine[], owners: readonly Owner[]): string | undefined {
  if (cluster.lifecycle === 'deleting' && owners.length > 0) {
    return `deleting: ${count(machines.length, cluster.dialect.machineKind.kind)} left`;
  }
  const readyOf = (owner: Owner) =>
    owner.hasNoMachines
      ? (owner.reported?.ready ?? 0)
      : machinesOf(cluster, owner).filter((machine) => !isInTheWay(cluster, machine)).length;
  const rolling = owners.filter((owner) => gapOf(cluster, owner)?.kind === 'rollout');
  if (rolling.length > 0) {
    const upgrade = rolling.find((owner) => owner.upgrade)?.upgrade;
    const work = upgrade ? `upgrading ${upgrade.from} to ${upgrade.to}` : 'rolling out';
    return `${work}: ${tally(rolling, ({ reported }) => reported?.upToDate ?? 0)} up to date`;
  }
  const short = owners.filter((owner) => gapOf(cluster, owner) ?? readyOf(owner) < (owner.desired ?? 0));
  return short.length > 0 ? `${tally(short, readyOf)} ready` : undefined;
}

function tally(owners: readonly Owner[], done: (owner: Owner) => number): string {
  const sum = (some: readonly Owner[], of: (owner: Owner) => number) => some.reduce((total, one) => total + of(one), 0);
  const byRole = groupBy(owners, ({ role }) => (role === 'control-plane' ? 'control plane' : 'workers'));
  return [...byRole]
    .map(([role, some]) => `${role} ${sum(some, done)} of ${sum(some, ({ desired }) => desired ?? 0)}`)
    .sort()
    .join(', ');
}
