import type { NodeObject } from '../../model/builtin-objects.ts';
import { type BlindSpot, workloadOf } from '../../model/cluster.ts';
import { KINDS } from '../../model/kinds.ts';
import { isAbsent } from '../../model/named-reads.ts';
import { type Node, toNode } from '../../model/node.ts';
import type { ObjectRef } from '../../model/object.ts';
import { known, type Read } from '../../model/read.ts';
import type { Reader, WorkloadAccess } from '../../model/reader.ts';
import { readRecord } from '../../model/records.ts';
import { deleteNode, doubtsAboutDeleting } from '../../policy/actions/node.ts';
import { heartbeats } from '../../policy/leases.ts';
import { isAllowed } from '../../policy/plan.ts';
import { compareProviderIds } from '../../policy/provider-id.ts';
import { Stopped } from '../deadline.ts';
import { execute, type Intent } from '../execute/executor.ts';
import { type Run, selectionFor } from '../execute/run.ts';
import { verify, waitUntilGone } from '../execute/verify.ts';
import { readAgain } from '../execute/written.ts';
import type { Survey } from '../survey.ts';
import type { Remains } from './remains.ts';

function isLeftBy({ machine, providerId }: Remains, node: Node): boolean {
  if (readRecord('deleting', node.annotations)?.machineUid === machine.uid) return true;
  return Boolean(providerId && node.providerId && compareProviderIds(providerId, node.providerId) !== 'different');
}

/** Waits until nothing of a Machine is left. Resolves to a blind spot when its Nodes cannot be checked. */
export async function sweep(run: Run, remains: Remains): Promise<BlindSpot | undefined> {
  const { machine, cluster, nodesAt } = remains;
  for (const dependent of remains.dependents) {
    if (isAbsent(await run.deadline.within(() => readAgain(run.source.management, dependent)))) continue;
    run.waiting(machine, 'sweep', `${dependent.kind} ${dependent.name} is still there`);
    await waitUntilGone(run, run.source.management, dependent);
  }
  if (nodesAt === 'none') return undefined;
  const nodes = nodesAt.read ? await readNodes(run, nodesAt.value) : nodesAt;
  if (!nodes.read) {
    run.note(
      `Machine ${machine.name} is gone, but its Node could not be checked. Run this again when the cluster answers.`,
    );
    return { cluster: cluster.id, resource: 'nodes', reason: nodes.reason };
  }
  for (const node of nodes.value.map((object) => toNode(object, undefined)).filter((one) => isLeftBy(remains, one))) {
    await sweepNode(run, remains, node);
  }
  return undefined;
}

function readNodes({ deadline, source }: Run, at: WorkloadAccess | 'management'): Promise<Read<readonly NodeObject[]>> {
  return deadline.within(async () => {
    const reader: Read<Reader> = at === 'management' ? known(source.management) : await source.workload(at);
    return reader.read ? reader.value.list<NodeObject>({ kind: KINDS.node }) : reader;
  });
}

async function sweepNode(run: Run, remains: Remains, { ref, name }: Node): Promise<void> {
  const selection = selectionFor(remains.cluster);
  const options = { focus: (node: Node) => node.name === name };
  const decide = (seen: Survey) => decideOn(run, remains, ref, seen);
  for (;;) {
    const planned = await run.until(
      selection,
      (seen) => {
        const verdict = decide(seen);
        return typeof verdict === 'string' ? run.waiting(remains.machine, 'sweep', verdict) : verdict;
      },
      options,
    );
    if ('milestone' in planned) return run.milestone(remains.machine, planned.milestone);
    const lookAgain = async () => {
      const verdict = decide(await run.look(selection, options));
      return typeof verdict === 'object' && 'milestone' in verdict ? verdict.milestone : verdict;
    };
    const { outcome, reason } = await verify(run, await execute(run, planned, lookAgain));
    if (outcome === 'failed') throw new Stopped('failed', `Node ${name} could not be deleted: ${reason}.`);
    if (outcome === 'skipped') await run.deadline.sleep(500);
  }
}

/** An intent to delete the Node, the end of the matter, or what it waits for. */
function decideOn(
  run: Run,
  remains: Remains,
  ref: ObjectRef,
  { fleet, machinesRead }: Survey,
): Intent | { milestone: string } | string {
  const [cluster] = fleet.clusters;
  if (!cluster && machinesRead) {
    throw new Stopped(
      'failed',
      `Node ${ref.name} is left, in a cluster that has no Machines any more. Delete it with kubectl.`,
    );
  }
  const workload = cluster && workloadOf(cluster);
  if (!cluster || !workload) return 'the Nodes cannot be read';
  const node = workload.nodes.find((candidate) => candidate.ref.uid === ref.uid);
  if (!node) return { milestone: 'Node gone' };
  const heir = cluster.links.machineOf(node);
  if (heir && cluster.links.of(heir)?.relation === 'own') {
    return { milestone: `Node ${node.name} belongs to another Machine now, and stays` };
  }
  if (node.deletingSince !== undefined) return `Node ${node.name} is held by its finalizers`;
  if (heartbeats(workload, node)) return `the Lease of Node ${node.name} has yet to run out`;
  if (fleet.blindSpots.length > 0 && !(cluster.links.settled && workload.attachments.read)) {
    return `${fleet.blindSpots[0]?.resource} cannot be read`;
  }

  // That it carries this Machine's provider ID is both its mark, and proof of the right cluster.
  const mark = { evidence: `the provider ID of Machine ${remains.machine.name}` };
  const action = deleteNode(node, doubtsAboutDeleting(cluster, workload, { ...node, mark }));
  if (!action || cluster.paused || (action.risk === 'dangerous' && !isAllowed(action, run.options.allow))) {
    throw new Stopped(
      'refused',
      `Node ${node.name} is left: ${action?.canLose ?? 'the Cluster is paused'}. Pass --allow delete-node to delete it anyway.`,
    );
  }
  return {
    cluster: { ...cluster, links: { ...cluster.links, anchored: true } },
    machine: undefined,
    subject: remains.machine,
    action,
  };
}
