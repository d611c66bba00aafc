import type { Pod, Taint } from './builtin-objects.ts';
import type { ObjectRef, StringMap } from './object.ts';
import type { Observation } from './observation.ts';
import type { SelectorRequirement } from './selector.ts';

/** The drain of a controller that taints a Node instead of cordoning it, and so can evict DaemonSet pods too. */
export interface DrainStyle {
  /** Pods that tolerate it stay. */
  readonly taint: Taint;
  /** The annotation with which a pod, or a Node, asks to be left alone. */
  readonly holdAnnotation: string;
  /** A pod this long past its grace period is no longer waited for. */
  readonly abandonsAfterMs: number;
}

/** The controller wants to replace a Machine that is not deleting yet. */
export interface Disruption {
  /** What has happened to it, such as `drifted (AMIDrift)`. */
  readonly why: string;
  readonly since: number;
  /** It has chosen the Machine, and waits for the replacement. */
  readonly isUnderWay: boolean;
  /** What the controller last gave as the obstacle. */
  readonly reported: string | undefined;
}

/** A Machine's Node has registered, and the controller does not count it as usable yet. */
export interface Startup {
  readonly since: number;
  readonly waitsFor: 'ready' | 'taints' | 'resources';
  readonly reported: Observation;
}

/** A limit on how many of a pool's Machines the controller may replace at once. */
export interface DisruptionBudget {
  /** A number or a percentage, as written. */
  readonly nodes: string;
  /** When it applies, and the longest that it takes for that time to come round. */
  readonly window:
    | {
        readonly text: string;
        readonly schedule: string;
        readonly durationMs: number;
        readonly periodMs: number;
        readonly isAlwaysOn: boolean;
      }
    | undefined;
}

/** Machines that were created and given up, as far as Events and conditions still show. */
export interface FailedLaunches {
  readonly since: number;
  readonly lastAt: number;
  readonly machines: readonly ObjectRef[];
  /** The controller's own words, newest first. */
  readonly reported: readonly Observation[];
}

export interface PoolFault {
  readonly since: number;
  readonly why: string;
  /** The conditions that say so. */
  readonly reported: readonly Observation[];
  /** It is the class that reports them. */
  readonly isInClass?: boolean;
}

/** A pod that no Node has room for. */
export interface PendingPod {
  readonly pod: Pod;
  readonly since: number;
  /** The controller has said that it can launch no Node for it. Undefined when Events were not read. */
  readonly isRefused: boolean | undefined;
  /** The controller has lately said that it will fit on a Machine that exists, which may have no Node yet. */
  readonly expectedOn: { readonly node: string | undefined } | undefined;
  /** The pools that the controller passed over for their limits, including those that could not take it anyway. */
  readonly fullPools: readonly string[];
}

/** A pool that creates Machines for the pods that fit nowhere. */
export interface NodePool {
  readonly ref: ObjectRef;
  readonly annotations: StringMap;
  /** The provider's object that says how to launch an instance. */
  readonly classRef: ObjectRef | undefined;
  /** Only a static pool has one. */
  readonly size: number | undefined;
  /** Why it can launch nothing. */
  readonly fault: PoolFault | undefined;
  readonly limits: readonly { readonly resource: string; readonly limit: string; readonly used: string }[];
  /** Those that bound the replacement of drifted Machines. */
  readonly budgets: readonly DisruptionBudget[];
  /** What the labels of its Nodes meet. */
  readonly requirements: readonly SelectorRequirement[];
  readonly taints: readonly Taint[];
  /** The whole cluster's, whether or not this pool could take them. */
  readonly pending: readonly PendingPod[];
  readonly failedLaunches: FailedLaunches | undefined;
  /** When it launched the Nodes that it has since removed as empty, as far as Events still show. */
  readonly emptyLaunches: readonly number[];
  readonly consolidation: {
    /** How long a Node's pods must have stood still, as written: a duration, or `Never`. */
    readonly after: string;
    readonly onlyEmpty: boolean;
    readonly budgets: Readonly<Record<'empty' | 'underutilized', readonly DisruptionBudget[]>>;
  };
  /** It deletes a Node that has no pods left. */
  readonly removesEmptyNodes: boolean;
}
