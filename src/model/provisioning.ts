import type { Pod, Taint } from './builtin-objects.ts';
import type { ObjectRef } from './object.ts';

export const PROVISIONING_CHECK_NAMES = [] as const;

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
  /** Such as `has drifted (AMIDrift)`. */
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
  /** The controller's own words. */
  readonly reported: string;
}

/** A limit on how many of a pool's Machines the controller may replace at once. */
export interface DisruptionBudget {
  /** A number or a percentage, as written. */
  readonly nodes: string;
  /** The cron schedule outside which it does not apply. */
  readonly schedule: string | undefined;
}

/** Machines that were created and given up, as far as Events and conditions still show. */
export interface FailedLaunches {
  readonly since: number;
  readonly machines: readonly ObjectRef[];
  /** The controller's own words, newest first. */
  readonly reported: readonly string[];
}

/** A pool that has no size: it creates Machines for the pods that fit nowhere. */
export interface Provisioner {
  readonly ref: ObjectRef;
  /** The provider's object that says how to launch an instance. */
  readonly classRef: ObjectRef | undefined;
  /** Why it can launch nothing. */
  readonly fault: { readonly since: number; readonly why: string; readonly reported: readonly string[] } | undefined;
  readonly limits: readonly { readonly resource: string; readonly limit: string; readonly used: string }[];
  /** Those that bound the replacement of drifted Machines. */
  readonly budgets: readonly DisruptionBudget[];
  /** The labels and taints of the Nodes that it would create. A key may take any of several values. */
  readonly offers: { readonly labels: Readonly<Record<string, readonly string[]>>; readonly taints: readonly Taint[] };
  /** The cluster's unschedulable pods, each with what the controller last said about it. */
  readonly pending: readonly { readonly pod: Pod; readonly reported: string | undefined }[];
  readonly failedLaunches: FailedLaunches | undefined;
  /** It deletes a Node that has no pods left. */
  readonly removesEmptyNodes: boolean;
}
