import { CHECK_NAMES, type CheckName } from './finding.ts';
import type { ObjectRef, StringMap } from './object.ts';
import { PLUGIN_NAME } from './records.ts';
import { formatTime, HOUR, MINUTE, parseTime } from './time.ts';
import { quote } from './words.ts';

/** An operator's word that the findings on one object are known, and should alarm nobody for a while. */
export interface Silence {
  /** Undefined for every check. */
  readonly check: CheckName | undefined;
  readonly reason: string;
  /** Servers before Kubernetes 1.28 do not say who a client is. */
  readonly user: string | undefined;
  readonly at: number;
  readonly until: number;
}

export const LONGEST_SILENCE_MS = 30 * 24 * HOUR;
const CLOCK_SKEW_MS = 5 * MINUTE;
const KEY_PREFIX = `${PLUGIN_NAME}/silence`;

export function isSilenceKey(key: string): boolean {
  return key.startsWith(KEY_PREFIX);
}

/**
 * Controllers copy annotations from an owner to what it creates. The uid in the value keeps such a copy from counting,
 * and the one in the key keeps it from overwriting that object's own silence.
 */
export function silenceAnnotation({ uid = '' }: ObjectRef, { check, reason, user, at, until }: Silence) {
  return {
    key: `${KEY_PREFIX}.${check ?? 'all'}.${uid.slice(0, 8)}`,
    value: JSON.stringify({ uid, check, reason, user, at: formatTime(at), until: formatTime(until) }),
  };
}

/** By annotation key, the silences that were put on this very object, whether or not they have ended. */
export function silencesIn({ uid }: ObjectRef, annotations: StringMap): Map<string, Silence> {
  return new Map(
    Object.entries(annotations).flatMap(([key, value]) => {
      const silence = uid !== undefined && isSilenceKey(key) && parseSilence(value, uid);
      return silence ? [[key, silence]] : [];
    }),
  );
}

/** Anyone can edit an annotation, so a malformed one silences nothing. */
function parseSilence(text: string, uid: string): Silence | undefined {
  try {
    const record = JSON.parse(text) as Record<string, unknown>;
    const textOf = (field: string) => (typeof record[field] === 'string' && record[field]) || undefined;
    const [reason, at, until] = [textOf('reason'), parseTime(textOf('at')), parseTime(textOf('until'))];
    const check = CHECK_NAMES.find((name) => name === record.check);
    const isOurs = record.uid === uid && check === record.check;
    return isOurs && reason && at && until ? { check, reason, user: textOf('user'), at, until } : undefined;
  } catch {
    return undefined;
  }
}

/** One that was edited to last longer than the command allows is never in force. */
export function isInForce({ at, until }: Silence, now: number): boolean {
  return now < until && at <= now + CLOCK_SKEW_MS && until - at <= LONGEST_SILENCE_MS;
}

/** `until 2026-03-01T12:00:00Z by ana: "ticket 4411"` */
export function describeSilence({ until, user, reason }: Silence): string {
  return `until ${formatTime(until)}${user ? ` by ${user}` : ''}: ${quote(reason)}`;
}
