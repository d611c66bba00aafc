import { present } from '../../model/collections.ts';
import type { NotFound } from '../../model/contexts.ts';
import { EXIT, OperatorError } from '../../model/errors.ts';
import type { Report } from '../../model/report.ts';
import type { Request, Selection } from '../../model/request.ts';
import { listOf } from '../../model/words.ts';
import type { Source } from '../../sources/source.ts';
import { overlapsAmong } from './duplicates.ts';
import { mergeVisits } from './merge.ts';
import { type Look, type Visit, visit } from './visit.ts';

/** Reads the contexts side by side, so that the silent ones share one timeout. */
export async function acrossContexts(
  contexts: readonly string[],
  open: (context: string) => Promise<Source>,
  request: Request,
  work: (source: Source, request: Request) => Promise<Report>,
): Promise<Report> {
  const { selection, invocation } = request;
  const sources = new Map<string, Source>();
  const lookAt =
    (context: string): Look =>
    async (narrowed) => {
      const source = sources.get(context) ?? (await open(context));
      sources.set(context, source);
      const connectionFlags = [...invocation.connectionFlags, '--context', context];
      const asked = { ...request, selection: narrowed, invocation: { ...invocation, connectionFlags } };
      return work(source, asked).catch((error: unknown) => {
        throw naming(context, error);
      });
    };
  const visitOne = async (context: string, narrowed: Selection): Promise<Visit> => {
    const outcome = await visit(lookAt(context), narrowed);
    const origin = sources.get(context)?.origin;
    return { context, server: origin?.type === 'live' ? origin.server : undefined, ...outcome };
  };
  try {
    const visits = await Promise.all(contexts.map((context) => visitOne(context, selection)));
    requireSomeRead(visits);
    const missing = missingEverywhere(visits, selection);
    if (missing && !selection.ignoreNotFound) throw missing;
    const overlaps = overlapsAmong(visits, selection);
    const distinct = visits.map(async (one): Promise<Visit> => {
      const { sameAs, ownClusters: clusterNames = [] } = overlaps.get(one) ?? {};
      return clusterNames.length > 0 ? visitOne(one.context, { ...selection, clusterNames }) : { ...one, sameAs };
    });
    const report = mergeVisits(await Promise.all(distinct));
    return { ...report, notes: [...report.notes, ...present([missing && { text: missing.message }])] };
  } finally {
    for (const source of sources.values()) source.close();
  }
}

/** A name can be ambiguous in one context alone. */
function naming(context: string, error: unknown): unknown {
  const isAboutCommand = error instanceof OperatorError && error.exitCode === EXIT.usage;
  return isAboutCommand ? new OperatorError(`In context ${context}: ${error.message}`, error) : error;
}

function requireSomeRead(visits: readonly Visit[]): void {
  if (!visits.every(({ failure }) => failure)) return;
  const reasons = visits.map(({ context, failure = '' }) => `${context} (${failure.replace(/\.$/, '')})`);
  throw new OperatorError(`No context could be read: ${listOf(reasons, 5)}.`, {
    hint: 'Check that kubectl can reach them, and that you are logged in.',
  });
}

/** A mistyped name or namespace must not read as health. */
function missingEverywhere(visits: readonly Visit[], selection: Selection): OperatorError | undefined {
  const read = visits.filter(({ failure }) => !failure);
  const misses = read.flatMap((one) => one.misses);
  const matched = read.filter(({ report }) => report);
  const unread = visits.filter(({ failure }) => failure).map(({ context }) => context);
  const error = (message: string, hint: string | undefined) =>
    new OperatorError(message, { hint: unread.length > 0 ? `Not read: ${listOf(unread, 10)}.` : hint });
  for (const part of ['names', 'clusterNames'] as const) {
    const lacks = (name: string) => (miss: NotFound) => miss.lacking[part]?.includes(name);
    const isMissing = (name: string) =>
      misses.some(lacks(name)) && matched.every((one) => one.misses.some(lacks(name)));
    const missing = selection[part].filter(isMissing).map((name) => `"${name}"`);
    if (missing.length > 0) {
      const what = `${part === 'names' ? '' : 'cluster '}${listOf(missing, 3, 'or')}`;
      return error(`No context has ${what}.`, 'kubectl machine list -A, with the same contexts, shows what they have.');
    }
  }
  const [first] = read;
  const miss = matched.length === 0 ? first?.misses.at(-1) : undefined;
  return miss && error(`Nothing matches in any context. In ${first?.context}: ${miss.message}`, miss.hint);
}
