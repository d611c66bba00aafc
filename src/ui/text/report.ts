import { present } from '../../model/collections.ts';
import type { Finding } from '../../model/finding.ts';
import { keyOf } from '../../model/object.ts';
import type { Report } from '../../model/report.ts';
import { count } from '../../model/words.ts';
import type { Style } from '../style.ts';
import { findingsByCluster, type Layout, waitLines } from './findings.ts';
import { handoffLines } from './handoff.ts';
import { historyLines } from './history.ts';
import { describeOrigin } from './labels.ts';
import { listLines, type TableOptions } from './list.ts';
import { fleetPreflightLines, preflightLines } from './preflight.ts';
import { resultLines } from './results.ts';
import { footerLines, headerLine, outcomeLine, verdictLine } from './summary.ts';
import { timelineLines } from './timeline.ts';

export function reportLines(report: Report, style: Style, wide: boolean, table: TableOptions = {}): string[] {
  const layout = { style, wide, now: report.takenAt };
  if (report.machines) {
    return listLines(report.machines, report.takenAt, { ...table, wide, namespaces: !report.namespace });
  }
  if (report.history) return [...historyLines(report.history, wide), ...footerLines(report, style, wide)];
  if (report.savedTo) {
    const { clusters, machines, nodes } = report.summary;
    const contents = [count(clusters, 'cluster'), count(machines, 'Machine'), count(nodes, 'Node')].join(', ');
    return [`Saved ${contents} to ${report.savedTo}.`, ...footerLines(report, style, wide)];
  }
  const body = report.results && report.preflights ? removalLines(report, layout) : diagnosisLines(report, layout);
  const outcome = outcomeLine(report);
  return [...body, ...(outcome ? [outcome] : []), ...footerLines(report, style, wide)];
}

function diagnosisLines(report: Report, layout: Layout): string[] {
  const { style, wide } = layout;
  const { findings, waits, timelines = [], handoffs = [], preflights, results = [] } = report;
  const onTimeline = new Set(timelines.map(({ machine }) => keyOf(machine)));
  const isPlanned = ({ check, subject }: Finding) =>
    results.some(
      (result) => result.outcome === 'planned' && result.check === check && keyOf(result.subject) === keyOf(subject),
    );
  const rest = findings.filter((finding) => !onTimeline.has(keyOf(finding.subject)) && !isPlanned(finding));
  const showsWaits = wide || timelines.length > 0;
  const header = report.handoffs ? describeOrigin(report.origin) : headerLine(report);
  return [
    style.wrap('', header),
    ...handoffs.flatMap((handoff) => handoffLines(handoff, layout)),
    ...timelines.flatMap((timeline) =>
      timelineLines(
        timeline,
        findings.filter(({ subject }) => keyOf(subject) === keyOf(timeline.machine)),
        layout,
      ),
    ),
    ...findingsByCluster(rest, { ...layout, wide: wide || report.timelines !== undefined }),
    ...(showsWaits ? waitLines(waits, layout) : []),
    ...(preflights ? fleetPreflightLines(preflights, style, wide) : []),
    ...(results.length > 0
      ? ['', style.paint('bold', results.some(({ outcome }) => outcome === 'planned') ? 'Plan' : 'Results')]
      : []),
    ...resultLines(results, style, wide),
    '',
    style.wrap('', verdictLine(report, showsWaits)),
  ];
}

/** A preflight that passed was shown before the first write, so it is repeated only where nothing was written. */
function removalLines({ origin, preflights = [], results = [] }: Report, { style, wide }: Layout): string[] {
  const isPreview = results.some(({ outcome }) => outcome === 'planned');
  const shown = preflights.filter(({ passed }) => !passed || isPreview);
  const refused = new Set(preflights.filter(({ passed }) => !passed).map(({ machine }) => keyOf(machine)));
  return present([
    shown.length > 0 && describeOrigin(origin),
    ...shown.flatMap((preflight) => preflightLines(preflight, style)),
    ...resultLines(
      results.filter(({ subject }) => !refused.has(keyOf(subject))),
      style,
      wide,
    ),
  ]);
}
