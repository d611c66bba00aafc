import { groupBy, remembered } from '../../model/collections.ts';
import { latest, MINUTE } from '../../model/time.ts';
import { type LogRecord, linesOf, type Named, parseLog } from './parse.ts';
import { EXCEPTION, FAILURE, gistOf, SUCCESS, WAIT, withoutPaths } from './wording.ts';

/** What Kubernetes' client libraries log in any healthy controller, and retry by themselves. */
const ROUTINE =
  /the object has been modified|TLS handshake error|client-side throttling|Throttling request|watch of \S+ ended|watch ended|too old resource version|context canceled$|is deprecated|attempting to acquire leader/i;
/** What a controller says of every cluster or Node that is not up, whatever keeps it down. */
const CONSEQUENCE =
  /connection to the workload cluster is down|no matching Node|cluster is (locked|not connected)|(kubeconfig|\bnode)\W[^:]{0,150}not found|\bfind (a |the )?node\b[^:]{0,200}$|\bwaiting (for|on)\b[^:]{0,200}$/i;

/** The repeats of one line. */
export interface Series {
  readonly latest: LogRecord;
  readonly gist: string;
  readonly count: number;
  readonly first: number | undefined;
  /** Where the latest stands in its log. */
  readonly position: number;
  readonly longestGapMs: number;
  /** A `complaint` is worded as a failure, and is not logged as an error. */
  readonly tone: 'error' | 'complaint' | 'wait' | 'progress';
  /** The same controller has since failed twice on the same object, and for another reason. */
  readonly isSuperseded: boolean;
  /** A later line reports a success for the same object. */
  readonly isFollowedBySuccess: boolean;
}

/** How a line is tied to a name: it is about that object, it names it beside another, or its object is named after it. */
type Tie = 'object' | 'mention' | 'child';

/** For each name that belongs to a Machine which is well, that Machine's own name. */
export type Neighbours = ReadonlyMap<string, string>;

interface Mention {
  readonly position: number;
  readonly namespace: string | undefined;
  readonly tie: Tie;
}

/** The five characters that Kubernetes appends to a generated name. */
const GENERATED = /^(.+)-[bcdfghjklmnpqrstvwxz24-9]{5}$/;
/** A plain word counts as a name only in quotes, after a namespace, or as the prefix of a line. */
const NAME_IN_TEXT = /(?<![\w.-])(?:([a-z\d-]+)\/)?([a-z\d][a-z\d.-]*[a-z\d])(?![\w-])/g;

/** One log, indexed by the names in it, so that any number of findings cost one pass. */
export class SearchableLog {
  readonly lines: number;
  readonly records: readonly LogRecord[];
  readonly #mentions = new Map<string, Mention[]>();
  readonly #names: string[][] = [];
  readonly #series = new Map<string, Series[]>();

  constructor(text: string, now: number) {
    const lines = linesOf(text);
    this.lines = lines.length;
    this.records = parseLog(lines, now);
    for (const [position, record] of this.records.entries()) this.#index(record, position);
  }

  /**
   * `reach` is how far beyond the object's own lines to go: to those that mention it, or also to those of the objects that
   * are named after it. Those are left out if they name one of `others`.
   */
  about({ name, namespace }: Named, reach: Tie, others: Neighbours): readonly Series[] {
    const mentions = this.#mentions.get(name);
    if (!mentions) return [];
    return remembered(this.#series, `${namespace}/${name} ${reach}`, () => {
      const counts = ({ position, tie, namespace: own }: Mention) => {
        if (own && namespace && own !== namespace) return false;
        if (tie === 'object') return true;
        if (tie === 'child' && reach !== 'child') return false;
        if (reach === 'object' && this.records[position]?.object) return false;
        const object = this.records[position]?.object?.name;
        const names = object ? [object] : (this.#names[position] ?? []);
        const isNeighbour = (other: string) =>
          (others.has(other) && others.get(other) !== others.get(name)) ||
          (reach === 'object' && GENERATED.test(other));
        return !names.some((other) => other !== name && isNeighbour(other));
      };
      return this.#fold([...new Set(mentions.filter(counts).map(({ position }) => position))], name);
    });
  }

