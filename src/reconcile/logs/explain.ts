import { withLogs } from '../../diagnosis/with-logs.ts';
import type { Cluster } from '../../model/cluster.ts';
import { groupBy } from '../../model/collections.ts';
import type { CommandLine } from '../../model/command-line.ts';
import { type Finding, groupAlike } from '../../model/finding.ts';
import type { LogOptions } from '../../model/log.ts';
import type { Note } from '../../model/report.ts';
import type { Request } from '../../model/request.ts';
import type { Source } from '../../sources/source.ts';
import { commandLineOf, type Survey } from '../survey.ts';
import type { LogCache } from './log-reader.ts';

/** Adds what the logs say to a survey's late findings. It comes last, so no log can decide a finding or a write. */
export async function explain(
  source: Source,
  request: Request,
  seen: Survey,
  options: LogOptions = {},
): Promise<Survey> {
  const commands = commandLineOf(source, request);
  const { findings, notes } = await explainFindings(source, commands, seen.fleet.clusters, seen.findings, options);
  return { ...seen, findings, notes: [...seen.notes, ...notes] };
}

export async function explainFindings(
  source: Source,
  commands: CommandLine,
  clusters: readonly Cluster[],
  findings: readonly Finding[],
  options: LogOptions,
  cache?: LogCache,
): Promise<{ findings: readonly Finding[]; notes: Note[] }> {
  const open = findings.filter(({ logRoles, severity }) => logRoles && severity !== 'info');
  if (options.isOff || open.length === 0) return { findings, notes: [] };
  const [{ LogReader }, { searchLogs }] = await Promise.all([import('./log-reader.ts'), import('./search.ts')]);
  const reader = new LogReader(source, options, cache);
  const byId = groupBy(clusters, ({ id }) => id);
  try {
    const explained = await Promise.all(
      inTurn(open).map(async (finding) => {
        const cluster = clusterOf(finding, byId.get(finding.cluster) ?? []);
        if (!cluster) return [finding, finding] as const;
        const searched = await searchLogs(reader, cluster, finding);
        const logs = searched.searched.length > 0 ? searched : source.savedLogs?.(finding);
        return [finding, logs ? withLogs(finding, logs, cluster, commands) : finding] as const;
      }),
    );
    const replaced = new Map(explained);
    return { findings: findings.map((finding) => replaced.get(finding) ?? finding), notes: reader.notes };
  } finally {
    reader.close();
  }
}

/** Only a few consoles are read, so each kind of finding gets its first before any gets a second. */
function inTurn(findings: readonly Finding[]): Finding[] {
  const ranked = groupAlike(findings, ({ cluster }) => cluster).flatMap((group) =>
    group.map((finding, rank) => ({ finding, rank })),
  );
  return ranked.sort((a, b) => a.rank - b.rank).map(({ finding }) => finding);
}

/** Two Machine APIs can share a cluster. */
function clusterOf({ subject }: Finding, namesakes: readonly Cluster[]): Cluster | undefined {
  const isOwn = ({ dialect }: Cluster) => subject.apiVersion.startsWith(`${dialect.machineKind.group}/`);
  return namesakes.find(isOwn) ?? namesakes[0];
}
