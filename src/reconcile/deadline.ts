import { setMaxListeners } from 'node:events';
import type { Report } from '../model/report.ts';
import { type Clock, SYSTEM_CLOCK } from './clock.ts';

/** Ends a command short of its goal. It still reports what it did. */
export class Stopped extends Error {
  readonly why: NonNullable<Report['stopped']>;

  constructor(why: NonNullable<Report['stopped']>, message = '') {
    super(message);
    this.why = why;
  }
}

/** `--timeout` and Ctrl-C as one signal. Whatever is awaited through it cannot outlast either. */
export class Deadline {
  readonly signal: AbortSignal;
  readonly clock: Clock;
  readonly #controller = new AbortController();
  readonly #waiting = new Set<(stop: Stopped) => void>();
  #leftMs: number;
  #runningSince = 0;
  #cancelTimer = () => {};

  /** A `timeoutMs` of 0 waits forever. */
  constructor(interrupt: AbortSignal | undefined, timeoutMs: number, clock = SYSTEM_CLOCK) {
    this.clock = clock;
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
    return this.within(() => new Promise((resolve) => this.clock.after(ms, resolve)));
  }

  /** Time at a prompt does not count. */
  async paused<T>(work: () => Promise<T>): Promise<T> {
    this.#cancelTimer();
    this.#leftMs -= this.clock.now() - this.#runningSince;
    try {
      return await this.within(work);
    } finally {
      this.#resume();
    }
  }

  #resume(): void {
    this.#runningSince = this.clock.now();
    if (!this.signal.aborted) this.#cancelTimer = this.clock.after(this.#leftMs, () => this.#stop('timeout'));
  }

  /** Lets go of the timer and the signal. Nothing more can be awaited through it. */
  end(): void {
    this.#stop('interrupted');
  }

  #stop(why: 'timeout' | 'interrupted'): void {
    const stop = new Stopped(why);
    this.#cancelTimer();
    this.#controller.abort(stop);
    for (const reject of this.#waiting) reject(stop);
  }
}
