import { groupBy, present } from '../../model/collections.ts';
import { type ContextOutcome, type InContext, WHOLE_CONTEXT } from '../../model/contexts.ts';
import type { ObjectRef } from '../../model/object.ts';
import type { Report } from '../../model/report.ts';
import { count, listOf } from '../../model/words.ts';

/** Each context was read in its own namespace, and they differ. */
export function hasSeveralNamespaces(origin: Report['origin'], common: string | undefined): boolean {
  return origin.type === 'contexts' && !common && origin.contexts.some(({ namespace }) => namespace);
}

/** For people, a cluster's name takes in its context. Whatever groups or counts by cluster then keeps namesakes apart. */
export function withContextsInNames(report: Report): Report {
  if (report.origin.type !== 'contexts') return report;
  // A cluster without a Machine API already goes by its context's name.
  const named = <T extends InContext & { readonly cluster: string }>(one: T): T =>
    one.cluster === one.context ? one : { ...one, cluster: `${one.cluster} in ${one.context}` };

  const { timelines, preflights, trees } = report;
  const notes = groupBy(report.notes, ({ text, command }) => `${text} ${command}`);
  return {
    ...report,
    findings: report.findings.map(named),
    waits: report.waits.map((wait) => ({ ...named(wait), subject: renamed(wait.subject, wait) })),
    blindSpots: report.blindSpots.map((one) =>
      one.resource === WHOLE_CONTEXT ? { ...one, cluster: one.context ?? '' } : named(one),
    ),
    notes: [...notes.values()].flatMap((same) => {
      const contexts = listOf(present(same.map(({ context }) => context)));
      return same.slice(0, 1).map((note) => (contexts ? { ...note, text: `${contexts}: ${note.text}` } : note));
    }),
    ...(trees && { trees: trees.map((root) => ({ ...root, ref: renamed(root.ref, root) })) }),
    ...(timelines && { timelines: timelines.map(named) }),
    ...(preflights && { preflights: preflights.map(named) }),
  };
}

/** ` in CONTEXT`, for a name that is shown away from its cluster's. */
export function inContext({ context }: InContext): string {
  return context ? ` in ${context}` : '';
}

const renamed = (ref: ObjectRef, place: InContext) => ({ ...ref, name: ref.name + inContext(place) });

/** A row for each context, below a row of titles. Empty for a report of one. */
export function contextRows(report: Report, problems: readonly InContext[], wide: boolean): string[][] {
  if (report.origin.type !== 'contexts') return [];
  const { contexts } = report.origin;
  const problemsOf = groupBy(problems, ({ context }) => context);
  const refusalsOf = groupBy(report.preflights ?? [], ({ context, passed }) => (passed ? undefined : context));
  const waiting = new Set(report.waits.map(({ context }) => context));
  const partlyRead = new Set(report.blindSpots.map(({ context }) => context));
  const resultOf = ({ context, outcome, reason = '', summary }: ContextOutcome) => {
    if (outcome === 'not read') return outcome;
    if (outcome === 'duplicate') return `${outcome}, ${reason}`;
    const [found, refused] = [problemsOf.get(context), refusalsOf.get(context)];
    const said = present([
      outcome === 'no match' && outcome,
      found
        ? count(found.length, 'problem')
        : Boolean(summary?.stuck || summary?.withoutMachine?.stuck) && 'problems that are not shown',
      refused && count(refused.length, 'refusal'),
      !found && waiting.has(context) && 'waiting, not yet late',
      partlyRead.has(context) && 'partly not read',
    ]);
    return said.join(', ') || (summary?.machines || summary?.nodes ? 'no problems' : 'nothing found');
  };
  const hasNamespaces = hasSeveralNamespaces(report.origin, report.namespace);
  const columns = present<readonly [string, (one: ContextOutcome) => string | number | undefined]>([
    ['CONTEXT', ({ context }) => context],
    hasNamespaces && ['NAMESPACE', ({ namespace }) => namespace],
    ['MACHINES', ({ summary }) => summary?.machines],
    ['NODES', ({ summary }) => summary?.nodes],
    ['RESULT', resultOf],
    wide && ['SERVER', ({ server }) => server],
  ]);
  return [columns.map(([title]) => title), ...contexts.map((one) => columns.map(([, cell]) => `${cell(one) ?? '-'}`))];
}
