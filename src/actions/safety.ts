import { isInstanceGoing } from '../analysis/progress.ts';
import { quorumRisk } from '../analysis/quorum.ts';
import type { Action } from '../model/action.ts';
import type { Cluster } from '../model/cluster.ts';
import type { Machine } from '../model/machine.ts';

/** These bring no instance closer to its end. */
const HARMLESS: readonly Action['action'][] = [
  'resync',
  'enable-attach-detach',
  'return-to-service',
  'hold-off',
  'lift-hold',
  'record-maintenance',
  'record-drain',
  'record-apps',
  'mark-node',
  'add-guard',
  'record-pool',
  'stop-rollout',
  'uncordon',
  'remove-records',
];

/** The safety rule that forbids an action whatever the flags. `machine` is the one that it is for, if any. */
export function vetoOf(cluster: Cluster, machine: Machine | undefined, { action, side }: Action): string | undefined {
  if (action === 'resync' && machine?.pause) return `the controller ignores the Machine while ${machine.pause.reason}`;
  if (HARMLESS.includes(action) || (action === 'release-guard' && !machine?.deletion)) return undefined;

  if (machine?.pause) return `the Machine is paused: ${machine.pause.reason}`;
  if (cluster.paused) return 'the Cluster is paused, and may be in the middle of a move';
  if (cluster.unreadPause) return `the Cluster may be paused, and was not read: ${cluster.unreadPause.reason}`;
  if (side === 'workload' && !cluster.links.anchored) {
    return "none of the cluster's Machines is among these Nodes: this may be the wrong cluster, or a move";
  }
  const risk = machine && !isInstanceGoing(machine) ? quorumRisk(cluster, machine) : undefined;
  return risk && `the control plane and etcd's quorum are at risk: ${risk}`;
}
