import type { Remediation } from '../../model/machine.ts';
import { type Condition, conditionOf, type KubeObject, refTo } from '../../model/object.ts';
import { type LabelSelector, matchesSelector } from '../../model/selector.ts';
import { quote } from '../../model/words.ts';
import { hasAnnotation } from './machine.ts';

/** Cluster API's and OpenShift's have the same shape. */
export interface HealthCheck extends KubeObject {
  readonly spec?: { readonly clusterName?: string; readonly selector?: LabelSelector };
  readonly status?: { readonly conditions?: readonly Condition[] };
}

export function remediationBy(healthChecks: readonly HealthCheck[], machine: KubeObject): Remediation | undefined {
  const remediations = healthChecks
    .filter((check) => check.metadata.namespace === machine.metadata.namespace)
    .filter((check) => matchesSelector(check.spec?.selector ?? {}, machine.metadata.labels))
    .map((check) => ({
      by: `MachineHealthCheck ${check.metadata.name}`,
      ref: refTo(check),
      blockedBy: obstacle(check),
    }));
  return remediations.find((remediation) => !remediation.blockedBy) ?? remediations[0];
}

function obstacle(check: HealthCheck): string | undefined {
  if (hasAnnotation(check, 'cluster.x-k8s.io/paused')) return 'it is paused';
  const allowed = conditionOf(check.status?.conditions, 'RemediationAllowed');
  if (allowed?.status !== 'False') return undefined;
  return `too many Machines are unhealthy${allowed.message ? `: ${quote(allowed.message)}` : ''}`;
}
