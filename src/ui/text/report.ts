import { groupBy, present } from '../../model/collections.ts';
import { unsilenced } from '../../model/finding.ts';
import { keyOf, type ObjectRef } from '../../model/object.ts';
import type { Note, Report } from '../../model/report.ts';
import { count } from '../../model/words.ts';
import type { Style } from '../style.ts';
import { causeTableLines } from './cause-table.ts';
import { contextRows } from './contexts.ts';
import { findingLines, findingsByCluster, type Layout, waitLines } from './findings.ts';
import { handoffLines } from './handoff.ts';
import { historyLines } from './history.ts';
import { describeOrigin, table as tableOf } from './labels.ts';
import { listLines, nodeListLines, type TableOptions } from './list.ts';
import { fleetPreflightLines, preflightLines } from './preflight.ts';
import { resultLines } from './results.ts';
import { scaleDownLines } from './scale-down.ts';
import { silencedLines } from './silenced.ts';
import { footerLines, headerParts, outcomeLine, problemsIn, verdictLine } from './summary.ts';
import { timelineLines } from './timeline.ts';
import { treeLines } from './tree.ts';

export function reportLines(report: Report, style: Style, wide: boolean, table: TableOptions = {}): string[] {
  const layout = { style, wide, now: report.takenAt };
  if (report.machines) {
    const width = style.isTerminal ? style.columns : undefined;
    const options = { ...table, wide, width, namespaces: !report.namespace };
    const machines = listLines(report.machines, report.takenAt, options);
    const nodes =
      table['no-headers'] && report.nodesAreAside ? [] : nodeListLines(report.nodes ?? [], report.takenAt, options);
    return [...machines, ...(machines.length > 0 && nodes.length > 0 ? [''] : []), ...nodes];
  }
  if (report.history) return [...historyLines(report.history, style, wide), ...footerLines(report, style, wide)];
  if (report.savedTo) {
    const { clusters, machines, nodes } = report.summary;
    const contents = present([
      count(clusters, 'cluster'),
      report.machineNoun !== 'Node' && count(machines, report.machineNoun ?? 'Machine'),
      count(nodes, 'Node'),
    ]).join(', ');
    return [`Saved ${contents} to ${report.savedTo}.`, ...footerLines(report, style, wide)];
  }
  const body = report.results && report.preflights ? removalLines(report, layout) : diagnosisLines(report, layout);
  const ending = [...present([outcomeLine(report)]), ...footerLines(report, style, wide)];
  return report.results && report.preflights
    ? [...body, ...ending]
    : [...body, '', ...conclude(report, layout, ending)];
}

function showsEveryWait({ timelines = [], nodes = [], trees = [] }: Report, wide: boolean): boolean {
  return wide || timelines.length > 0 || (nodes.length > 0 && trees.length === 0);
}

/** More findings than this do not fit one screen. */
const MOST_WITHOUT_SUMMARY = 3;

/** The last screenful is what the operator sees, so a long diagnosis ends with a summary by cause. */
function conclude(report: Report, { style, wide }: Layout, ending: readonly string[]): string[] {
  const { results, preflights, blindSpots, next } = report;
  const problems = problemsIn(report);
  const waitsAreShown = showsEveryWait(report, wide);
  const verdict = verdictLine(report, waitsAreShown);
  if (results || preflights || problems.length <= MOST_WITHOUT_SUMMARY) {
    const onlyWaits = problems.length === 0 && !waitsAreShown && !preflights && next;
    return [...present([verdict && style.wrap('', verdict)]), ...(onlyWaits ? nextLines(next, style) : []), ...ending];
  }
  return [
    ...(ending.length > 0 ? [...ending, ''] : []),
    ...causeTableLines(problems, style),
    '',
    style.wrap('', blindSpots.length > 0 ? `${verdict} Part of the fleet was not read: see above.` : verdict),
    ...(next ? nextLines(next, style) : []),
  ];
}

