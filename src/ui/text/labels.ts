import type { Actor, AppState, Finding, Severity } from '../../model/finding.ts';
import { type ObjectRef, typedName } from '../../model/object.ts';
import type { Wait } from '../../model/progress.ts';
import type { Report } from '../../model/report.ts';
import { formatDuration } from '../../model/time.ts';
import { MACHINE_KINDS } from '../../model/vendors.ts';
import { count, listOf } from '../../model/words.ts';
import type { Tone } from '../style.ts';

export const SEVERITY_LABELS: Readonly<Record<Severity, { readonly word: string; readonly tone: Tone }>> = {
  error: { word: 'ERROR', tone: 'red' },
  warning: { word: 'WARN', tone: 'yellow' },
  info: { word: 'info', tone: 'dim' },
};

export function isMachine({ kind }: ObjectRef): boolean {
  return MACHINE_KINDS.includes(kind);
}

/** As the commands take it. */
export function nameOf({ kind, name }: ObjectRef): string {
  return kind === 'Machine' ? name : typedName({ kind, name });
}

const ADDRESSEES: Readonly<Record<Actor, string>> = {
  operator: 'What to do',
  'app owner': "For the application's owner",
  'hook owner': "For the hook's owner",
  'finalizer owner': "For the finalizer's owner",
  storage: 'For the storage team',
  provider: 'For whoever runs the infrastructure',
  platform: 'For the platform team',
};

/** What stands before a finding's advice. */
export function addressee(actor: Actor): string {
  return ADDRESSEES[actor];
}

export function describeOrigin(origin: Report['origin']): string {
  if (origin.type === 'contexts') return count(origin.contexts.length, 'context');
  return origin.type === 'live'
    ? `${origin.context} (${origin.server})`
    : `snapshot ${origin.path === '-' ? 'from standard input' : origin.path}`;
}

/** `deleting 18m`. A state that has no known start shows no age. */
export function describeState({ state, since }: Finding, now: number): string {
  return since >= now ? state : `${state} ${formatDuration(now - since)}`;
}

export function describeAffected({ affects = [] }: Finding, most?: number): string {
  return listOf(affects.map(nameOf), most);
}

export function describeApps(apps: readonly AppState[]): string {
  return listOf(
    apps.map(({ namespace, name, ready, desired }) => `${namespace}/${name} (${ready} of ${desired} ready)`),
    2,
  );
}

/** The planner's names for waits whose text says it all. */
const UNNAMED_WAITS = new Set(['turn', 'owner', 'read', 'heartbeat', 'leftovers', 'verify', 'held back']);

/** What stands before the text of a wait, as in `drain: 3 pods left`. */
export function labelOfWait({ step }: Wait): string[] {
  return UNNAMED_WAITS.has(step) ? [] : [step];
}

/** Columns three spaces apart, as kubectl prints them. */
export function table(rows: readonly (readonly string[])[], gap = '   '): string[] {
  const widths = (rows[0] ?? []).map((_, column) =>
    rows.reduce((widest, row) => Math.max(widest, row[column]?.length ?? 0), 0),
  );
  return rows.map((row) =>
    row
      .map((cell, column) => cell.padEnd(widths[column] ?? 0))
      .join(gap)
      .trimEnd(),
  );
}
