import { applicationKey } from '../model/application.ts';
import type { Cluster, Workload } from '../model/cluster.ts';
import { once, present } from '../model/collections.ts';
import { applicationIs } from './applications.ts';

const keysIn = once(({ controller: { deployments, providers = [] } }: Cluster) =>
  once(({ apps }: Workload): ReadonlySet<string> => {
    const uids = new Set(
      [...deployments, ...present(providers.map((one) => one.deployment))].map(({ metadata }) => metadata.uid),
    );
    const controllers = apps.filter(({ metadata }) => metadata.uid && uids.has(metadata.uid));
    const namespaces = new Set(controllers.map(({ metadata }) => metadata.namespace));
    const webhooks = apps.filter(
      ({ metadata }) => namespaces.has(metadata.namespace) && /machine.*webhook/.test(metadata.name),
    );
    return new Set([...controllers, ...webhooks].map((app) => applicationKey(applicationIs(app))));
  }),
);

/** The keys of the applications that manage this cluster's Machines from its own Nodes, and of their webhooks. */
export function machineControllersIn(cluster: Cluster, workload: Workload): ReadonlySet<string> {
  return keysIn(cluster)(workload);
}
