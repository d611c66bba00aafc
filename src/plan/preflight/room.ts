import { type ClusterNode, isClosed, isFinished, isTerminating, podsLeft } from '../../analysis/pods.ts';
import { type Amounts, covers, minus, requestsOf } from '../../analysis/resources.ts';
import { vacanciesOf } from '../../analysis/vacancies.ts';
import type { Pod } from '../../model/builtin-objects.ts';
import type { Cluster } from '../../model/cluster.ts';
import type { Node } from '../../model/node.ts';
import { controllerOf } from '../../model/object.ts';
import { whatWasRead } from '../../model/read.ts';

/** A cluster as it would be once some Nodes are gone. */
interface Forecast {
  /** By name, in the order in which they go. */
  readonly gone: Set<string>;
  /** Only the Nodes that have been given pods. */
  readonly filled: Map<Node, { readonly free: Amounts; readonly arrivals: readonly Pod[] }>;
}

/**
 * The pods whose replacements would fit on no other Node, once the `earlier` Machines of a batch are gone and their
 * pods are placed. A forecast: an autoscaler may add a Node.
 */
export function podsWithoutRoom(host: ClusterNode, pods: readonly Pod[], earlier: readonly ClusterNode[] = []): Pod[] {
  const { gone, filled } = forecastAfter(
    host.cluster,
    earlier.filter(({ cluster, node }) => cluster.id === host.cluster.id && node.name !== host.node.name),
  );
  return takeAway({ gone: new Set(gone), filled: new Map(filled) }, host, pods);
}

const lastForecast = new WeakMap<Cluster, Forecast>();

/** A batch asks about each Machine in turn, so the last answer is carried on where it can be. */
function forecastAfter(cluster: Cluster, hosts: readonly ClusterNode[]): Forecast {
  const last = lastForecast.get(cluster);
  const isContinued = last && [...last.gone].every((name, index) => name === hosts[index]?.node.name);
  const forecast: Forecast = isContinued ? last : { gone: new Set(), filled: new Map() };
  lastForecast.set(cluster, forecast);
  for (const host of hosts.slice(forecast.gone.size)) takeAway(forecast, host, podsThatMove(host));
  return forecast;
}

function podsThatMove(host: ClusterNode): Pod[] {
  return whatWasRead(podsLeft(host))
    .flatMap(({ pod, drainBehavior }) => (drainBehavior === 'evict' ? pod : []))
    .filter((pod) => controllerOf(pod) && !isFinished(pod) && !isTerminating(pod));
}

/** Takes the Node out of the forecast, and returns the pods that find no place: its own, and those that came to it. */
function takeAway(
  { gone, filled }: Forecast,
  { cluster, workload, node: leaving }: ClusterNode,
  pods: readonly Pod[],
): Pod[] {
  const vacancies = vacanciesOf(workload);
  const freeOn = (node: Node) => filled.get(node)?.free ?? vacancies.freeOn(node);
  const isOpen = (node: Node) =>
    !gone.has(node.name) && !isClosed(cluster, node) && !cluster.links.machineOf(node)?.deletion;
  const arrivalsOn = (node: Node) => filled.get(node)?.arrivals ?? [];
  gone.add(leaving.name);
  return [...arrivalsOn(leaving), ...pods].filter((pod) => {
    const requests = requestsOf(pod);
    const target = vacancies.find(pod, requests, (node) => isOpen(node) && covers(freeOn(node), requests));
    if (target) filled.set(target, { free: minus(freeOn(target), requests), arrivals: [...arrivalsOn(target), pod] });
    return !target;
  });
}
