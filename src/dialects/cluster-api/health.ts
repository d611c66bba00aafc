import type { InPlaceUpdate, Machine } from '../../model/machine.ts';
import { type Condition, conditionOf, refTo } from '../../model/object.ts';
import { fromCondition } from '../../model/observation.ts';
import { parseTime } from '../../model/time.ts';
import { faultsIn, isFailing, isThrottled, toFault } from '../shared/complaints.ts';
import { hasAnnotation } from '../shared/machine.ts';
import { KEYS } from './keys.ts';
import { allConditionsOf, type CapiMachine, conditionsOf } from './objects.ts';

/** Those about the Node are left out, since the Node says it better. Others are about being up to date, or remediation. */
const ABOUT_HEALTH = /^(?!Node).*Healthy$|^(Infrastructure|BootstrapConfig)Ready$/;
const ABOUT_THE_NODE = /^Node(Healthy|Ready)$/;

/** What is reported against a Machine that has been running. */
export function faultsOf(object: CapiMachine): Machine['faults'] {
  const failing = allConditionsOf(object).filter(
    ({ type, status, reason = '', message = '' }) =>
      status !== 'True' &&
      isFailing({ type, status, message }) &&
      // Unknown is about the controller's connection, unless the Node itself says so.
      (status === 'False' || (ABOUT_THE_NODE.test(type) && !/ConnectionDown|InspectionFailed/.test(reason))) &&
      !isThrottled(reason + message) &&
      conditionOf(conditionsOf(object).current, type)?.status !== 'True',
  );
  const gatesOf = (isNegative: boolean) =>
    (object.spec?.readinessGates ?? []).flatMap(({ conditionType, polarity }) =>
      (polarity === 'Negative') === isNegative ? conditionType : [],
    );
  const [gates, negativeGates] = [gatesOf(false), gatesOf(true)];
  // A gate of negative polarity is well while it is False.
  const raised = allConditionsOf(object).filter(
    ({ type, status }) => status === 'True' && negativeGates.includes(type),
  );
  if (failing.length + raised.length === 0) return undefined;
  const isOwn = ({ type }: Condition) =>
    (ABOUT_HEALTH.test(type) || gates.includes(type)) && !negativeGates.includes(type);
  const ref = refTo(object);
  return {
    own: [...faultsIn(ref, failing.filter(isOwn)), ...raised.map((gate) => toFault(ref, gate))],
    ofNode: faultsIn(
      ref,
      failing.filter(({ type }) => ABOUT_THE_NODE.test(type)),
    ),
  };
}

export function updateOf(object: CapiMachine): InPlaceUpdate | undefined {
  const updating = conditionOf(allConditionsOf(object), 'Updating');
  const since = parseTime(updating?.lastTransitionTime);
  if (updating?.status !== 'True' || !since) return undefined;
  if (!hasAnnotation(object, KEYS.updateInProgress) && !updating.reason?.startsWith('InPlace')) return undefined;
  const hasFailed = /Failed/.test(updating.reason ?? '');
  return { since, hasFailed, reported: fromCondition(refTo(object), updating), by: 'the extension that updates it' };
}
