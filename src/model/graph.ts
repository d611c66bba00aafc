import type { App, Lease } from './builtin-objects.ts';
import type { ObjectRef, StringMap } from './object.ts';
import type { Observation } from './observation.ts';
import type { Unread } from './read.ts';

/**
 * What stands around the Machines:
 *
 *     Cluster ─┬─ infrastructure cluster
 *              ├─ control plane ────────────────────┐
 *              ├─ MachineDeployment ── MachineSet ──┼─ Machine
 *              └─ MachinePool ──────────────────────┘
 */

/** Something that an object reports against itself. */
export interface Fault extends Observation {
  /** It says that the object is unwell, where other faults are only details or steps on the way. */
  readonly isVerdict: boolean;
  /** It reports work under way, or a wait, rather than an error. */
  readonly isProgress: boolean;
}

export interface ComponentPause {
  /** Such as `it has spec.paused`. */
  readonly reason: string;
  /** A MachineDeployment's `spec.paused` still lets it scale. */
  readonly stops: 'everything' | 'rollouts';
  /** The kubectl arguments that end it. */
  readonly unpause?: readonly string[];
  /** Another controller has it, or is taking it over. */
  readonly moving: boolean;
}

/** An object of the graph other than a Machine. */
export interface Component {
  readonly ref: ObjectRef;
  readonly labels: StringMap;
  readonly annotations: StringMap;
  readonly createdAt: number;
  /** The last change of its spec or of a condition, as far as the object records it. */
  readonly changedAt: number;
  readonly deletingSince: number | undefined;
  readonly finalizers: readonly string[];
  readonly pause: ComponentPause | undefined;
  /** Undefined when it does not say. */
  readonly isReady: boolean | undefined;
  /** Its controller has not finished a pass over the current spec. */
  readonly isBehind: boolean;
  /** The most telling first. */
  readonly faults: readonly Fault[];
  /** The templates, classes and other objects that it refers to, and that are confirmed absent. */
  readonly missing: readonly ObjectRef[];
  /** The object that it is made from: a Cluster's ClusterClass, or HyperShift's NodePool. */
  readonly madeFrom?: Component | undefined;
  /** Its dependents that have no Machine, and are being deleted. */
  readonly leaving?: readonly ObjectRef[];
}

/** Another party that sets an owner's `spec.replicas`. */
export interface Sizer {
  /** Such as `the Cluster's topology` or `cluster-autoscaler`. */
  readonly by: string;
  /** Where the size is really set. */
  readonly where: string;
  /** It raises the size for pods that fit nowhere, and has not reached its maximum. */
  readonly addsNodes?: boolean;
}

/** What a set goes by when its size is lowered. */
export interface DeleteOrder {
  /** `Random`, `Newest` or `Oldest` */
  readonly policy?: string | undefined;
  /** Its controller is known to put a deleting Machine, and then an annotated one, before all others. */
  readonly isStrict?: boolean;
  /** The names of the Machines that are unhealthy by its own test. */
  readonly unhealthy?: readonly string[];
  /** By name, until when it takes every other Machine first. */
  readonly preservedUntil?: ReadonlyMap<string, number | undefined>;
}

export interface Rollout {
  /** Members that were created before this are replaced, once it has passed. */
  readonly after: number | undefined;
  /** Where that time is really set, if somebody keeps writing it. */
  readonly setIn: string | undefined;
  /** With a `maxSurge` of 0, a member goes before its successor is created. */
  readonly removesFirst: boolean;
}

export interface Hold {
  readonly reason: string;
  /** Undefined where it is only foreseen. */
  readonly reported?: Observation;
  readonly isOnControlPlane: boolean;
  /** What ends it, with the kubectl arguments that start on that. */
  readonly remedy?: { readonly advice: string; readonly kubectl: readonly string[] } | undefined;
}

