import type { Action } from './action.ts';
import type { BlindSpot } from './cluster.ts';
import type { ClusterIdentity, Contexts, InContext } from './contexts.ts';
import { EXIT, type ExitCode } from './errors.ts';
import { type CheckName, type Finding, isAtLeast, type Severity, unsilenced } from './finding.ts';
import type { Branch } from './graph.ts';
import type { Machine, Step } from './machine.ts';
import type { ObjectRef, StringMap } from './object.ts';
import type { ScaleDown } from './scale-down.ts';

/** What was read, named in every report and plan so that nobody repairs the wrong cluster. */
export type Origin =
  | { readonly type: 'live'; readonly context: string; readonly server: string }
  | { readonly type: 'snapshot'; readonly path: string };

export interface Result extends Pick<Action, 'action' | 'risk' | 'target' | 'description' | 'canLose' | 'undo'> {
  readonly cluster: string;
  /** The API server that gets the write. */
  readonly server: string | undefined;
  readonly subject: ObjectRef;
  readonly check: CheckName | undefined;
  readonly outcome: 'applied' | 'planned' | 'skipped' | 'failed';
  /** The effect was seen, not just the write accepted. */
  readonly verified: boolean;
  /** Why it was skipped, failed or is not verified. */
  readonly reason: string | undefined;
  /** When a planned step runs, if not always: `if the controller leaves it`. */
  readonly condition?: string | undefined;
}

/** A write of this plugin, as its Event recorded it. */
export interface HistoryEntry {
  readonly at: number;
  readonly cluster: string;
  readonly action: string;
  readonly target: ObjectRef;
  readonly machine: string | undefined;
  readonly user: string | undefined;
  readonly description: string;
}

/** One Machine at a glance. */
export interface MachineRow extends InContext {
  readonly machine: ObjectRef;
  readonly cluster: string;
  readonly dialect: string;
  readonly role: Machine['role'];
  readonly phase: string;
  readonly labels?: StringMap;
  readonly providerId: string | undefined;
  readonly node: string | undefined;
  /** `Ready`, `NotReady, cordoned`, `Unreachable`, `missing` or `not read`. */
  readonly nodeState: string | undefined;
  /** Of Kubernetes. */
  readonly version?: string | undefined;
  readonly isUpToDate?: boolean | undefined;
  readonly createdAt: number;
  readonly deletingSince: number | undefined;
  /** Its deletion step, or what it lacks to be running. */
  readonly waitsFor: string | undefined;
  /** The checks that have a finding on it. */
  readonly checks: readonly CheckName[];
}

/** One Node that has no Machine, at a glance. */
export interface NodeRow
  extends Pick<
    MachineRow,
    'context' | 'cluster' | 'labels' | 'providerId' | 'nodeState' | 'version' | 'createdAt' | 'deletingSince' | 'checks'
  > {
  readonly node: ObjectRef;
  readonly group: string | undefined;
  readonly platform: string | undefined;
  readonly role: Machine['role'] | 'virtual';
}

export interface StepState {
  readonly step: Step;
  /** `waiting` is the current step while it is not late yet. */
  readonly state: 'done' | 'blocked' | 'waiting' | 'skipped' | 'to come';
  readonly startedAt: number | undefined;
  /** Such as `3 pods left; no timeout, waits forever`. */
  readonly detail: string;
}

/** A named Machine's deletion: the one under way, or the one it would go through. */
export interface Timeline extends MachineRow {
  readonly steps: readonly StepState[];
  /** When the controller will force a step, and what it then ignores. */
  readonly deadlines: readonly { readonly at: number; readonly effect: string }[];
  /** What will block after the current step. */
  readonly blocksNext: readonly string[];
  /** The command that follows it until it is clear. */
  readonly follow: string | undefined;
}

export interface PreflightItem {
  readonly topic:
    | 'quorum'
    | 'identity'
    | 'budgets'
    | 'pods'
    | 'room'
    | 'volumes'
    | 'neighbours'
    | 'hooks'
    | 'paused'
    | 'controller'
    | 'ccm'
    | 'replacement'
    | 'apps'
    | 'pool'
    | 'workload';
  readonly verdict: 'ok' | 'note' | 'warn' | 'stop';
  readonly text: string;
  readonly advice?: string | undefined;
  /** The one flag that overrides a `stop`, if there is one. */
  readonly override?: string | undefined;
}

