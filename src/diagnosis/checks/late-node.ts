import { deleteNode, doubtsAboutDeleting } from '../../actions/node.ts';
import { clusterNodeOf } from '../../analysis/cluster-node.ts';
import { infrastructureOf, isDeleting, isGone } from '../../model/machine.ts';
import { latest } from '../../model/time.ts';
import type { Check } from './check.ts';
import { notChecked } from './instance.ts';

export const lateNode: Check = {
  explanation: {
    name: 'late-node',
    title: 'A Node registered after its Machine began deleting',
    when: 'A Node carries the provider ID of a deleting Machine that has no `nodeRef`.',
    notWhen: 'The controller has linked the Node, as Cluster API does from v1.7.5 on.',
    causes: ['The Machine was deleted while its instance was booting. Its Node is then neither drained nor deleted.'],
    repair:
      '`delete` joins the deletion and removes the Node once the instance is gone. Otherwise it becomes an `orphan-node`.',
    actions: ['delete-node'],
  },
  holdsNothingUp: true,
  find: (cluster, commands) =>
    cluster.machines.filter(isDeleting).flatMap((machine) => {
      const host = machine.nodeName ? undefined : clusterNodeOf(cluster, machine);
      if (!host || cluster.links.of(machine)?.relation === 'likely') return [];
      const { node, workload } = host;
      const infrastructure = infrastructureOf(machine);
      return {
        severity: 'warning',
        since: latest(machine.deletion.since, node.createdAt),
        patience: 'brief',
        subject: machine.ref,
        related: [node.ref],
        state: 'deleting',
        summary: `Node ${node.name} joined too late to be linked, so the controller will neither drain nor delete it.`,
        evidence: [notChecked(cluster, node.providerId)],
        actor: 'operator',
        advice: 'Follow the deletion, and remove the Node once its instance is gone.',
        command: commands.plugin('delete', cluster, machine.ref),
        actions: [
          infrastructure && isGone(infrastructure) && deleteNode(node, doubtsAboutDeleting(cluster, workload, node)),
        ],
      };
    }),
};
