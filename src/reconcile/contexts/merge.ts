import { type BlindSpot, blindSpotId } from '../../model/cluster.ts';
import { present, uniqueBy } from '../../model/collections.ts';
import { type ContextOutcome, WHOLE_CONTEXT } from '../../model/contexts.ts';
import { worstFirst } from '../../model/finding.ts';
import type { Report } from '../../model/report.ts';
import { MANAGEMENT } from '../observe/noting-reader.ts';
import { blindSpotsOf, type Visit } from './visit.ts';

/** One report of many, in which everything names its context. */
export function mergeVisits(visits: readonly Visit[]): Report {
  const shown = visits.flatMap(({ context, report, sameAs }) => (report && !sameAs ? { context, report } : []));
  const reports = shown.map(({ report }) => report);
  const all = <T>(partOf: (report: Report) => readonly T[] | undefined) =>
    shown.flatMap(({ context, report }) => (partOf(report) ?? []).map((item) => ({ ...item, context })));
  const ifAny = <Part extends 'machines' | 'nodes' | 'timelines' | 'scaleDowns' | 'trees' | 'preflights'>(part: Part) =>
    reports.some((report) => report[part]) && { [part]: all<object>((report) => report[part]) };
  const findings = all((report) => report.findings).sort(worstFirst);
  const worst = shown.find(({ context }) => context === findings[0]?.context)?.report;
  const nouns = new Set(reports.map(({ machineNoun }) => machineNoun));
  const [noun = 'Node', ...otherNouns] = [...nouns].filter((one) => one !== 'Node');
  const [namespace, ...otherNamespaces] = new Set(reports.filter(hasNamespaces).map((report) => report.namespace));
  // Each server has its own clock, and one of them may be far off.
  const times = reports.map(({ takenAt }) => takenAt).sort((a, b) => a - b);
  return {
    origin: { type: 'contexts', contexts: visits.map(outcomeOf) },
    namespace: otherNamespaces.length === 0 ? namespace : undefined,
    takenAt: times[times.length >> 1] ?? Date.now(),
    machineNoun: otherNouns.length === 0 ? noun : 'Machine',
    summary: sumOf(reports.map(({ summary }) => summary)),
    findings,
    waits: all((report) => report.waits).sort(worstFirst),
    blindSpots: visits.flatMap((visit) => unreadIn(visit, visits).map((spot) => ({ ...spot, context: visit.context }))),
    // That a selector matches nothing in one context is no news while it does in another.
    notes: all((report) => (report.matchesNothing && !reports.every(matchesNothing) ? [] : report.notes)),
    matchesNothing: reports.every(matchesNothing),
    next: worst?.next ?? present(reports.map(({ next }) => next))[0],
    ...ifAny('machines'),
    ...ifAny('nodes'),
    nodesAreAside: reports.every(({ nodes, nodesAreAside }) => !nodes || nodesAreAside),
    ...ifAny('timelines'),
    ...ifAny('scaleDowns'),
    ...ifAny('trees'),
    ...ifAny('preflights'),
  };
}

const matchesNothing = (report: Report) => Boolean(report.matchesNothing);

/** Nodes and NodeClaims are in none. */
const hasNamespaces = ({ machineNoun }: Report) => machineNoun === 'Machine';

function sumOf(summaries: readonly Report['summary'][]): Report['summary'] {
  const totals = <Count extends string>(all: readonly Record<NoInfer<Count>, number>[], ...counts: Count[]) =>
    Object.fromEntries(counts.map((name) => [name, all.reduce((sum, one) => sum + one[name], 0)])) as Record<
      Count,
      number
    >;
  const standalone = present(summaries.map(({ withoutMachine }) => withoutMachine));
  return {
    ...totals(summaries, 'clusters', 'machines', 'nodes', 'stuck'),
    ...(standalone.length > 0 && { withoutMachine: totals(standalone, 'nodes', 'groups', 'stuck') }),
  };
}

function unreadIn(visit: Visit, all: readonly Visit[]): BlindSpot[] {
  if (visit.failure) return [{ cluster: MANAGEMENT, resource: WHOLE_CONTEXT, reason: visit.failure }];
  const spots = uniqueBy(blindSpotsOf(visit), blindSpotId);
  if (!visit.sameAs) return spots;
  // The other context has read its clusters, but not the rest of its namespace.
  const [own, theirs] = [visit, all.find(({ context }) => context === visit.sameAs)].map(
    (one) => one?.report?.namespace,
  );
  return own === undefined || own === theirs ? [] : spots.filter(({ cluster }) => cluster === MANAGEMENT);
}

function outcomeOf({ context, server, report, failure, misses, sameAs }: Visit): ContextOutcome {
  if (failure) return { context, server, outcome: 'not read', reason: failure };
  if (sameAs) return { context, server, outcome: 'duplicate', reason: `reported under ${sameAs}` };
  if (report?.matchesNothing) return { context, server, outcome: 'no match', reason: 'The selector matches nothing.' };
  if (!report) return { context, server, outcome: 'no match', reason: misses.at(-1)?.message };
  return {
    context,
    server,
    outcome: 'read',
    namespace: hasNamespaces(report) ? report.namespace : undefined,
    summary: report.summary,
  };
}
