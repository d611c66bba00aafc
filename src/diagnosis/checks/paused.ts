import { machinesOf, ownerNamed } from '../../analysis/owners.ts';
import { titleOf } from '../../analysis/replacement.ts';
import { componentsOf, gapOf, movedAt, verdictsOf } from '../../analysis/stalls.ts';
import type { Cluster } from '../../model/cluster.ts';
import { type CommandLine, kubectlTarget } from '../../model/command-line.ts';
import type { Component } from '../../model/graph.ts';
import type { Machine, Pause } from '../../model/machine.ts';
import { latest } from '../../model/time.ts';
import type { Candidate, Check } from './check.ts';
import { isPausedFor } from './stalled.ts';

export const paused: Check = {
  explanation: {
    name: 'paused',
    title: 'A pause holds up a deletion, a rollout or a scaling',
    when: 'A Machine, an owner or the Cluster is paused while it has work to do. A pause alone is `info`.',
    notWhen: '`clusterctl move`, or a migration between Machine APIs, is handing it over. That is `info` too.',
    causes: ['Someone paused it for maintenance and did not resume it.', 'A move or a restore was abandoned.'],
    repair:
      'Find out why it is paused. This plugin never unpauses: during a move, two controllers would then own one instance.',
    actions: [],
  },
  find(cluster, commands) {
    const ofMachines = cluster.machines.flatMap((machine) =>
      machine.pause && (machine.deletion || !cluster.paused) ? pausedMachine(machine, machine.pause, commands) : [],
    );
    const ofComponents = componentsOf(cluster).flatMap((component) => holdingUp(cluster, component, commands));
    if (!cluster.paused || ofComponents.some(({ subject }) => subject === cluster.object?.ref)) {
      return [...ofComponents, ...ofMachines];
    }
    const ofCluster: Candidate = {
      severity: 'info',
      since: cluster.now,
      patience: 'none',
      subject: cluster.ref,
      reason: 'ClusterPaused',
      state: 'paused',
      summary: 'The Cluster is paused, so none of its Machines is reconciled.',
      actor: 'platform',
      advice: 'Nothing to do if that is intended.',
    };
    return [ofCluster, ...ofComponents, ...ofMachines];
  },
};

function pausedMachine(
  { ref, deletion, createdAt }: Machine,
  { reason, moving, unpause }: Pause,
  commands: CommandLine,
): Candidate {
  const isBlocked = deletion !== undefined && !moving;
  return {
    severity: isBlocked ? 'error' : 'info',
    since: deletion?.since ?? createdAt,
    patience: isBlocked ? 'brief' : 'none',
    isIntended: moving,
    subject: ref,
    reason: isBlocked ? 'DeletionPaused' : 'MachinePaused',
    state: deletion ? 'deleting' : 'age',
    summary: `${isBlocked ? 'Its deletion cannot proceed' : 'The controller ignores it'} while ${reason}.`,
    actor: 'platform',
    advice: isBlocked
      ? 'Ask whoever paused it. Unpause only if no clusterctl move or restore is under way.'
      : 'Nothing to do if that is intended.',
    command: isBlocked && unpause ? commands.management(...unpause) : undefined,
  };
}

function holdingUp(cluster: Cluster, component: Component, commands: CommandLine): Candidate[] {
  const { ref, pause, changedAt, deletingSince } = component;
  const work = pause && !pause.moving && !cluster.object?.pause?.moving ? workOf(cluster, component) : undefined;
  if (!pause || !work) return [];
  return [
    {
      severity: deletingSince ? 'error' : 'warning',
      since: deletingSince ?? latest(changedAt, waitedSince(cluster, component)),
      patience: deletingSince ? 'brief' : 'stuck-after',
      subject: ref,
      reason: deletingSince ? 'DeletionPaused' : 'WorkPaused',
      state: deletingSince ? 'deleting' : 'paused',
      summary: `It is paused, since ${pause.reason}, and that holds up ${work}.`,
      evidence: verdictsOf(component),
      actor: 'platform',
      advice: 'Ask whoever paused it. Unpause only if no clusterctl move or restore is under way.',
      command: commands.management(...(pause.unpause ?? ['describe', ...kubectlTarget(ref)])),
    },
  ];
}

function workOf(cluster: Cluster, component: Component): string | undefined {
  if (component.deletingSince !== undefined) {
    return component.pause?.stops === 'everything' ? 'its deletion' : undefined;
  }
  const owner = ownerNamed(cluster, component.ref);
  if (owner) {
    const gap = gapOf(cluster, owner);
    if (gap && isPausedFor(owner, gap)) return `its ${gap.kind}: ${gap.text}`;
    const leaving = owner.role === 'control-plane' && machinesOf(cluster, owner).find(({ deletion }) => deletion);
    return leaving ? `the deletion of ${titleOf(leaving.ref)}` : undefined;
  }
  if (component.isReady === false) return 'its creation';
  const behind = component === cluster.object ? cluster.owners?.find((one) => gapOf(cluster, one)) : undefined;
  return behind && `the ${gapOf(cluster, behind)?.kind} of ${titleOf(behind.ref)}`;
}

/** EKS Anywhere pauses a control plane while it rolls the etcd beside it. */
function waitedSince(cluster: Cluster, component: Component): number {
  const owner = ownerNamed(cluster, component.ref);
  const peers =
    owner?.role === 'control-plane' || !owner
      ? (cluster.owners ?? []).filter(({ role }) => !owner || role === owner.role)
      : [owner];
  return peers.reduce((newest, peer) => Math.max(newest, movedAt(cluster, peer)), 0);
}
