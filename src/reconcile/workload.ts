import { OperatorError, usageError } from '../model/errors.ts';
import type { Request } from '../model/request.ts';
import { listOf } from '../model/words.ts';
import { LiveClusters } from '../sources/live/live-source.ts';
import { flagsTarget, managementTarget } from '../sources/live/targets.ts';
import { runKubectl } from '../sources/live/workload-kubectl.ts';
import type { ConnectionOptions } from '../sources/source.ts';
import { takeInventory } from './observe/inventory.ts';
import { requireScope, scopeOf } from './scope.ts';

/** Runs kubectl against the API server that holds a cluster's Nodes, and resolves to its exit code. */
export async function runInWorkload(
  connection: ConnectionOptions,
  request: Request,
  name: string,
  args: readonly string[],
): Promise<number> {
  const target = flagsTarget(connection) ?? (await targetOf(connection, request, name));
  return runKubectl(target, args);
}

async function targetOf(connection: ConnectionOptions, { selection }: Request, name: string) {
  const source = new LiveClusters(connection);
  try {
    const [namespace] = name.includes('/') ? name.split('/') : [scopeOf(source, selection).namespace];
    const scope = { namespace, dialect: selection.dialect, clusterNames: [name] };
    const inventory = await takeInventory(source, scope);
    requireScope(source, inventory, scope);
    const [cluster, ...others] = inventory.clusters;
    if (!cluster) throw new OperatorError(`No cluster "${name}" was found.`, { hint: inventory.blindSpots[0]?.reason });
    if (others.length > 0) {
      throw usageError(
        `"${name}" is ambiguous: ${listOf(inventory.clusters.map(({ id }) => id))}.`,
        'Pick one with -n.',
      );
    }
    if (cluster.dialect.traits.sharesClusterWithNodes) return managementTarget(connection);
    if (!cluster.kubeconfig) {
      throw new OperatorError(`${cluster.dialect.title} keeps no kubeconfig for ${cluster.id}.`, {
        hint: 'Pass --workload-kubeconfig.',
      });
    }
    const target = await source.targetIn(cluster.kubeconfig);
    if (!target.read) throw new OperatorError(`Cannot reach ${cluster.id}: ${target.reason}`);
    return target.value;
  } finally {
    source.close();
  }
}
