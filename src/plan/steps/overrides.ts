import { type Holder, removeFinalizer } from '../../actions/finalizer.ts';
import { removeHook } from '../../actions/machine.ts';
import { isAllowed } from '../../actions/permission.ts';
import { forceDeletePod } from '../../actions/pod.ts';
import { clusterNodeOf } from '../../analysis/cluster-node.ts';
import { podsLeft } from '../../analysis/pods.ts';
import type { Action } from '../../model/action.ts';
import { stateOf } from '../../model/machine.ts';
import { refTo } from '../../model/object.ts';
import { whatWasRead } from '../../model/read.ts';
import type { WriteOptions } from '../../model/request.ts';
import type { MachineSubject } from './world.ts';

export interface Override {
  readonly action: Action;
  readonly condition: string;
}

/**
 * The dangerous writes that `--allow` names, and that a deletion may come to need. They are listed so that the
 * operator sees them beforehand. Each runs only once a finding offers it.
 */
export function overridesAhead(
  { cluster, machine }: MachineSubject,
  { allow }: Pick<WriteOptions, 'allow'>,
): Override[] {
  if (allow.length === 0) return [];
  const host = clusterNodeOf(cluster, machine);
  const pods = whatWasRead(host && podsLeft(host)).flatMap(({ pod, drainBehavior }) =>
    drainBehavior === 'evict' ? pod : [],
  );
  const instance = machine.providerId ?? host?.node.providerId ?? machine.name;
  const removals = (holder: Holder, isInstances: (name: string) => boolean = () => false) =>
    holder.finalizers.map((name) => removeFinalizer(holder, name, isInstances(name) ? instance : undefined));
  const own = machine.finalizers.filter(({ holder }) => holder !== 'controller');
  const finalizers = [
    ...pods.flatMap((pod) =>
      removals({ target: refTo(pod), side: 'workload', finalizers: pod.metadata.finalizers ?? [] }),
    ),
    ...machine.dependents.flatMap((dependent) =>
      removals(
        { target: dependent.ref, side: 'management', finalizers: stateOf(dependent)?.finalizers ?? [] },
        () => dependent.step === 'infrastructure',
      ),
    ),
    ...(host ? removals({ target: host.node.ref, side: 'workload', finalizers: host.node.finalizers }) : []).filter(
      (action) => !cluster.dialect.nodeFinalizers.some((name) => action?.names?.includes(name)),
    ),
    ...removals({ target: machine.ref, side: 'management', finalizers: own.map(({ name }) => name) }, (name) =>
      own.some((finalizer) => finalizer.name === name && finalizer.holder === 'provider'),
    ),
  ];
  const when = (condition: string, actions: readonly (Action | undefined)[]) =>
    actions.flatMap((action) => (action && isAllowed(action, allow) ? { action, condition } : []));
  return [
    ...when('if it outlasts its grace period', pods.map(forceDeletePod)),
    ...when('if the deletion waits for it', [
      ...machine.hooks.map((hook) => removeHook(cluster, machine, hook)),
      ...finalizers,
    ]),
  ];
}
