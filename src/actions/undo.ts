import { isCordonedByPlugin } from '../analysis/maintenance.ts';
import { titleOf } from '../analysis/replacement.ts';
import type { Action } from '../model/action.ts';
import type { Cluster } from '../model/cluster.ts';
import { present } from '../model/collections.ts';
import type { Machine } from '../model/machine.ts';
import type { Node } from '../model/node.ts';
import type { ObjectRef, StringMap } from '../model/object.ts';
import { PLUGIN_NAME, recordKey } from '../model/records.ts';
import { isSilenceKey } from '../model/silence.ts';
import { agree, listOf } from '../model/words.ts';
import { onNode } from './machine.ts';

export function uncordon(node: Node): Action | undefined {
  if (!isCordonedByPlugin(node)) return undefined;
  return {
    action: 'uncordon',
    risk: 'safe',
    ...onNode(node, { metadata: { annotations: { [recordKey('cordoned')]: null } }, spec: { unschedulable: null } }),
    description: `Uncordon Node ${node.name}`,
    undo: 'Cordon the Node again.',
    doneWhen: 'written',
  };
}

/** The switches that skip a drain or a detach, where their value says that this plugin set them. */
export function exclusionsOn({ dialect: { patches } }: Cluster, { annotations }: Machine | Node): string[] {
  return present([patches.skipDrain, patches.skipDetach]).flatMap(({ key }) =>
    annotations[key] === PLUGIN_NAME ? key : [],
  );
}

/** Without the silences, which outlast an undo. */
export function recordKeysIn(annotations: StringMap): string[] {
  return Object.keys(annotations).filter((key) => key.startsWith(`${PLUGIN_NAME}/`) && !isSilenceKey(key));
}

export function removeAnnotations(
  target: ObjectRef,
  side: Action['side'],
  keys: readonly string[],
): Action | undefined {
  if (keys.length === 0) return undefined;
  const annotations = Object.fromEntries(keys.map((key) => [key, null]));
  return {
    action: 'remove-records',
    risk: 'safe',
    target,
    side,
    write: { verb: 'patch', target, patch: { metadata: { annotations } } },
    description: `Remove the ${agree(keys.length, 'annotation', 'annotations')} ${listOf(keys, 4)} from ${titleOf(target)}`,
    undo: 'Nothing to undo.',
    doneWhen: 'written',
  };
}
