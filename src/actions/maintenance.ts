import { type Holdable, holdRecordOf, isSet, type Maintenance } from '../analysis/maintenance.ts';
import { titleOf } from '../analysis/replacement.ts';
import type { Action } from '../model/action.ts';
import type { Cluster } from '../model/cluster.ts';
import type { Node } from '../model/node.ts';
import { recordKey, writeRecord } from '../model/records.ts';
import { formatTime } from '../model/time.ts';
import { quote } from '../model/words.ts';
import { onNode } from './machine.ts';

/** A switch and the record of what it replaced always change in one patch. */
function onSwitch({ object: { ref }, on, key }: Holdable, annotations: Record<string, string | null>) {
  return {
    target: ref,
    side: on === 'machine' ? 'management' : 'workload',
    write: { verb: 'patch', target: ref, patch: { metadata: { annotations } } },
    names: [key],
    doneWhen: 'written',
  } as const;
}

/** One that somebody else has set is theirs, and gets no record. */
export function holdOff(cluster: Cluster, toggle: Holdable): Action | undefined {
  if (isSet(toggle)) return undefined;
  const { object, against, title, key, value } = toggle;
  const record = writeRecord(`held-${against}`, { at: formatTime(cluster.now), before: object.annotations[key] });
  return {
    action: 'hold-off',
    risk: 'safe',
    ...onSwitch(toggle, { [key]: value, ...record }),
    description: `Hold off ${title}, with the annotation ${key} on ${titleOf(object.ref)}`,
    undo: 'kubectl machine undo restores the annotation as it was.',
  };
}

/** `danger` says why the Machine may then be removed at once. A clause. */
export function liftHold(toggle: Holdable, danger: string | undefined): Action {
  const { object, against, title, key } = toggle;
  const before = holdRecordOf(toggle)?.before;
  return {
    action: 'lift-hold',
    risk: danger ? 'disruptive' : 'safe',
    ...onSwitch(toggle, { [key]: typeof before === 'string' ? before : null, [recordKey(`held-${against}`)]: null }),
    description: `Stop holding off ${title} for ${titleOf(object.ref)}${danger ? `, which may then be replaced: ${danger}` : ''}`,
    undo: 'Drain it again.',
  };
}

export function recordMaintenance(node: Node, { reason = '', until }: Maintenance): Action | undefined {
  const annotations = writeRecord('maintenance', { reason, until: until === undefined ? '' : formatTime(until) });
  if (annotations[recordKey('maintenance')] === node.annotations[recordKey('maintenance')]) return undefined;
  return {
    action: 'record-maintenance',
    risk: 'safe',
    ...onNode(node, { metadata: { annotations } }),
    description: `Record that Node ${node.name} is in maintenance${until === undefined ? '' : ` until ${formatTime(until)}`}${reason && `: ${quote(reason)}`}`,
    undo: 'kubectl machine undo ends it.',
    doneWhen: 'written',
  };
}
