import type { Cluster } from '../../model/cluster.ts';
import type { CommandLine } from '../../model/command-line.ts';
import type { Finding } from '../../model/finding.ts';
import type { LogOptions } from '../../model/log.ts';
import { MINUTE } from '../../model/time.ts';
import type { WatchEvent } from '../../model/watch.ts';
import type { Source } from '../../sources/source.ts';
import { explainFindings } from '../logs/explain.ts';
import type { LogCache } from '../logs/log-reader.ts';

/** A finding opens minutes after its trouble began, so a log this old still has the cause. */
const REUSED_MS = MINUTE;

/** Reads the logs for a finding once, when it opens. Events keep their order, and no repair waits for a log. */
export class Explainer {
  readonly #explain: (clusters: readonly Cluster[], findings: readonly Finding[]) => ReturnType<typeof explainFindings>;
  readonly #emit: (event: WatchEvent) => void;
  readonly #log: (line: string) => void;
  readonly #explained = new Map<string, Finding>();
  readonly #cache: LogCache = new Map();
  #lastNotes = new Set<string>();
  #queued: WatchEvent[] = [];
  #clusters: readonly Cluster[] = [];
  #draining: Promise<void> | undefined;

  constructor(
    source: Source,
    commands: CommandLine,
    options: LogOptions,
    output: { event(event: WatchEvent): void; log(line: string): void },
  ) {
    this.#explain = (clusters, findings) => explainFindings(source, commands, clusters, findings, options, this.#cache);
    this.#emit = (event) => output.event(event);
    this.#log = (line) => output.log(line);
  }

  /** Resolves once these events, and all before them, have been emitted. */
  async publish(events: readonly WatchEvent[], clusters = this.#clusters): Promise<void> {
    this.#clusters = clusters;
    this.#queued = this.#queued.concat(events);
    if (this.#queued.length > 0) this.#draining ??= this.#drain();
    await this.#draining;
  }

  /** Emits what still waits for a log, without it. An action must not go unreported. */
  flush(): void {
    for (const event of this.#queued.splice(0)) this.#emit(event);
  }

  /** With what its logs said when it opened. */
  recall(finding: Finding): Finding {
    const { logs, advice, command, reason } = this.#explained.get(finding.id) ?? {};
    return logs && advice && reason === finding.reason ? { ...finding, logs, advice, command } : finding;
  }

  /** What opens during one read shares the next. */
  async #drain(): Promise<void> {
    while (this.#queued.length > 0) {
      const { length } = this.#queued;
      const opened = this.#queued.flatMap((event) => (event.type === 'opened' ? event.finding : []));
      const before = new Set(this.#cache.values());
      const { findings, notes } = await this.#explain(this.#clusters, opened);
      for (const [key, log] of this.#cache) {
        if (!before.has(log)) setTimeout(() => this.#cache.delete(key), REUSED_MS).unref();
      }
      for (const finding of findings) if (finding.logs) this.#explained.set(finding.id, finding);
      for (const { text } of notes) if (!this.#lastNotes.has(text)) this.#log(text);
      if (notes.length > 0) this.#lastNotes = new Set(notes.map(({ text }) => text));
      for (const event of this.#queued.splice(0, length)) {
        this.#emit('finding' in event ? { ...event, finding: this.recall(event.finding) } : event);
        if (event.type === 'resolved') this.#explained.delete(event.finding.id);
      }
    }
    this.#draining = undefined;
  }
}
