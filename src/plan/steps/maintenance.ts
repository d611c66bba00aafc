import { holdOff, liftHold, recordMaintenance } from '../../actions/maintenance.ts';
import { holdsOn, maintenanceOn } from '../../analysis/maintenance.ts';
import { nodeOf } from '../../model/cluster.ts';
import type { Node } from '../../model/node.ts';
import { switchesFor } from '../preflight/maintenance-items.ts';
import type { Removal } from './goal.ts';
import type { Sequence } from './sequence.ts';
import { type DrainSubject, drainableOf } from './world.ts';

/** Ahead of the cordon, so that the Node is never empty and unprotected. */
export function holdOffRemoval(sequence: Sequence<DrainSubject>, { type }: Removal): void {
  const { cluster } = sequence.about;
  for (const toggle of switchesFor(cluster, drainableOf(sequence.about), type)) {
    sequence.write(holdOff(cluster, toggle));
  }
}

/** `--for` counts from the plan, so that every look of one run asks for the same end. */
export function announceMaintenance(sequence: Sequence<DrainSubject>, goal: Removal, node: Node): void {
  const { reason, forMs } = goal.options;
  if (reason === undefined && forMs === undefined) return;
  const { cluster } =
    goal.targets.find(({ subject }) => subject.uid === sequence.about.subject.uid)?.shown ?? sequence.about;
  const earlier = maintenanceOn(node);
  const until = forMs === undefined ? earlier?.until : cluster.now + forMs;
  sequence.write(recordMaintenance(node, { reason: reason ?? earlier?.reason, until }));
}

export function liftHolds(sequence: Sequence<DrainSubject>): void {
  const { cluster, machine } = sequence.about;
  const subject = drainableOf(sequence.about);
  const node = nodeOf(cluster, subject);
  const trouble = node?.ready === 'True' ? undefined : `its Node is ${node ? 'not Ready' : 'gone, or was not read'}`;
  for (const toggle of holdsOn(cluster, subject)) {
    sequence.write(liftHold(toggle, toggle.against === 'remediation' && machine?.remediation ? trouble : undefined));
  }
}
