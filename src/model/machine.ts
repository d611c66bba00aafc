import type { Address } from './builtin-objects.ts';
import type { Fault } from './graph.ts';
import type { Disruption, Startup } from './node-pool.ts';
import type { ObjectRef, StringMap } from './object.ts';
import type { Observation } from './observation.ts';
import type { Read } from './read.ts';

/** Every step that some controller takes to delete a Machine, in order. */
export const STEPS = [
  'pre-drain-hooks',
  'drain',
  'detach',
  'pre-terminate-hooks',
  'infrastructure',
  'bootstrap',
  'node',
  'finalizers',
] as const;

export type Step = (typeof STEPS)[number];

export const STEP_TITLES: Readonly<Record<Step, string>> = {
  'pre-drain-hooks': 'pre-drain hooks',
  drain: 'drain',
  detach: 'detach',
  'pre-terminate-hooks': 'pre-terminate hooks',
  infrastructure: 'instance',
  bootstrap: 'bootstrap config',
  node: 'Node',
  finalizers: 'finalizers',
};

export function isBefore(step: Step, other: Step): boolean {
  return STEPS.indexOf(step) < STEPS.indexOf(other);
}

export interface Hook {
  readonly step: 'pre-drain-hooks' | 'pre-terminate-hooks';
  /** The short name, as `--allow remove-hook=NAME` takes it. */
  readonly name: string;
  /** The whole annotation key, where hooks are annotations. */
  readonly key: string;
  readonly owner: string | undefined;
  /** `etcd` hooks are never removed; the `guard` is this plugin's own. */
  readonly purpose: 'etcd' | 'guard' | 'other';
}

export interface Finalizer {
  readonly name: string;
  /** A `provider` finalizer is the last record of an instance. */
  readonly holder: 'controller' | 'provider' | 'other';
}

/** An object that the controller deletes, and waits for, on a Machine's behalf. */
export interface Dependent {
  readonly step: 'infrastructure' | 'bootstrap';
  readonly ref: ObjectRef;
  /** Undefined inside a successful read: confirmed gone. */
  readonly state: Read<DependentState | undefined>;
}

export interface DependentState {
  readonly ref: ObjectRef;
  readonly deletingSince: number | undefined;
  readonly finalizers: readonly string[];
  readonly paused: boolean;
  /** Its failing conditions and recent warnings. */
  readonly complaints: readonly Observation[];
  /** Undefined when it does not say. */
  readonly isReady?: boolean | undefined;
  /** The deepest first. */
  readonly parts?: readonly ProviderPart[];
}

/** An object that a provider made for an instance: a VM, a host, a claim for an address. */
export interface ProviderPart {
  readonly ref: ObjectRef;
  readonly complaints: readonly Observation[];
  readonly isError: boolean;
  /** It is at work that takes long by nature, such as writing an image to a host. */
  readonly isSlow: boolean;
  readonly advice: string | undefined;
}

export interface InPlaceUpdate {
  readonly since: number;
  readonly hasFailed: boolean;
  readonly reported: Observation;
  /** Whose log says more. */
  readonly by: string;
}

export interface MachineEvent {
  readonly reason: string;
  readonly message: string;
  readonly warning: boolean;
  readonly at: number;
}

/** When the controller stops waiting and goes on regardless. */
export interface Deadline {
  readonly step: 'drain' | 'detach';
  readonly at: number;
  readonly effect: string;
}

export interface Deletion {
  readonly since: number;
  /** `unreported` when the controller does not say whether it drains or deletes the instance. */
  readonly step: Step | 'unreported';
  readonly startedAt: Readonly<Partial<Record<Step, number | undefined>>>;
  /** What the controller last said about it. */
  readonly message?: string | undefined;
  readonly deadlines: readonly Deadline[];
  /** How the controller's own status shows that drain and detach once finished. */
  readonly drainProof?: string | undefined;
  /** An error from drain or detach. Only a `current` one is known not to be history. */
  readonly drainError?: { readonly message: string; readonly current: boolean } | undefined;
  /** The status still waits for a pre-terminate hook that is gone: no pass has got that far since. */
  readonly behindLiftedHook?: boolean;
}

export interface Pause {
  /** Such as `its Cluster has spec.paused`. */
  readonly reason: string;
  /** The kubectl arguments that end it. */
  readonly unpause?: readonly string[];
  /** A move or migration hands the Machine to another controller. */
  readonly moving: boolean;
}

export interface Failure {
  readonly message: string;
  readonly since: number | undefined;
  /** The controller keeps the failed Machine on purpose. */
  readonly preserved: boolean;
}

