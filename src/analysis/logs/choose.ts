import type { LogPlace } from '../../model/log.ts';
import { MINUTE, SECOND } from '../../model/time.ts';
import type { SearchableLog, Series } from './searchable.ts';
import type { Topic } from './topic.ts';

export interface ReadLog {
  readonly place: LogPlace;
  readonly log: SearchableLog;
  /** The program has exited or is unwell, so its last lines tell, whatever they are about. */
  readonly hasStopped: boolean;
}

export interface Chosen extends Series {
  readonly place: LogPlace;
}

/** controller-runtime backs off to 1000 seconds between two tries. */
const LONGEST_RETRY_MS = 20 * MINUTE;
/** A controller logs a failure a moment before it records it. */
const RECORDING_MS = 30 * SECOND;
const LAST_WORDS = { lines: 40, withinMs: MINUTE };
const MOST_CHOSEN = 3;
const LEVELS = ['fatal', 'error', undefined, 'warning', 'info'];

/** The lines of controllers' logs that explain a finding, the most telling first. */
export function chooseLines(logs: readonly ReadLog[], topic: Topic, now: number): Chosen[] {
  const from = (select: (read: ReadLog) => readonly Series[]) =>
    logs.flatMap((read) => select(read).map((series) => ({ ...series, place: read.place })));
  const isOpen = (series: Series) => !hasCleared(series, topic, now);
  const isCurrent = (series: Series) => goesOn(series, now);
  const about = (objects: Topic['own']) =>
    objects.flatMap(({ reach, ...object }) => from(({ log }) => log.about(object, reach, topic.others))).filter(isOpen);
  const [own, above] = [about(topic.own), about(topic.above)];

  const exits = from(({ log, hasStopped }) => (hasStopped ? lastWords(log) : []));
  const current = [own, above].flatMap((some) => some.filter(isFailure).filter(isCurrent).sort(mostTellingFirst));
  // A failure that is not retried is logged once, and stands until something else happens.
  const latched = own.some((one) => isFailure(one) && isCurrent(one)) ? [] : lastOf(own.filter(isFailure));
  const failures = [...exits, ...(topic.hasFailed ? [...latched, ...current] : [...current, ...latched])];
  if (exits.length + current.length > 0) return distinct(failures);

  const general = from(({ log }) => log.aboutNoObject(topic.others))
    .filter((series) => series.count > 1 && isCurrent(series) && isOpen(series) && series.tone !== 'progress')
    .sort(mostTellingFirst);
  const waits = own.filter(({ tone }) => tone === 'wait');
  const steps = waits.length > 0 ? waits.filter(isCurrent) : [];
  const ofController = latched.length > 0 ? [] : general.filter(isFailure).slice(0, 2);
  const found = [...latched, ...ofController, ...steps.slice(0, 2)];
  if (found.length > 0) return distinct(found);
  return distinct([
    ...lastOf(above.filter(isFailure)),
    ...general.slice(0, 1),
    ...lastOf(waits.length > 0 ? waits : own).slice(0, 1),
  ]);
}

const isFailure = ({ tone }: Series) => tone === 'failure';

/** It is due again, if it is retried with a doubling delay. A line without a time is taken to be. */
function goesOn({ latest, count, longestGapMs }: Series, now: number): boolean {
  const silenceMs = now - (latest.at ?? now);
  return silenceMs < (count < 3 ? LONGEST_RETRY_MS : Math.min(2 * LONGEST_RETRY_MS, 2.5 * longestGapMs + 5 * MINUTE));
}

/** Each pass of a failing controller may report a success on its way, so that ends only what does not recur. */
function hasCleared(series: Series, { since, hasFailed }: Topic, now: number): boolean {
  const { latest, count, isFollowedBySuccess } = series;
  const recurs = count > 2 && latest.at !== undefined && goesOn(series, now);
  if (isFollowedBySuccess && !recurs) return true;
  return !hasFailed && !recurs && (latest.at ?? since) < since - RECORDING_MS;
}

function mostTellingFirst(a: Series, b: Series): number {
  const rank = ({ latest }: Series) => LEVELS.indexOf(latest.level);
  return Number(b.count > 1) - Number(a.count > 1) || rank(a) - rank(b) || (b.latest.at ?? 0) - (a.latest.at ?? 0);
}

/** The last line, and those of the same moment. */
function lastOf<T extends Series>(all: readonly T[], withinMs = 5 * SECOND): T[] {
  const timeOf = ({ latest }: Series) => latest.at ?? 0;
  const sorted = all.toSorted((a, b) => timeOf(b) - timeOf(a) || b.position - a.position);
  return sorted.filter((one) => timeOf(one) >= timeOf(sorted[0] ?? one) - withinMs);
}

/** Why a program exited. What it logs while it shuts down follows from the line before. */
function lastWords(log: SearchableLog): Series[] {
  const ending = log.ending(LAST_WORDS.lines);
  const recent = lastOf(ending, LAST_WORDS.withinMs).filter(isFailure);
  const fatal = recent.filter(({ latest }) => latest.level === 'fatal');
  const before = recent.filter(({ latest }) => latest.level !== 'fatal');
  const isLeaseLost = fatal.every(({ latest }) => /leader ?election lost/i.test(latest.text));
  const ofProgram = before.filter(({ latest }) => !latest.object);
  const told = [...fatal.slice(0, 1), ...(isLeaseLost ? (ofProgram.length > 0 ? ofProgram : before) : [])];
  return told.length > 0 ? told.slice(0, MOST_CHOSEN) : lastOf(ending).slice(0, 1);
}

/** One error is often logged twice, once with a wrapper, and by each replica. */
function distinct(all: readonly Chosen[]): Chosen[] {
  const kept: Chosen[] = [];
  for (const one of all) {
    if (kept.length === MOST_CHOSEN) break;
    const twin = kept.findIndex(({ gist }) => gist.includes(one.gist) || one.gist.includes(gist));
    if (twin < 0) kept.push(one);
    else if (one.gist.length > (kept[twin]?.gist.length ?? 0)) kept[twin] = one;
  }
  return kept;
}
