import type { NodeObject } from './builtin-objects.ts';
import type { ManagedCluster } from './cluster.ts';
import type { Owner } from './graph.ts';
import type { CustomKind } from './kinds.ts';
import type { Hook, Machine, Step } from './machine.ts';
import type { Provenance } from './node.ts';
import type { DrainStyle } from './node-pool.ts';
import { groupOf, type KubeObject, type ObjectRef } from './object.ts';
import type { Reader, WorkloadAccess } from './reader.ts';
import type { Declaration, Fields } from './shape.ts';
import type { MergePatch } from './write.ts';

/** How a controller behaves. Checks ask about these, never about which dialect they are looking at. */
export interface Traits {
  /** There is no Machine API, so a Node lacks nothing by having no Machine. */
  readonly hasNoMachines?: boolean;
  /** The steps of its deletion, in order. */
  readonly steps: readonly Step[];
  /** Its Nodes live on the API server that holds its Machines, which may be in any namespace. */
  readonly sharesClusterWithNodes: boolean;
  /** It replaces a lost instance under the same Machine, so the Node's name comes back. */
  readonly recreatesInstances: boolean;
  /** It links a Node only when the provider IDs are equal to the letter. */
  readonly needsExactProviderId: boolean;
  /** The pod label whose value, `skip` or `wait-completed`, exempts a pod from eviction. */
  readonly drainLabel?: string;
  readonly evictsFinishedPods: boolean;
  /** The Node annotation that switches its drain off. */
  readonly skipDrainNodeAnnotation?: string;
  /** Deleting a Node that a Machine still refers to also deletes the Machine and its instance. */
  readonly nodeDeletionDeletesMachine: boolean;
  /** It starts no drain of an uncordoned control-plane Node while another is cordoned. */
  readonly drainsOneControlPlaneNodeAtATime?: boolean;
  /** Absent for a drain like kubectl's. */
  readonly drainStyle?: DrainStyle;
  /** What becomes of an unhealthy Machine that no health check covers, if not "nothing". A sentence. */
  readonly withoutRemediation?: string;
  /** An owner counts a deleting Machine until it is gone, and takes it first when its size is lowered. */
  readonly countsDeletingMachines?: boolean;
  /** A Node registers with this taint, and the controller lifts it once the two are linked. */
  readonly startupTaint?: string;
  /** What else can keep it from creating an instance without a word. A sentence. */
  readonly silentCause?: string;
  /** Which of its versions no longer lose the watch on a Machine's objects. A sentence. */
  readonly keepsWatches?: string;
  /** The annotation with which a provider is told to leave an object to somebody else. */
  readonly managedByAnnotation?: string;
  /** The annotation that waives what a set checks before it creates a Machine. */
  readonly skipPreflightAnnotation?: string;
  /** The resource that lists who answers a cluster's lifecycle hooks. */
  readonly extensionResource?: string;
  /** Where to look when it is silent. */
  readonly controllerName: string;
}

/** A dialect's side of each action. One that is absent is something the controller does not offer. */
export interface Patches {
  /** Whether a changed annotation makes the controller look at the Machine again. */
  readonly reactsToAnnotations: boolean;
  readonly addGuard?: (machine: Machine) => MergePatch | undefined;
  readonly removeHook?: (machine: Machine, hook: Hook) => MergePatch;
  readonly skipDrain?: SkipSwitch;
  readonly skipDetach?: SkipSwitch;
  readonly scaleDownFirst?: ScaleDown;
  /** What keeps it from removing one drained or rebooting Machine of its own accord. */
  readonly holds?: readonly HoldSwitch[];
  /** Makes a control plane replace, by its own means, the Machines that were created before that time. Null clears it. */
  readonly rollOut?: (controlPlane: ObjectRef, before: string | null) => MergePatch | undefined;
}

/** How a MachineSet chooses when its size is lowered. Where versions differ, the least favourable one counts. */
export interface ScaleDown {
  /** The annotation that makes it take a Machine first. */
  readonly key: string;
  readonly value: string;
  /** Why this Machine ranks level with the chosen one, or above it. A predicate, such as `is unhealthy`. */
  readonly whyRival: (
    machine: Machine,
    choice: { readonly set: Owner; readonly now: number; readonly chosenBy: 'annotation' | 'deletion' },
  ) => string | undefined;
  /** Why this Machine goes last, even with the annotation. A predicate. */
  readonly whySpared?: (machine: Machine, set: Owner, now: number) => string | undefined;
}

export interface HoldSwitch {
  readonly against: 'remediation' | 'consolidation' | 'scale-down';
  /** Such as `Karpenter's consolidation`. */
  readonly title: string;
  readonly on: 'machine' | 'node';
  /** The annotation. */
  readonly key: string;
  readonly value: string;
  /** Its other values that have the same effect. */
  readonly holdsWith?: RegExp;
  /** What it does not hold off. A sentence without its full stop. */
  readonly caveat?: string;
}

export interface SkipSwitch {
  readonly on: 'machine' | 'node';
  readonly field: 'annotations' | 'labels';
  readonly key: string;
  readonly value: string;
  /** What else the controller stops honouring. */
  readonly caveat?: string;
}

export interface InventoryRequest {
  readonly reader: Reader;
  readonly namespace: string | undefined;
  /** The Machine objects, which the core has read with `machineKind`. */
  readonly machines: readonly KubeObject[];
  /** Only some Machines were read: read what belongs to them by name, and look for no strays. */
  readonly partial: boolean;
}

/** One Machine API. It says what to read and what the objects mean; the reader does the I/O. */
export interface Dialect {
  /** As `--dialect` takes it. */
  readonly name: string;
  readonly title: string;
  /** Its `kind` is also the word for a Machine on screen. */
  readonly machineKind: CustomKind;
  /** Every kind of its own that it reads, `machineKind` included. */
  readonly kinds: readonly Declaration[];
  /** kubectl's short names for the kinds that only it has, each with its kind in lower case. */
  readonly shortNames?: Readonly<Record<string, string>>;
  /** What it reads of the kinds that providers define, which nobody can list. `status.conditions` is always kept. */
  readonly providerFields?: Fields;
  /** The annotations whose values it reads, on any object. The others keep only their key. */
  readonly annotations: RegExp;
  readonly traits: Traits;
  readonly patches: Patches;
  /**
   * Starts the large lists of `inventory` that do not depend on the Machines, so that they are read side by side. Once
   * it has read a cluster, and never sooner, it tells `onCluster` how to reach that.
   */
  readAhead?(
    reader: Reader,
    namespace: string | undefined,
    onCluster: (access: WorkloadAccess) => void,
  ): Promise<unknown>;
  inventory(request: InventoryRequest): Promise<ManagedCluster[]>;
  /** Just enough of a Machine outside the selection to see which Node it refers to. */
  identify(machine: KubeObject): Pick<Machine, 'providerId' | 'nodeName'>;
  provenanceOf(node: NodeObject): Provenance | undefined;
  /** The finalizers on a Node that are the controller's own. */
  readonly nodeFinalizers: readonly string[];
}

/** Whether a reference names one of this API's Machines, whatever the API calls them. */
export function isMachineRef({ machineKind }: Dialect, ref: ObjectRef): boolean {
  return ref.kind === machineKind.kind && groupOf(ref.apiVersion) === machineKind.group;
}

/** The word for the Machines of these APIs: their own where they agree on one. */
export function machineNoun(dialects: readonly Dialect[]): string {
  const [only = 'Machine', ...others] = new Set(dialects.map(({ machineKind }) => machineKind.kind));
  return others.length === 0 ? only : 'Machine';
}
