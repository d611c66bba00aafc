import type { App, Lease } from '../../model/builtin-objects.ts';
import type { ControllerObjects, ManagedCluster } from '../../model/cluster.ts';
import { groupBy } from '../../model/collections.ts';
import { KINDS } from '../../model/kinds.ts';
import type { Machine } from '../../model/machine.ts';
import type { Mark } from '../../model/node.ts';
import type { KubeObject } from '../../model/object.ts';
import { known, whatWasRead } from '../../model/read.ts';
import type { Query, Reader } from '../../model/reader.ts';

type Where = Omit<Query, 'kind'>;

/** A controller may run where its users cannot look, so not seeing it is no blind spot. */
export async function readController(reader: Reader, lease: Where, deployment: Where): Promise<ControllerObjects> {
  const [leases, deployments] = await Promise.all([
    reader.list<Lease>({ ...lease, kind: KINDS.lease, optional: true }),
    reader.list<App>({ ...deployment, kind: KINDS.deployment, optional: true }),
  ]);
  const uncollected = [leases, deployments].some((list) => !list.read && list.cause === 'uncollected');
  return { leases: whatWasRead(leases), deployments: whatWasRead(deployments), uncollected };
}

/** In a dialect with no Cluster object, the Machines of one namespace are a cluster. */
export function namespaceCluster(
  namespace: string,
  name: string,
  machines: readonly Machine[],
  controller: ControllerObjects,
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
    pools: known([]),
    drainRules: known([]),
    strays: [],
    controller,
    defersToCcm: false,
  };
}

/** The controller's `home` namespace counts even when its last Machine is gone, since that can leave a Node behind. */
export function byNamespace<T extends KubeObject>(
  machines: readonly T[],
  wanted: string | undefined,
  home?: string,
): [string, T[]][] {
  if (machines.length === 0) return home && (wanted ?? home) === home ? [[home, []]] : [];
  return [...groupBy(machines, (machine) => machine.metadata.namespace ?? '')];
}

/** A Node annotation whose value is `namespace/name`. */
export function annotationMark(node: KubeObject, key: string): Mark | undefined {
  const value = node.metadata.annotations?.[key];
  if (!value) return undefined;
  const [machineName, namespace] = value.split('/').reverse();
  return { evidence: `annotation ${key}=${value}`, namespace, machineName };
}
