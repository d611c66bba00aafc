import type { Action } from './action.ts';
import type { Cluster } from './cluster.ts';
import type { CheckName, Finding } from './finding.ts';
import type { Machine } from './machine.ts';
import type { Node } from './node.ts';
import type { ObjectRef, StringMap } from './object.ts';
import type { Preflight } from './report.ts';

/** How much a look reads, least first: the named Machines, their whole clusters, or every pod there too. */
export const DEPTHS = ['machines', 'cluster', 'pods'] as const;

export type Depth = (typeof DEPTHS)[number];

/** What a step is about, as it was seen when the step was planned. */
export interface StepSubject {
  readonly subject: ObjectRef;
  /** `namespace/name` */
  readonly clusterId: string;
  readonly cluster?: Cluster | undefined;
  readonly machine?: Machine | undefined;
  /** Set where the subject is a Node that has no Machine. */
  readonly node?: Node | undefined;
}

/** One write, wait or point reached on the way to a goal. Steps that are done are left out of a plan. */
export interface PlanStep extends StepSubject {
  /** The same in every plan of one run. */
  readonly id: string;
  readonly state: 'due' | 'waiting' | 'to come' | 'refused';
  readonly action?: Action | undefined;
  readonly check?: CheckName | undefined;
  /** The id under which the operator agrees to it, if not its own: an eviction is agreed to as part of its drain. */
  readonly partOf?: string | undefined;
  /** When it runs, if not always: `if the controller leaves it`. */
  readonly condition?: string | undefined;
  /** Why it waits or is refused. A step that only lets a moment pass has none, and is not shown. */
  readonly reason?: string | undefined;
  /** For the progress view: a word for the wait, and the pods or volumes that are left. */
  readonly title?: string;
  readonly items?: readonly string[];
  /** What the progress view says once it has run. */
  readonly milestone?: string | undefined;
  /** The look that it rests on; `machines` unless given. */
  readonly depth?: Depth;
  /** Due steps of one queue are sent one after the other. */
  readonly queue?: string | undefined;
  /** A record for a rerun to find. The Event that carries it is written ahead of the action. */
  readonly announcement?: StringMap | undefined;
  /** The preflight, or the finding, that refused it. */
  readonly preflight?: Preflight;
  readonly finding?: Finding | undefined;
}

export function isOpen({ state }: PlanStep): boolean {
  return state === 'due' || state === 'waiting';
}
