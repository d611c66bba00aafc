import type { Observation } from './observation.ts';
import type { Read } from './read.ts';

/** Whose log may explain a finding. */
export const LOG_ROLES = [
  'controller',
  'cloud controller',
  'approver',
  'storage',
  'node plugin',
  'control plane',
  'autoscaler',
  'console',
] as const;

export type LogRole = (typeof LOG_ROLES)[number];

/** One container's log, or the console output of a Machine's instance. */
export interface LogPlace {
  /** `management` holds the Machines, and `workload` the Nodes. */
  readonly side: 'management' | 'workload' | 'console';
  readonly namespace?: string | undefined;
  /** Of the pod, or of the Machine. */
  readonly name: string;
  readonly container?: string | undefined;
  /** Of the container that ran before the last restart. */
  readonly previous?: boolean | undefined;
}

/** A line of a log, with its repeats folded into it. `since` is the time of the first. */
export interface Excerpt extends Observation {
  readonly source: 'log';
  readonly log: LogPlace;
  readonly message: string;
  readonly count: number;
  readonly last?: number | undefined;
  /** It reports a failure. Otherwise it only shows how far the work has come. */
  readonly isFailure: boolean;
}

export interface LogEvidence {
  /** The most telling first. */
  readonly excerpts: readonly Excerpt[];
  readonly searched: readonly { readonly role: LogRole; readonly log: LogPlace; readonly lines: number }[];
}

/** `--no-logs`, `--log-timeout`, and the flags that say who prints an instance's console output. */
export interface LogOptions {
  readonly isOff?: boolean | undefined;
  /** For all logs together. 0 waits forever. */
  readonly timeoutMs?: number | undefined;
  readonly useCloudClis?: boolean | undefined;
  readonly consoleCommand?: string | undefined;
  /** Gets the command line of each program that is run. */
  readonly trace?: ((line: string) => void) | undefined;
}

/** The logs that a dump holds. A pod's are read through its cluster's `Reader`. */
export interface DumpedLogs {
  readonly containers: readonly LogPlace[];
  console(machine: string): Promise<Read<string>>;
}

export const LOG_LIMITS = { lines: 5000, bytes: 8 * 2 ** 20, timeoutMs: 4000, consoles: 8 } as const;

/** `capa-system/capa-controller-manager-7d9c6-x2k4p/manager`, or `console/md-0-x9d4k` */
export function describeLog({ side, namespace, name, container, previous }: LogPlace): string {
  if (side === 'console') return `console/${name}`;
  return `${namespace}/${name}${container ? `/${container}` : ''}${previous ? ' (previous)' : ''}`;
}
