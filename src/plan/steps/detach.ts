import { outOfService } from '../../actions/node.ts';
import { isAllowedFor } from '../../actions/permission.ts';
import { recordDrain } from '../../actions/stages.ts';
import type { ClusterNode } from '../../analysis/cluster-node.ts';
import { appsHeldBy, detachObstacleOf } from '../../analysis/detach-obstacles.ts';
import { drainState } from '../../analysis/progress.ts';
import { type AttachedVolume, detachErrorOf } from '../../analysis/volumes.ts';
import { volumesLeftOn } from '../../analysis/volumes-left.ts';
import type { Action } from '../../model/action.ts';
import { qualifiedName } from '../../model/object.ts';
import { whatWasRead } from '../../model/read.ts';
import type { DrainOptions } from '../../model/request.ts';
import { SECOND } from '../../model/time.ts';
import { count, listOf } from '../../model/words.ts';
import { endsInstanceFirst } from '../preflight/way-out.ts';
import type { Removal } from './goal.ts';
import { stepId } from './journal.ts';
import type { Sequence } from './sequence.ts';
import { type DrainSubject, drainableOf } from './world.ts';

/** Even with `--allow skip-detach`, a healthy Node gets this long to let go of its volumes cleanly. */
const DETACH_GRACE_MS = 30 * SECOND;
const USUAL_DETACH_MS = 10 * SECOND;
/** The point from which the instance may go with volumes attached. */
export const DETACH_SKIPPED = 'detach skipped';

export interface Emptying {
  readonly host: ClusterNode;
  readonly options: Pick<DrainOptions, 'allow'>;
  readonly goal?: Removal;
}

/** The out-of-service taint, where it is proven safe or allowed, and the instance is not ended in its place. */
export function taintFor({ host, options, goal }: Emptying): Action | undefined {
  if (goal && endsInstanceFirst(host, { ...options, intent: goal.type })) return undefined;
  const action = outOfService(host.node, host.cluster);
  return action?.risk !== 'dangerous' || isAllowedFor(host, 'out-of-service', options.allow) ? action : undefined;
}

export function letGoOfDeadNode(sequence: Sequence<DrainSubject>, draining: Emptying): void {
  const milestone = `Node ${draining.host.node.name} declared powered off`;
  sequence.beside(() => sequence.write(taintFor(draining), { milestone }));
}

/** Until a detach is late, what it waits for changes by the second, and is no fault. */
function describeVolume(host: ClusterNode | undefined, volume: AttachedVolume, isLate: boolean): string {
  if (!host || !isLate) return `${volume.name}: ${detachErrorOf(volume) ?? 'attached'}`;
  const { why, advice } = detachObstacleOf(host, volume);
  const down = appsHeldBy(host, [volume]).map(qualifiedName);
  return `${volume.name}: ${why}${down.length > 0 ? `, and ${listOf(down)} is down` : ''}. ${advice}`;
}

/**
 * Waits until the volumes have left the instance, whether or not its Node object is still there. True when they are
 * left attached, as `--allow skip-detach` permits.
 */
export function detachVolumes(sequence: Sequence<DrainSubject>, goal: Removal, host: ClusterNode | undefined): boolean {
  const { options } = goal;
  const { cluster, machine, subject } = sequence.about;
  const memory = sequence.journal.targets.get(subject.uid);
  const left = volumesLeftOn(cluster, drainableOf(sequence.about), memory?.node);
  const volumes = whatWasRead(left);
  const maySkip =
    isAllowedFor({ machine, node: host?.node ?? memory?.node }, 'skip-detach', options.allow) ||
    (host ? endsInstanceFirst(host, { ...options, intent: goal.type }) : sequence.hasReached(DETACH_SKIPPED));
  if (host && volumes.length > 0) letGoOfDeadNode(sequence, { host, options, goal });
  const waitedMs = sequence.openFor(stepId(subject, 'detach'));

  const isHopeless = host?.node.ready !== 'True' || volumes.some(detachErrorOf);
  const isSkipped =
    maySkip &&
    (volumes.length > 0 || !left.read) &&
    (isHopeless || sequence.hasReached(DETACH_SKIPPED) || waitedMs >= DETACH_GRACE_MS);
  const names = listOf(memory?.volumes ?? []);
  if (isSkipped) sequence.reach(DETACH_SKIPPED, { milestone: `${names || 'any volumes'} left attached, as allowed` });
  else {
    sequence.restOn(left);
    sequence.wait('detach', volumes.length > 0 && `${count(volumes.length, 'volume')} left`, {
      items: volumes.map((volume) => describeVolume(host, volume, waitedMs >= USUAL_DETACH_MS)),
    });
    if (names) sequence.reach('detached', { milestone: `volumes detached: ${names}` });
  }
  if (host && !isSkipped && (!sequence.isCurrent || drainState(host) === 'done')) sequence.write(recordDrain(host));
  return isSkipped || (maySkip && !sequence.isCurrent);
}
