import { workloadOf } from '../model/cluster.ts';
import { type Read, whatWasRead } from '../model/read.ts';
import { count } from '../model/words.ts';
import { deleteNode, doubtsAboutDeleting } from '../policy/actions/node.ts';
import { appsDown, appsOf } from '../policy/apps.ts';
import { isUnclaimed } from '../policy/claims.ts';
import { heartbeats } from '../policy/leases.ts';
import { podsOn } from '../policy/pods.ts';
import { attachedVolumes } from '../policy/volumes.ts';
import type { Check } from './check.ts';

export const orphanNode: Check = {
  explanation: {
    name: 'orphan-node',
    title: 'A Node has outlived its Machine',
    when: "No Machine or pool claims the Node, and it bears a Machine's mark: an annotation, an owner label or the bootstrap taint.",
    notWhen:
      "It is a pool's Node, is marked for another cluster, or some Machine or pool could not be read. A Node without a mark is `info` at most, and only when it is dead.",
    causes: [
      'It registered after its Machine began deleting.',
      'The controller gave up deleting it, which Cluster API does after 10 seconds.',
      "The Machine's finalizer was removed by hand, so the instance may still run.",
    ],
    repair: 'Delete the Node. That is disruptive once it has no heartbeat and no volumes, and dangerous until then.',
    actions: ['delete-node'],
  },
  find(cluster) {
    const workload = workloadOf(cluster);
    if (!workload || !cluster.links.settled) return [];
    return workload.nodes.flatMap((node) => {
      if (!isUnclaimed(cluster, cluster.links, node)) return [];
      const isAlive = heartbeats(workload, node);
      if (!node.mark && (isAlive || node.ready === 'True')) return [];
      const pods = podsOn(workload, node);
      const contents = `${amountOf('pod', pods)}, ${amountOf('volume', attachedVolumes(workload, node))}`;
      const origin = node.mark ? 'Its Machine is gone' : 'No Machine claims it, and it may have been joined by hand';
      return {
        severity: node.mark ? 'warning' : 'info',
        since: isAlive ? node.createdAt : node.readySince,
        patience: node.mark ? 'brief' : 'stuck-after',
        // A Node that is newer than the list of Machines may belong to one that the list lacks.
        notBefore: node.createdAt,
        subject: node.ref,
        state: isAlive ? 'age' : 'silent',
        summary: `${origin}${isAlive ? ', but its kubelet may be alive' : ''}; ${contents}.`,
        evidence: [
          node.providerId && `Instance not checked: ${node.providerId}`,
          node.mark && `Marked by ${node.mark.evidence}`,
        ],
        actor: isAlive ? 'provider' : 'operator',
        advice: isAlive
          ? 'Terminate the instance if it still runs. The Node can be deleted safely once its Lease has run out.'
          : `Delete the Node${node.mark ? '' : ' only if its owner has retired it'}.`,
        appsDown: isAlive ? [] : appsDown(appsOf(workload, whatWasRead(pods))),
        actions: [deleteNode(node, doubtsAboutDeleting(cluster, workload, node))],
      };
    });
  },
};

function amountOf(noun: string, all: Read<readonly unknown[]>): string {
  return all.read ? count(all.value.length, noun) : `${noun}s not read`;
}
