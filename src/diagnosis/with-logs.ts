import { adviceFor } from '../analysis/logs/advice.ts';
import type { Cluster } from '../model/cluster.ts';
import { present } from '../model/collections.ts';
import type { CommandLine } from '../model/command-line.ts';
import type { Finding } from '../model/finding.ts';
import type { LogEvidence, LogPlace } from '../model/log.ts';

const FIX_IT = 'Fix what the log reports.';
/** A line that usually follows from another fault can still be an error, and the only clue. */
const START_THERE = 'Start from what the log says.';
const NO_FAILURE = 'The log shows no failure.';

/** Adds the lines, and changes advice that sent the operator to a log which has now been read. No action changes. */
export function withLogs(finding: Finding, logs: LogEvidence, cluster: Cluster, commands: CommandLine): Finding {
  const [first] = logs.excerpts;
  const failure = first?.isFailure ? first : undefined;
  const [rest] = logs.searched.flatMap(({ role }) => finding.onceRead?.[role] ?? []);
  const remedy = failure && adviceFor(failure.message);
  const verdict = failure ? FIX_IT : first ? START_THERE : NO_FAILURE;
  const advice = rest === undefined ? [remedy, finding.advice] : [remedy ?? verdict, rest];
  const ofPod = first && first.log.side !== 'console' ? logCommandOf(first.log, cluster, commands) : undefined;
  return {
    ...finding,
    logs,
    // Where only the log could tell why, a repair that tries again would meet the same failure.
    outlastsRepair: finding.outlastsRepair || (rest !== undefined && failure !== undefined),
    advice: present(advice).join(' '),
    command: rest === undefined ? (finding.command ?? ofPod) : ofPod,
  };
}

/** Shows the lines around the quoted one. */
function logCommandOf(place: LogPlace, cluster: Cluster, commands: CommandLine): string {
  const { side, namespace = '', name, container, previous } = place;
  const args = ['logs', `pod/${name}`, '-n', namespace, ...(container ? ['-c', container] : [])];
  if (previous) args.push('--previous');
  return side === 'workload' ? commands.workload(cluster, ...args) : commands.management(...args);
}
