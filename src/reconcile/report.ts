import { workloadOf } from '../model/cluster.ts';
import { machineNoun } from '../model/dialect.ts';
import type { Report } from '../model/report.ts';
import type { Source } from '../sources/source.ts';
import type { Survey } from './survey.ts';

export function reportOf(
  { origin, notes = [] }: Source,
  survey: Omit<Survey, 'named' | 'machinesRead'>,
  more: Partial<Report> = {},
): Report {
  const { fleet, members, stuck, findings, waits, namespace } = survey;
  // Two dialects can share one cluster's Nodes.
  const nodes = new Set(
    fleet.clusters.flatMap((cluster) =>
      (workloadOf(cluster)?.nodes ?? []).map(({ ref }) => `${ref.name} ${ref.uid ?? cluster.id}`),
    ),
  );
  return {
    origin,
    namespace,
    takenAt: fleet.now,
    machineNoun: machineNoun(fleet.clusters.map(({ dialect }) => dialect)),
    summary: {
      clusters: fleet.clusters.length,
      machines: members.length,
      nodes: nodes.size,
      stuck,
    },
    findings,
    waits,
    blindSpots: fleet.blindSpots,
    ...more,
    notes: [...notes, ...survey.notes, ...(more.notes ?? [])],
  };
}
