import { count } from '../model/words.ts';
import { controllerOutage } from '../policy/leases.ts';
import type { Check } from './check.ts';

export const controllerDown: Check = {
  explanation: {
    name: 'controller-down',
    title: 'The machine controller is not running',
    when: 'Its leader Lease is stale, or it has no Lease and its Deployment has no available replica.',
    notWhen: 'Neither the Lease nor the Deployment is visible.',
    causes: ['It crashes, cannot be scheduled, was scaled to zero, or cannot reach the API server.'],
    repair: 'Bring it back. The Machines behind it are counted in this one finding.',
    actions: [],
  },
  find(cluster, commands) {
    const outage = controllerOutage(cluster, cluster.now);
    if (!outage) return [];
    const waiting = cluster.machines.filter((machine) => machine.deletion || (machine.expectsNode && !machine.joined));
    return [
      {
        severity: 'error',
        since: outage.since,
        patience: 'brief',
        subject: outage.subject,
        related: waiting.map(({ ref }) => ref),
        state: 'down',
        summary: `${cluster.dialect.traits.controllerName} is not running, so no Machine is created, repaired or deleted.`,
        evidence: [
          ...outage.evidence,
          waiting.length > 0 && `Waiting on it in ${cluster.id}: ${count(waiting.length, 'Machine')}`,
        ],
        actor: 'platform',
        advice: 'Find out why its pod is not running.',
        command: commands.management('get', 'pods', '-n', outage.subject.namespace ?? cluster.namespace),
      },
    ];
  },
};
