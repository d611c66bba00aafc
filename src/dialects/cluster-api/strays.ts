import type { StrayInfrastructure } from '../../model/cluster.ts';
import { qualifiedName, refTo } from '../../model/object.ts';
import { parseTime } from '../../model/time.ts';
import { deletingSince, hasAnnotation } from '../shared/machine.ts';
import { KEYS } from './keys.ts';
import { complaintsOf } from './machine.ts';
import type { CapiMachine, ProviderObject } from './objects.ts';
import type { Related } from './related.ts';

/** Infrastructure machines that no Machine refers to. Those of a pool, or in a move, have other keepers. */
export function unreferenced(machines: readonly CapiMachine[], { infrastructure }: Related): ProviderObject[] {
  const key = (kind: string | undefined, namespace: string | undefined, name = '') =>
    `${kind}/${qualifiedName({ namespace, name })}`;
  const referenced = new Set(
    machines.map(({ metadata, spec }) =>
      key(spec?.infrastructureRef?.kind, metadata.namespace, spec?.infrastructureRef?.name),
    ),
  );
  // A dump may have dropped a Machine's reference.
  const silent = new Set(
    machines.filter(({ spec }) => !spec?.infrastructureRef).map(({ metadata }) => qualifiedName(metadata)),
  );
  return infrastructure.all.filter((object) => {
    const { namespace, name, ownerReferences: owners = [] } = object.metadata;
    if (referenced.has(key(object.kind, namespace, name))) return false;
    if (
      [name, ...owners.map((owner) => owner.name)].some((one) => silent.has(qualifiedName({ namespace, name: one })))
    ) {
      return false;
    }
    if (hasAnnotation(object, KEYS.deleteForMove) || hasAnnotation(object, KEYS.paused)) return false;
    if (owners.some((owner) => owner.kind.endsWith('Pool'))) return false;
    // One that never had a Machine is a leftover template copy, unless an instance came of it.
    return owners.some((owner) => owner.kind === 'Machine') || Boolean(object.spec?.providerID);
  });
}

export function toStray(object: ProviderObject, related: Related): StrayInfrastructure {
  return {
    ref: refTo(object),
    annotations: object.metadata.annotations ?? {},
    ownerName: object.metadata.ownerReferences?.find((owner) => owner.kind === 'Machine')?.name,
    providerId: object.spec?.providerID || undefined,
    since: deletingSince(object) ?? parseTime(object.metadata.creationTimestamp) ?? 0,
    deleting: deletingSince(object) !== undefined,
    complaints: complaintsOf(object, related),
  };
}
