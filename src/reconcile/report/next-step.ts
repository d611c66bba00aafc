import { diagnoseCluster } from '../../diagnosis/diagnose.ts';
import { runsByDefault } from '../../model/action.ts';
import type { CommandLine } from '../../model/command-line.ts';
import { type Finding, unsilenced } from '../../model/finding.ts';
import type { Note, Origin } from '../../model/report.ts';
import type { Selection } from '../../model/request.ts';
import { SECOND } from '../../model/time.ts';
import type { Survey } from '../survey.ts';

/** The command with which `doctor` ends. */
export function nextStep(origin: Origin, seen: Survey, selection: Selection, commands: CommandLine): Note | undefined {
  const problems = unsilenced(seen.findings).filter(({ severity }) => severity !== 'info');
  if (problems.some(isWorthRepairing)) {
    return { text: 'Next', command: commands.fleet('repair', selection, '--dry-run') };
  }
  if (problems[0]) return { text: 'Next, for the worst', command: problems[0].command };
  if (seen.waits.length === 0) return undefined;
  if (showsWithoutPatience(seen, commands)) {
    const from = origin.type === 'snapshot' ? ['--from', origin.path] : [];
    return { text: 'To diagnose it now', command: commands.diagnoseNow(selection, ...from) };
  }
  return origin.type === 'live'
    ? { text: 'To wait for it', command: commands.fleet('doctor', selection, '--wait') }
    : undefined;
}

/** Some waits, such as a pod's grace period, last whatever `--stuck-after` says. */
function showsWithoutPatience({ fleet, waits }: Survey, commands: CommandLine): boolean {
  const [ids, clusters] = [new Set(waits.map(({ id }) => id)), new Set(waits.map(({ cluster }) => cluster))];
  return fleet.clusters.some(
    (cluster) =>
      clusters.has(cluster.id) &&
      diagnoseCluster(cluster, { stuckAfterMs: SECOND, commands }).findings.some(({ id }) => ids.has(id)),
  );
}

/** A resync that cannot remove the cause is of use only once somebody else has. */
function isWorthRepairing({ actions, outlastsRepair }: Finding): boolean {
  return actions.some((one) => runsByDefault(one) && !(outlastsRepair && one.action === 'resync'));
}
