import { describeObservation } from '../../model/observation.ts';
import type { UnreadCause } from '../../model/read.ts';
import { INTERNAL_PROXY } from '../../model/vendors.ts';
import { count } from '../../model/words.ts';
import type { Check } from './check.ts';

/** The other causes are about this run's rights or input, not about the cluster. They only count as not read. */
const CAUSES: readonly UnreadCause[] = ['unreachable', 'unauthorized', 'failed'];

export const clusterUnreachable: Check = {
  explanation: {
    name: 'cluster-unreachable',
    title: 'The API server of a workload cluster cannot be read',
    when: 'It does not answer, or rejects the credentials. This shows at once, and its Nodes are listed as not read.',
    notWhen:
      'The cluster is still being created, or is being deleted. An address that only the management cluster can reach, as Rancher writes it, is `info`.',
    causes: [
      'Its control plane or load balancer is down.',
      'It is private, and only the controller can reach it.',
      'Its kubeconfig Secret has expired, or needs a credential plugin.',
    ],
    repair: 'Restore the API server, or give another way in with `--workload-kubeconfig`.',
    actions: [],
  },
  find({ workload, lifecycle, dialect, ref, now, machines, partial, object, hasInternalAddress }) {
    if (workload.read || !CAUSES.includes(workload.cause)) return [];
    if (lifecycle !== 'running' || dialect.traits.sharesClusterWithNodes) return [];
    const { disconnection } = object ?? {};
    const isInternal = hasInternalAddress && workload.cause === 'unreachable' && !disconnection;
    const reason = workload.reason.replace(/\.$/, '');
    return [
      {
        severity: isInternal ? 'info' : 'error',
        since: now,
        patience: 'none',
        subject: ref,
        state: 'unreachable',
        summary: isInternal
          ? `Its kubeconfig Secret points at an address inside the management cluster, which cannot be reached from here: ${reason}.`
          : `Its API server cannot be read: ${reason}.`,
        evidence: [
          disconnection && `The controller cannot reach it either: ${describeObservation(disconnection)}`,
          !partial && `No Node, pod or volume was checked for its ${count(machines.length, 'Machine')}.`,
        ],
        actor: isInternal ? 'operator' : 'platform',
        advice: isInternal
          ? `Pass --workload-kubeconfig with a kubeconfig that works from here, such as the one that ${INTERNAL_PROXY.vendor} offers for download.`
          : 'Check its control plane. If it only cannot be reached from here, pass --workload-kubeconfig.',
      },
    ];
  },
};
