import { titleOf } from '../analysis/replacement.ts';
import type { Silenceable } from '../analysis/silences.ts';
import type { Action } from '../model/action.ts';
import type { CheckName } from '../model/finding.ts';
import type { ObjectRef } from '../model/object.ts';
import { PLUGIN_NAME } from '../model/records.ts';
import { describeSilence, isInForce, type Silence, silenceAnnotation, silencesIn } from '../model/silence.ts';
import { agree, listOf } from '../model/words.ts';

/**
 * The time of a field manager's last write counts as a change of the spec if it holds a field there. Under the
 * plugin's usual manager, a silence would make a stalled pool that it once scaled look as if it had just moved.
 */
const FIELD_MANAGER = `${PLUGIN_NAME}-silence`;

const covered = (check: CheckName | undefined) => check ?? 'every finding';

export function describeSilencing(subject: ObjectRef, silence: Silence): string {
  return `Silence ${covered(silence.check)} on ${titleOf(subject)} ${describeSilence(silence)}`;
}

/** Replaces an earlier silence of the same check, and clears away those that have ended. */
export function addSilence(object: Silenceable, silence: Silence, now: number): Action | undefined {
  const { key, value } = silenceAnnotation(object.ref, silence);
  if (object.annotations[key] === value) return undefined;
  const outdated = [...silencesIn(object.ref, object.annotations)].filter(
    ([, other]) => other.check === silence.check || !isInForce(other, now),
  );
  return {
    action: 'silence',
    ...annotate(object, { ...removalOf(outdated), [key]: value }),
    description: describeSilencing(object.ref, silence),
    undo: 'Run silence with --lift.',
  };
}

/** Without a check, it lifts all of them. */
export function liftSilence(object: Silenceable, check: CheckName | undefined, now: number): Action | undefined {
  const named = [...silencesIn(object.ref, object.annotations)].filter(([, one]) => !check || one.check === check);
  const checks = named.flatMap(([, one]) => (isInForce(one, now) ? covered(one.check) : []));
  if (checks.length === 0) return undefined;
  return {
    action: 'lift-silence',
    ...annotate(object, removalOf(named)),
    description: `Lift the ${agree(checks.length, 'silence', 'silences')} of ${listOf(checks)} on ${titleOf(object.ref)}`,
    undo: 'Silence it again.',
  };
}

function removalOf(silences: readonly (readonly [key: string, Silence])[]): Record<string, null> {
  return Object.fromEntries(silences.map(([key]) => [key, null]));
}

function annotate({ ref: target, side }: Silenceable, annotations: Readonly<Record<string, string | null>>) {
  const write = { verb: 'patch', target, patch: { metadata: { annotations } }, fieldManager: FIELD_MANAGER } as const;
  return { risk: 'safe', target, side, write, doneWhen: 'written' } as const;
}
