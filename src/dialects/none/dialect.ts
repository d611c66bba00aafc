import type { ManagedCluster } from '../../model/cluster.ts';
import type { Dialect } from '../../model/dialect.ts';
import { KINDS } from '../../model/kinds.ts';
import { namespaceCluster } from '../shared/cluster.ts';

/**
 * A cluster without a Machine API. It has Nodes and no Machines, and no controller drains or deletes for it. Nothing
 * installs this dialect, so it is not among `DIALECTS`.
 */
export const noMachineApi: Dialect = {
  name: 'none',
  title: 'no Machine API',
  machineKind: KINDS.node,
  kinds: [],
  annotations: /^$/,
  traits: {
    hasNoMachines: true,
    steps: [],
    sharesClusterWithNodes: true,
    recreatesInstances: false,
    needsExactProviderId: false,
    evictsFinishedPods: true,
    nodeDeletionDeletesMachine: false,
    controllerName: 'the cloud controller manager',
  },
  patches: { reactsToAnnotations: false },
  inventory: async () => [],
  identify: () => ({ providerId: undefined, nodeName: undefined }),
  provenanceOf: () => undefined,
  nodeFinalizers: [],
};

/** Such a cluster has no object and no namespace of its own, so it goes by the name that the user has for it. */
export function clusterOfNodes(id: string): ManagedCluster {
  // An ARN ends in the cluster's name, as the id of any other cluster does.
  const name = id.replace(/.*\//, '');
  const controller = { leases: [], deployments: [], uncollected: false };
  return { ...namespaceCluster('kube-system', name, [], controller), id, defersToCcm: undefined };
}
