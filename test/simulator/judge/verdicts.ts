import type { Raw } from '../../builders/object.ts';
import type { Process } from '../process.ts';
import type { Scenario } from '../scenarios.ts';
import type { Cluster } from '../world/cluster.ts';

/** In the order of docs/safety.md. */
export const INVARIANTS = [
  'data',
  'quorum',
  'node',
  'budget',
  'consent',
  'rerun',
  'named',
  'size',
  'availability',
  'forecast',
  'rights',
] as const;

export interface Broken {
  invariant: (typeof INVARIANTS)[number];
  how: string;
}

export class Verdicts {
  readonly broken: Broken[] = [];
  readonly #cluster: Cluster;

  constructor(cluster: Cluster) {
    this.#cluster = cluster;
  }

  require(invariant: Broken['invariant'], holds: unknown, how: string) {
    if (holds || this.broken.some((one) => one.how === how)) return;
    this.broken.push({ invariant, how });
    this.#cluster.log(`BROKEN: ${how}`);
  }
}

/** What every judge works from. */
export interface Trial {
  cluster: Cluster;
  scenario: Scenario;
  verdicts: Verdicts;
}

/** A write that is about to be applied. */
export interface Written {
  process: Process;
  action: string;
  write: Raw;
  target: Raw;
}
