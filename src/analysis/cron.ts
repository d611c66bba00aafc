import { MINUTE } from '../model/time.ts';

const MACROS = new Map([
  ['@hourly', '0 * * * *'],
  ['@daily', '0 0 * * *'],
  ['@midnight', '0 0 * * *'],
  ['@weekly', '0 0 * * 0'],
  ['@monthly', '0 0 1 * *'],
  ['@yearly', '0 0 1 1 *'],
  ['@annually', '0 0 1 1 *'],
]);

/** The values of the five fields. A name stands for its place, counted from `first`. */
const FIELDS: readonly { first: number; last: number; names?: string }[] = [
  { first: 0, last: 59 },
  { first: 0, last: 23 },
  { first: 1, last: 31 },
  { first: 1, last: 12, names: 'jan feb mar apr may jun jul aug sep oct nov dec' },
  { first: 0, last: 6, names: 'sun mon tue wed thu fri sat' },
];

/** Every schedule comes round within this. */
const LONGEST_MS = 366 * 24 * 60 * MINUTE;

function valuesOf(field: string, { first, last, names = '' }: (typeof FIELDS)[number]): Set<number> | undefined {
  const numberOf = (word: string) => (/^\d+$/.test(word) ? Number(word) : names.split(' ').indexOf(word) + first);
  const values = new Set<number>();
  for (const term of field.split(',')) {
    const [, from, to, step] = /^(?:[*?]|(\w+)(?:-(\w+))?)(?:\/([1-9]\d*))?$/.exec(term) ?? [undefined, '-'];
    const start = from === undefined ? first : numberOf(from);
    const end = to ? numberOf(to) : from === undefined || step ? last : start;
    if (start < first || end > last || start > end) return undefined;
    for (let value = start; value <= end; value += Number(step ?? 1)) values.add(value);
  }
  return values;
}

/** Whether a cron schedule, in UTC, has struck within the last `durationMs`. Undefined if it cannot be read. */
export function hasStruck(schedule: string, durationMs: number, now: number): boolean | undefined {
  const fields = (MACROS.get(schedule) ?? schedule).trim().toLowerCase().split(/\s+/);
  const [minutes, hours, days, months, weekdays] = FIELDS.map((range, index) => valuesOf(fields[index] ?? '', range));
  if (fields.length !== FIELDS.length || !minutes || !hours || !days || !months || !weekdays) return undefined;
  // Where both kinds of day are restricted, either will do.
  const needsBoth = [fields[2], fields[4]].some((field) => field === '*' || field === '?');
  for (let at = now - (now % MINUTE); at > now - Math.min(durationMs, LONGEST_MS); at -= MINUTE) {
    const time = new Date(at);
    const [isDay, isWeekday] = [days.has(time.getUTCDate()), weekdays.has(time.getUTCDay())];
    const isDate = months.has(time.getUTCMonth() + 1) && (needsBoth ? isDay && isWeekday : isDay || isWeekday);
    if (isDate && hours.has(time.getUTCHours()) && minutes.has(time.getUTCMinutes())) return true;
  }
  return false;
}
