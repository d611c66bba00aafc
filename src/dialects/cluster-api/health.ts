import type { Fault } from '../../model/graph.ts';
import type { InPlaceUpdate } from '../../model/machine.ts';
import { conditionOf } from '../../model/object.ts';
import { parseTime } from '../../model/time.ts';
import { describeCondition, faultsIn } from '../shared/complaints.ts';
import { hasAnnotation } from '../shared/machine.ts';
import { KEYS } from './keys.ts';
import { allConditionsOf, type CapiMachine, conditionsOf } from './objects.ts';

/** Those about the Node are left out, since the Node says it better. Others are about being up to date, or remediation. */
const ABOUT_HEALTH = /^(?!Node).*Healthy$|^InfrastructureReady$/;
const ABOUT_THE_NODE = /^Node(Healthy|Ready)$/;

/** What is reported against a Machine that has been running. */
export function faultsOf(object: CapiMachine): { own: Fault[]; ofNode: Fault[] } {
  const { current } = conditionsOf(object);
  const gates = new Set(object.spec?.readinessGates?.map(({ conditionType }) => conditionType));
  const failing = allConditionsOf(object).filter(
    ({ type, status, reason = '', message = '' }) =>
      // A provider that is being throttled says nothing about the instance.
      !/rate.?limit|throttl/i.test(reason + message) &&
      conditionOf(current, type)?.status !== 'True' &&
      (status === 'False' ||
        (status === 'Unknown' && ABOUT_THE_NODE.test(type) && !/ConnectionDown|InspectionFailed/.test(reason))),
  );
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
  return { since, hasFailed: /Failed/.test(updating.reason ?? ''), reported: describeCondition(updating) };
}
