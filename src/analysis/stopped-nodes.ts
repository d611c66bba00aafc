import type { Pod } from '../model/builtin-objects.ts';
import type { Workload } from '../model/cluster.ts';
import { hasTaint, NODE_KEYS, type Node } from '../model/node.ts';
import { nodeGroupOf } from '../model/node-group.ts';
import { controllerOf } from '../model/object.ts';
import { whatWasRead } from '../model/read.ts';
import { MINUTE } from '../model/time.ts';
import { SCALE_DOWN_TAINT } from './drainers/scale-down.ts';
import { isFinished, podsOn } from './pods.ts';
import { attachedVolumes } from './volumes.ts';

/** Nodes that are not Ready because somebody wants it so. */

/** A cloud takes minutes to end an instance, and only then is its Node deleted. */
const TERMINATION_MS = 20 * MINUTE;

/** It has a pod that should run elsewhere, or a volume. */
export function holdsWork(workload: Workload, node: Node): boolean {
  const isMovable = (pod: Pod) => !isFinished(pod) && !['DaemonSet', 'Node'].includes(controllerOf(pod)?.kind ?? '');
  const volumes = [...node.volumesAttached, ...whatWasRead(attachedVolumes(workload, node))];
  return volumes.length > 0 || whatWasRead(podsOn(workload, node)).some(isMovable);
}

/** As far as the Node alone shows, its platform has stopped it, and keeps it to start it again. */
export function looksParked(node: Node): boolean {
  return (
    node.ready === 'Unknown' &&
    nodeGroupOf(node)?.platform.parksNodes !== undefined &&
    (hasTaint(node, NODE_KEYS.ccmShutdown) || hasTaint(node, SCALE_DOWN_TAINT))
  );
}

/** A platform empties a Node before it stops it. One that still holds work has stopped for another reason. */
export function isParked(workload: Workload, node: Node): boolean {
  return looksParked(node) && !holdsWork(workload, node);
}

/** Until when an unready Node that the autoscaler has emptied may take to go. */
export function leavesBy(workload: Workload, node: Node): number | undefined {
  return hasTaint(node, SCALE_DOWN_TAINT) && !holdsWork(workload, node) ? node.readySince + TERMINATION_MS : undefined;
}
