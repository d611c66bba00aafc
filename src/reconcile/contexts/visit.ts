import type { BlindSpot } from '../../model/cluster.ts';
import { NotFound } from '../../model/contexts.ts';
import { EXIT, OperatorError } from '../../model/errors.ts';
import type { Report } from '../../model/report.ts';
import type { Selection } from '../../model/request.ts';
import { ManagementUnread } from '../observe/inventory.ts';

/** What one context gave. */
export interface Visit {
  readonly context: string;
  readonly server: string | undefined;
  /** Undefined when it was not read, or has nothing that was asked for. */
  readonly report?: Report | undefined;
  /** Why it was not read. */
  readonly failure?: string | undefined;
  /** What it lacks of all that was asked for. */
  readonly misses: readonly NotFound[];
  /** The context that has reported all its clusters. */
  readonly sameAs?: string | undefined;
}

export type Look = (selection: Selection) => Promise<Report>;

/** Names and clusters that a context lacks are left out there, so that its commands do not ask for them. */
export async function visit(look: Look, selection: Selection): Promise<Omit<Visit, 'context' | 'server'>> {
  try {
    return { report: await look({ ...selection, ignoreNotFound: false }), misses: [] };
  } catch (error) {
    if (!(error instanceof NotFound && isNarrowed(selection))) return { failure: failureOf(error), misses: [] };
    const rest = without(selection, error);
    const again = rest && (await visit(look, rest));
    return { ...again, misses: [error, ...(again?.misses ?? [])] };
  }
}

/** Otherwise it is the context's own namespace that is missing or empty, and that must not pass for health. */
function isNarrowed({ names, clusterNames, namespace, allNamespaces, labels, dialect, ignoreNotFound }: Selection) {
  return Boolean(
    names.length + clusterNames.length || namespace || allNamespaces || labels || dialect || ignoreNotFound,
  );
}

function without(selection: Selection, { lacking }: NotFound): Selection | undefined {
  const part = lacking.names ? 'names' : 'clusterNames';
  const rest = selection[part].filter((name) => !lacking[part]?.includes(name));
  return rest.length > 0 && rest.length < selection[part].length ? { ...selection, [part]: rest } : undefined;
}

/** A bug, or a mistake in the command, ends the whole run. */
function failureOf(error: unknown): string {
  if (!(error instanceof OperatorError) || error.exitCode === EXIT.usage) throw error;
  return error instanceof ManagementUnread ? error.reason : error.message;
}

export function blindSpotsOf({ report, misses }: Visit): readonly BlindSpot[] {
  return [...(report?.blindSpots ?? []), ...misses.flatMap(({ blindSpots }) => blindSpots)];
}
