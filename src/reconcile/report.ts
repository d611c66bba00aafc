import { workloadOf } from '../model/cluster.ts';
import { keyOf } from '../model/object.ts';
import type { Report } from '../model/report.ts';
import type { Source } from '../sources/source.ts';
import type { Survey } from './survey.ts';

export function reportOf(
  { origin }: Source,
  survey: Omit<Survey, 'named' | 'machinesRead'>,
  more: Partial<Report> = {},
): Report {
  const { fleet, members, findings, waits, namespace } = survey;
  const troubled = new Set(
    findings
      .filter(({ severity }) => severity !== 'info')
      .flatMap(({ check, subject, related }) => (check === 'controller-down' ? related : [subject]))
      .map(keyOf),
  );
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
    summary: {
      clusters: fleet.clusters.length,
      machines: members.length,
      nodes: nodes.size,
      stuck: members.filter(({ machine }) => troubled.has(keyOf(machine.ref))).length,
    },
    findings,
    waits,
    blindSpots: fleet.blindSpots,
    ...more,
    notes: [...survey.notes, ...(more.notes ?? [])],
  };
}
