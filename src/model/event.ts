import type { EventObject } from './builtin-objects.ts';
import { parseTime } from './time.ts';

/** One Event object stands for all the repeats of its message. */
export interface EventSpan {
  readonly times: number;
  readonly firstAt: number;
  readonly lastAt: number;
}

export function eventSpan({
  metadata,
  series,
  count,
  firstTimestamp,
  lastTimestamp,
  eventTime,
}: EventObject): EventSpan {
  const lastAt = parseTime(series?.lastObservedTime ?? lastTimestamp ?? eventTime ?? metadata.creationTimestamp) ?? 0;
  return { times: series?.count || count || 1, firstAt: parseTime(firstTimestamp ?? eventTime) ?? lastAt, lastAt };
}
