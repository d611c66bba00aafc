import type { Finalizer, Machine, MachineEvent } from '../../model/machine.ts';
import { controllerOf, type KubeObject, refTo } from '../../model/object.ts';
import type { ObjectOf } from '../../model/shape.ts';
import { parseTime } from '../../model/time.ts';
import type { MACHINE_FIELDS } from './kinds.ts';

export interface MachineObject extends ObjectOf<{ fields: typeof MACHINE_FIELDS }> {}

/** What every Machine API says alike, and "nothing to report" for the rest. Each dialect overrides what it knows. */
export function plainMachine(
  object: MachineObject,
  events: readonly MachineEvent[],
  holderOf: (finalizer: string) => Finalizer['holder'],
): Machine {
  const { metadata, spec, status } = object;
  const owner = controllerOf(object);
  return {
    ref: refTo(object),
    name: metadata.name,
    labels: metadata.labels ?? {},
    annotations: metadata.annotations ?? {},
    createdAt: parseTime(metadata.creationTimestamp) ?? 0,
    phase: 'Pending',
    role: 'worker',
    expectsNode: true,
    owner: owner && owner.kind !== 'Cluster' ? { kind: owner.kind, name: owner.name } : undefined,
    providerId: spec?.providerID || undefined,
    addresses: status?.addresses ?? [],
    nodeName: status?.nodeRef?.name,
    joined: status?.nodeRef?.name !== undefined,
    nodeTroubleSince: undefined,
    provisionedAt: undefined,
    complaints: [],
    // An instance's ID is recorded by a controller, which would have written a status too.
    isIncomplete: status === undefined ? spec === undefined || Boolean(spec.providerID) : false,
    failure: undefined,
    instanceGone: false,
    pause: undefined,
    hooks: [],
    finalizers: (metadata.finalizers ?? []).map((name) => ({ name, holder: holderOf(name) })),
    dependents: [],
    missingDependencies: [],
    skipsDrain: false,
    skipsDetach: true,
    remediation: undefined,
    events,
    deletion: undefined,
    // Listed so that every Machine has one layout, which makes copying it several times faster.
    version: undefined,
    isUpToDate: undefined,
    bootstrappedAt: undefined,
    reconfiguredAt: undefined,
    faults: undefined,
    update: undefined,
    parts: undefined,
    forcesAfterMs: undefined,
  };
}

/** Most switches are on when their key is present, whatever its value. */
export function hasAnnotation(object: KubeObject | undefined, key: string): boolean {
  return object?.metadata.annotations?.[key] !== undefined;
}

export function deletingSince(object: KubeObject | undefined): number | undefined {
  return parseTime(object?.metadata.deletionTimestamp);
}
