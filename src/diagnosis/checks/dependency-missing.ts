import { machinesOf, ownerNamed } from '../../analysis/owners.ts';
import { absenceOf, titleOf } from '../../analysis/replacement.ts';
import { gapOf } from '../../analysis/stalls.ts';
import type { Cluster } from '../../model/cluster.ts';
import { type CommandLine, kubectlTarget } from '../../model/command-line.ts';
import type { Component, Owner } from '../../model/graph.ts';
import type { Machine } from '../../model/machine.ts';
import { keyOf } from '../../model/object.ts';
import { mentions } from '../../model/observation.ts';
import { latest } from '../../model/time.ts';
import { agree, listOf } from '../../model/words.ts';
import type { Candidate, Check } from './check.ts';

export const dependencyMissing: Check = {
  explanation: {
    name: 'dependency-missing',
    title: 'Something that the controller needs for a Machine or an owner is gone',
    when: "A Machine's Cluster, infrastructure cluster, owner, class or Secret is confirmed absent, or an owner's template is. A template that nothing needs yet is `info`.",
    notWhen: 'The read was forbidden or failed, or a move is under way.',
    causes: [
      'A namespace, a Helm release or a folder of manifests was deleted all at once, so the dependency went first.',
      'A template was renamed or pruned while an owner still refers to it.',
      'A finalizer was removed by hand, or a restore was incomplete.',
    ],
    repair: 'Restore the missing object. Removing finalizers instead would leak the instance.',
    actions: [],
  },
  stopsController: true,
  find: (cluster, commands) => [
    ...cluster.machines
      .filter((machine) => machine.missingDependencies.length > 0 && !machine.pause?.moving)
      .map(ofMachine),
    ...(cluster.paused ? [] : (cluster.owners ?? []).flatMap((owner) => ofOwner(cluster, owner, commands))),
    ...ofCluster(cluster, commands),
  ],
};

function ofMachine({ ref, deletion, createdAt, missingDependencies: missing, providerId }: Machine): Candidate {
  return {
    severity: 'error',
    since: deletion?.since ?? createdAt,
    patience: 'brief',
    subject: ref,
    variant: missing.join(),
    mergesAlike: true,
    state: deletion ? 'deleting' : 'age',
    summary: `Its ${listOf(missing)} ${agree(missing.length, 'is', 'are')} gone, so the controller cannot act on it.`,
    providerId,
    actor: 'platform',
    advice: 'Restore it from a backup or from source control. Removing finalizers would leak the instance.',
  };
}

function lacking({ ref, missing, changedAt, deletingSince }: Component, commands: CommandLine) {
  return {
    since: latest(changedAt, deletingSince),
    patience: 'brief',
    subject: ref,
    variant: missing.map(titleOf).join(),
    related: missing,
    below: missing.slice(0, 1),
    state: deletingSince ? 'deleting' : 'blocked',
    actor: 'platform',
    advice: `Create ${agree(missing.length, 'it', 'them')} again, or refer to ${agree(missing.length, 'one that exists', 'ones that exist')}.`,
    command: commands.management('edit', ...kubectlTarget(ref)),
  } as const;
}

const isAdmitted = ({ faults }: Component) =>
  faults.some((fault) => mentions(fault, /not exist|not found|DoesNotExist|been deleted/i));

function ofOwner(cluster: Cluster, owner: Owner, commands: CommandLine): Candidate[] {
  const { missing, role, deletingSince, pause } = owner;
  if (missing.length === 0 || pause) return [];
  const gap = gapOf(cluster, owner);
  const parent = ownerNamed(cluster, owner.parent);
  const isLosingOne = machinesOf(cluster, owner).some(({ deletion }) => deletion);
  const isGoing = deletingSince !== undefined || cluster.lifecycle === 'deleting';
  // An old set's templates are deleted as a matter of course. Only a control plane can need its own in order to go.
  if (owner.parent && !gap) return [];
  if (
    isGoing &&
    (role !== 'control-plane' || !deletingSince || isLosingOne || machinesOf(cluster, owner).length === 0)
  ) {
    return [];
  }
  const isNeeded = gap !== undefined || isGoing || isLosingOne || owner.isBehind;
  const effect = isGoing
    ? 'its controller fails before it deletes any Machine'
    : role === 'control-plane'
      ? 'the control plane can neither create a Machine nor finish deleting one'
      : `it ${isNeeded ? 'can' : 'could'} create no Machine`;
  const isParents = parent?.missing.some((ref) => missing.some((own) => keyOf(own) === keyOf(ref)));
  return [
    {
      ...lacking(owner, commands),
      severity: isNeeded ? 'error' : isAdmitted(owner) || owner.hold ? 'warning' : 'info',
      waitsFor: parent && isParents ? [parent.ref] : [],
      summary: `${absenceOf(missing)}, so ${effect}.`,
      evidence: [gap && `Meanwhile ${titleOf(owner.ref)} is stalled: ${gap.text}.`],
    },
  ];
}

function ofCluster({ object, lifecycle, partial }: Cluster, commands: CommandLine): Candidate[] {
  if (!object?.missing.length || object.pause || partial) return [];
  const isNeeded = lifecycle === 'creating' || isAdmitted(object);
  return [
    {
      ...lacking(object, commands),
      severity: isNeeded ? 'error' : 'info',
      summary: `${absenceOf(object.missing)}, though the Cluster refers to ${agree(object.missing.length, 'it', 'them')}.`,
    },
  ];
}
