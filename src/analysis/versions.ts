import { type Cluster, nodeOf } from '../model/cluster.ts';
import { present } from '../model/collections.ts';
import type { Owner } from '../model/graph.ts';
import type { Machine } from '../model/machine.ts';
import { machinesOf, ownersOf } from './owners.ts';

/** Without a distribution's suffix, which owners, Machines and kubelets spell differently. */
const releaseOf = (version: string) => version.replace(/^v?([\d.]*).*/s, 'v$1');

/** What its kubelet runs or, without a Node, what it was made for. */
export function versionOf(cluster: Cluster, machine: Machine): string | undefined {
  return nodeOf(cluster, machine)?.version ?? machine.version;
}

/** Whether it is what its owner would create now. Undefined where nothing shows that. */
export function isUpToDate(cluster: Cluster, machine: Machine): boolean | undefined {
  const owners = ownersOf(cluster, machine);
  const top = owners.at(-1);
  // A condition can lag behind a change of the owner.
  if (top?.version && machine.version && releaseOf(top.version) !== releaseOf(machine.version)) return false;
  if (machine.isUpToDate !== undefined) return machine.isUpToDate;
  if (owners[0]?.isOutdated) return false;
  const { upToDate, replicas } = (!top?.isBehind && top?.reported) || {};
  if (upToDate === undefined || !replicas) return undefined;
  return upToDate >= replicas ? true : upToDate === 0 ? false : undefined;
}

export interface Upgrade {
  readonly from: readonly string[];
  readonly to: string;
  /** The Machines that have yet to get the new version. */
  readonly behind: readonly Machine[];
}

/** Undefined for a rollout that changes no version. */
export function upgradeOf(cluster: Cluster, owner: Owner): Upgrade | undefined {
  const { version: to, upgrade } = owner;
  if (!to) return undefined;
  const behind = machinesOf(cluster, owner).filter(({ version }) => version && releaseOf(version) !== releaseOf(to));
  const from = behind.length > 0 ? behind.map(({ version }) => version) : [upgrade?.from];
  return from[0] ? { from: [...new Set(present(from))].sort(), to, behind } : undefined;
}

/** `v1.34.3`, or `v1.33.4 to v1.34.3`. */
export function describeVersion(cluster: Cluster, owner: Owner): string | undefined {
  const upgrade = upgradeOf(cluster, owner);
  if (upgrade) return `${upgrade.from.join(' and ')} to ${upgrade.to}`;
  const running = new Set(present(machinesOf(cluster, owner).map((machine) => versionOf(cluster, machine))));
  return owner.version ?? ([...running].sort().join(' and ') || undefined);
}
