import { deleteNode, doubtsAboutDeleting } from '../../actions/node.ts';
import { instanceWith } from '../../analysis/instances.ts';
import { internalIps } from '../../analysis/node-index.ts';
import { hasAnotherId } from '../../analysis/node-links.ts';
import { type Cluster, workloadOf } from '../../model/cluster.ts';
import type { Machine } from '../../model/machine.ts';
import type { Node } from '../../model/node.ts';
import { latest } from '../../model/time.ts';
import { listOf } from '../../model/words.ts';
import type { Candidate, Check } from './check.ts';

export const staleNode: Check = {
  explanation: {
    name: 'stale-node',
    title: "The Node of a Machine's name belongs to another instance",
    when: 'The Node has another provider ID than the Machine, or no InternalIP in common with it, or another Machine has the same instance.',
    notWhen: "The ID is only spelled differently, or is just the Node's name or address.",
    causes: [
      'The instance was recreated before the cloud controller manager removed the old Node, and the new kubelet reused it.',
      'A name or address was given to a new instance while the old Machine still refers to it.',
    ],
    repair:
      'Delete the Node, then restart the kubelet, which registers only once. That is always dangerous, since a Machine refers to the Node.',
    actions: ['delete-node'],
  },
  find: (cluster) =>
    cluster.machines.flatMap((machine): Candidate | [] => {
      const [link, workload] = [cluster.links.of(machine), workloadOf(cluster)];
      if (link?.relation === 'shared') return shared(cluster, machine, link.node);
      if (link?.relation !== 'stale' || !workload) return [];
      const { node } = link;
      // Without a nodeRef, the deletion leaves that Node alone.
      if (machine.deletion && !machine.nodeName) return [];
      const owner = cluster.links.machineOf(node);
      const [ours, theirs] = hasAnotherId(machine, node)
        ? [machine.providerId, node.providerId]
        : [listOf(internalIps(machine)), listOf(internalIps(node))];
      const earlier = instanceWith(cluster, node.providerId);
      const check = earlier?.state === 'gone' ? '' : 'Check that the earlier instance is gone. ';
      return {
        severity: 'error',
        since: latest(machine.provisionedAt ?? machine.createdAt, node.createdAt),
        patience: 'brief',
        subject: machine.ref,
        related: owner ? [node.ref, owner.ref] : [node.ref],
        instance: earlier,
        reason: owner ? 'NodeOfOtherMachine' : 'NodeOfEarlierInstance',
        state: 'wrong Node',
        summary: `Node ${node.name} belongs to ${owner ? `Machine ${owner.name}` : `an earlier instance: it has another ${hasAnotherId(machine, node) ? 'provider ID' : 'address'}`}.`,
        evidence: [`Machine ${ours}`, `Node    ${theirs}`],
        actor: owner ? 'platform' : 'operator',
        advice: owner
          ? `Deleting this Machine would drain and delete the Node of ${owner.name}. Resolve the name clash first.`
          : `${check}Delete the Node, then restart the kubelet so that it registers anew.`,
        actions: [!owner && deleteNode(node, doubtsAboutDeleting(cluster, workload, node))],
      };
    }),
};

function shared({ links }: Cluster, machine: Machine, node: Node): Candidate | [] {
  const owner = links.machineOf(node);
  if (!owner) return [];
  const next = machine.deletion
    ? 'Pause it, and lift none of its hooks, until that Node has been drained or replaced.'
    : 'Find out which of the two has the instance first.';
  return {
    severity: 'error',
    since: latest(machine.createdAt, owner.createdAt),
    patience: 'brief',
    subject: machine.ref,
    related: [node.ref, owner.ref],
    reason: 'InstanceShared',
    state: 'wrong Node',
    summary: `Node ${node.name} belongs to Machine ${owner.name}, and both Machines have its instance.`,
    evidence: [node.providerId && `Its provider ID is ${node.providerId}.`],
    actor: 'platform',
    advice: `Deleting this Machine drains and deletes the Node of ${owner.name}, and may destroy its instance. ${next}`,
  };
}
