import type { UnreadCause } from '../model/read.ts';
import { count } from '../model/words.ts';
import type { Check } from './check.ts';

/** The other causes are about this run's rights or input, not about the cluster. They are blind spots only. */
const CAUSES: readonly UnreadCause[] = ['unreachable', 'unauthorized', 'failed'];

export const clusterUnreachable: Check = {
  explanation: {
    name: 'cluster-unreachable',
    title: 'The API server of a workload cluster cannot be read',
    when: 'It does not answer, or rejects the credentials. This shows at once, and is a blind spot too.',
    notWhen: 'The cluster is still being created, or is being deleted.',
    causes: [
      'Its control plane or load balancer is down.',
      'It is private, and only the controller can reach it.',
      'Its kubeconfig Secret has expired, or needs a credential plugin.',
    ],
    repair: 'Restore the API server, or give another way in with `--workload-kubeconfig`.',
    actions: [],
  },
  find({ workload, lifecycle, dialect, ref, now, machines, partial }) {
    if (workload.read || !CAUSES.includes(workload.cause)) return [];
    if (lifecycle !== 'running' || dialect.traits.sharesClusterWithNodes) return [];
    return [
      {
        severity: 'error',
        since: now,
        patience: 'none',
        subject: ref,
        state: 'unreachable',
        summary: `Its API server cannot be read: ${workload.reason.replace(/\.$/, '')}.`,
        evidence: [!partial && `No Node, pod or volume was checked for its ${count(machines.length, 'Machine')}.`],
        actor: 'platform',
        advice: 'Check its control plane. If it only cannot be reached from here, pass --workload-kubeconfig.',
      },
    ];
  },
};
