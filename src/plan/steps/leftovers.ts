import { deleteNode, doubtsAboutDeleting } from '../../actions/node.ts';
import { isAllowed } from '../../actions/permission.ts';
import { deleteLateNode } from '../../actions/stages.ts';
import { heartbeats } from '../../analysis/leases.ts';
import { workloadOf } from '../../model/cluster.ts';
import { NOT_ASKED } from '../../model/named-reads.ts';
import type { Node } from '../../model/node.ts';
import { compareProviderIds } from '../../model/provider-id.ts';
import { whatWasRead } from '../../model/read.ts';
import { readRecord } from '../../model/records.ts';
import { freeVolumes, mayOutliveInstance } from './free-volumes.ts';
import type { Removal, Target } from './goal.ts';
import { waitForNoHeartbeat } from './heartbeat.ts';
import { applied, stepId } from './journal.ts';
import type { TargetMemory } from './memory.ts';
import type { Sequence } from './sequence.ts';
import { findCluster } from './world.ts';

/** The point at which a run gives up on a cluster that does not answer. It then exits 4. */
export const NODE_UNCHECKED = 'node unchecked';

export const GONE = 'gone';

/** After the Machine is gone: waits until nothing of it is left, and deletes a Node that the controller leaves. */
export function removeLeftovers(sequence: Sequence, goal: Removal, target: Target): void {
  removeObjects(sequence, goal, target);
  freeVolumes(sequence, goal, target);
}

function removeObjects(sequence: Sequence, goal: Removal, target: Target): void {
  const { world, journal, about } = sequence;
  const memory = journal.targets.get(target.subject.uid) ?? target.memory;
  const leftovers = world.leftovers.get(target.subject.uid);
  const partOf = stepId(about.subject, 'leftover');
  const nodes = whatWasRead(leftovers?.nodes).filter((node) => isLeftBy(target, memory, node));
  if (!sequence.isCurrent) return previewNodeDeletion(sequence, goal, target, nodes[0] ?? memory.node, partOf);

  if (target.shown && !sequence.hasReached(GONE)) {
    const needsExplaining = !memory.wasDeleting && applied(journal, about.subject, 'delete-machine').length === 0;
    const depth = needsExplaining || goal.type === 'drain' ? 'cluster' : 'machines';
    sequence.refuse(world.depth !== 'machines' && needsExplaining && whyItVanished(sequence, target, memory), {
      depth,
    });
    const { kind, name } = target.subject;
    sequence.refuse(goal.type === 'drain' && `${kind} ${name} was deleted during the drain.`, { depth });
    sequence.reach(GONE, { depth, milestone: `${kind} gone` });
  }
  sequence.restOn(leftovers?.dependents ?? NOT_ASKED);
  const [dependent] = whatWasRead(leftovers?.dependents);
  sequence.wait('leftovers', dependent && `${dependent.kind} ${dependent.name} is still there`);
  if (leftovers?.nodes.read === false) sequence.reach(NODE_UNCHECKED, { reason: leftovers.nodes.reason });
  for (const node of nodes) removeNode(sequence, goal, target, node, partOf);
}

function isLeftBy({ subject }: Target, { providerId }: TargetMemory, node: Node): boolean {
  if (readRecord('deleting', node.annotations)?.machineUid === subject.uid) return true;
  return Boolean(providerId && node.providerId && compareProviderIds(providerId, node.providerId) !== 'different');
}

function previewNodeDeletion(
  sequence: Sequence,
  { options }: Removal,
  target: Target,
  node: Node | undefined,
  partOf: string,
) {
  const condition = 'if the controller leaves it';
  if (!node) {
    const { shown, memory } = target;
    const mayJoin = shown?.machine?.expectsNode && !shown.machine.joined;
    const late = mayJoin && memory.providerId ? deleteLateNode(target.subject, memory.providerId) : undefined;
    return sequence
      .with({ ...sequence.about, cluster: shown?.cluster })
      .write(late, { partOf, condition: 'if one registers late' });
  }
  const isForced = isAllowed({ action: 'delete-node', names: [node.name] }, options.allow);
  const doubts = isForced ? ['its volumes, if any are left, are detached by force'] : [];
  const cluster = findCluster(sequence.world, target.cluster);
  sequence.with({ ...sequence.about, cluster }).write(deleteNode(node, doubts), { partOf, condition });
}

/** Undefined when somebody else has simply deleted it. */
function whyItVanished({ world }: Sequence, { cluster: key, subject, shown }: Target, memory: TargetMemory) {
  const cluster = findCluster(world, key);
  if (cluster?.machines.some(({ name }) => name === subject.name)) {
    return `${subject.kind} ${subject.name} was deleted and created again since the plan was shown. The new one was left alone.`;
  }
  const hadCluster = shown?.cluster.ref.kind === 'Cluster' && shown.cluster.lifecycle === 'running';
  const isMoved = memory.wasPaused || cluster?.paused || (hadCluster && (cluster?.lifecycle ?? 'gone') === 'gone');
  return (
    isMoved &&
    `Machine ${subject.name} was not deleted: it seems to have been moved to another management cluster, with its Cluster. Run the command there to go on.`
  );
}

function removeNode(outer: Sequence, goal: Removal, target: Target, { name, ref }: Node, partOf: string): void {
  const { world } = outer;
  const depth = 'cluster';
  if (world.depth === 'machines') return outer.reach(`node ${ref.uid}`, { depth });
  const cluster = findCluster(world, target.cluster);
  const workload = cluster && workloadOf(cluster);
  if (!cluster && world.machinesRead) {
    return outer.refuse(
      `Node ${name} is left, and no Machine is left to show that this is the right cluster. Check that its instance is gone before you delete it.`,
      { depth },
    );
  }
  if (!cluster || !workload) return outer.wait('read', 'the Nodes cannot be read', { depth });
  const node = workload.nodes.find((candidate) => candidate.ref.uid === ref.uid);
  const heir = node && cluster.links.machineOf(node);
  if (!node || (heir && cluster.links.of(heir)?.relation === 'own')) return;

  // That it carries this Machine's provider ID shows both where it came from, and that this is the right cluster.
  const sequence = outer.with({ ...outer.about, cluster: { ...cluster, links: { ...cluster.links, anchored: true } } });
  const wait = (reason: string | false) => sequence.wait('leftovers', reason, { depth });
  wait(node.deletingSince !== undefined && `Node ${name} is held by its finalizers`);
  wait((heartbeats(workload, node) || node.ready === 'True') && `the Lease of Node ${name} has yet to run out`);
  wait(
    !(cluster.links.settled && workload.attachments.read) &&
      `${world.blindSpots[0]?.resource ?? 'the cluster'} cannot be read`,
  );
  waitForNoHeartbeat(sequence, node, { depth });
  const provenance = { evidence: `the provider ID of ${target.subject.kind} ${target.subject.name}` };
  const action = deleteNode(
    node,
    doubtsAboutDeleting(cluster, workload, { ...node, provenance }, mayOutliveInstance(goal, target)),
  );
  const isRefused = action?.risk === 'dangerous' && !isAllowed(action, goal.options.allow);
  sequence.refuse(
    isRefused && `Node ${name} is left: ${action.canLose}. Pass --allow delete-node to delete it anyway.`,
    { depth },
  );
  sequence.write(action, { partOf, depth, milestone: `Node ${name} deleted` });
}
