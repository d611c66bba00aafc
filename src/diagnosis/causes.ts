import { groupBy } from '../model/collections.ts';
import { type CheckName, type Severity, worstOf } from '../model/finding.ts';
import { keyOf, type ObjectRef } from '../model/object.ts';
import type { Candidate, Check } from './checks/check.ts';

/** What one check has found, before it is set beside the others. */
export interface Draft extends Candidate {
  readonly id: string;
  readonly check: Check;
  readonly lateAt: number;
  /** No wait excuses it. */
  readonly isUrgent: boolean;
  /** The likeliest first. Without `check`, any finding on the subject that holds something up. */
  readonly explainedBy: readonly { readonly subject: ObjectRef; readonly check?: CheckName }[];
}

export interface Linked {
  readonly draft: Draft;
  readonly cause: Linked | undefined;
  /** Never before its cause's. */
  readonly lateAt: number;
  severity: Severity;
  /** Theirs too, however far down. */
  readonly symptoms: Linked[];
}

/**
 * Gives each finding its cause, and removes none.
 *
 * 1. The cause is the first listed finding that is late. A link that would close a circle is not made.
 * 2. Failing that, it is the first wait that began before the symptom turned late. The symptom then waits with it.
 * 3. A cause has the worst severity of its symptoms.
 */
export function linkCauses(drafts: readonly Draft[], now: number): Linked[] {
  const bySubject = groupBy(drafts.filter(mayBeCause), ({ subject }) => keyOf(subject));
  const links = new Map<Draft, Linked | undefined>();

  function link(draft: Draft): Linked | undefined {
    if (links.has(draft)) return links.get(draft);
    // Whatever leads back to it finds nothing here, and so closes no circle.
    links.set(draft, undefined);
    const on = (subject: ObjectRef) => bySubject.get(keyOf(subject)) ?? [];
    const listed = [
      ...draft.explainedBy.flatMap(({ subject, check }) =>
        on(subject).filter((other) => (check ? other.check.explanation.name === check : !other.check.holdsNothingUp)),
      ),
      ...on(draft.subject).filter(({ explains }) => explains?.includes(draft.check.explanation.name)),
    ].flatMap((other) => link(other) ?? []);
    const cause = listed.find(({ lateAt }) => lateAt <= now) ?? listed.find((wait) => excuses(wait, draft));
    const lateAt = cause && cause.lateAt > now ? Math.max(cause.lateAt, draft.lateAt) : draft.lateAt;
    const linked = { draft, cause, lateAt, severity: draft.severity, symptoms: [] };
    links.set(draft, isIntended(linked) ? { ...linked, severity: 'info' } : linked);
    return links.get(draft);
  }

  const all = drafts.flatMap((draft) => link(draft) ?? []);
  for (const symptom of all) {
    for (const cause of causesAbove(symptom)) {
      cause.symptoms.push(symptom);
      if (symptom.lateAt <= Math.max(now, cause.lateAt)) cause.severity = worstOf([cause, symptom]);
    }
  }
  return all;
}

/** Nearest first. */
export function causesAbove({ cause }: Linked): Linked[] {
  return cause ? [cause, ...causesAbove(cause)] : [];
}

const mayBeCause = ({ severity, isIntended }: Draft) => severity !== 'info' || isIntended;

/** A wait that only waits with another is no older an excuse than that one. */
function excuses(wait: Linked, symptom: Draft): boolean {
  const waits = [wait, ...causesAbove(wait)].filter(({ lateAt }, depth) => depth === 0 || lateAt === wait.lateAt);
  return !symptom.isUrgent && waits.every(({ draft }) => draft.since < symptom.lateAt);
}

/** What follows for an object from a state that it is kept in on purpose is no alarm, unless an application is down. */
function isIntended(linked: Linked): boolean {
  const { subject, appsDown = [] } = linked.draft;
  const isKept = ({ draft }: Linked) => draft.isIntended && keyOf(draft.subject) === keyOf(subject);
  return appsDown.length === 0 && causesAbove(linked).some(isKept);
}
