import { isInTheWay, stoppedControllers } from '../../analysis/blockers.ts';
import { webhookIn } from '../../analysis/complaints.ts';
import { controlPlaneOf } from '../../analysis/owners.ts';
import { providerOutages } from '../../analysis/providers.ts';
import { clusterMovedAt, componentsOf, gapOf, verdictsOf } from '../../analysis/stalls.ts';
import type { Cluster } from '../../model/cluster.ts';
import { present } from '../../model/collections.ts';
import { type CommandLine, kubectlTarget } from '../../model/command-line.ts';
import type { ClusterObject } from '../../model/graph.ts';
import { describeObservation } from '../../model/observation.ts';
import { latest } from '../../model/time.ts';
import { listOf } from '../../model/words.ts';
import type { Candidate, Check } from './check.ts';
import { extensionsCommand, logCommand } from './controller-log.ts';
import { reportsOf, webhookRemedy } from './stalled.ts';

export const clusterStalled: Check = {
  explanation: {
    name: 'cluster-stalled',
    title: 'A Cluster does not come up, or its topology is not applied',
    when: 'Its creation or upgrade has not moved for `--stuck-after`, its topology fails, the controller has lost its connection to it, or it is not ready and nothing below it says why.',
    notWhen: 'Something below it keeps moving, or has a finding. An upgrade that an annotation defers is `info`.',
    causes: [
      'Its ClusterClass is missing or invalid, or a patch or variable of it fails.',
      'A lifecycle hook, or a `before-upgrade.hook` annotation, holds it.',
      "The controller cannot reach its API server, or its kubeconfig Secret's credentials have expired.",
    ],
    repair: 'Fix what it reports, or ask the owner of the hook.',
    actions: [],
  },
  logs: ['controller'],
  find(cluster, commands) {
    const { object, partial } = cluster;
    if (!object || partial || object.deletingSince !== undefined || object.pause || object.missing.length > 0) {
      return [];
    }
    const stall =
      disconnected(cluster, object) ??
      ofTopology(cluster, object, commands) ??
      notUp(cluster, object, commands) ??
      unwell(cluster, object);
    if (!stall) return [];
    return [
      {
        severity: 'error',
        since: clusterMovedAt(cluster),
        patience: 'stuck-after',
        subject: object.ref,
        state: 'no progress',
        actor: 'platform',
        command: commands.management('describe', ...kubectlTarget(object.ref)),
        ...stall,
        waitsFor: [...stoppedControllers(cluster), ...(stall.waitsFor ?? [])],
      },
    ];
  },
};

type Stall = (Pick<Candidate, 'summary' | 'advice'> & Partial<Candidate>) | undefined;

function disconnected(
  { workload, lifecycle, name, dialect }: Cluster,
  { disconnection, changedAt }: ClusterObject,
): Stall {
  // When nobody can reach it, that is `cluster-unreachable`.
  const isDown = !workload.read && workload.cause !== 'uncollected' && workload.cause !== 'forbidden';
  if (!disconnection || lifecycle !== 'running' || isDown) return undefined;
  return {
    since: disconnection.since ?? changedAt,
    reason: 'ConnectionDown',
    state: 'disconnected',
    summary: `${dialect.traits.controllerName} cannot reach its API server, so it links, checks and drains no Node.`,
    evidence: [disconnection],
    advice: `Check the route from the management cluster, and the credentials in the Secret ${name}-kubeconfig.`,
  };
}

function ofTopology(cluster: Cluster, { ref, topology, hooks }: ClusterObject, commands: CommandLine): Stall {
  if (!topology) return undefined;
  const said = describeObservation(topology);
  if (topology.isOnPurpose) {
    const summary = `The rest of its upgrade is deferred on purpose: ${said}.`;
    return {
      severity: 'info',
      quotes: topology,
      summary,
      advice: 'Remove the annotation from its topology to go on.',
      command: commands.management('edit', ...kubectlTarget(ref)),
    };
  }
  if (!topology.isProgress) {
    const webhook = webhookIn(topology.message);
    // A webhook is named after the kind that it admits, and runs in the controller of that kind.
    const outages = providerOutages(cluster, cluster.now).filter(({ provider }) =>
      provider.kinds.some((kind) => webhook?.includes(kind.toLowerCase())),
    );
    return {
      waitsFor: outages.map(({ subject }) => subject),
      since: topology.since ?? clusterMovedAt(cluster),
      state: 'failing',
      quotes: topology,
      summary: `Its topology is not applied, so no change to it takes effect: ${said}.`,
      advice: 'Fix the ClusterClass, variable or runtime extension that the message names.',
      ...webhookRemedy(commands, ref, topology),
    };
  }
  if (hooks.length > 0) {
    return {
      summary: `It is held by the lifecycle hook ${listOf(hooks)}: ${said}.`,
      quotes: topology,
      actor: 'hook owner',
      advice:
        "Have the hook's owner finish. A runtime extension is listed in an ExtensionConfig, and says why in its log.",
      command: extensionsCommand(cluster, commands),
    };
  }
  return {
    summary: `Its ${cluster.lifecycle === 'creating' ? 'creation' : 'upgrade'} has stopped: ${said}.`,
    quotes: topology,
    advice: 'Look at the object that the message names.',
    waitsFor: unfinished(cluster),
  };
}

function notUp(cluster: Cluster, object: ClusterObject, commands: CommandLine): Stall {
  if (object.isReady !== false) return undefined;
  return {
    summary: 'Its creation has stopped before its control plane came up.',
    evidence: reportsOf(object),
    onceRead: { controller: '' },
    advice: `Read the log of ${cluster.dialect.traits.controllerName}.`,
    command: logCommand(cluster, commands),
    waitsFor: unfinished(cluster),
  };
}

/** What is left when the objects below it were not read, or have recovered from a failure that it still records. */
function unwell(cluster: Cluster, object: ClusterObject): Stall {
  const [verdict] = verdictsOf(object).filter(({ falseCondition, since }) => falseCondition ?? since === undefined);
  if (!verdict || object.isReady === undefined) return undefined;
  return {
    severity: 'warning',
    since: latest(clusterMovedAt(cluster), verdict.since),
    state: 'not ready',
    summary: `It reports ${describeObservation(verdict)}.`,
    quotes: verdict,
    evidence: reportsOf(object),
    advice: 'Look at the object that the message names.',
    waitsFor: [...unfinished(cluster), ...componentsOf(cluster).map(({ ref }) => ref)],
  };
}

function unfinished(cluster: Cluster) {
  return present([
    cluster.lifecycle === 'creating' && cluster.object?.infrastructure,
    controlPlaneOf(cluster),
    ...(cluster.owners ?? []).filter((owner) => gapOf(cluster, owner)),
    ...cluster.machines.filter((machine) => isInTheWay(cluster, machine)),
  ]).map(({ ref }) => ref);
}
