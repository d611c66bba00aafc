import type { Address } from '../../model/builtin-objects.ts';
import type { CustomKind } from '../../model/kinds.ts';
import { type Condition, groupOf, type KubeObject } from '../../model/object.ts';
import type { LabelSelector } from '../../model/selector.ts';

/** Each type has the fields of both v1beta1 and v1beta2. */

export interface Reference {
  readonly apiVersion?: string;
  readonly apiGroup?: string;
  readonly kind?: string;
  readonly name?: string;
}

interface FailureFields {
  readonly failureReason?: string;
  readonly failureMessage?: string;
}

interface CommonStatus extends FailureFields {
  readonly conditions?: readonly Condition[];
  readonly v1beta2?: { readonly conditions?: readonly Condition[] };
  readonly deprecated?: { readonly v1beta1?: FailureFields & { readonly conditions?: readonly Condition[] } };
}

export interface CapiMachine extends KubeObject {
  readonly spec?: {
    readonly clusterName?: string;
    readonly providerID?: string;
    readonly infrastructureRef?: Reference;
    readonly bootstrap?: { readonly configRef?: Reference; readonly dataSecretName?: string };
    readonly nodeDrainTimeout?: string;
    readonly nodeVolumeDetachTimeout?: string;
    readonly deletion?: { readonly nodeDrainTimeoutSeconds?: number; readonly nodeVolumeDetachTimeoutSeconds?: number };
  };
  readonly status?: CommonStatus & {
    readonly phase?: string;
    readonly lastUpdated?: string;
    readonly nodeRef?: { readonly name?: string };
    readonly addresses?: readonly Address[];
    readonly infrastructureReady?: boolean;
    readonly initialization?: { readonly infrastructureProvisioned?: boolean };
    readonly deletion?: {
      readonly nodeDrainStartTime?: string;
      readonly waitForNodeVolumeDetachStartTime?: string;
      readonly waitForPreTerminateHookStartTime?: string;
    };
  };
}

export interface CapiCluster extends KubeObject {
  readonly spec?: {
    readonly paused?: boolean;
    readonly controlPlaneRef?: Reference;
    readonly infrastructureRef?: Reference;
  };
  readonly status?: CommonStatus & {
    readonly controlPlaneReady?: boolean;
    readonly initialization?: { readonly controlPlaneInitialized?: boolean };
  };
}

/** The contract's fields of an infrastructure, bootstrap or control plane object. */
export interface ProviderObject extends KubeObject {
  readonly spec?: { readonly providerID?: string };
  readonly status?: CommonStatus & {
    readonly addresses?: readonly Address[];
    readonly externalManagedControlPlane?: boolean;
  };
}

export interface MachinePool extends KubeObject {
  readonly spec?: { readonly clusterName?: string; readonly providerIDList?: readonly string[] };
  readonly status?: { readonly nodeRefs?: readonly { readonly name: string }[] };
}

export interface MachineDrainRule extends KubeObject {
  readonly spec?: {
    readonly drain?: { readonly behavior?: 'Drain' | 'Skip' | 'WaitCompleted'; readonly order?: number };
    readonly machines?: readonly { readonly selector?: LabelSelector; readonly clusterSelector?: LabelSelector }[];
    readonly pods?: readonly { readonly selector?: LabelSelector; readonly namespaceSelector?: LabelSelector }[];
  };
}

export interface AddressClaim extends KubeObject {
  readonly spec?: { readonly poolRef?: Reference };
  readonly status?: CommonStatus & { readonly addressRef?: { readonly name?: string } };
}

type WithStatus = KubeObject & { readonly status?: CommonStatus };

/** `status.conditions` is the legacy set in v1beta1 and the new one in v1beta2; each keeps the other aside. */
export function conditionsOf({ apiVersion, status }: WithStatus) {
  return apiVersion.endsWith('/v1beta2')
    ? { current: status?.conditions ?? [], legacy: status?.deprecated?.v1beta1?.conditions ?? [] }
    : { current: status?.v1beta2?.conditions ?? [], legacy: status?.conditions ?? [] };
}

/** A provider's API version says nothing about which style it writes. */
export function allConditionsOf({ status }: WithStatus): Condition[] {
  return [
    ...(status?.conditions ?? []),
    ...(status?.v1beta2?.conditions ?? []),
    ...(status?.deprecated?.v1beta1?.conditions ?? []),
  ];
}

export function failureOf({ status }: WithStatus): string | undefined {
  const fields = { ...status?.deprecated?.v1beta1, ...status };
  return fields.failureMessage || fields.failureReason;
}

export function kindOfReference({ apiVersion = '', apiGroup, kind = '' }: Reference): CustomKind {
  return { group: apiGroup ?? groupOf(apiVersion), kind };
}

export function clusterNameOf({ spec, metadata }: KubeObject & { readonly spec?: object }): string {
  const named = spec && 'clusterName' in spec && typeof spec.clusterName === 'string' ? spec.clusterName : undefined;
  return named || metadata.labels?.['cluster.x-k8s.io/cluster-name'] || 'unknown';
}
