import { type Cluster, type Fleet, nodeOf, workloadOf } from '../model/cluster.ts';
import { present, uniqueBy } from '../model/collections.ts';
import { affectedBy, type Finding } from '../model/finding.ts';
import type { Machine } from '../model/machine.ts';
import { keyOf, type ObjectRef } from '../model/object.ts';
import type { Selection } from '../model/request.ts';
import { matchesSelector, parseSelector } from '../model/selector.ts';
import type { Diagnosis } from './diagnose.ts';
import type { Named } from './names.ts';

export interface Member {
  readonly cluster: Cluster;
  readonly machine: Machine;
}

export interface Selected extends Diagnosis {
  readonly members: readonly Member[];
  /** How many of them have a finding above `info`, or are behind one, whether or not `--only` shows it. */
  readonly stuck: number;
}

/** Narrows a finished diagnosis, so that a name or a label can never change what counts as claimed. */
export function select(fleet: Fleet, diagnosis: Diagnosis, selection: Selection, named: readonly Named[]): Selected {
  const selector = parseSelector(selection.labels ?? '');
  const isNamed = selection.names.length > 0;
  const candidates = isNamed
    ? uniqueBy(present(named.map(({ cluster, machine }) => machine && { cluster, machine })), ({ machine }) =>
        keyOf(machine.ref),
      )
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
  const idOf = (cluster: string, ref: ObjectRef) =>
    machines.has(keyOf(ref)) ? keyOf(ref) : `${cluster} ${keyOf(ref)}`;
  const wanted = new Set([
    ...members.flatMap(({ cluster, machine }) =>
      present([machine.ref, nodeOf(cluster, machine)?.ref]).map((ref) => idOf(cluster.id, ref)),
    ),
    ...others.filter(({ machine }) => !machine).map(({ cluster, ref }) => idOf(cluster.id, ref)),
  ]);
  const clusters = new Set(members.map(({ cluster }) => cluster.id));
  return ({ check, cluster, subject, related }) =>
    [subject, ...related].some((ref) => wanted.has(idOf(cluster, ref))) ||
    (check === 'cluster-unreachable' && clusters.has(cluster));
}
