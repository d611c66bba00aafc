/** Time as the runner sees it. It never goes back, and has nothing to do with the time of day. */
export interface Clock {
  now(): number;
  /** Returns what calls it off. */
  after(ms: number, fire: () => void): () => void;
}

/** Node's timers fire at once when given more than this. */
const LONGEST_TIMER_MS = 2 ** 31 - 1;

export const SYSTEM_CLOCK: Clock = {
  now: () => performance.now(),
  after(ms, fire) {
    const timer = ms <= LONGEST_TIMER_MS ? setTimeout(fire, ms) : undefined;
    return () => clearTimeout(timer);
  },
};