/** An object that creates Machines, or creates the objects that do. */
export interface Owner extends Component {
  readonly role: 'control-plane' | 'deployment' | 'set' | 'pool';
  /** A set's deployment. */
  readonly parent: Pick<ObjectRef, 'kind' | 'name'> | undefined;
  /** `spec.replicas` */
  readonly desired: number | undefined;
  /** The Kubernetes version that it asks for. */
  readonly version?: string | undefined;
  /** The counts in its status. Undefined when it has no status. */
  readonly reported:
    | { readonly replicas: number; readonly ready: number | undefined; readonly upToDate: number | undefined }
    | undefined;
  /** Its instances are not Machines, so only `reported` counts them. */
  readonly hasNoMachines: boolean;
  /** Its own words for the scaling or rollout that it is busy with. */
  readonly activity: { readonly scaling?: Observation | undefined; readonly rollout?: Observation | undefined };
  /** The Kubernetes versions between which a control plane is moving. */
  readonly upgrade?: { readonly from: string; readonly to: string } | undefined;
  /** It leaves outdated Machines alone until someone deletes them. */
  readonly replacesOnDelete: boolean;
  /** A set that its deployment has left with an old template. What it loses is replaced in another set. */
  readonly isOutdated?: boolean;
  readonly deleteOrder?: DeleteOrder;
  /** How a control plane replaces its members. */
  readonly rollout?: Rollout;
  /** The read of a template, or of its control plane, that failed. So `missing` and `hold` may lack something. */
  readonly unreadNeed?: Unread | undefined;
  /** How long a new Machine has to be ready before a rollout goes on. */
  readonly minReadyMs: number;
  /** Why it creates no Machine, or would create none if one were missing. */
  readonly hold: Hold | undefined;
  readonly sizer: Sizer | undefined;
  /** The kinds of the objects that it creates or waits for, whose providers it therefore needs. */
  readonly needs: readonly Pick<ObjectRef, 'apiVersion' | 'kind'>[];
  /** The provider's objects that do a pool's work. */
  readonly parts: readonly Component[];
  /** Machines that it created and that were given up before they had a Node, as far as traces remain. */
  readonly discarded:
    | { readonly count: number; readonly since: number; readonly why: Observation | undefined }
    | undefined;
}

/** A Cluster object, in the Machine APIs that have one. */
export interface ClusterObject extends Component {
  readonly infrastructure: Component | undefined;
  /** When its infrastructure and then its control plane came up, whichever was last. */
  readonly startedAt: number | undefined;
  /** Where the infrastructure provider gets its credentials, such as `Secret cloud-config`. */
  readonly credentials: string | undefined;
  /** Why its topology is not applied. `isOnPurpose`: an annotation defers the rest of an upgrade. */
  readonly topology: (Fault & { readonly isOnPurpose: boolean }) | undefined;
  /** The lifecycle hooks that hold its creation, upgrade or deletion. */
  readonly hooks: readonly string[];
  /** The controller cannot reach the cluster's API server. */
  readonly disconnection: Fault | undefined;
}

/** A provider's own controller. */
export interface Provider {
  /** Such as `bootstrap-kubeadm`. */
  readonly name: string;
  /** Those of this cluster's kinds that it reconciles. */
  readonly kinds: readonly string[];
  readonly deployment: App | undefined;
  /** Every Lease that may be its own. */
  readonly leases: readonly Lease[];
}

/** One line of the tree that is drawn for a named Cluster or owner. */
export interface Branch {
  readonly ref: ObjectRef;
  /**
   * `cause` has a finding of its own, and `stalled` is held up by one, or has one below it.
   * `moving` is not what its spec asks for yet, and is not late.
   */
  readonly state: 'ok' | 'moving' | 'stalled' | 'cause';
  /** Such as `3 of 5 ready`. */
  readonly size: string | undefined;
  /** Such as `v1.33.4 to v1.34.3` for an owner, or `v1.33.4, outdated` for a Machine. */
  readonly version?: string | undefined;
  /** A finding's summary, or what it waits for. */
  readonly note: string | undefined;
  readonly children: readonly Branch[];
  /** How many Machines directly below it are healthy, and so are left out of `children`. */
  readonly healthy: number;
}
