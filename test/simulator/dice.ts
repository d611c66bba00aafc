import { seeded } from '../random.ts';

/** The choices that one seed makes. */
export class Dice {
  readonly #random: () => number;

  constructor(seed: number) {
    this.#random = seeded(seed);
  }

  below(limit: number) {
    return Math.floor(this.#random() * limit);
  }

  chance(probability: number) {
    return this.#random() < probability;
  }

  maybe<const T>(probability: number, value: T) {
    return this.chance(probability) ? value : undefined;
  }

  pick<const T>(items: readonly T[]) {
    return items[this.below(items.length)];
  }

  /** Each key with its own probability. */
  some<T extends string>(odds: Record<T, number>) {
    return (Object.keys(odds) as T[]).filter((key) => this.chance(odds[key]));
  }
}