  /** The lines that are about the controller itself: they have no object, and name nothing that looks like one. */
  aboutNoObject(others: Neighbours): readonly Series[] {
    const isObject = (name: string) => others.has(name) || GENERATED.test(name);
    return remembered(this.#series, 'no object', () =>
      this.#fold(
        this.records.flatMap(({ object }, position) =>
          object || this.#names[position]?.some(isObject) ? [] : position,
        ),
      ),
    );
  }

  /** The last lines, whatever they are about. */
  ending(lines: number): readonly Series[] {
    return remembered(this.#series, `ending ${lines}`, () => this.#fold([...this.records.keys()].slice(-lines)));
  }

  #index({ object, context, text }: LogRecord, position: number): void {
    const names: string[] = [];
    const add = ({ name, namespace }: Named, tie: Tie) => {
      names.push(name);
      remembered(this.#mentions, name, () => []).push({ position, namespace, tie });
      const parent = GENERATED.exec(name)?.[1];
      if (parent) remembered(this.#mentions, parent, () => []).push({ position, namespace, tie: 'child' });
    };
    if (object) add(object, 'object');
    for (const named of context) add(named, 'mention');
    const start = text.slice(0, 4000);
    // This runs for every word of a log, and matchAll takes longer.
    for (let match = NAME_IN_TEXT.exec(start); match; match = NAME_IN_TEXT.exec(start)) {
      const { 0: whole, 1: before, 2: name = '', index } = match;
      const isSetApart =
        before || text[index - 1] === '"' || text[index - 1] === "'" || (index === 0 && text[whole.length] === ':');
      if (!isSetApart && !/[\d-]/.test(name)) continue;
      // In a longer path, and in `node/NAME`, what comes before the name is no namespace.
      const isPath = text[index - 1] === '/' || /(machine|node|claim|host|vm|instance|server)s?$/.test(before ?? '');
      const namespace = object?.namespace ?? (isPath ? undefined : before);
      add({ name, namespace }, 'mention');
    }
    this.#names.push(names);
  }

  #fold(positions: readonly number[], name?: string): Series[] {
    const lines = positions.flatMap((position) => {
      const record = this.records[position];
      return record && record.text !== '' && !ROUTINE.test(record.text) ? { record, position } : [];
    });
    const lastSuccess = new Map(
      lines
        .filter(({ record }) => SUCCESS.test(record.text) && toneOf(record) === 'progress')
        .map(({ record, position }) => [record.object?.name ?? name, position]),
    );
    const groups = [...groupBy(lines, ({ record }) => gistOf(record.text, name ? [name] : []))];
    const workOf = ({ object, controller }: LogRecord) => `${controller} ${object?.name}`;
    const retriedFrom = new Map<string, number>();
    for (const { record } of groups.flatMap(([, repeats]) => repeats.at(-2) ?? [])) {
      const work = workOf(record);
      if (name && toneOf(record) === 'error') retriedFrom.set(work, latest(record.at ?? 0, retriedFrom.get(work)));
    }
    return groups.flatMap(([gist, repeats]) => {
      const times = repeats.flatMap(({ record }) => record.at ?? []);
      return repeats.slice(-1).map(({ record, position }) => ({
        latest: record,
        gist,
        count: repeats.length,
        first: times[0],
        position,
        longestGapMs: times.reduce((most, time, index) => Math.max(most, time - (times[index - 1] ?? time)), 0),
        tone: toneOf(record),
        isSuperseded: (retriedFrom.get(workOf(record)) ?? 0) > (record.at ?? Infinity) + MINUTE,
        isFollowedBySuccess: name !== undefined && (lastSuccess.get(record.object?.name ?? name) ?? -1) > position,
      }));
    });
  }
}

/** The level is a weak guide: some controllers log their failures as information, and their waits as errors. */
function toneOf({ level, hasError, text }: LogRecord): Series['tone'] {
  const words = withoutPaths(text.slice(0, 2000)).replace(/\b\w+=("(<nil>)?"|null|false|0)(?=\s|$)/g, '');
  const soundsFailed = FAILURE.test(words) || EXCEPTION.test(words);
  if (level === 'fatal') return 'error';
  if (CONSEQUENCE.test(words) && !(soundsFailed && /\bwaiting\b/i.test(text))) return 'wait';
  if (hasError || level === 'error') return 'error';
  if (soundsFailed && !/\byet\W*$/.test(words)) return 'complaint';
  return level === 'warning' || WAIT.test(text) ? 'wait' : 'progress';
}