function nextLines({ text, command }: Note, style: Style): string[] {
  if (!command) return [];
  const painted = style.paint('cyan', command);
  return `${text}: ${command}`.length > style.columns ? [`${text}:`, `  ${painted}`] : [`${text}: ${painted}`];
}

function diagnosisLines(report: Report, layout: Layout): string[] {
  const { style, wide } = layout;
  const { findings, waits, nodes = [], trees = [], timelines = [], handoffs = [], preflights, results = [] } = report;
  const placeOf = (cluster: string, ref: ObjectRef) => `${cluster} ${keyOf(ref)}`;
  const onTimeline = new Set(timelines.map(({ cluster, machine }) => placeOf(cluster, machine)));
  const planned = new Set(
    results.filter(({ outcome }) => outcome === 'planned').map(({ check, subject }) => `${check} ${keyOf(subject)}`),
  );
  const bySubject = groupBy(findings, ({ cluster, subject }) => placeOf(cluster, subject));
  const rest = findings.filter(
    ({ check, cluster, subject }) =>
      !onTimeline.has(placeOf(cluster, subject)) && !planned.has(`${check} ${keyOf(subject)}`),
  );
  const isNamed = report.timelines !== undefined;
  // A command that writes has its results to show, and they name the silence.
  const inFull = wide || (isNamed && !report.results) ? rest : unsilenced(rest);
  const showsWaits = showsEveryWait(report, wide);
  const header = report.handoffs ? [describeOrigin(report.origin)] : headerParts(report);
  const contexts = tableOf(contextRows(report, problemsIn(report), wide));
  return [
    ...style.pack(header),
    ...(contexts.length > 0 ? ['', ...contexts] : []),
    ...trees.flatMap((tree) => ['', ...treeLines(tree, style, wide)]),
    ...(nodes.length > 0 && trees.length === 0
      ? ['', ...nodeListLines(nodes, layout.now, { wide, namespaces: false })]
      : []),
    ...handoffs.flatMap((handoff) => handoffLines(handoff, layout)),
    ...timelines.flatMap((timeline) =>
      timelineLines(timeline, bySubject.get(placeOf(timeline.cluster, timeline.machine)) ?? [], layout),
    ),
    ...findingsByCluster(
      inFull,
      trees.length > 0 ? { ...layout, isUnderTree: true } : { ...layout, wide: wide || isNamed },
    ),
    ...silencedLines(
      inFull === rest || report.results ? [] : rest.filter(({ silenced }) => silenced),
      layout,
      report.summary.clusters > 1,
    ),
    ...(showsWaits ? waitLines(waits, layout) : []),
    ...(report.scaleDowns ?? []).flatMap((one) => scaleDownLines(one, layout)),
    ...(preflights ? fleetPreflightLines(preflights, style, wide, report.machineNoun ?? 'Machine') : []),
    ...(results.length > 0
      ? ['', style.paint('bold', results.some(({ outcome }) => outcome === 'planned') ? 'Plan' : 'Results')]
      : []),
    ...resultLines(results, style, wide),
  ];
}

/** A preflight that passed was shown before the first write, so it is repeated only where nothing was written. */
function removalLines({ origin, preflights = [], results = [], findings }: Report, layout: Layout): string[] {
  const { style, wide } = layout;
  const isPreview = results.some(({ outcome }) => outcome === 'planned');
  const shown = preflights.filter(({ passed }) => !passed || isPreview);
  // After a refusal, every step that did not run has that same reason.
  const isRefused = preflights.some(({ passed }) => !passed);
  return present([
    (shown.length > 0 || isPreview) && describeOrigin(origin),
    ...shown.flatMap((preflight) => preflightLines(preflight, style)),
    ...resultLines(isRefused ? results.filter(({ outcome }) => outcome !== 'skipped') : results, style, wide),
    ...findings.flatMap((finding) => findingLines(finding, layout)),
  ]);
}
