import type { CONDITION, METADATA, SPEC_WRITE } from './common-shapes.ts';
import type { Kept } from './shape.ts';

export type StringMap = Readonly<Record<string, string>>;

export type OwnerReference = Kept<typeof METADATA.ownerReferences>[number];

export interface ObjectMeta extends Kept<typeof METADATA> {
  /** Only of the kinds that declare it. */
  readonly managedFields?: readonly Kept<typeof SPEC_WRITE>[];
}

export interface KubeObject {
  readonly apiVersion: string;
  readonly kind: string;
  readonly metadata: ObjectMeta;
}

export interface Condition extends Kept<typeof CONDITION> {}

/** Names one object. `uid` and `resourceVersion` pin the very state that was read. */
export interface ObjectRef {
  readonly apiVersion: string;
  readonly kind: string;
  readonly namespace?: string | undefined;
  readonly name: string;
  readonly uid?: string | undefined;
  readonly resourceVersion?: string | undefined;
}

export function refTo({ apiVersion, kind, metadata }: KubeObject): ObjectRef {
  const { namespace, name, uid, resourceVersion } = metadata;
  return { apiVersion, kind, namespace, name, uid, resourceVersion };
}

export function groupOf(apiVersion: string): string {
  const slash = apiVersion.indexOf('/');
  return slash < 0 ? '' : apiVersion.slice(0, slash);
}

export function qualifiedName(ref: { readonly namespace?: string | undefined; readonly name: string }): string {
  return ref.namespace ? `${ref.namespace}/${ref.name}` : ref.name;
}

/** As kubectl takes it: `machinedeployment/md-0`. */
export function typedName({ kind, name }: Pick<ObjectRef, 'kind' | 'name'>): string {
  return `${kind.toLowerCase()}/${name}`;
}

/** Identifies an object within one cluster, whichever API version it was read in. */
export function keyOf(ref: ObjectRef): string {
  return `${groupOf(ref.apiVersion)}/${ref.kind}/${qualifiedName(ref)}`;
}

export function controllerOf(object: KubeObject): OwnerReference | undefined {
  return object.metadata.ownerReferences?.find((owner) => owner.controller);
}

export function conditionOf<C extends Condition>(conditions: readonly C[] | undefined, type: string): C | undefined {
  return conditions?.find((condition) => condition.type === type);
}
