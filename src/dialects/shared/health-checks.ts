import { CONDITION, CONDITIONS, LABEL_SELECTOR } from '../../model/common-shapes.ts';
import type { Remediation } from '../../model/machine.ts';
import { conditionOf, type KubeObject, refTo } from '../../model/object.ts';
import { matchesSelector } from '../../model/selector.ts';
import { number, type ObjectOf, text } from '../../model/shape.ts';
import { quote } from '../../model/words.ts';
import { hasAnnotation } from './machine.ts';

/** Cluster API's and OpenShift's have the same shape. */
export const HEALTH_CHECK_FIELDS = {
  spec: {
    clusterName: text,
    selector: LABEL_SELECTOR,
    unhealthyConditions: [{ type: text, status: CONDITION.status, timeout: text }],
    nodeStartupTimeout: text,
    checks: {
      unhealthyNodeConditions: [{ type: text, status: CONDITION.status, timeoutSeconds: number }],
      nodeStartupTimeoutSeconds: number,
    },
  },
  status: { conditions: CONDITIONS },
};

export interface HealthCheck extends ObjectOf<{ fields: typeof HEALTH_CHECK_FIELDS }> {}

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
