import type { App, Lease } from '../../model/builtin-objects.ts';
import type { ControllerObjects, ManagedCluster } from '../../model/cluster.ts';
import { groupBy } from '../../model/collections.ts';
import type { Owner, Provider } from '../../model/graph.ts';
import { KINDS } from '../../model/kinds.ts';
import type { Machine } from '../../model/machine.ts';
import type { Provenance } from '../../model/node.ts';
import type { KubeObject } from '../../model/object.ts';
import { known, type Read, whatWasRead } from '../../model/read.ts';
import type { Query, Reader } from '../../model/reader.ts';

type Where = Omit<Query, 'kind'>;

/** One whose spec a dump has dropped would look long expired. */
export function recordedLeases(leases: Read<readonly Lease[]>): Lease[] {
  return whatWasRead(leases).filter(({ spec }) => spec);
}

/** A controller may run where its users cannot look, so not seeing it is no blind spot. */
export async function readController(reader: Reader, lease: Where, deployment: Where): Promise<ControllerObjects> {
  const need = { optional: true, neededFor: "the controller's health" } as const;
  const [leases, deployments] = await Promise.all([
    reader.list<Lease>({ ...lease, kind: KINDS.lease, ...need }),
    reader.list<App>({ ...deployment, kind: KINDS.deployment, ...need }),
  ]);
  const uncollected = [leases, deployments].some((list) => !list.read && list.cause === 'uncollected');
  return { leases: recordedLeases(leases), deployments: whatWasRead(deployments), uncollected };
}

/** In a dialect with no Cluster object, the Machines of one namespace are a cluster. */
export function namespaceCluster(
  namespace: string,
  name: string,
  machines: readonly Machine[],
  controller: ControllerObjects,
  owners: readonly Owner[] = [],
): ManagedCluster {
  return {
    id: `${namespace}/${name}`,
    namespace,
    name,
    ref: { apiVersion: 'v1', kind: 'Namespace', name: namespace },
    lifecycle: 'running',
    paused: false,
    kubeconfig: undefined,
    machines,
    owners,
    pools: known([]),
    drainRules: known([]),
    strays: [],
    controller,
    defersToCcm: false,
  };
}

export interface Tenant<T> {
  readonly namespace: string;
  readonly machines: readonly T[];
  readonly owners: readonly Owner[];
}

/** The controller's `home` namespace counts even when its last Machine is gone, since that can leave a Node behind. */
export function byNamespace<T extends KubeObject>(
  machines: readonly T[],
  owners: readonly Owner[],
  wanted: string | undefined,
  home?: string,
): Tenant<T>[] {
  const machinesIn = groupBy(machines, ({ metadata }) => metadata.namespace ?? '');
  const ownersIn = groupBy(owners, ({ ref }) => ref.namespace ?? '');
  const namespaces = new Set([...machinesIn.keys(), ...ownersIn.keys()]);
  if (machines.length === 0 && home && (wanted ?? home) === home) namespaces.add(home);
  return [...namespaces].map((namespace) => ({
    namespace,
    machines: machinesIn.get(namespace) ?? [],
    owners: ownersIn.get(namespace) ?? [],
  }));
}

/** A Node annotation whose value is `namespace/name`. */
export function annotatedProvenance(node: KubeObject, key: string): Provenance | undefined {
  const value = node.metadata.annotations?.[key];
  if (!value) return undefined;
  const [machineName, namespace] = value.split('/').reverse();
  return { evidence: `annotation ${key}=${value}`, namespace, machineName };
}

/** The controller of the owners, where that holds a Lease of its own. */
export function ownerController(leases: readonly Lease[], ...kinds: readonly { readonly kind: string }[]): Provider[] {
  return leases.length === 0
    ? []
    : [{ name: 'MachineSet controller', kinds: kinds.map(({ kind }) => kind), deployment: undefined, leases }];
}
