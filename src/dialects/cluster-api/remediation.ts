import { present } from '../../model/collections.ts';
import type { Machine, Remediation } from '../../model/machine.ts';
import { conditionOf, type KubeObject } from '../../model/object.ts';
import { parseTime } from '../../model/time.ts';
import { quote } from '../../model/words.ts';
import { describeExternalFailure, type HealthCheck, remediationBy } from '../shared/health-checks.ts';
import { hasAnnotation } from '../shared/machine.ts';
import { KEYS } from './keys.ts';
import { allConditionsOf, type CapiMachine } from './objects.ts';

/** A health check only marks a Machine. Its owner does the replacing, and can refuse. */
export function remediationOf(
  object: CapiMachine,
  { owner }: Machine,
  checks: readonly HealthCheck[],
  controlPlane: KubeObject | undefined,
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
  const external = conditions.find(
    ({ type, status, reason = '' }) =>
      type.startsWith('External') && status === 'False' && /NotFound|Failed/.test(reason),
  );
  const isMarked = verdict?.status === 'False';
  const isBusy =
    isMarked && owner?.kind === controlPlane?.kind && hasAnnotation(controlPlane, KEYS.remediationInProgress);
  const busy =
    isBusy && `its control plane has the annotation ${KEYS.remediationInProgress} from an earlier remediation`;
  const [blockedBy] = present([
    remediation.blockedBy,
    hasAnnotation(object, KEYS.skipRemediation) && `the Machine has the annotation ${KEYS.skipRemediation}`,
    !owner && 'the Machine has no owner that would replace it',
    refusal && `its owner refuses: ${quote(refusal.message || refusal.reason || '')}`,
    external && describeExternalFailure(external),
    busy,
  ]);
  const unhealthySince = isMarked ? parseTime(verdict.lastTransitionTime) : undefined;
  const advice =
    blockedBy === busy
      ? 'A control plane remediates one Machine at a time. If the Machine in that annotation is gone and has been replaced, remove the annotation.'
      : remediation.advice;
  return { ...remediation, blockedBy, unhealthySince, advice };
}
