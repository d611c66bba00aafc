import { leaseOutage } from '../../analysis/leases.ts';
import { workloadOf } from '../../model/cluster.ts';
import { whatWasRead } from '../../model/read.ts';
import type { Check } from './check.ts';

export const ccmDown: Check = {
  explanation: {
    name: 'ccm-down',
    title: 'The cloud controller manager is not running',
    when: 'Its leader Lease is stale. In a cluster of over 200 Nodes that are all Ready, only the usual namespaces are searched for it.',
    notWhen: 'There is no Lease: a cloud controller manager can run without one, or out of sight.',
    causes: ['It crashes, cannot be scheduled, or was removed and left its Lease behind.'],
    repair: 'Bring it back, or delete the Lease of one that was removed on purpose.',
    actions: [],
  },
  isClusterWide: true,
  logs: ['cloud controller'],
  find(cluster, commands) {
    const workload = workloadOf(cluster);
    const outage = workload && leaseOutage(whatWasRead(workload.ccmLeases), workload.now);
    if (!outage) return [];
    return [
      {
        severity: 'error',
        since: outage.since,
        patience: 'brief',
        subject: outage.subject,
        related: [cluster.ref],
        state: 'down',
        summary: 'The cloud controller manager is down: new Nodes are not initialized, and dead ones are not removed.',
        evidence: outage.evidence,
        actor: 'platform',
        onceRead: { 'cloud controller': 'Nothing that depends on it moves until it runs again.' },
        advice: 'Find out why its pod is not running.',
        command: commands.workload(cluster, 'get', 'pods', '-n', outage.subject.namespace ?? 'kube-system'),
      },
    ];
  },
};
