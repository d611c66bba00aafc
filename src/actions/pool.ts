import { machinesOf } from '../analysis/owners.ts';
import { CALLED_OFF, isLoweredFor, isOutgoing, recordOn, shortUid } from '../analysis/pool-change.ts';
import { titleOf } from '../analysis/replacement.ts';
import type { Action } from '../model/action.ts';
import type { Cluster } from '../model/cluster.ts';
import type { Owner } from '../model/graph.ts';
import type { Machine } from '../model/machine.ts';
import { typedName } from '../model/object.ts';
import { type Records, readRecord, recordKey, writeRecord } from '../model/records.ts';
import { formatTime, SECOND } from '../model/time.ts';
import { count, listOf } from '../model/words.ts';
import type { MergePatch } from '../model/write.ts';
import { onMachine } from './machine.ts';

/** The writes of `replace` and `delete --shrink`. A size and the record of it always change in one patch. */

export function onOwner({ ref }: Owner, patch: MergePatch) {
  return {
    target: ref,
    side: 'management',
    write: { verb: 'patch', target: ref, patch },
    doneWhen: 'written',
  } as const;
}

export function recordOutgoing(machine: Machine, { at }: Records['pool']): Action | undefined {
  if (isOutgoing(machine, { at })) return undefined;
  return {
    action: 'record-pool',
    risk: 'safe',
    ...onMachine(machine, { metadata: { annotations: writeRecord('outgoing', { at }) } }),
    description: `Record on ${titleOf(machine.ref)} that it is to go, so that a rerun tells it from its successor`,
    undo: `Remove the annotation ${recordKey('outgoing')}.`,
    doneWhen: 'written',
  };
}

/** A control plane replaces the Machines that were created before this. */
export function rolloutTime(machines: readonly Machine[]): number {
  return Math.max(...machines.map(({ createdAt }) => createdAt)) + SECOND;
}

export function beginChange(
  cluster: Cluster,
  owner: Owner,
  record: Records['pool'],
  machines: readonly Machine[],
): Action | undefined {
  const { method } = record;
  if (recordOn(owner)?.at === record.at) return undefined;
  const [title, metadata] = [titleOf(owner.ref), { annotations: writeRecord('pool', record) }];
  if (method === 'surge') {
    return {
      action: 'scale',
      risk: 'disruptive',
      ...onOwner(owner, { metadata, spec: { replicas: Number(record.replicas) } }),
      description: `Raise ${title} from ${record.size} to ${record.replicas}`,
      undo: `kubectl machine undo ${typedName(owner.ref)}`,
    };
  }
  const rollout =
    method === 'rollout' && cluster.dialect.patches.rollOut?.(owner.ref, formatTime(rolloutTime(machines)));
  return {
    action: rollout ? 'roll-out' : 'record-pool',
    risk: rollout ? 'disruptive' : 'safe',
    ...onOwner(owner, { ...rollout, metadata }),
    description: rollout ? `Have ${title} replace its members, one at a time` : `Record on ${title} what is under way`,
    undo: rollout
      ? `kubectl machine undo ${typedName(owner.ref)} stops it after the step that is under way.`
      : `Remove the annotation ${recordKey('pool')}.`,
  };
}

export function lowerSize(
  cluster: Cluster,
  owner: Owner,
  record: Records['pool'],
  machine: Machine,
): Action | undefined {
  if (isLoweredFor(record, machine.ref)) return undefined;
  const replicas = Number(record.replicas) - 1;
  const lowered = [...machinesOf(cluster, owner).filter(({ ref }) => isLoweredFor(record, ref)), machine];
  const next = { ...record, replicas: String(replicas), lowered: lowered.map(({ ref }) => shortUid(ref)).join() };
  return {
    action: 'scale',
    risk: 'disruptive',
    ...onOwner(owner, { metadata: { annotations: writeRecord('pool', next) }, spec: { replicas } }),
    names: [machine.name],
    description: `Lower the size of ${titleOf(owner.ref)} by one, for ${machine.name}`,
    undo: 'Raise it again, which creates a new Machine.',
  };
}

