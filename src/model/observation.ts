import { present } from './collections.ts';
import { type Condition, keyOf, type ObjectRef } from './object.ts';
import { parseTime } from './time.ts';
import { quote } from './words.ts';

/** Something that a controller says about an object, in its own fields and words. */
export interface Observation {
  readonly object: ObjectRef;
  /** `status` is any field other than a condition, such as `failureMessage`. */
  readonly source: 'condition' | 'event' | 'status' | 'log';
  /** Of a condition. */
  readonly type?: string | undefined;
  readonly status?: string | undefined;
  /** `type`, if `status` is False. */
  readonly falseCondition?: string | undefined;
  readonly reason?: string | undefined;
  readonly message?: string | undefined;
  readonly since?: number | undefined;
  /** What it means, where the fields do not say: `it never launched`. It is only ever printed. */
  readonly meaning?: string | undefined;
}

export function fromCondition(object: ObjectRef, condition: Condition): Observation {
  const { type, status, reason, message, lastTransitionTime } = condition;
  const [falseCondition, since] = [status === 'False' ? type : undefined, parseTime(lastTransitionTime)];
  return { object, source: 'condition', type, status, falseCondition, reason, message, since };
}

export function fromEvent(object: ObjectRef, event: { reason: string; message: string }): Observation {
  return { object, source: 'event', reason: event.reason, message: event.message };
}

export function fromStatus(object: ObjectRef, said: Pick<Observation, 'reason' | 'message' | 'meaning'>): Observation {
  return { object, source: 'status', ...said };
}

/** Whether the controller's own words match. */
export function mentions(observation: Observation | undefined, pattern: RegExp): boolean {
  return present([observation?.type, observation?.reason, observation?.message]).some((words) => pattern.test(words));
}

/** Controllers give one message in several conditions, and in those of the owner. */
export function repeats(one: Observation, other: Observation | undefined): boolean {
  const [a, b] = [one.message, other?.message];
  return one === other || Boolean(a && b && (a.includes(b) || b.includes(a)));
}

/** `Ready=False (VpcFailed): "..."`. It names its object, unless that is the one which the sentence is `about`. */
export function describeObservation(observation: Observation, about = observation.object): string {
  const { object, source, type, status, reason, message, meaning } = observation;
  const label = {
    condition: `${type}=${status}${reason ? ` (${reason})` : ''}`,
    event: `event ${reason}`,
    status: reason,
    log: undefined,
  }[source];
  return present([
    keyOf(object) !== keyOf(about) && `${object.kind} ${object.name}`,
    meaning,
    label,
    message !== reason && message && quote(message),
  ]).join(': ');
}
