import type { Action } from '../model/action.ts';
import type { ObjectRef } from '../model/object.ts';

export interface Holder {
  readonly target: ObjectRef;
  readonly side: Action['side'];
  readonly finalizers: readonly string[];
}

/** `instance` is the provider ID that the finalizer is the last record of. One that guards etcd is never offered. */
export function removeFinalizer(
  { target, side, finalizers }: Holder,
  name: string,
  instance?: string,
): Action | undefined {
  if (/etcd/i.test(name)) return undefined;
  return {
    action: 'remove-finalizer',
    risk: 'dangerous',
    target,
    side,
    names: [name],
    needsInstanceGone: instance,
    description: `Remove the finalizer ${name} from ${target.kind} ${target.name}`,
    canLose: instance
      ? `the last record of instance ${instance}: if it still exists, it runs and is billed unseen`
      : "whatever the finalizer's owner had yet to clean up",
    undo: 'Cannot be undone.',
    write: { verb: 'patch', target, patch: { metadata: { finalizers: finalizers.filter((other) => other !== name) } } },
    doneWhen: finalizers.length === 1 ? 'target-gone' : 'written',
  };
}
