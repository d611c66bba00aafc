import { resyncOnce } from '../../actions/machine.ts';
import { complaintsOf, isSlowByNature, likenessOf } from '../../analysis/complaints.ts';
import { faultBeforeJoins } from '../../analysis/etcd-joins.ts';
import { instanceOfMachine } from '../../analysis/instances.ts';
import { controlPlaneOf } from '../../analysis/owners.ts';
import { podName } from '../../analysis/pods.ts';
import { type Cluster, nodeOf, nodeRemovedAt, workloadOf } from '../../model/cluster.ts';
import { present } from '../../model/collections.ts';
import { NODE_KEYS, type Node } from '../../model/node.ts';
import { conditionOf } from '../../model/object.ts';
import { whatWasRead } from '../../model/read.ts';
import { latest } from '../../model/time.ts';
import { listOf } from '../../model/words.ts';
import type { Candidate, Check } from './check.ts';
import { logCommand, TO_READ_CONSOLE } from './controller-log.ts';
import { replaceAdvice } from './remedy.ts';

export const neverJoined: Check = {
  explanation: {
    name: 'never-joined',
    title: 'A Machine has an instance, but no Node',
    when: 'The instance came up more than `--stuck-after` ago, and the controller has linked no Node to it.',
    notWhen: 'The Machine is young or runs no kubelet, as etcd-only Machines do, or another check explains it.',
    causes: [
      'The bootstrap script failed, or its token expired.',
      'The instance cannot reach the API server.',
      'The Node is there, but has no provider ID for the controller to match.',
      'The Node keeps a startup taint, since a pod that must run there first does not.',
    ],
    repair: "Read the instance's boot log. Replace the Machine once the cause is fixed.",
    actions: ['resync'],
  },
  explainedBy: [
    'controller-down',
    'dependency-missing',
    'machine-failed',
    'stale-node',
    'provider-id-mismatch',
    'ccm-uninitialized',
    'csr-pending',
  ],
  logs: ['console', 'controller'],
  find: (cluster, commands) =>
    cluster.machines.flatMap((machine): Candidate | [] => {
      const { deletion, provisionedAt, joined, expectsNode, pause, providerId, isIncomplete } = machine;
      if (deletion || provisionedAt === undefined || joined || !expectsNode || pause?.moving || isIncomplete) return [];
      const node = nodeOf(cluster, machine);
      const instance = instanceOfMachine(cluster, machine)?.state;
      const complaints = complaintsOf(machine);
      const common = {
        severity: 'error',
        since: latest(provisionedAt, nodeRemovedAt(cluster, machine)),
        patience: isSlowByNature(machine) ? 'slow' : 'stuck-after',
        subject: machine.ref,
        state: 'no Node',
        outlastsRepair: true,
        providerId,
        evidence: [pause && `It is paused: ${pause.reason}.`, ...complaints],
        actor: 'platform',
      } as const;
      if (!node) {
        const isHeld = machine.role === 'worker' ? cluster.lifecycle === 'creating' : faultBeforeJoins(cluster);
        const controlPlane = isHeld && controlPlaneOf(cluster);
        const has =
          instance === 'off' || instance === 'gone' ? `Its instance is ${instance}, and` : 'Its instance is up, but';
        return {
          ...common,
          waitsFor: controlPlane ? [controlPlane.ref] : [],
          reason: 'NodeNotRegistered',
          variant: `${machine.owner?.name} ${instance} ${likenessOf(complaints[0] ?? {}, machine.name, providerId)}`,
          mergesAlike: true,
          summary: `${has} ${cluster.workload.read ? 'no Node has registered' : 'the controller has found no Node'}.`,
          onceRead: { console: `Then ${replaceAdvice(machine, cluster)}.` },
          advice: `Read the instance's boot log (cloud-init, kubelet)${providerId ? `: ${TO_READ_CONSOLE}` : ''}. Then ${replaceAdvice(machine, cluster)}.`,
        };
      }
      const held = heldAtStartup(cluster, node);
      if (held) return { ...common, related: [node.ref], ...held, evidence: [...held.evidence, ...common.evidence] };
      return {
        ...common,
        related: [node.ref],
        reason: node.providerId ? 'NodeNotAccepted' : 'NodeHasNoProviderID',
        summary: `Node ${node.name} has registered, but the controller has not accepted it${node.providerId ? '' : ': it has no provider ID'}.`,
        advice: node.providerId
          ? complaints.length > 0
            ? 'Fix what the controller reports.'
            : `Read the log of ${cluster.dialect.traits.controllerName}, and check that it can reach the cluster.`
          : "Have a cloud controller manager, or the kubelet's --provider-id, set it.",
        onceRead: node.providerId ? { controller: 'Check that the controller can reach the cluster.' } : undefined,
        command: node.providerId && logCommand(cluster, commands),
        actions: [Boolean(node.providerId) && resyncOnce(cluster, machine, 'node-link')],
      };
    }),
};

/** A taint that says that something on the Node is not ready, such as Gardener's for critical components. */
function heldAtStartup(cluster: Cluster, node: Node) {
  const taints = node.taints
    .map(({ key }) => key)
    .filter((key) => key.endsWith('not-ready') && key !== NODE_KEYS.notReady);
  if (taints.length === 0 || !node.providerId || cluster.dialect.traits.needsExactProviderId) return undefined;
  const pods = whatWasRead(workloadOf(cluster)?.pods.get(node.name)).filter(
    ({ status }) => status?.phase !== 'Succeeded' && conditionOf(status?.conditions, 'Ready')?.status !== 'True',
  );
  return {
    reason: 'StartupTaint',
    summary: `Node ${node.name} has registered, but keeps the taint ${listOf(taints)}, so the controller does not count it as joined.`,
    evidence: pods.map((pod) => {
      const reasons = present((pod.status?.containerStatuses ?? []).map(({ state }) => state?.waiting?.reason));
      return `Pod ${podName(pod)} is not Ready there${reasons.length > 0 ? `: ${listOf(reasons)}` : ''}.`;
    }),
    advice: 'Get the pods that every Node needs running there. A replacement would be held the same way.',
  };
}
