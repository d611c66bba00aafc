import { controllerOutage, type Outage } from '../../analysis/leases.ts';
import { controllerNameOf, type ProviderOutage, providerOutages } from '../../analysis/providers.ts';
import type { App } from '../../model/builtin-objects.ts';
import type { Cluster } from '../../model/cluster.ts';
import { present } from '../../model/collections.ts';
import { type CommandLine, kubectlTarget } from '../../model/command-line.ts';
import { refTo } from '../../model/object.ts';
import { count, listOf } from '../../model/words.ts';
import type { Candidate, Check } from './check.ts';

export const controllerDown: Check = {
  explanation: {
    name: 'controller-down',
    title: 'The machine controller, or the controller of a provider, is not running',
    when: 'Its leader Lease is stale, or its Deployment has no available replica and no Lease shows that it runs elsewhere.',
    notWhen: 'Neither the Lease nor the Deployment is visible, or no cluster uses the provider.',
    causes: ['It crashes, cannot be scheduled, was scaled to zero, or cannot reach the API server.'],
    repair: 'Bring it back. The Machines and owners that wait for it are counted in this one finding.',
    actions: [],
  },
  stopsController: true,
  isClusterWide: true,
  logs: ['controller'],
  find: (cluster, commands) =>
    present([
      ownController(cluster, commands),
      ...providerOutages(cluster, cluster.now)
        .filter((outage) => !isSamePod(cluster, outage))
        .map((outage) => {
          const { name, kinds, deployment } = outage.provider;
          const title = deployment ? `${controllerNameOf(outage.provider)} (provider ${name})` : `The ${name}`;
          const summary = `${title} is not running, so no ${listOf(kinds, 4, 'or')} is reconciled.`;
          return { ...down(cluster, outage, deployment, commands), summary };
        }),
    ]),
};

function down(
  cluster: Cluster,
  { since, subject, evidence }: Outage,
  deployment: App | undefined,
  commands: CommandLine,
) {
  return {
    severity: 'error',
    since,
    patience: 'brief',
    subject,
    reason: deployment?.spec?.replicas === 0 ? 'ScaledToZero' : 'NotRunning',
    variant: subject.name,
    state: 'down',
    evidence,
    actor: 'platform',
    onceRead:
      deployment?.spec?.replicas === 0
        ? undefined
        : { controller: 'Nothing that depends on it moves until it runs again.' },
    advice:
      deployment?.spec?.replicas === 0
        ? 'Its Deployment is scaled to zero. Find out who did that, and why, before you scale it up.'
        : 'Find out why its pod is not running.',
    command: deployment
      ? commands.management('describe', ...kubectlTarget(refTo(deployment)))
      : commands.management('get', 'pods', '-n', subject.namespace ?? cluster.namespace),
  } as const;
}

function ownController(cluster: Cluster, commands: CommandLine): Candidate | undefined {
  const outage = controllerOutage(cluster, cluster.now);
  if (!outage) return undefined;
  const { traits, machineKind } = cluster.dialect;
  const waiting = cluster.machines.filter(
    (machine) => machine.deletion || machine.startup || (machine.expectsNode && !machine.joined),
  );
  const refs = waiting.map(({ ref }) => ref);
  const { deployments, stoppedOnPurpose } = cluster.controller;
  return {
    ...down(cluster, outage, deployments[0], commands),
    ...(stoppedOnPurpose && { advice: stoppedOnPurpose.advice }),
    affects: refs,
    summary: `${traits.controllerName} is not running, so no ${machineKind.kind} is created, repaired or deleted.`,
    evidence: [
      stoppedOnPurpose?.why,
      ...outage.evidence,
      waiting.length > 0 && `Waiting for it in cluster ${cluster.id}: ${count(waiting.length, machineKind.kind)}`,
    ],
  };
}

/** Some machine controllers share their pod with the controller of the MachineSets. */
function isSamePod(cluster: Cluster, { provider, subject }: ProviderOutage): boolean {
  return !provider.deployment && controllerOutage(cluster, cluster.now)?.subject.namespace === subject.namespace;
}
