import type { Cluster, ManagedCluster } from '../model/cluster.ts';
import { present } from '../model/collections.ts';
import type { Provider } from '../model/graph.ts';
import { conditionOf, qualifiedName, refTo } from '../model/object.ts';
import { parseTime } from '../model/time.ts';
import { leaseOutage, type Outage } from './leases.ts';

export interface ProviderOutage extends Outage {
  readonly provider: Provider;
}

/** A Lease does not say whose it is. So it takes all of them to overrule what the Deployment says. */
function outageOf(provider: Provider, now: number): ProviderOutage | undefined {
  const { deployment, leases } = provider;
  if (!deployment?.status || (deployment.status.availableReplicas ?? deployment.status.readyReplicas)) {
    const outage = leaseOutage(leases, now);
    return outage && { ...outage, provider };
  }
  const [stale] = present(leases.map((lease) => leaseOutage([lease], now))).sort((a, b) => b.since - a.since);
  if (leases.length > 0 && !stale) return undefined;
  const { metadata, spec, status } = deployment;
  const changedAt = parseTime(conditionOf(status.conditions, 'Available')?.lastTransitionTime);
  return {
    provider,
    since: Math.min(
      changedAt ?? stale?.since ?? parseTime(metadata.creationTimestamp) ?? 0,
      // A Deployment can notice long after the last Lease has run out.
      leaseOutage(leases, now)?.since ?? Number.POSITIVE_INFINITY,
    ),
    subject: refTo(deployment),
    evidence: [
      `Deployment ${qualifiedName(metadata)} has 0 of ${spec?.replicas ?? 1} replicas available`,
      ...(stale?.evidence ?? []),
    ],
  };
}

export function providerOutages({ controller }: ManagedCluster, now: number): ProviderOutage[] {
  return present((controller.providers ?? []).map((provider) => outageOf(provider, now)));
}

/** The outage of a provider that reconciles one of these objects. */
export function outageFor(cluster: Cluster, ...refs: readonly { readonly kind: string }[]): ProviderOutage | undefined {
  return providerOutages(cluster, cluster.now).find(({ provider }) =>
    refs.some(({ kind }) => provider.kinds.includes(kind)),
  );
}

/** The name of its Deployment, which is what an operator looks for. */
export function controllerNameOf({ name, deployment }: Provider): string {
  return deployment?.metadata.name ?? `the ${name}`;
}
