import { waitingFor } from '../../analysis/node-pools.ts';
import { present } from '../../model/collections.ts';
import { kubectlTarget } from '../../model/command-line.ts';
import type { Candidate, Check } from './check.ts';
import { podRefs, waitingLine } from './waiting-pods.ts';

export const poolNotReady: Check = {
  explanation: {
    name: 'pool-not-ready',
    title: 'A NodePool can launch nothing',
    when: "The NodePool is not Ready, its NodeClass is missing, not Ready or being deleted, or no instance type meets its requirements. The finding quotes the NodeClass's own conditions. It is an `error` while pods wait.",
    notWhen: 'The NodePool is being deleted.',
    causes: [
      'The NodeClass finds no subnet, security group or image, or the controller lacks a permission in the cloud.',
      'The NodeClass was deleted or renamed.',
    ],
    repair: 'Fix the NodeClass, or the NodePool. The Nodes that exist keep running.',
    actions: [],
  },
  explainedBy: ['controller-down'],
  logs: ['controller'],
  find: ({ nodePools = [] }, commands) =>
    nodePools.flatMap((nodePool): Candidate | [] => {
      const { fault, ref, classRef } = nodePool;
      if (!fault) return [];
      const waiting = waitingFor(nodePool);
      return {
        severity: waiting.length > 0 ? 'error' : 'warning',
        since: fault.since,
        patience: waiting.length > 0 ? 'brief' : 'stuck-after',
        subject: ref,
        related: present([classRef, ...podRefs(waiting)]),
        state: 'not ready',
        summary: `It launches no Node: ${fault.why}.`,
        reason: fault.isInClass ? 'NodeClassNotReady' : 'NodePoolNotReady',
        variant: nodePool.classRef?.name,
        evidence: [...fault.reported, waitingLine(waiting)],
        actor: 'platform',
        advice: 'Fix what is reported. Until then it neither adds nor replaces a Node.',
        command: commands.management('describe', ...kubectlTarget(classRef && fault.isInClass ? classRef : ref)),
      };
    }),
};