export interface Preflight extends InContext {
  readonly machine: ObjectRef;
  readonly cluster: string;
  readonly role: Machine['role'];
  readonly node: string | undefined;
  readonly passed: boolean;
  readonly items: readonly PreflightItem[];
}

export interface Handoff {
  readonly cluster: string;
  /** `unknown`: signs of an external CCM, but no Lease to judge by. `not found` does not prove that there is none. */
  readonly ccm: 'alive' | 'down' | 'unknown' | 'not found';
  readonly evidence: readonly string[];
  readonly nodes: readonly {
    readonly node: string;
    readonly machine: string | undefined;
    readonly since: number;
    readonly turn: 'ccm' | 'machine controller' | 'kubelet' | 'operator';
    readonly text: string;
  }[];
}

/** A line of advice after the results, such as how to resume. */
export interface Note extends InContext {
  readonly text: string;
  readonly command?: string | undefined;
}

export interface Report {
  readonly origin: Origin | Contexts;
  readonly clusters?: readonly ClusterIdentity[];
  /** Undefined for every namespace. */
  readonly namespace: string | undefined;
  readonly takenAt: number;
  /** What the Machine API in this report calls a Machine, where that is another word. */
  readonly machineNoun?: string;
  /** `stuck` counts the Machines with a finding above `info`, or behind one. */
  readonly summary: {
    readonly clusters: number;
    readonly machines: number;
    readonly nodes: number;
    readonly stuck: number;
    /** The selected Nodes that have no Machine and need none, if there are any. */
    readonly withoutMachine?: { readonly nodes: number; readonly groups: number; readonly stuck: number };
  };
  /** Worst first: applications down, then severity, then age. */
  readonly findings: readonly (Finding & InContext)[];
  /** Would be findings, but are not late yet. */
  readonly waits: readonly (Finding & InContext)[];
  readonly blindSpots: readonly (BlindSpot & InContext)[];
  readonly notes: readonly Note[];
  /** `-l` has picked nothing, so the lack of findings says nothing of health. */
  readonly matchesNothing?: boolean;
  /** `--fail-on`, which the last lines have to agree with. */
  readonly failOn?: Severity | undefined;
  /** `doctor`: the command to go on with. */
  readonly next?: Note | undefined;
  /** `list` */
  readonly machines?: readonly MachineRow[];
  /** `list` and `doctor NAME`: the Nodes that have no Machine, if there are any. */
  readonly nodes?: readonly NodeRow[];
  /** There is a Machine API and no Node was named, so a script that reads bare rows or names expects Machines only. */
  readonly nodesAreAside?: boolean;
  /** `doctor NAME` */
  readonly timelines?: readonly Timeline[];
  /** `doctor NAME`, for each named Node that an autoscaler could remove. */
  readonly scaleDowns?: readonly ScaleDown[];
  /** One for each Cluster or owner that was named. */
  readonly trees?: readonly (Branch & InContext)[];
  /** `doctor --preflight`, `drain` and `delete` */
  readonly preflights?: readonly Preflight[];
  /** `handoff` */
  readonly handoffs?: readonly Handoff[];
  /** Commands that write. */
  readonly results?: readonly Result[];
  /** `history` */
  readonly history?: readonly HistoryEntry[];
  /** `snapshot` */
  readonly savedTo?: string;
  /** A dry run left out work that has no plan to show, such as deleting the leftover Node of a Machine that is gone. */
  readonly unconfirmed?: boolean;
  /** Why the command stopped short of its goal. */
  readonly stopped?: 'refused' | 'declined' | 'failed' | 'timeout' | 'interrupted' | undefined;
}

export function exitCodeOf(report: Report, failOn: Severity): ExitCode {
  if (report.stopped === 'interrupted') return EXIT.interrupted;
  const refused = report.preflights?.some((preflight) => !preflight.passed);
  const remaining = unsilenced(report.findings).some((finding) => isAtLeast(finding.severity, failOn));
  if (report.stopped || refused || remaining) return EXIT.findings;
  return report.blindSpots.length > 0 ? EXIT.blindSpots : EXIT.ok;
}
