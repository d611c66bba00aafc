/** A Date header has whole seconds and takes time to arrive, so it can lag by about this much. */
const LAG_MS = 5000;

/** The API server's time, learnt from Date headers, so that a wrong clock on this computer ages nothing. */
export class ServerClock {
  #offsetMs: number | undefined;

  /** Each header is a lower bound. The highest is kept, unless the server's clock has plainly been set back. */
  learn(dateHeader: string | undefined): void {
    const offsetMs = Date.parse(dateHeader ?? '') - performance.now();
    if (Number.isNaN(offsetMs)) return;
    if (this.#offsetMs === undefined || offsetMs > this.#offsetMs || offsetMs < this.#offsetMs - LAG_MS) {
      this.#offsetMs = offsetMs;
    }
  }

  now(): number {
    return this.#offsetMs === undefined ? Date.now() : Math.round(performance.now() + this.#offsetMs);
  }
}
