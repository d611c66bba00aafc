import { setImmediate } from 'node:timers/promises';

/** Time passes only when nothing else is left to run, so an hour's wait costs no more than its steps. */
export class VirtualClock {
  #now = 0;
  /** Latest first. */
  #timers: { at: number; fire: () => void }[] = [];

  now() {
    return this.#now;
  }

  after(ms: number, fire: () => void) {
    const timer = { at: this.#now + ms, fire };
    this.#timers.splice(this.#timers.findLastIndex(({ at }) => at > timer.at) + 1, 0, timer);
    return () => void (this.#timers = this.#timers.filter((other) => other !== timer));
  }

  sleep(ms: number) {
    return new Promise<void>((resolve) => this.after(ms, resolve));
  }

  async runUntil<T>(work: Promise<T>): Promise<T> {
    let isSettled = false;
    const result = work.finally(() => (isSettled = true));
    result.catch(() => {});
    for (await setImmediate(); !isSettled; await setImmediate()) {
      this.#now = this.#timers.at(-1).at;
      while (this.#timers.at(-1)?.at === this.#now) this.#timers.pop().fire();
    }
    return result;
  }
}
