import { present } from '../../model/collections.ts';
import type { LogPlace } from '../../model/log.ts';
import { MINUTE, SECOND } from '../../model/time.ts';
import type { SearchableLog, Series } from './searchable.ts';
import type { Topic } from './topic.ts';

export interface ReadLog {
  readonly place: LogPlace;
  readonly log: SearchableLog;
  /** The program has exited or is unwell, so its last lines tell, whatever they are about. */
  readonly hasStopped: boolean;
  /** It may be any controller's, so only the lines that name the object count. */
  readonly isGuess?: boolean | undefined;
}

export interface Chosen extends Series {
  readonly place: LogPlace;
}

/** controller-runtime backs off to 1000 seconds between two tries. */
const LONGEST_RETRY_MS = 20 * MINUTE;
/** A controller logs a failure a moment before it records it. */
const RECORDING_MS = 30 * SECOND;
const LAST_WORDS = { lines: 200, withinMs: 3 * MINUTE };
const MOST_CHOSEN = 4;
const LEVELS = ['fatal', 'error', undefined, 'warning', 'info'];

/** The lines of controllers' logs that explain a finding, the most telling first. */
export function chooseLines(logs: readonly ReadLog[], topic: Topic, now: number): Chosen[] {
  const from = (select: (read: ReadLog) => readonly Series[]) =>
    logs.flatMap((read) => select(read).map((series) => ({ ...series, place: read.place })));
  const isCurrent = (series: Series) => goesOn(series, now);
  const open = (all: readonly Chosen[]) => all.filter((series) => !hasCleared(series, topic, now));
  const about = (objects: Topic['own']) =>
    open(objects.flatMap(({ reach, ...object }) => from(({ log }) => log.about(object, reach, topic.others))));
  const currentIn = (all: readonly Chosen[], tone: Series['tone']) =>
    all.filter((series) => series.tone === tone && isCurrent(series)).sort(mostTellingFirst);
  const [own, above] = [about(topic.own), about(topic.above)];

  const exits = from(({ log, hasStopped }) => (hasStopped ? lastWords(log) : []));
  const errors = [own, above].flatMap((some) => currentIn(some, 'error'));
  const complaints = [own, above].flatMap((some) => currentIn(some, 'complaint'));
  const waits = currentIn(own, 'wait');
  const busy = new Set(
    [...currentIn(own, 'error'), ...currentIn(own, 'complaint'), ...waits].map(({ place }) => place),
  );

  // An error that is not retried is logged once. It stands if the object has failed for good, or nothing followed it.
  const stale = own.filter((one) => isFailure(one) && !isCurrent(one) && (topic.hasFailed || !busy.has(one.place)));
  const staleErrors = stale.filter(({ tone }) => tone === 'error');
  const latched = lastOf(staleErrors.length > 0 ? staleErrors : stale);
  if (exits.length + errors.length > 0) {
    return distinct([...exits, ...(topic.hasFailed ? latched : []), ...errors, ...complaints]);
  }

  // A controller that has nothing to say about the object may be stuck as a whole.
  const general = open(
    from(({ log, place, isGuess }) => (isGuess || busy.has(place) ? [] : log.aboutNoObject(topic.others))),
  )
    .filter((series) => series.count > 1 && series.tone !== 'progress' && isCurrent(series))
    .sort(mostTellingFirst);
  const ofController = general.filter((series) => isFailure(series) || series.latest.level === 'error').slice(0, 2);
  const found = [...(latched.length > 0 ? latched : ofController), ...complaints, ...waits.slice(0, 2)];
  if (found.length > 0) return distinct(found);
  const lastStep = lastOf(own.filter((series) => !isFailure(series))).slice(0, 1);
  return distinct([...lastOf(above.filter(isFailure)), ...general.slice(0, 1), ...lastStep]);
}

export const isFailure = ({ tone }: Series) => tone === 'error' || tone === 'complaint';

/** It is due again, if it is retried with a doubling delay. A line without a time is taken to be. */
function goesOn({ latest, count, longestGapMs }: Series, now: number): boolean {
  const silenceMs = now - (latest.at ?? now);
  return silenceMs < (count < 3 ? LONGEST_RETRY_MS : Math.min(2 * LONGEST_RETRY_MS, 2.5 * longestGapMs + 5 * MINUTE));
}

/** Each pass of a failing controller may report a success on its way, so that ends only what does not recur. */
function hasCleared(series: Series, { since, hasFailed }: Topic, now: number): boolean {
  const { latest, count, isFollowedBySuccess, isSuperseded } = series;
  const at = latest.at ?? since;
  if (hasFailed) return isFollowedBySuccess && Math.abs(at - since) > 4 * RECORDING_MS;
  const recurs = count > 2 && latest.at !== undefined && goesOn(series, now);
  return isSuperseded || (!recurs && (isFollowedBySuccess || at < since - RECORDING_MS));
}

/** Equals keep their order, in which the provider's objects and log come before the Machine's. */
function mostTellingFirst(a: Series, b: Series): number {
  // Go words a failure with a cause as "what failed: why".
  const givesCause = (series: Series) => isFailure(series) && series.latest.text.includes(': ');
  const vagueness = (series: Series) => (series.latest.hasError ? 0 : givesCause(series) ? 0.25 : 0.5);
  const rank = (series: Series) => LEVELS.indexOf(series.latest.level) + vagueness(series);
  return Number(b.count > 1) - Number(a.count > 1) || rank(a) - rank(b);
}

/** The last line, and those of the same moment. */
function lastOf<T extends Series>(all: readonly T[], withinMs = 5 * SECOND): T[] {
  const timeOf = ({ latest }: Series) => latest.at ?? 0;
  const sorted = all.toSorted((a, b) => timeOf(b) - timeOf(a) || b.position - a.position);
  return sorted.filter((one) => timeOf(one) >= timeOf(sorted[0] ?? one) - withinMs);
}

/** Why a program exited: its last error, and what it had kept failing at. A panic or a fatal error needs no more. */
function lastWords(log: SearchableLog): Series[] {
  const ending = log.ending(LAST_WORDS.lines);
  const recent = lastOf(ending, LAST_WORDS.withinMs).filter(isFailure);
  const fatal = recent.find(({ latest }) => latest.level === 'fatal');
  if (fatal && !/leader ?election lost|timed out|to sync/i.test(fatal.latest.text)) return [fatal];
  const ofProgram = recent.filter(({ latest }) => !latest.object);
  const [last = lastOf(ending)[0], ...before] = ofProgram.length > 0 ? ofProgram : recent;
  return present([last, ...before.sort((a, b) => b.count - a.count).slice(0, 2)]);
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
