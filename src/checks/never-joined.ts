import { nodeOf } from '../model/cluster.ts';
import { resyncOnce } from '../policy/actions/machine.ts';
import type { Candidate, Check } from './check.ts';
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
    ],
    repair: "Read the instance's boot log. Replace the Machine once the cause is mended.",
    actions: ['resync'],
  },
  find: (cluster) =>
    cluster.machines.flatMap((machine): Candidate | [] => {
      const { deletion, provisionedAt, joined, expectsNode, pause, providerId } = machine;
      if (deletion || provisionedAt === undefined || joined || !expectsNode || pause?.moving) return [];
      const node = nodeOf(cluster, machine);
      const common = {
        severity: 'error',
        since: provisionedAt,
        patience: 'stuck-after',
        subject: machine.ref,
        state: 'no Node',
        evidence: [
          providerId && `Instance: ${providerId}`,
          pause && `It is paused: ${pause.reason}.`,
          ...machine.complaints,
        ],
        actor: 'platform',
      } as const;
      if (!node) {
        return {
          ...common,
          summary: cluster.workload.read
            ? 'Its instance is up, but no Node has registered.'
            : 'Its instance is up, but the controller has found no Node.',
          advice: `Read the instance's boot log (cloud-init, kubelet). Then ${replaceAdvice(machine)}.`,
        };
      }
      return {
        ...common,
        related: [node.ref],
        summary: `Node ${node.name} has registered, but the controller has not accepted it${node.providerId ? '' : ': it has no provider ID'}.`,
        advice: node.providerId
          ? `Check that ${cluster.dialect.traits.controllerName} can reach the cluster.`
          : "Have a cloud controller manager, or the kubelet's --provider-id, set it.",
        actions: [Boolean(node.providerId) && resyncOnce(cluster, machine, 'node-link')],
      };
    }),
};
