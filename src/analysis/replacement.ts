import type { Cluster } from '../model/cluster.ts';
import { leastBy } from '../model/collections.ts';
import type { Owner } from '../model/graph.ts';
import type { Machine } from '../model/machine.ts';
import { type ObjectRef } from '../model/object.ts';
import { agree, listOf } from '../model/words.ts';
import { controllerOutage } from './leases.ts';
import { controlPlaneOf, ownersOf, setsOf } from './owners.ts';
import { controllerNameOf, outageFor, type ProviderOutage } from './providers.ts';

export function titleOf({ kind, name }: Pick<ObjectRef, 'kind' | 'name'>): string {
  return `${kind} ${name}`;
}

/** `A x and B y do not exist` */
export function absenceOf(missing: readonly ObjectRef[]): string {
  return `${listOf(missing.map(titleOf))} ${agree(missing.length, 'does', 'do')} not exist`;
}

const isDown = ({ provider }: ProviderOutage) => `${controllerNameOf(provider)} is not running`;

/** Why an owner's controller takes no step at all. */
function standstillOf(cluster: Cluster, { ref, pause, missing }: Owner): string | undefined {
  const outage = outageFor(cluster, ref);
  if (outage) return `the controller of ${titleOf(ref)}, ${controllerNameOf(outage.provider)}, is not running`;
  if (pause?.stops === 'everything') return `${titleOf(ref)} is paused: ${pause.reason}`;
  return missing.length > 0 ? `${titleOf(ref)} cannot be reconciled, since ${absenceOf(missing)}` : undefined;
}

/** Why the control plane's controller cannot do its part in a deletion, such as removing the etcd member. A clause. */
export function controlPlaneObstacle(cluster: Cluster): string | undefined {
  const controlPlane = controlPlaneOf(cluster);
  return controlPlane && standstillOf(cluster, controlPlane);
}

/** What an outdated set loses is replaced in its deployment's current one. */
function creatorAmong(cluster: Cluster, [set, deployment]: readonly Owner[]): Owner | undefined {
  if (!set?.isOutdated || !deployment) return set;
  const current = setsOf(cluster, deployment).filter(({ isOutdated }) => !isOutdated);
  // An old set that is empty may lack the mark.
  return current.find(({ desired }) => desired) ?? leastBy(current, ({ createdAt }) => -createdAt) ?? deployment;
}

/** Why the Machine's owner would not create another now. A clause. Undefined also for a Machine without an owner. */
export function whyNoReplacement(cluster: Cluster, machine: Machine): string | undefined {
  if (!machine.owner) return undefined;
  if (cluster.lifecycle === 'deleting') return 'its Cluster is being deleted';
  if (cluster.paused) return 'its Cluster is paused';
  if (controllerOutage(cluster, cluster.now)) return `${cluster.dialect.traits.controllerName} is not running`;
  const owners = ownersOf(cluster, machine);
  const owner = creatorAmong(cluster, owners);
  const deleting = owners.find(({ deletingSince }) => deletingSince !== undefined);
  if (deleting) return `${titleOf(deleting.ref)} is being deleted`;
  if (!owner) return undefined;
  const outage = outageFor(cluster, ...owner.needs);
  // A control plane that waits for an unhealthy member goes on once that is deleted.
  const hold = owner.role === 'control-plane' && owner.hold?.isOnControlPlane ? undefined : owner.hold;
  return (
    standstillOf(cluster, owner) ??
    (outage && isDown(outage)) ??
    (hold && `${titleOf(owner.ref)} is blocked: ${hold.reason}`)
  );
}
