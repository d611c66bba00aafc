import type { CustomKind } from '../../model/kinds.ts';
import { type Condition, groupOf, type KubeObject } from '../../model/object.ts';
import type { Kept, ObjectOf } from '../../model/shape.ts';
import type * as kinds from './kinds.ts';

export type Reference = Kept<typeof kinds.REFERENCE>;
export interface CapiMachine extends ObjectOf<typeof kinds.MACHINE> {}
export interface CapiCluster extends ObjectOf<typeof kinds.CLUSTER> {}
export interface MachinePool extends ObjectOf<typeof kinds.MACHINE_POOL> {}
export interface MachineDrainRule extends ObjectOf<typeof kinds.DRAIN_RULE> {}
export interface CapiScalable extends ObjectOf<typeof kinds.MACHINE_SET> {}
export interface ProviderObject extends ObjectOf<{ fields: typeof kinds.PROVIDER_FIELDS }> {}

export type WithStatus = KubeObject & { readonly status?: Kept<typeof kinds.COMMON_STATUS> };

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
  const legacy = status?.deprecated?.v1beta1;
  const message = status?.failureMessage || legacy?.failureMessage;
  return message || status?.failureReason || legacy?.failureReason || status?.errorMessage || undefined;
}

export function kindOfReference({ apiVersion = '', apiGroup, kind = '' }: Reference): CustomKind {
  return { group: apiGroup ?? groupOf(apiVersion), kind };
}

export const NO_CLUSTER = 'unknown';

export function clusterNameOf({ spec, metadata }: KubeObject & { readonly spec?: object }): string {
  const named = spec && 'clusterName' in spec && typeof spec.clusterName === 'string' ? spec.clusterName : undefined;
  return named || metadata.labels?.['cluster.x-k8s.io/cluster-name'] || NO_CLUSTER;
}

/** What an owner's Machines are made from. A MachinePool's references lead to the provider's pool instead. */
export function templatesOf({ spec = {} }: CapiScalable | ProviderObject): (Reference | undefined)[] {
  if ('template' in spec) return [spec.template?.spec?.infrastructureRef, spec.template?.spec?.bootstrap?.configRef];
  const { machineTemplate, infrastructureTemplate } = spec as NonNullable<ProviderObject['spec']>;
  const references = [
    machineTemplate?.spec?.infrastructureRef,
    machineTemplate?.infrastructureRef,
    infrastructureTemplate,
  ];
  return [references.find((reference) => reference?.name)];
}

/** `aws` for AWSManagedMachinePool. */
export function providerOfKind(kind: string): string {
  return kind
    .replace(/(?<=.)(Managed|BareMetal|Machine|Cluster|Worker|Controller|ControlPlane|Config).*$/, '')
    .toLowerCase();
}