export interface Machine {
  readonly ref: ObjectRef;
  readonly name: string;
  readonly labels: StringMap;
  readonly annotations: StringMap;
  readonly createdAt: number;
  readonly phase: string;
  /** The Kubernetes version in its spec. */
  readonly version?: string | undefined;
  /** Its controller's word on whether it matches its owner's template. */
  readonly isUpToDate?: boolean | undefined;
  readonly role: 'worker' | 'control-plane' | 'etcd';
  /** False for Machines that run no kubelet, such as etcd-only ones. */
  readonly expectsNode: boolean;
  /** What will replace it. */
  readonly owner: { readonly kind: string; readonly name: string } | undefined;
  readonly providerId: string | undefined;
  readonly addresses: readonly Address[];
  readonly nodeName: string | undefined;
  /** The controller has accepted a Node for it. Some name one in advance, so `nodeName` does not show that. */
  readonly joined: boolean;
  /** When the controller saw its Node turn unhealthy or vanish. */
  readonly nodeTroubleSince: number | undefined;
  /** When its instance came up; undefined while it has none. */
  readonly provisionedAt: number | undefined;
  /** Errors that the controller or provider reports and keeps retrying. */
  readonly complaints: readonly Observation[];
  /** What its conditions hold against it once it runs. Those about its Node matter only where that cannot be read. */
  readonly faults?: { readonly own: readonly Fault[]; readonly ofNode: readonly Fault[] } | undefined;
  readonly update?: InPlaceUpdate | undefined;
  /** When a control plane that upgrades Machines where they are, as Rancher's does, last finished with this one. */
  readonly reconfiguredAt?: number | undefined;
  /** When the provider could begin on its instance, if that was later than its creation. */
  readonly bootstrappedAt?: number | undefined;
  /** A dump has dropped the fields that say how far it has come. */
  readonly isIncomplete?: boolean;
  readonly failure: Failure | undefined;
  /** The controller says that the instance no longer exists. */
  readonly instanceGone: boolean;
  readonly pause: Pause | undefined;
  readonly hooks: readonly Hook[];
  readonly finalizers: readonly Finalizer[];
  readonly dependents: readonly Dependent[];
  /** Those that belong to the Machine itself, in a Machine API that has no infrastructure objects. */
  readonly parts?: readonly ProviderPart[];
  /** What the controller needs before it does anything, confirmed absent: `Cluster default/shop`. */
  readonly missingDependencies: readonly string[];
  readonly skipsDrain: boolean;
  /** Its controller does not wait for volumes: switched off, or never offered. */
  readonly skipsDetach: boolean;
  readonly remediation: Remediation | undefined;
  /** Newest first. */
  readonly events: readonly MachineEvent[];
  readonly deletion: Deletion | undefined;
  /** Its deletion is forced this long after it starts. */
  readonly forcesAfterMs?: number | undefined;
  readonly disruption?: Disruption | undefined;
  /** Its pool's disruption budgets count it, both in their base and, while it is unavailable, as spent. */
  readonly countsForBudgets?: boolean;
  /** When a pod last came to its Node or left it, while its controller waits for them to settle before it consolidates. */
  readonly unsettledSince?: number | undefined;
  readonly startup?: Startup | undefined;
}

/** What replaces the Machine when it turns unhealthy. */
export interface Remediation {
  /** Such as `MachineHealthCheck workers`. */
  readonly by: string;
  readonly ref?: ObjectRef | undefined;
  readonly unhealthySince?: number | undefined;
  /** The statuses of a Node's Ready condition on which it acts, each with its timeout if that is known. Undefined: any. */
  readonly actsOnReady?: ReadonlyMap<string, number | undefined> | undefined;
  /** Who it has asked to repair the Machine, where that is not the owner. */
  readonly handedTo?: string | undefined;
  /** The annotation that stops it for all of its Machines. */
  readonly pausedWith?: string;
  /** Why it may not act. */
  readonly blockedBy?: string | undefined;
  /** What lets it act again, where that is known. */
  readonly advice?: string | undefined;
}

export type DeletingMachine = Machine & { readonly deletion: Deletion };

export function isDeleting(machine: Machine): machine is DeletingMachine {
  return machine.deletion !== undefined;
}

export function hooksAt(machine: Machine, step: Step): Hook[] {
  return machine.hooks.filter((hook) => hook.step === step);
}

export function hasPreDrainHooks(machine: Machine): boolean {
  return hooksAt(machine, 'pre-drain-hooks').length > 0;
}

export function guardOn(machine: Machine): Hook | undefined {
  return machine.hooks.find((hook) => hook.purpose === 'guard');
}

export function isGone(dependent: Dependent): boolean {
  return dependent.state.read && dependent.state.value === undefined;
}

export function stateOf(dependent: Dependent | undefined): DependentState | undefined {
  return dependent?.state.read ? dependent.state.value : undefined;
}

export function infrastructureOf(machine: Machine): Dependent | undefined {
  return machine.dependents.find((dependent) => dependent.step === 'infrastructure');
}