export function restoreSize(owner: Owner, { size }: Records['pool'], victims: readonly Machine[]): Action {
  const names = victims.map(({ name }) => name);
  const effect = names.length > 0 ? `, which deletes ${listOf(names)}, with no Node yet` : '';
  return {
    action: 'scale',
    risk: 'disruptive',
    ...onOwner(owner, { metadata: { annotations: { [recordKey('pool')]: null } }, spec: { replicas: Number(size) } }),
    names: [names.join()],
    description: `Lower ${titleOf(owner.ref)} from ${owner.desired} back to ${size}${effect}`,
    undo: 'Raise it again.',
  };
}

/** Keeps the size to go back to, so that `doctor` goes on reporting it. Every Machine beyond that size is then extra. */
export function callOffChange(owner: Owner, record: Records['pool']): Action | undefined {
  if (record.method === CALLED_OFF) return undefined;
  const next = { ...record, method: CALLED_OFF, others: record.size };
  return {
    action: 'record-pool',
    risk: 'safe',
    ...onOwner(owner, { metadata: { annotations: writeRecord('pool', next) } }),
    description: `Record on ${titleOf(owner.ref)} that the replace is called off, and that it had ${count(Number(record.size), 'replica')}`,
    undo: `Remove the annotation ${recordKey('pool')}.`,
  };
}

/** `rest` says what the control plane still finishes. The record stays until it has. */
export function stopRollout(
  { dialect }: Cluster,
  owner: Owner,
  record: Records['pool'],
  rest: string | undefined,
): Action {
  const patch = dialect.patches.rollOut?.(owner.ref, record.rolloutBefore ?? null);
  const annotations = writeRecord('pool', { ...record, method: CALLED_OFF });
  return {
    action: 'stop-rollout',
    risk: 'safe',
    ...onOwner(owner, { ...patch, metadata: { annotations } }),
    description: `Stop the rollout of ${titleOf(owner.ref)}${rest ? `, but for one step: ${rest}` : ''}`,
    undo: 'Run the replace again.',
  };
}

export function preferMachine({ dialect }: Cluster, machine: Machine): Action | undefined {
  const { key, value } = dialect.patches.scaleDownFirst ?? {};
  if (!key || !value || (machine.annotations[key] === value && readRecord('preferred', machine.annotations))) {
    return undefined;
  }
  const annotations = { [key]: value, ...writeRecord('preferred', { before: machine.annotations[key] ?? '' }) };
  return {
    action: 'prefer-machine',
    risk: 'safe',
    ...onMachine(machine, { metadata: { annotations } }),
    description: `Annotate ${titleOf(machine.ref)} as the one to go when its owner's size is lowered`,
    undo: `Remove the annotation ${key}.`,
    doneWhen: 'written',
  };
}

export function unpreferMachine({ dialect }: Cluster, machine: Machine): Action | undefined {
  const [key, record] = [dialect.patches.scaleDownFirst?.key, readRecord('preferred', machine.annotations)];
  if (!key || !record || machine.deletion) return undefined;
  return {
    action: 'remove-records',
    risk: 'safe',
    ...onMachine(machine, {
      metadata: { annotations: { [key]: record.before || null, [recordKey('preferred')]: null } },
    }),
    names: [key],
    description: `Take back the annotation ${key} of ${titleOf(machine.ref)}`,
    undo: 'Nothing to undo.',
    doneWhen: 'written',
  };
}

/** A deployment copies its annotations to its sets, and not every controller takes them off again. */
export function endChange(owner: Owner): Action {
  return {
    action: 'remove-records',
    risk: 'safe',
    ...onOwner(owner, { metadata: { annotations: { [recordKey('pool')]: null } } }),
    description: `Remove this plugin's record from ${titleOf(owner.ref)}`,
    undo: 'Nothing to undo.',
  };
}
