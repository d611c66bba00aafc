import { groupBy, present } from '../../model/collections.ts';
import type { Report } from '../../model/report.ts';
import { formatTime } from '../../model/time.ts';
import { agree, count, listOf, withoutIdentifiers } from '../../model/words.ts';
import type { Style } from '../style.ts';
import { commonText, isRepairable } from './causes.ts';
import { describeOrigin } from './labels.ts';

const MOST_BLIND_SPOTS = 10;
const NO_PROBLEMS = 'No problems found.';

export function headerParts({
  origin,
  namespace,
  summary,
  takenAt,
  blindSpots,
  waits,
  machineNoun = 'Machine',
}: Report): string[] {
  const { machines, stuck } = summary;
  // While something was not read, or is on its way to a finding, a Machine without one is not known to be fine.
  const isUnsure = blindSpots.length > 0 || (stuck === 0 && waits.length > 0);
  const rest = `${machines - stuck} ${isUnsure ? 'without findings' : 'ok'}`;
  return present([
    describeOrigin(origin),
    origin.type === 'snapshot' && formatTime(takenAt),
    // NodeClaims are in no namespace.
    machineNoun === 'Machine' && (namespace ? `namespace ${namespace}` : 'all namespaces'),
    count(machines, machineNoun) + (machines > 0 ? `: ${rest}, ${stuck} stuck` : ''),
  ]);
}

export function verdictLine(report: Report, waitsAreShown: boolean): string {
  const { waits } = report;
  const problems = describeProblems(report);
  const [first] = waits;
  if (!first) return problems;
  if (waitsAreShown) return problems === NO_PROBLEMS ? 'Nothing is late yet.' : problems;
  if (problems !== NO_PROBLEMS) return `${problems} Waiting, not yet late: ${waits.length} (-o wide).`;
  // Trouble that began a minute ago must not read as health.
  const rest = waits.length > 1 ? ` -o wide shows ${waits.length - 1} more.` : '';
  return `Nothing is late yet, but ${first.subject.name} is waiting: ${first.summary}${rest}`;
}

function describeProblems({ findings, blindSpots, preflights, summary, machineNoun = 'Machine' }: Report): string {
  const problems = findings.filter(({ severity }) => severity !== 'info');
  if (problems.length === 0 && summary.stuck > 0) {
    return `No problems of this kind, but ${count(summary.stuck, machineNoun)} ${agree(summary.stuck, 'has', 'have')} others, which doctor shows.`;
  }
  if (problems.length === 0 && preflights?.some(({ passed }) => !passed)) return 'No other problems were found.';
  if (problems.length === 0) return blindSpots.length > 0 ? 'No problems in what could be read.' : NO_PROBLEMS;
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
    return `${same[0]?.resources} of ${clusters} (${commonText(same.map(({ reason }) => reason))}).`;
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
