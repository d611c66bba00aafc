import type { ScaleDown } from '../../model/dialect.ts';
import type { DeleteOrder } from '../../model/graph.ts';
import type { Condition } from '../../model/object.ts';
import { namesOf, whyLevelByAge } from '../shared/scale-down.ts';
import { GROUP } from './keys.ts';
import { type CapiMachine, type CapiScalable, conditionsOf, failureOf } from './objects.ts';

const DELETE_MACHINE = `${GROUP}/delete-machine`;

/**
 * A MachineSet's order, where `=` is a tie:
 *
 *                    Random                             Oldest, Newest
 *     before v1.7    deleting, annotated = unhealthy    deleting = annotated = unhealthy = extreme age
 *     v1.7, v1.8     deleting, annotated = unhealthy    deleting, annotated, unhealthy
 *     from v1.9      deleting, annotated, unhealthy     deleting, annotated, unhealthy
 *
 * No object tells v1.6 from v1.8, so both are taken for the first row.
 */
export const SCALE_DOWN: ScaleDown = {
  key: DELETE_MACHINE,
  value: 'true',
  whyRival(machine, { set, now, chosenBy }) {
    const { policy = 'Random', isStrict, unhealthy } = set.deleteOrder ?? {};
    if (chosenBy === 'deletion' && (isStrict || policy === 'Random')) return undefined;
    if (DELETE_MACHINE in machine.annotations) return `has the annotation ${DELETE_MACHINE}`;
    if (isStrict) return undefined;
    if (!machine.joined) return 'has no Node';
    return unhealthy?.includes(machine.name) ? 'is unhealthy' : whyLevelByAge(machine, set, now);
  },
};

export function deleteOrderOf(set: CapiScalable, machines: readonly CapiMachine[]): DeleteOrder {
  // v1.9 was also the first to write these conditions.
  const isStrict = set.apiVersion.endsWith('/v1beta2') || conditionsOf(set).current.length > 0;
  return {
    policy: set.spec?.deletion?.order ?? set.spec?.deletePolicy,
    isStrict,
    unhealthy: isStrict ? [] : namesOf(machines.filter(isUnhealthy)),
  };
}

function isUnhealthy(machine: CapiMachine): boolean {
  const isAgainstIt = ({ type, status }: Condition) =>
    (type === 'NodeHealthy' && status !== 'True') || (type === 'HealthCheckSucceeded' && status === 'False');
  return failureOf(machine) !== undefined || conditionsOf(machine).legacy.some(isAgainstIt);
}
