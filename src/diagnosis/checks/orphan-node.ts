import { deleteNode, doubtsAboutDeleting, failover } from '../../actions/node.ts';
import { appsDown, appsOf } from '../../analysis/apps.ts';
import { sharedOutage } from '../../analysis/heartbeats.ts';
import { instanceOfNode, isSilent } from '../../analysis/instances.ts';
import { isUnreferenced } from '../../analysis/node-links.ts';
import { podsOn } from '../../analysis/pods.ts';
import { hasOutlivedInstance, standsOnItsInstance } from '../../analysis/standalone.ts';
import { leavesBy } from '../../analysis/stopped-nodes.ts';
import { attachedVolumes } from '../../analysis/volumes.ts';
import { type Cluster, type Workload, workloadOf } from '../../model/cluster.ts';
import { roleOf } from '../../model/drainable.ts';
import type { Instance } from '../../model/instance.ts';
import type { Node } from '../../model/node.ts';
import { type Read, whatWasRead } from '../../model/read.ts';
import { count } from '../../model/words.ts';
import type { Candidate, Check } from './check.ts';
import { notChecked } from './instance.ts';

export const orphanNode: Check = {
  explanation: {
    name: 'orphan-node',
    title: 'A Node has outlived its Machine or its instance',
    when: 'No Machine or pool refers to the Node, and it has a label, annotation or bootstrap taint that shows it came from a Machine. Without a Machine API, or in a node group, only when `--check-instances` shows that its instance is gone.',
    notWhen:
      "It is a pool's Node, names another cluster, or some Machine or pool could not be read. A Node that shows no sign of a Machine is `info` at most, and only when it is dead.",
    causes: [
      'It registered after its Machine began deleting.',
      'The controller gave up deleting it, which Cluster API does after 10 seconds.',
      "The Machine's finalizer was removed by hand, so the instance may still run.",
    ],
    repair:
      "Delete the Node. That is disruptive once it is not Ready and has no heartbeat and no volumes. It is dangerous until then, while most of the cluster's other Nodes are silent too, and if the cloud is asked and does not report the instance as off or gone.",
    actions: ['delete-node', 'out-of-service'],
  },
  explainedBy: ['finalizer-stuck'],
  find(cluster) {
    const workload = workloadOf(cluster);
    if (!workload || !cluster.links.settled) return [];
    const { kind } = cluster.dialect.machineKind;
    return workload.nodes.flatMap((node): Candidate | [] => {
      if (hasOutlivedInstance(cluster, node)) return withoutInstance(cluster, workload, node);
      if (cluster.dialect.traits.hasNoMachines || !isUnreferenced(cluster, cluster.links, node)) return [];
      if (standsOnItsInstance(cluster, node)) return [];
      const isAlive = !isSilent(cluster, node);
      if (!node.provenance && isAlive) return [];
      const instance = instanceOfNode(cluster, node);
      const pods = podsOn(workload, node);
      const origin = node.provenance
        ? `Its ${kind} is gone`
        : `No ${kind} refers to it, and it may have been joined by hand`;
      const isRunning = instance?.state === 'running';
      const life = isRunning ? ', but its instance is running' : isAlive ? ', but its kubelet may be alive' : '';
      const deletion = deleteNode(node, doubtsAboutDeleting(cluster, workload, node));
      return {
        severity: node.provenance ? 'warning' : 'info',
        since: isAlive ? node.createdAt : node.readySince,
        patience: node.provenance ? 'brief' : 'stuck-after',
        // A Node that is newer than the list of Machines may belong to one that the list lacks.
        notBefore: node.createdAt,
        subject: node.ref,
        instance,
        reason: node.provenance ? 'MachineGone' : 'NoMachine',
        variant: life,
        state: isAlive ? 'age' : 'silent',
        summary: `${origin}${life}; ${contentsOf(workload, node)}.`,
        evidence: [notChecked(cluster, node.providerId), node.provenance && `It has the ${node.provenance.evidence}`],
        actor: isRunning || (isAlive && instance?.state !== 'gone') ? 'provider' : 'operator',
        advice: adviceOn(cluster, workload, node, instance),
        appsDown: isAlive ? [] : appsDown(appsOf(workload, whatWasRead(pods))),
        // Once the volumes have moved, the deletion is no longer dangerous.
        actions: [deletion, node.provenance && deletion?.risk === 'dangerous' && failover(cluster, node)],
      };
    });
  },
};

function withoutInstance(cluster: Cluster, workload: Workload, node: Node): Candidate {
  const doubts = doubtsAboutDeleting(cluster, workload, node);
  const down = appsDown(appsOf(workload, whatWasRead(podsOn(workload, node))));
  return {
    severity: down.length > 0 || roleOf(node) !== 'worker' ? 'error' : 'warning',
    since: node.readySince,
    patience: 'none',
    notBefore: leavesBy(workload, node),
    subject: node.ref,
    instance: instanceOfNode(cluster, node),
    reason: 'InstanceGone',
    state: 'silent',
    summary: `Its instance is gone, and nothing has deleted the Node; ${contentsOf(workload, node)}.`,
    actor: 'operator',
    advice: doubts.length > 0 ? `Delete the Node, but mind that ${doubts.join('; ')}.` : 'Delete the Node.',
    appsDown: down,
    actions: [deleteNode(node, doubts), doubts.length > 0 && failover(cluster, node)],
  };
}

function contentsOf(workload: Workload, node: Node): string {
  return `${amountOf('pod', podsOn(workload, node))}, ${amountOf('volume', attachedVolumes(workload, node))}`;
}

function adviceOn(cluster: Cluster, workload: Workload, node: Node, instance: Instance | undefined): string {
  if (instance?.state === 'running') {
    return 'Find out what still runs on the instance, and terminate it. The Node can then be deleted safely.';
  }
  if (!isSilent(cluster, node)) {
    const first =
      instance?.state === 'off' || instance?.state === 'gone' ? '' : 'Terminate the instance if it still runs. ';
    return `${first}The Node can be deleted safely once it is no longer Ready and its Lease has run out.`;
  }
  if (!node.provenance) return 'Delete the Node only if its owner has retired it.';
  if (instance?.state === 'off') return 'Delete the Node, and terminate the instance, which may still be billed.';
  if (instance?.state === 'unknown') return 'Check in the cloud that the instance is gone, then delete the Node.';
  return !instance && sharedOutage(cluster, workload, node)
    ? "Most of the cluster's other Nodes are or were just silent too. Fix that first: this one may come back with them."
    : 'Delete the Node.';
}

function amountOf(noun: string, all: Read<readonly unknown[]>): string {
  return all.read ? count(all.value.length, noun) : `${noun}s not read`;
}
