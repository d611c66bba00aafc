import { chooseLines, isFailure } from '../../analysis/logs/choose.ts';
import { type Topic, topicOf } from '../../analysis/logs/topic.ts';
import { quotable } from '../../analysis/logs/wording.ts';
import type { Cluster } from '../../model/cluster.ts';
import { once, present, uniqueBy } from '../../model/collections.ts';
import type { Finding } from '../../model/finding.ts';
import { describeLog, type Excerpt, type LogEvidence } from '../../model/log.ts';
import { locate } from './locate.ts';
import type { LogReader } from './log-reader.ts';

const MOST_EXCERPTS = 5;

/** Thousands of findings can quote one line. */
const quoted = once(({ text }: { readonly text: string }) => quotable(text));

/** Reads the logs that a finding names, and picks the lines that explain it. */
export async function searchLogs(reader: LogReader, cluster: Cluster, finding: Finding): Promise<LogEvidence> {
  const topic = topicOf(cluster, finding);
  const [ofPods, ofHost] = await Promise.all([
    searchPods(reader, cluster, finding, topic),
    searchConsole(reader, finding, topic),
  ]);
  // A check names the likelier log first.
  const all = finding.logRoles?.[0] === 'console' ? [ofHost, ofPods] : [ofPods, ofHost];
  const excerpts = all.flatMap((one) => one.excerpts);
  const failures = excerpts.filter((one) => one.isFailure);
  const hasFailedBoot = failures[0]?.log.side === 'console';
  // A host that fails to boot makes its controllers wait, which adds nothing.
  const rest = hasFailedBoot ? [] : excerpts.filter((one) => !one.isFailure);
  return {
    excerpts: [...failures, ...rest].slice(0, MOST_EXCERPTS),
    searched: [...ofHost.searched, ...ofPods.searched],
  };
}

async function searchPods(reader: LogReader, cluster: Cluster, finding: Finding, topic: Topic): Promise<LogEvidence> {
  const reads = (finding.logRoles ?? []).map(async (role) => {
    if (role === 'console') return [];
    const wanted = await locate(role, { reader, cluster, finding, topic });
    return Promise.all(
      wanted.map(async ({ place, hasStopped, isGuess }) => {
        const log = await reader.log(cluster, place);
        // Of a controller that is down, the end tells even if its container still runs.
        const isDown = finding.isClusterWide && !wanted.some((one) => one.hasStopped);
        return log.read && { role, place, log: log.value, isGuess, hasStopped: hasStopped || Boolean(isDown) };
      }),
    );
  });
  const logs = uniqueBy(present((await Promise.all(reads)).flat()), ({ place }) => describeLog(place));
  return {
    excerpts: chooseLines(logs, topic, cluster.now).map(
      (series): Excerpt => ({
        object: finding.subject,
        source: 'log',
        log: series.place,
        message: quoted(series.latest),
        count: series.count,
        since: series.first,
        last: series.latest.at,
        isFailure: isFailure(series),
      }),
    ),
    searched: logs.map(({ role, place, log }) => ({ role, log: place, lines: log.lines })),
  };
}

async function searchConsole(reader: LogReader, finding: Finding, topic: Topic): Promise<LogEvidence> {
  const candidates = finding.logRoles?.includes('console') ? topic.machines.filter(({ joined }) => !joined) : [];
  // The oldest has had the most time to fail.
  for (const machine of candidates.toSorted((a, b) => a.createdAt - b.createdAt)) {
    const output = await reader.console(machine);
    if (!output.read) continue;
    const log = { side: 'console', name: machine.name } as const;
    return {
      excerpts: output.value.chosen.map(({ text, count, isFailure }) => ({
        object: machine.ref,
        source: 'log',
        log,
        message: quotable(text),
        count,
        isFailure,
      })),
      searched: [{ role: 'console', log, lines: output.value.lines }],
    };
  }
  return { excerpts: [], searched: [] };
}
