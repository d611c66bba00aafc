import type { Finding } from '../../model/finding.ts';
import type { LogEvidence } from '../../model/log.ts';
import { maskSecrets } from '../../model/secrets.ts';
import { formatTime, parseTime } from '../../model/time.ts';
import type { LogEntry } from './manifest.ts';

/** A snapshot keeps the lines that were chosen for each finding, and nothing else of a log. */

const timeOf = (at: number | undefined) => (at === undefined ? undefined : formatTime(at));
const keyOf = ({ cluster, check, kind, name }: Pick<LogEntry, 'cluster' | 'check' | 'kind' | 'name'>) =>
  [cluster, check, kind, name].join(' ');

export function toLogEntries(findings: readonly Finding[]): LogEntry[] {
  return findings.flatMap(({ cluster, check, subject: { kind, name }, logs }) => {
    if (!logs) return [];
    const excerpts = logs.excerpts.map(({ log, message, count, since, last, isFailure }) => ({
      log,
      message,
      count,
      first: timeOf(since),
      last: timeOf(last),
      isFailure,
    }));
    return { cluster, check, kind, name, excerpts, searched: [...logs.searched] };
  });
}

export function savedLogsIn(entries: readonly LogEntry[]): (finding: Finding) => LogEvidence | undefined {
  const byFinding = new Map(entries.map((entry) => [keyOf(entry), entry]));
  return ({ cluster, check, subject }) => {
    const entry = byFinding.get(keyOf({ ...subject, cluster, check }));
    return (
      entry && {
        searched: entry.searched,
        excerpts: entry.excerpts.map(({ first, last, message, ...excerpt }) => ({
          ...excerpt,
          object: subject,
          source: 'log',
          message: maskSecrets(message),
          since: parseTime(first),
          last: parseTime(last),
        })),
      }
    );
  };
}
