import { present } from '../../model/collections.ts';
import type { Finding } from '../../model/finding.ts';
import type { Excerpt, LogPlace } from '../../model/log.ts';
import { formatDuration, MINUTE } from '../../model/time.ts';
import { capitalize, count, listOf, quote } from '../../model/words.ts';

function nameOf({ side, name, previous }: LogPlace): string {
  return side === 'console' ? `the console of ${name}` : `the ${previous ? 'previous ' : ''}log of ${name}`;
}

/** `The log of capa-7d9c6-x2k4p says, 31 times in 40m, last 2m ago:` */
export function introduce({ log, count: times, since, last }: Excerpt, now: number): string {
  const spanMs = since !== undefined && last !== undefined ? last - since : 0;
  const repeats = times > 1 && `${times} times${spanMs >= MINUTE ? ` in ${formatDuration(spanMs)}` : ''}`;
  const age = last !== undefined && `${repeats ? 'last ' : ''}${formatDuration(now - last)} ago`;
  return `${present([`${capitalize(nameOf(log))} says`, repeats, age]).join(', ')}:`;
}

export function describeExcerpt(excerpt: Excerpt, now: number): string {
  return `${introduce(excerpt, now)} ${quote(excerpt.message)}`;
}

/** A log is rotated and only its end is read, so silence proves nothing, and the sentence says how much was seen. */
export function describeEmptySearch({ logs }: Finding): string | undefined {
  if (!logs || logs.excerpts.length > 0) return undefined;
  const places = logs.searched.map(({ log, lines }) => `the last ${count(lines, 'line')} of ${nameOf(log)}`);
  return `There is nothing about it in ${listOf(places, 2, 'or')}.`;
}
