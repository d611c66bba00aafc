import { controllerOutage } from '../../analysis/leases.ts';
import { machinesOf, setsOf } from '../../analysis/owners.ts';
import { providerOutages } from '../../analysis/providers.ts';
import { type Cluster, type Fleet, nodeOf, workloadOf } from '../../model/cluster.ts';
import { present, uniqueBy } from '../../model/collections.ts';
import { affectedBy, type Finding } from '../../model/finding.ts';
import type { Machine } from '../../model/machine.ts';
import { keyOf, type ObjectRef } from '../../model/object.ts';
import type { Selection } from '../../model/request.ts';
import { matchesSelector, parseSelector } from '../../model/selector.ts';
import type { Diagnosis } from '../diagnose.ts';
import { type Named, namesCluster } from '../names.ts';

export interface Member {
  readonly cluster: Cluster;
  readonly machine: Machine;
}

export interface Selected extends Diagnosis {
  readonly members: readonly Member[];
  /** How many of them have a finding above `info`, or are behind one, whether or not `--only` shows it. */
  readonly stuck: number;
}

/** Narrows a finished diagnosis, so that a name or a label can never change which Nodes count as orphans. */
export function select(fleet: Fleet, diagnosis: Diagnosis, selection: Selection, named: readonly Named[]): Selected {
  const selector = parseSelector(selection.labels ?? '');
  const isNamed = selection.names.length > 0;
  const candidates = isNamed
    ? uniqueBy(named.flatMap(membersOf), ({ machine }) => keyOf(machine.ref))
    : fleet.clusters.flatMap((cluster) => cluster.machines.map((machine) => ({ cluster, machine })));
  const members = candidates.filter(({ machine }) => matchesSelector(selector, machine.labels));
  const isWantedCheck = ({ check }: Finding) => selection.checks.length === 0 || selection.checks.includes(check);
  const concerns =
    isNamed || selection.labels
      ? concernsOneOf(members, isNamed ? named : labelledNodes(fleet, selection))
      : () => true;
  const keep = (findings: readonly Finding[]) =>
    findings.filter((finding) => isWantedCheck(finding) && concerns(finding));
  const troubled = new Set(
    diagnosis.findings
      .filter(({ severity }) => severity !== 'info')
      .flatMap(affectedBy)
      .map(keyOf),
  );
  const stuck = members.filter(({ machine }) => troubled.has(keyOf(machine.ref))).length;
  return { members, stuck, findings: keep(diagnosis.findings), waits: keep(diagnosis.waits) };
}

/** A Cluster or an owner stands for the Machines below it. */
function membersOf(named: Named): Member[] {
  const { cluster, owner } = named;
  const machines = owner
    ? machinesOf(cluster, owner)
    : namesCluster(named)
      ? cluster.machines
      : present([named.machine]);
  return machines.map((machine) => ({ cluster, machine }));
}

/** Nodes without a Machine are picked by their own labels. */
function labelledNodes({ clusters }: Fleet, { labels }: Selection): Named[] {
  const selector = parseSelector(labels ?? '');
  return clusters.flatMap((cluster) =>
    (workloadOf(cluster)?.nodes ?? [])
      .filter((node) => !cluster.links.machineOf(node) && matchesSelector(selector, node.labels))
      .map(({ ref }) => ({ cluster, ref, machine: undefined })),
  );
}

function concernsOneOf(members: readonly Member[], others: readonly Named[]): (finding: Finding) => boolean {
  // The names in a workload cluster repeat from one to the next. A Machine's do not.
  const machines = new Set(members.map(({ machine }) => keyOf(machine.ref)));
  const parts = others.flatMap(({ cluster, owner }) =>
    owner ? [owner, ...setsOf(cluster, owner), ...owner.parts] : [],
  );
  const unique = new Set([...machines, ...parts.map(({ ref }) => keyOf(ref))]);
  const idOf = (cluster: string, ref: ObjectRef) => (unique.has(keyOf(ref)) ? keyOf(ref) : `${cluster} ${keyOf(ref)}`);
  const wanted = new Set([
    ...unique,
    ...members.flatMap(({ cluster, machine }) =>
      present([nodeOf(cluster, machine)]).map(({ ref }) => idOf(cluster.id, ref)),
    ),
    ...others.filter(({ machine }) => !machine).map(({ cluster, ref }) => idOf(cluster.id, ref)),
  ]);
  const clusters = new Set(members.map(({ cluster }) => cluster.id));
  const wholeClusters = new Set(others.filter(namesCluster).map(({ cluster }) => cluster.id));
  // One outage behind many clusters is filed under none of them.
  const outages = new Set(
    others
      .filter((named) => named.owner ?? namesCluster(named))
      .flatMap(({ cluster }) =>
        present([controllerOutage(cluster, cluster.now), ...providerOutages(cluster, cluster.now)]),
      )
      .map(({ subject }) => keyOf(subject)),
  );
  return ({ check, cluster, subject, related }) =>
    wholeClusters.has(cluster) ||
    [subject, ...related].some((ref) => wanted.has(idOf(cluster, ref))) ||
    (check === 'controller-down' && outages.has(keyOf(subject))) ||
    (check === 'cluster-unreachable' && clusters.has(cluster));
}
