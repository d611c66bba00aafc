import { groupBy, present, uniqueBy } from '../../model/collections.ts';
import { WHOLE_CONTEXT } from '../../model/contexts.ts';
import { affectedBy, type Finding, unsilenced, worstOf } from '../../model/finding.ts';
import { keyOf } from '../../model/object.ts';
import type { Report } from '../../model/report.ts';
import { formatTime } from '../../model/time.ts';
import { agree, count, listOf, withoutIdentifiers } from '../../model/words.ts';
import type { Style } from '../style.ts';
import { commonText, isRepairable } from './causes.ts';
import { hasSeveralNamespaces } from './contexts.ts';
import { describeOrigin, isMachine } from './labels.ts';

const MOST_BLIND_SPOTS = 10;

export function headerParts({
  origin,
  namespace,
  summary,
  takenAt,
  blindSpots,
  waits,
  machineNoun = 'Machine',
}: Report): string[] {
  const { machines, stuck, withoutMachine: own = { nodes: 0, groups: 0, stuck: 0 } } = summary;
  // While something was not read, or is on its way to a finding, a Machine without one is not known to be fine.
  const isUnsure = blindSpots.length > 0 || (stuck + own.stuck === 0 && waits.length > 0);
  const tally = (all: number, bad: number, word: string) =>
    all > 0 ? `: ${all - bad} ${isUnsure ? 'without findings' : 'ok'}, ${bad} ${word}` : '';
  const hasNoApi = machineNoun === 'Node';
  const nodes = present([
    count(own.nodes, 'Node'),
    own.groups > 0 && `in ${count(own.groups, 'node group')}`,
    !hasNoApi && `without a ${machineNoun}`,
  ]);
  return present([
    describeOrigin(origin),
    origin.type === 'snapshot' && formatTime(takenAt),
    // NodeClaims are in no namespace.
    machineNoun === 'Machine' &&
      !hasSeveralNamespaces(origin, namespace) &&
      (namespace ? `namespace ${namespace}` : 'all namespaces'),
    !hasNoApi && (machines > 0 || own.nodes === 0) && count(machines, machineNoun) + tally(machines, stuck, 'stuck'),
    (hasNoApi || own.nodes > 0) && nodes.join(' ') + tally(own.nodes, own.stuck, 'in trouble'),
  ]);
}

/** The findings that count. One that is only `info` does if it fails the command. */
export function problemsIn({ findings, failOn }: Report): Report['findings'] {
  return unsilenced(findings).filter(({ severity }) => severity !== 'info' || failOn === 'info');
}

export function silencedIn({ findings }: Pick<Report, 'findings'>): Finding[] {
  return findings.flatMap((one) => [one, ...one.symptoms]).filter(({ silenced }) => silenced);
}

/** It never speaks of health where the exit code does not, and is empty where another line has the last word. */
export function verdictLine(report: Report, waitsAreShown: boolean): string {
  const { waits, stopped, matchesNothing } = report;
  const silenced = silencedIn(report).length;
  const problems = present([
    describeProblems(report),
    silenced > 0 && `${count(silenced, 'finding')} ${agree(silenced, 'is', 'are')} silenced.`,
  ]).join(' ');
  const [first] = waits;
  if (problems) {
    return first && !waitsAreShown ? `${problems} Waiting, not yet late: ${waits.length} (-o wide).` : problems;
  }
  if (!first) return stopped || matchesNothing ? '' : 'No problems found.';
  if (waitsAreShown && !stopped) return 'Nothing is late yet.';
  // Trouble that began a minute ago must not read as health.
  const rest = waits.length > 1 && !waitsAreShown ? ` -o wide shows ${waits.length - 1} more.` : '';
  const waiting = stopped
    ? `${first.subject.name} is still waiting`
    : `Nothing is late yet, but ${first.subject.name} is waiting`;
  return `${waiting}: ${first.summary}${rest}`;
}

