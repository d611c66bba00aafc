import { isInTheWay } from '../../analysis/blockers.ts';
import { machinesOf, ownerNamed, setsOf } from '../../analysis/owners.ts';
import { titleOf } from '../../analysis/replacement.ts';
import { gapOf } from '../../analysis/stalls.ts';
import { describeVersion, isUpToDate, versionOf } from '../../analysis/versions.ts';
import type { Cluster } from '../../model/cluster.ts';
import { groupBy, present } from '../../model/collections.ts';
import type { Diagnosis, Finding } from '../../model/finding.ts';
import type { Branch, Component, Owner } from '../../model/graph.ts';
import type { Machine } from '../../model/machine.ts';
import { keyOf, type ObjectRef } from '../../model/object.ts';

/** The part of the graph at and below a Cluster or an owner, folded where it is healthy. */
export function treeOf(cluster: Cluster, root: Owner | undefined, { findings, waits }: Diagnosis): Branch {
  const [late, early] = [indexOf(findings), indexOf(waits)];

  function branch(ref: ObjectRef, children: readonly Branch[], more: Partial<Branch> = {}): Branch {
    const key = keyOf(ref);
    const [entry, cause] = [late.on(key), late.behind(key)];
    // A symptom is an entry of its own when its cause is silenced, and is still no cause.
    const own = entry?.causedBy && holds(children, entry.causedBy.subject) ? undefined : entry;
    const has = (...states: readonly Branch['state'][]) => children.some(({ state }) => states.includes(state));
    const wait = early.on(key) ?? early.behind(key);
    const state = own
      ? 'cause'
      : entry || cause || has('cause', 'stalled')
        ? 'stalled'
        : wait || has('moving')
          ? 'moving'
          : 'ok';
    const note =
      own?.summary ?? (cause && !holds(children, cause.subject) ? `waits for ${titleOf(cause.subject)}` : undefined);
    return { ref, state, size: undefined, note, children, healthy: 0, ...more };
  }

  const ofPart = ({ ref }: Component) => branch(ref, []);
  const ofMachine = (machine: Machine) => {
    const leaf = branch(machine.ref, [], {
      version:
        present([versionOf(cluster, machine), isUpToDate(cluster, machine) === false && 'outdated']).join(', ') ||
        undefined,
    });
    return leaf.state === 'moving' ? { ...leaf, note: early.on(keyOf(machine.ref))?.state ?? machine.phase } : leaf;
  };
  const withMachines = (machines: readonly Machine[], others: readonly Branch[]) => {
    const shown = machines.map(ofMachine).filter(({ state }) => state !== 'ok');
    return { children: [...others, ...shown], healthy: machines.length - shown.length };
  };

  function ofOwner(owner: Owner): Branch {
    const sets = setsOf(cluster, owner).filter(
      (set) => set.desired || machinesOf(cluster, set).length > 0 || late.on(keyOf(set.ref)),
    );
    const direct = machinesOf(cluster, owner).filter((machine) => machine.owner?.kind === owner.ref.kind);
    const { children, healthy } = withMachines(direct, [...owner.parts.map(ofPart), ...sets.map(ofOwner)]);
    const whole = branch(owner.ref, children, {
      size: sizeOf(cluster, owner),
      version: describeVersion(cluster, owner),
      healthy,
    });
    return whole.state === 'ok' && owner !== root ? { ...whole, children: [], healthy: 0 } : whole;
  }

  if (root) return ofOwner(root);
  const { object, owners = [], machines } = cluster;
  const tops = owners.filter(({ parent }) => !ownerNamed(cluster, parent));
  const { children, healthy } = withMachines(
    machines.filter(({ owner }) => !ownerNamed(cluster, owner)),
    [...present([object?.infrastructure]).map(ofPart), ...tops.map(ofOwner)],
  );
  return branch(cluster.ref, children, { healthy });
}

function holds(branches: readonly Branch[], wanted: ObjectRef): boolean {
  return branches.some(({ ref, children }) => keyOf(ref) === keyOf(wanted) || holds(children, wanted));
}

function indexOf(findings: readonly Finding[]) {
  const alarms = findings.filter(({ severity }) => severity !== 'info');
  const bySubject = groupBy(alarms, ({ subject }) => keyOf(subject));
  const byAffected = new Map(alarms.flatMap((finding) => (finding.affects ?? []).map((ref) => [keyOf(ref), finding])));
  return { on: (key: string) => bySubject.get(key)?.[0], behind: (key: string) => byAffected.get(key) };
}

function sizeOf(cluster: Cluster, owner: Owner): string | undefined {
  const { desired, reported, hasNoMachines } = owner;
  const machines = machinesOf(cluster, owner);
  const wanted = desired ?? (hasNoMachines ? undefined : machines.length);
  if (wanted === undefined) return undefined;
  if (wanted === 0 && machines.length > 0) return `${machines.length} left to delete`;
  const ready = hasNoMachines ? reported?.ready : machines.filter((one) => !isInTheWay(cluster, one)).length;
  const updated = gapOf(cluster, owner)?.kind === 'rollout' ? reported?.upToDate : undefined;
  return (
    present([ready !== undefined && `${ready} of ${wanted} ready`, updated !== undefined && `${updated} updated`]).join(
      ', ',
    ) || undefined
  );
}
