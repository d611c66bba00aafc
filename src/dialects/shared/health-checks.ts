import { CONDITION, CONDITIONS, LABEL_SELECTOR } from '../../model/common-shapes.ts';
import type { Remediation } from '../../model/machine.ts';
import { type Condition, conditionOf, type KubeObject, refTo } from '../../model/object.ts';
import { matchesSelector } from '../../model/selector.ts';
import { type Kept, number, type ObjectOf, text } from '../../model/shape.ts';
import { parseDuration, SECOND } from '../../model/time.ts';
import { quote } from '../../model/words.ts';
import { hasAnnotation } from './machine.ts';

const PAUSED = 'cluster.x-k8s.io/paused';
const NODE_CONDITION = { type: text, status: CONDITION.status, timeout: text, timeoutSeconds: number };

/** Cluster API's and OpenShift's have the same shape. */
export const HEALTH_CHECK_FIELDS = {
  spec: {
    clusterName: text,
    selector: LABEL_SELECTOR,
    unhealthyConditions: [NODE_CONDITION],
    checks: {
      unhealthyNodeConditions: [NODE_CONDITION],
      unhealthyMachineConditions: [{ type: text }],
    },
  },
  status: { conditions: CONDITIONS },
};

export interface HealthCheck extends ObjectOf<{ fields: typeof HEALTH_CHECK_FIELDS }> {}

export function remediationBy(healthChecks: readonly HealthCheck[], machine: KubeObject): Remediation | undefined {
  const selecting = healthChecks
    .filter((check) => check.metadata.namespace === machine.metadata.namespace)
    .filter((check) => matchesSelector(check.spec?.selector ?? {}, machine.metadata.labels));
  const check = selecting.find((one) => !obstacle(one)) ?? selecting[0];
  if (!check) return undefined;
  // It acts on the listed pairs only: Ready=Unknown does not cover Ready=False.
  const listed = selecting.flatMap(
    ({ spec }) => spec?.checks?.unhealthyNodeConditions ?? spec?.unhealthyConditions ?? [],
  );
  const goesByMachine = selecting.some(({ spec }) => spec?.checks?.unhealthyMachineConditions?.length);
  return {
    by: `MachineHealthCheck ${check.metadata.name}`,
    ref: refTo(check),
    pausedWith: PAUSED,
    ...obstacle(check),
    actsOnReady: goesByMachine ? undefined : new Map(listed.filter(({ type }) => type === 'Ready').map(withTimeout)),
  };
}

function withTimeout({ status, timeout = '', timeoutSeconds }: Kept<typeof NODE_CONDITION>) {
  return [status, timeoutSeconds === undefined ? parseDuration(timeout) : timeoutSeconds * SECOND] as const;
}

export function describeExternalFailure({ message, reason }: Condition): string {
  return `its external remediation cannot start: ${quote(message || reason || '')}`;
}

function obstacle(check: HealthCheck): Pick<Remediation, 'blockedBy' | 'advice'> | undefined {
  if (hasAnnotation(check, PAUSED)) {
    const advice = `Unless an upgrade is under way, remove the annotation ${PAUSED} from the health check.`;
    return { blockedBy: 'it is paused', advice };
  }
  const template = conditionOf(check.status?.conditions, 'ExternalRemediationTemplateAvailable');
  if (template?.status === 'False') return { blockedBy: describeExternalFailure(template) };
  const allowed = conditionOf(check.status?.conditions, 'RemediationAllowed');
  if (allowed?.status !== 'False') return undefined;
  return {
    blockedBy: `too many Machines are unhealthy${allowed.message ? `: ${quote(allowed.message)}` : ''}`,
    advice: 'Look for a cause that the unhealthy Machines share, then replace them one at a time.',
  };
}
