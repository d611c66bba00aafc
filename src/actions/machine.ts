import type { Action } from '../model/action.ts';
import type { Cluster } from '../model/cluster.ts';
import type { SkipSwitch } from '../model/dialect.ts';
import { type Hook, hasPreDrainHooks, hooksAt, type Machine } from '../model/machine.ts';
import type { Node } from '../model/node.ts';
import { readRecord, recordKey, writeRecord } from '../model/records.ts';
import { DESTROYS_ATTACHED_DISKS } from '../model/vendors.ts';
import type { MergePatch } from '../model/write.ts';

/** Each returns undefined where the dialect has no such thing, or the action is never offered. */

export function onMachine({ ref }: Machine, patch: MergePatch) {
  return { target: ref, side: 'management', write: { verb: 'patch', target: ref, patch } } as const;
}

export function onNode({ ref }: Node, patch: MergePatch) {
  return { target: ref, side: 'workload', write: { verb: 'patch', target: ref, patch } } as const;
}

/** `wait` names what the controller should have noticed. */
export function resync(cluster: Cluster, machine: Machine, wait: string): Action | undefined {
  if (!cluster.dialect.patches.reactsToAnnotations) return undefined;
  const annotations = writeRecord('resync', { at: new Date(cluster.now).toISOString(), wait });
  return {
    action: 'resync',
    risk: 'safe',
    ...onMachine(machine, { metadata: { annotations } }),
    names: [wait],
    description: `Make the controller look at Machine ${machine.name} again`,
    undo: `Nothing to undo: it only sets the annotation ${recordKey('resync')}.`,
    doneWhen: 'machine-moves-on',
  };
}

/** One resync a wait: a controller that ignored the first will ignore the second. */
export function resyncOnce(cluster: Cluster, machine: Machine, wait: string): Action | undefined {
  return readRecord('resync', machine.annotations)?.wait === wait ? undefined : resync(cluster, machine, wait);
}

export function markDrained({ dialect: { patches } }: Cluster, machine: Machine): Action | undefined {
  const { skipDrain, skipDetach } = patches;
  if (!skipDrain || !skipDetach || !machine.deletion || (machine.skipsDrain && machine.skipsDetach)) return undefined;
  const annotations = { [skipDrain.key]: skipDrain.value, [skipDetach.key]: skipDetach.value };
  return {
    action: 'mark-drained',
    risk: 'safe',
    ...onMachine(machine, { metadata: { annotations } }),
    description: `Tell the controller that Machine ${machine.name} is drained and detached`,
    undo: `Remove the annotations ${skipDrain.key} and ${skipDetach.key}.`,
    doneWhen: 'machine-moves-on',
  };
}

export function releaseGuard({ dialect }: Cluster, machine: Machine, guard: Hook): Action | undefined {
  const removal = dialect.patches.removeHook?.(machine, guard);
  if (!removal) return undefined;
  const annotations = { ...removal.metadata?.annotations, [recordKey('guarded')]: null };
  return {
    action: 'release-guard',
    risk: 'safe',
    ...onMachine(machine, { ...removal, metadata: { annotations } }),
    description: `Remove this plugin's pre-terminate hook from Machine ${machine.name}`,
    undo: machine.deletion ? 'Cannot be undone: the controller goes on to delete the instance.' : 'Nothing to undo.',
    doneWhen: 'written',
  };
}

export function removeHook({ dialect }: Cluster, machine: Machine, hook: Hook): Action | undefined {
  const patch = hook.purpose === 'etcd' ? undefined : dialect.patches.removeHook?.(machine, hook);
  if (!patch) return undefined;
  const isLast = hooksAt(machine, hook.step).length === 1;
  return {
    action: 'remove-hook',
    risk: 'dangerous',
    ...onMachine(machine, patch),
    names: [hook.name, hook.key],
    description: `Remove the hook ${hook.name} from Machine ${machine.name}`,
    canLose:
      hook.purpose === 'guard'
        ? 'the instance is deleted with the pods and volumes that are left, which can lose writes or destroy the disks'
        : `whatever ${hook.owner ?? 'its owner'} had yet to do, such as moving or backing up data`,
    undo: 'Cannot be undone: the controller goes on at once.',
    doneWhen: isLast ? 'machine-moves-on' : 'written',
  };
}

function flip(toggle: SkipSwitch | undefined, machine: Machine, node: Node | undefined) {
  if (!toggle) return undefined;
  const patch = { metadata: { [toggle.field]: { [toggle.key]: toggle.value } } };
  const write = toggle.on === 'machine' ? onMachine(machine, patch) : node && onNode(node, patch);
  const undo = `Remove ${toggle.key} from the ${toggle.on === 'machine' ? 'Machine' : 'Node'}, unless the controller has gone on.`;
  return write && ({ ...write, risk: 'dangerous', undo, doneWhen: 'machine-moves-on' } as const);
}

/** Never with pre-drain hooks: OpenShift then skips those too, etcd's included. */
export function skipDrain({ dialect }: Cluster, machine: Machine, node: Node | undefined): Action | undefined {
  if (!machine.deletion || machine.skipsDrain || hasPreDrainHooks(machine)) return undefined;
  const toggle = dialect.patches.skipDrain;
  const flipped = flip(toggle, machine, node);
  return (
    flipped && {
      ...flipped,
      action: 'skip-drain',
      names: [machine.name],
      description: `Let the controller delete Machine ${machine.name} without draining it`,
      canLose: toggle?.caveat ?? 'the pods that are left die with the instance, in spite of PodDisruptionBudgets',
    }
  );
}

export function skipDetach({ dialect }: Cluster, machine: Machine): Action | undefined {
  const flipped =
    machine.deletion && !machine.skipsDetach ? flip(dialect.patches.skipDetach, machine, undefined) : undefined;
  return (
    flipped && {
      ...flipped,
      action: 'skip-detach',
      names: [machine.name],
      description: `Let the controller delete Machine ${machine.name} with volumes attached`,
      canLose: `writes that are not flushed yet; on ${DESTROYS_ATTACHED_DISKS} the disks can be destroyed with the VM`,
    }
  );
}
