import { present } from '../../model/collections.ts';
import type { Machine, Remediation } from '../../model/machine.ts';
import { conditionOf } from '../../model/object.ts';
import { parseTime } from '../../model/time.ts';
import { quote } from '../../model/words.ts';
import { type HealthCheck, remediationBy } from '../shared/health-checks.ts';
import { hasAnnotation } from '../shared/machine.ts';
import { KEYS } from './keys.ts';
import { allConditionsOf, type CapiMachine } from './objects.ts';

/** A health check only marks a Machine. Its owner does the replacing, and can refuse. */
export function remediationOf(
  object: CapiMachine,
  { owner }: Machine,
  checks: readonly HealthCheck[],
): Remediation | undefined {
  const remediation = remediationBy(checks, object);
  if (!remediation) return undefined;
  const conditions = allConditionsOf(object);
  const verdict = conditionOf(conditions, 'HealthCheckSucceeded');
  // The legacy condition has one reason for every state, and only a refusal has a message.
  const refusal = conditions.find(
    ({ type, status, reason = '', message }) =>
      type === 'OwnerRemediated' &&
      status === 'False' &&
      (/Cannot|Deferred|Failed/.test(reason) ||
        (reason === 'WaitingForRemediation' && message && !/^Waiting for/i.test(message))),
  );
  const [blockedBy] = present([
    remediation.blockedBy,
    hasAnnotation(object, KEYS.skipRemediation) && `the Machine has the annotation ${KEYS.skipRemediation}`,
    !owner && 'the Machine has no owner that would replace it',
    refusal && `its owner holds back: ${quote(refusal.message || refusal.reason || '')}`,
  ]);
  const unhealthySince = verdict?.status === 'False' ? parseTime(verdict.lastTransitionTime) : undefined;
  return { ...remediation, blockedBy, unhealthySince };
}
