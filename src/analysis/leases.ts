import type { Lease } from '../model/builtin-objects.ts';
import type { ManagedCluster, Workload } from '../model/cluster.ts';
import type { Node } from '../model/node.ts';
import { conditionOf, type ObjectRef, qualifiedName, refTo } from '../model/object.ts';
import { formatTime, latest, MINUTE, parseTime, SECOND } from '../model/time.ts';

const DEFAULT_LEASE_SECONDS = 40;
/** How long the node controller gives a new kubelet to report. */
const STARTUP_GRACE_MS = MINUTE;

/** `renewTime` is by the holder's clock. The API server's own record of the write corrects a holder that runs slow. */
function renewedAt({ spec, metadata }: Lease, trustServerRecord = true): number {
  const written = trustServerRecord ? (metadata.managedFields ?? []).map(({ time }) => parseTime(time)) : [];
  return latest(parseTime(spec?.renewTime ?? metadata.creationTimestamp) ?? 0, ...written);
}

function durationMs(lease: Lease): number {
  return (lease.spec?.leaseDurationSeconds ?? DEFAULT_LEASE_SECONDS) * SECOND;
}

/** Safety rule 3. A Lease that could not be read counts as fresh. */
export function heartbeats(workload: Workload, node: Node): boolean {
  const lease = workload.nodeLeases.get(node.name);
  if (!lease?.read) return true;
  const isReady = node.ready === 'True';
  if (!lease.value) return isReady || (!node.ready && workload.now < node.createdAt + STARTUP_GRACE_MS);
  // The node controller times renewals by its own clock, so a Node that it calls unready has no skew to excuse.
  return workload.now <= renewedAt(lease.value, isReady) + durationMs(lease.value);
}

export interface Outage {
  readonly since: number;
  readonly subject: ObjectRef;
  readonly evidence: readonly string[];
}

/** Undefined while any of the Leases is fresh, and when there is none to judge by. */
export function leaseOutage(leases: readonly Lease[], now: number): Outage | undefined {
  const expiry = (lease: Lease) => renewedAt(lease, false) + durationMs(lease);
  const [newest] = leases.toSorted((a, b) => expiry(b) - expiry(a));
  if (!newest || now <= expiry(newest)) return undefined;
  const renewal = formatTime(renewedAt(newest, false));
  return {
    since: expiry(newest),
    subject: refTo(newest),
    evidence: [`Lease ${qualifiedName(newest.metadata)} was last renewed at ${renewal}`],
  };
}

/** A fresh Lease outweighs a Deployment: the controller may run somewhere else. */
export function controllerOutage(
  { controller: { leases, deployments } }: ManagedCluster,
  now: number,
): Outage | undefined {
  const [deployment] = deployments;
  const isUnavailable = deployment && deployments.every(({ status }) => !status?.availableReplicas);
  const evidence = isUnavailable
    ? [`Deployment ${qualifiedName(deployment.metadata)} has 0 of ${deployment.spec?.replicas ?? 1} replicas available`]
    : [];
  if (leases.length > 0) {
    const outage = leaseOutage(leases, now);
    return outage && { ...outage, evidence: [...outage.evidence, ...evidence] };
  }
  if (!isUnavailable) return undefined;
  const changedAt = conditionOf(deployment.status?.conditions, 'Available')?.lastTransitionTime;
  return {
    since: parseTime(changedAt ?? deployment.metadata.creationTimestamp) ?? 0,
    subject: refTo(deployment),
    evidence,
  };
}
