import { stoppedControllers } from '../../analysis/blockers.ts';
import { controlPlaneOf } from '../../analysis/owners.ts';
import { followsControlPlane, isAtWork, isUnwell, verdictsOf } from '../../analysis/stalls.ts';
import type { Cluster } from '../../model/cluster.ts';
import { present, uniqueBy } from '../../model/collections.ts';
import { type CommandLine, kubectlTarget } from '../../model/command-line.ts';
import type { Component } from '../../model/graph.ts';
import { keyOf } from '../../model/object.ts';
import { describeObservation } from '../../model/observation.ts';
import { latest } from '../../model/time.ts';
import type { Candidate, Check } from './check.ts';
import { controllerOf, logCommand } from './controller-log.ts';
import { reportsOf } from './stalled.ts';

export const providerNotReady: Check = {
  explanation: {
    name: 'provider-not-ready',
    title: "A cluster's infrastructure, or a provider's pool, is not ready",
    when: 'The infrastructure cluster, the object behind a MachinePool, or a HyperShift NodePool has not been ready for `--stuck-after`. The finding quotes its conditions and events.',
    notWhen: 'It reports work under way and no error, for up to six times as long.',
    causes: [
      'The cloud refuses: credentials, quota, a network or load balancer that cannot be created.',
      'It is managed externally, and nobody has marked it ready.',
    ],
    repair: 'Fix what it reports. No instance is created until the infrastructure cluster is ready.',
    actions: [],
  },
  logs: ['controller'],
  find(cluster, commands) {
    const { object, owners = [], paused, partial } = cluster;
    if (!object || paused || partial || object.deletingSince !== undefined) return [];
    const staying = owners.filter(({ deletingSince }) => deletingSince === undefined);
    return [
      object.infrastructure,
      ...uniqueBy(present(staying.map(({ madeFrom }) => madeFrom)), ({ ref }) => keyOf(ref)),
      ...staying.flatMap(({ parts }) => parts),
    ].flatMap((part) =>
      part && isUnwell(part) && !part.pause && !part.deletingSince ? notReady(cluster, part, commands) : [],
    );
  },
};

function notReady(cluster: Cluster, part: Component, commands: CommandLine): Candidate {
  const { object, lifecycle } = cluster;
  const [first] = [...part.faults.filter(({ isProgress }) => !isProgress), ...part.faults];
  const isInfrastructure = part === object?.infrastructure;
  const controlPlane = controlPlaneOf(cluster);
  const { managedByAnnotation } = cluster.dialect.traits;
  const manager = managedByAnnotation && part.annotations[managedByAnnotation];
  const follows = isInfrastructure ? followsControlPlane(cluster, part) : lifecycle === 'creating';
  return {
    severity: part.isReady === false ? 'error' : 'warning',
    since: latest(
      part.changedAt,
      lifecycle === 'creating' ? undefined : verdictsOf(part)[0]?.since,
      isInfrastructure ? undefined : object?.startedAt,
    ),
    patience: isAtWork(part) ? 'slow' : 'stuck-after',
    subject: part.ref,
    waitsFor: [...stoppedControllers(cluster, part.ref), ...(follows && controlPlane ? [controlPlane.ref] : [])],
    state: 'not ready',
    summary: `It is ${manager === undefined ? '' : `managed externally${manager && ` by ${manager}`}, and is `}not ready${first ? `: ${describeObservation(first)}` : ', and its status reports no error'}.`,
    quotes: first,
    evidence: [...reportsOf(part), object?.credentials && `The provider's credentials are in ${object.credentials}.`],
    actor: 'provider',
    onceRead: manager === undefined ? { controller: first ? `Fix what the ${part.ref.kind} reports.` : '' } : undefined,
    advice:
      manager !== undefined
        ? `It has the annotation ${managedByAnnotation}, so the provider leaves it alone. Whoever manages it has to mark it ready.`
        : `${first ? 'Fix what it reports, and read' : 'Read'} the log of ${controllerOf(cluster, part)}.`,
    command:
      manager === undefined
        ? logCommand(cluster, commands, part.ref)
        : commands.management('describe', ...kubectlTarget(part.ref)),
  };
}