function describeProblems(report: Report): string | undefined {
  const { blindSpots, preflights, summary, failOn, machineNoun = 'Machine' } = report;
  const problems = problemsIn(report);
  const byContext = groupBy(report.findings, ({ context = '' }) => context);
  const silenced = [...byContext.values()].flatMap((findings) =>
    uniqueBy(silencedIn({ findings }).flatMap(affectedBy), keyOf),
  );
  const [stuck, noun, excused] =
    summary.stuck > 0
      ? [summary.stuck, machineNoun, silenced.filter(isMachine)]
      : [summary.withoutMachine?.stuck ?? 0, 'Node', silenced.filter(({ kind }) => kind === 'Node')];
  if (problems.length === 0 && stuck > excused.length) {
    return `No problems of this kind, but ${count(stuck, noun)} ${agree(stuck, 'has', 'have')} others, which doctor shows.`;
  }
  if (problems.length === 0 && preflights?.some(({ passed }) => !passed)) return 'No other problems were found.';
  if (problems.length === 0) return blindSpots.length > 0 ? 'No problems in what could be read.' : undefined;
  const worst = worstOf(problems);
  if (worst === 'info') {
    return `${count(problems.length, 'finding')} of severity info, which --fail-on info counts as failure.`;
  }
  const passes = failOn === 'error' && worst !== 'error';
  return describeWhoFixes(problems) + (passes ? ' --fail-on error lets warnings pass.' : '');
}

function describeWhoFixes(problems: readonly Finding[]): string {
  const total = count(problems.length, 'problem');
  const repairable = problems.filter(isRepairable).length;
  const others = problems.length - repairable;
  const needPerson = `${agree(others, 'needs', 'need')} a person`;
  if (others === 0) return `${total}, which "repair" can fix.`;
  return repairable === 0
    ? `${total}, which ${needPerson}.`
    : `${total}: "repair" can fix ${repairable}, and ${others} ${needPerson}.`;
}

export function blindSpotTexts({ blindSpots }: Report, wide: boolean): string[] {
  const byCluster = [...groupBy(blindSpots, ({ cluster, reason }) => `${cluster} ${reason}`).values()].map((same) => ({
    cluster: same[0]?.cluster ?? '',
    reason: same[0]?.reason.replace(/\.$/, '') ?? '',
    resources: listOf(
      same.map(({ resource }) => resource),
      wide ? Infinity : 4,
    ),
  }));
  const alike = groupBy(byCluster, (one) =>
    wide ? one : one.resources + withoutIdentifiers(one.reason, one.cluster.split('/')),
  );
  const texts = [...alike.values()].map((same) => {
    const clusters = listOf(same.map(({ cluster }) => cluster));
    const what =
      same[0]?.resources === WHOLE_CONTEXT ? agree(same.length, 'context', 'contexts') : `${same[0]?.resources} of`;
    return `${what} ${clusters} (${commonText(same.map(({ reason }) => reason))}).`;
  });
  const surplus = wide ? 0 : texts.length - MOST_BLIND_SPOTS;
  return surplus > 0 ? [...texts.slice(0, MOST_BLIND_SPOTS), `${surplus} more (-o wide).`] : texts;
}

export function footerLines(report: Report, style: Style, wide: boolean): string[] {
  return [
    ...blindSpotTexts(report, wide).map((text) =>
      style.wrap('  ', `${style.paint('yellow', 'Not read:')} ${text}`, ''),
    ),
    ...report.notes.flatMap(({ text, command }) => [
      style.wrap('', text),
      ...(command ? [`  ${style.paint('cyan', command)}`] : []),
    ]),
  ];
}

const STOPS: Readonly<Record<NonNullable<Report['stopped']>, string>> = {
  refused: 'Refused.',
  declined: 'Declined.',
  failed: 'Not finished.',
  timeout: 'Time ran out (--timeout).',
  interrupted: 'Interrupted.',
};

/** How a command that writes, or waits, ended. */
export function outcomeLine({ stopped, results }: Report): string {
  const has = (...outcomes: string[]) => results?.some(({ outcome }) => outcomes.includes(outcome));
  const unchanged =
    results && !has('applied', 'failed') && (has('planned') ? 'Nothing was written.' : 'Nothing changed.');
  return present([stopped && STOPS[stopped], unchanged]).join(' ');
}
