import type { Node } from '../../model/node.ts';
import type { PlanStep } from '../../model/plan.ts';
import { SECOND } from '../../model/time.ts';
import type { Sequence } from './sequence.ts';

/** A kubelet renews its Lease every 10 seconds. */
const STILL_MS = 25 * SECOND;

/**
 * A Lease can look expired because a clock is wrong. `Ready=Unknown` is the node controller's word that it does not
 * move, by one clock alone. Without that word, or once it has been seen to move, this run watches it itself.
 */
export function waitForNoHeartbeat(sequence: Sequence, node: Node, details: Partial<PlanStep> = {}): void {
  const { world, journal } = sequence;
  const lease = journal.leases.get(node.ref.uid);
  const isSilent = (node.ready === 'Unknown' && !lease?.moved) || (lease && world.now >= lease.since + STILL_MS);
  sequence.wait('heartbeat', !isSilent && `checking that the Lease of Node ${node.name} is not renewed`, details);
}
