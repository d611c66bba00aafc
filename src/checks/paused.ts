import type { Machine, Pause } from '../model/machine.ts';
import type { Candidate, Check } from './check.ts';

export const paused: Check = {
  explanation: {
    name: 'paused',
    title: 'A Machine cannot be deleted while it is paused',
    when: 'A deleting Machine, or its Cluster, is paused. A pause alone is `info`.',
    notWhen: '`clusterctl move`, or a migration between Machine APIs, is handing it over. That is `info` too.',
    causes: ['Someone paused it for maintenance and did not resume it.', 'A move or a restore was abandoned.'],
    repair:
      'Find out why it is paused. This plugin never unpauses: during a move, two controllers would then own one instance.',
    actions: [],
  },
  find(cluster) {
    const ofMachines = cluster.machines.flatMap((machine) =>
      machine.pause && (machine.deletion || !cluster.paused) ? pausedMachine(machine, machine.pause) : [],
    );
    if (!cluster.paused) return ofMachines;
    const ofCluster: Candidate = {
      severity: 'info',
      since: cluster.now,
      patience: 'none',
      subject: cluster.ref,
      state: 'paused',
      summary: 'The Cluster is paused, so none of its Machines is reconciled.',
      actor: 'platform',
      advice: 'Nothing to do if that is intended.',
    };
    return [ofCluster, ...ofMachines];
  },
};

function pausedMachine({ ref, deletion, createdAt }: Machine, { reason, moving }: Pause): Candidate {
  const isBlocked = deletion !== undefined && !moving;
  return {
    severity: isBlocked ? 'error' : 'info',
    since: deletion?.since ?? createdAt,
    patience: isBlocked ? 'brief' : 'none',
    subject: ref,
    state: deletion ? 'deleting' : 'age',
    summary: `${isBlocked ? 'Its deletion cannot proceed' : 'The controller ignores it'} while ${reason}.`,
    actor: 'platform',
    advice: isBlocked
      ? 'Ask whoever paused it. Unpause only if no clusterctl move or restore is under way.'
      : 'Nothing to do if that is intended.',
  };
}
