import type { InPlaceUpdate, Machine } from '../../model/machine.ts';
import { conditionOf } from '../../model/object.ts';
import { parseTime } from '../../model/time.ts';
import { describeCondition, faultsIn, isFailing, isThrottled } from '../shared/complaints.ts';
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
  if (failing.length === 0) return undefined;
  const gates = new Set(object.spec?.readinessGates?.map(({ conditionType }) => conditionType));
  return {
    own: faultsIn(failing.filter(({ type }) => ABOUT_HEALTH.test(type) || gates.has(type))),
    ofNode: faultsIn(failing.filter(({ type }) => ABOUT_THE_NODE.test(type))),
  };
}

export function updateOf(object: CapiMachine): InPlaceUpdate | undefined {
  const updating = conditionOf(allConditionsOf(object), 'Updating');
  const since = parseTime(updating?.lastTransitionTime);
  if (updating?.status !== 'True' || !since) return undefined;
  if (!hasAnnotation(object, KEYS.updateInProgress) && !updating.reason?.startsWith('InPlace')) return undefined;
  const hasFailed = /Failed/.test(updating.reason ?? '');
  return { since, hasFailed, reported: describeCondition(updating), by: 'the extension that updates it' };
}
