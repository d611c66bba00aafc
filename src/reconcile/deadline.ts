import { setMaxListeners } from 'node:events';
import { setTimeout as sleep } from 'node:timers/promises';
import type { Report } from '../model/report.ts';

/** Ends a command short of its goal. It still reports what it did. */
export class Stopped extends Error {
  readonly why: NonNullable<Report['stopped']>;

  constructor(why: NonNullable<Report['stopped']>, message = '') {
    super(message);
    this.why = why;
  }
}

/** Node's timers fire at once when given more than this. */
const LONGEST_TIMER_MS = 2 ** 31 - 1;

/** `--timeout` and Ctrl-C as one signal. Whatever is awaited through it cannot outlast either. */
export class Deadline {
  readonly signal: AbortSignal;
  readonly #controller = new AbortController();
  readonly #waiting = new Set<(stop: Stopped) => void>();
  #leftMs: number;
  #runningSince = 0;
  #timer: NodeJS.Timeout | undefined;

  /** A `timeoutMs` of 0 waits forever. */
  constructor(interrupt: AbortSignal | undefined, timeoutMs: number) {
    this.signal = this.#controller.signal;
    this.#leftMs = timeoutMs || Infinity;
    this.#resume();
    if (interrupt) setMaxListeners(0, interrupt);
    if (interrupt?.aborted) this.#stop('interrupted');
    interrupt?.addEventListener('abort', () => this.#stop('interrupted'), { signal: this.signal });
  }

  /** Rejects with Stopped when time runs out first, and starts nothing after that. */
  within<T>(work: () => Promise<T>): Promise<T> {
    return new Promise((resolve, reject) => {
      this.signal.throwIfAborted();
      this.#waiting.add(reject);
      void work()
        .then(resolve, reject)
        .finally(() => this.#waiting.delete(reject));
    });
  }

  sleep(ms: number): Promise<void> {
    return this.within(() => sleep(ms));
  }

  /** Time at a prompt does not count. */
  async paused<T>(work: () => Promise<T>): Promise<T> {
    clearTimeout(this.#timer);
    this.#leftMs -= performance.now() - this.#runningSince;
    try {
      return await this.within(work);
    } finally {
      this.#resume();
    }
  }

  #resume(): void {
    this.#runningSince = performance.now();
    if (this.#leftMs <= LONGEST_TIMER_MS) this.#timer = setTimeout(() => this.#stop('timeout'), this.#leftMs).unref();
  }

  /** Lets go of the timer and the signal. Nothing more can be awaited through it. */
  end(): void {
    clearTimeout(this.#timer);
    this.#stop('interrupted');
  }

  #stop(why: 'timeout' | 'interrupted'): void {
    const stop = new Stopped(why);
    this.#controller.abort(stop);
    for (const reject of this.#waiting) reject(stop);
  }
}
