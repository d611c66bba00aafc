import type { Allowance } from './action.ts';
import type { BlindSpot } from './cluster.ts';
import type { Finding } from './finding.ts';
import type { LogOptions } from './log.ts';
import type { Origin, Result } from './report.ts';

export interface WatchOptions {
  readonly repair: boolean;
  readonly dryRun: boolean;
  readonly allow: readonly Allowance[];
  /** For each cluster, in any hour. */
  readonly maxDisruptions: number;
  /** How long to run. 0 is until stopped. */
  readonly timeoutMs: number;
  readonly election: Election | undefined;
  readonly logs?: LogOptions | undefined;
  readonly metricsAddress: { readonly host: string | undefined; readonly port: number } | undefined;
}

export interface Election {
  /** The context's namespace when undefined. */
  readonly namespace: string | undefined;
  readonly name: string;
  readonly leaseMs: number;
}

export type WatchEvent = { readonly at: number } & (
  | { readonly type: 'opened' | 'resolved' | 'silenced' | 'silence-ended'; readonly finding: Finding }
  | { readonly type: 'action'; readonly result: Result }
  | { readonly type: 'blind-spot-opened' | 'blind-spot-resolved'; readonly blindSpot: BlindSpot }
);

export interface ClusterState {
  readonly id: string;
  readonly machines: number;
  /** What its Machine API calls a Machine. */
  readonly machineNoun?: string;
  /** Undefined while they are not read. */
  readonly nodes: number | undefined;
}

export interface WatchState {
  readonly origin: Origin;
  readonly now: number;
  /** The management cluster's Machines have been read, and are current. */
  readonly ready: boolean;
  readonly mode: 'reporting' | 'repairing' | 'standing by';
  readonly clusters: readonly ClusterState[];
  readonly findings: readonly Finding[];
  /** The clusters with a finding that is seen, but has not lasted long enough to open. */
  readonly unsettled: readonly string[];
  readonly waits: number;
  readonly blindSpots: readonly BlindSpot[];
}

export interface WatchObserver {
  event(event: WatchEvent): void;
  /** After every pass, changed or not. */
  state(state: WatchState): void;
  /** About the watcher itself, such as winning an election. */
  log(line: string): void;
}
