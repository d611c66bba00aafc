import { setTimeout as sleep } from 'node:timers/promises';
import { readConsole } from '../../analysis/logs/console.ts';
import { SearchableLog } from '../../analysis/logs/searchable.ts';
import { type Cluster, workloadOf } from '../../model/cluster.ts';
import { groupBy, remembered } from '../../model/collections.ts';
import { describeLog, LOG_LIMITS, type LogOptions, type LogPlace } from '../../model/log.ts';
import type { Machine } from '../../model/machine.ts';
import type { KubeObject } from '../../model/object.ts';
import { known, mapRead, type Read, type Unread, unread, whatWasRead } from '../../model/read.ts';
import type { Query, Reader } from '../../model/reader.ts';
import type { Note } from '../../model/report.ts';
import { maskSecrets } from '../../model/secrets.ts';
import { formatDuration } from '../../model/time.ts';
import { listOf } from '../../model/words.ts';
import type { Source } from '../../sources/source.ts';
import { askingOnce } from '../observe/noting-reader.ts';

export type Side = 'management' | 'workload';

type Console = ReturnType<typeof readConsole>;

/** The logs that have been asked for. `watch` passes them on from one pass to the next. */
export type LogCache = Map<string, Promise<Read<SearchableLog>>>;

const NOT_ASKED = unread('uncollected', 'not asked for');

/** The reads of one pass over the logs. It makes each once, and all of them end at one deadline. */
export class LogReader {
  readonly #source: Source;
  readonly #options: LogOptions;
  readonly #closed = new AbortController();
  readonly #timedOut: Promise<Unread>;
  readonly #readers = new Map<string, Promise<Read<Reader>>>();
  readonly #logs: LogCache;
  readonly #consoles = new Map<string, Promise<Read<Console>>>();
  /** Why each was not read. */
  readonly #failures = new Map<string, string>();
  #programsRun = 0;

  constructor(source: Source, options: LogOptions, cache: LogCache = new Map()) {
    const { timeoutMs = LOG_LIMITS.timeoutMs } = options;
    const late = unread('unreachable', `no answer within ${formatDuration(timeoutMs)}; --log-timeout sets that limit`);
    this.#source = source;
    this.#logs = cache;
    this.#options = options;
    this.#timedOut = sleep(Math.min(timeoutMs || Infinity, 2 ** 30), late, this.#closed).catch(() => late);
  }

  /** The containers whose logs a dump holds. */
  get dumped(): readonly LogPlace[] {
    return this.#source.dumpedLogs?.containers ?? [];
  }

  get notes(): Note[] {
    return [...groupBy(this.#failures, ([, reason]) => reason)].map(([reason, failed]) => ({
      text: `Could not read ${listOf(failed.map(([what]) => what))}: ${maskSecrets(reason).replace(/\.$/, '')}.`,
    }));
  }

  async list<T extends KubeObject>(cluster: Cluster, side: Side, query: Query): Promise<readonly T[]> {
    const what = `the ${query.kind.kind}s that lead to a controller's log`;
    return whatWasRead(await this.#ask(cluster, side, what, (reader) => reader.list<T>(query)));
  }

  log(cluster: Cluster, place: LogPlace): Promise<Read<SearchableLog>> {
    const { namespace, name, container, previous } = place;
    const side = place.side === 'workload' && workloadOf(cluster)?.access ? 'workload' : 'management';
    const pod = { apiVersion: 'v1', kind: 'Pod', namespace, name };
    const options = {
      container,
      previous,
      timestamps: true,
      tailLines: LOG_LIMITS.lines,
      limitBytes: LOG_LIMITS.bytes,
    };
    return remembered(this.#logs, `${side === 'workload' ? cluster.id : ''} ${describeLog(place)}`, async () => {
      const what = `the log of ${describeLog(place)}`;
      const text = await this.#ask(cluster, side, what, (reader) => reader.subresource(pod, 'log', options));
      return mapRead(text, (log) => new SearchableLog(log, cluster.now));
    });
  }

  console({ name, providerId }: Machine): Promise<Read<Console>> {
    return remembered(this.#consoles, `${name} ${providerId}`, async () => {
      const dumped = (await this.#source.dumpedLogs?.console(name)) ?? NOT_ASKED;
      const output = dumped.read || !providerId ? dumped : await this.#askCloud(providerId);
      return mapRead(this.#noted(`the console output of ${name}`, output), readConsole);
    });
  }

  /** Ends the programs that still run. */
  close(): void {
    this.#closed.abort();
  }

  async #askCloud(providerId: string): Promise<Read<string>> {
    const { useCloudClis, consoleCommand } = this.#options;
    if (!(useCloudClis || consoleCommand) || ++this.#programsRun > LOG_LIMITS.consoles) return NOT_ASKED;
    const { consoleOutput } = await import('../../clouds/console.ts');
    return Promise.race([consoleOutput(providerId, this.#options, this.#closed.signal), this.#timedOut]);
  }

  async #ask<T>(cluster: Cluster, side: Side, what: string, read: (reader: Reader) => Promise<Read<T>>) {
    const answer = this.#readerOf(cluster, side).then((reader) => (reader.read ? read(reader.value) : reader));
    // A dump is on disk, and how long it takes says nothing about a server.
    const isLive = this.#source.origin.type === 'live';
    return this.#noted(what, await (isLive ? Promise.race([answer, this.#timedOut]) : answer));
  }

  #readerOf(cluster: Cluster, side: Side): Promise<Read<Reader>> {
    if (side === 'workload' && !cluster.workload.read) return Promise.resolve(NOT_ASKED);
    const access = side === 'workload' ? workloadOf(cluster)?.access : undefined;
    return remembered(this.#readers, access?.cluster ?? '', async () =>
      mapRead(access ? await this.#source.workload(access) : known(this.#source.management), askingOnce),
    );
  }

  #noted<T>(what: string, result: Read<T>): Read<T> {
    if (!result.read && result.cause !== 'uncollected') this.#failures.set(what, result.reason);
    return result;
  }
}
