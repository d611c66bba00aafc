import { removeFinalizer } from '../../actions/finalizer.ts';
import { resyncOnce } from '../../actions/machine.ts';
import { complaintsBelow, isSlowByNature } from '../../analysis/complaints.ts';
import { stepStartedAt } from '../../analysis/progress.ts';
import { outageFor } from '../../analysis/providers.ts';
import { type Cluster, nodeOf } from '../../model/cluster.ts';
import { present } from '../../model/collections.ts';
import { type CommandLine, kubectlTarget } from '../../model/command-line.ts';
import { type DeletingMachine, isGone, stateOf } from '../../model/machine.ts';
import { groupOf } from '../../model/object.ts';
import { describeObservation } from '../../model/observation.ts';
import { listOf } from '../../model/words.ts';
import { type Candidate, type Check, CONTROLLER_STOPPED, deletingAt } from './check.ts';
import { logCommand, readTheLog } from './controller-log.ts';

export const infrastructureStuck: Check = {
  explanation: {
    name: 'infrastructure-stuck',
    title: 'The instance, or the object that stands for it, will not go',
    when: 'The deletion waits for the infrastructure or bootstrap object, or for the instance itself. The finding quotes its conditions and events.',
    notWhen: 'The object is gone already, which is `lost-watch`. A host that is being wiped gets six times as long.',
    causes: [
      'The cloud refuses: expired credentials, termination protection, a rate limit, a dependent resource.',
      "The provider's controller is down, or the object is paused.",
    ],
    repair:
      'Fix what the provider reports. Its finalizer is the last record of the instance, so removing that takes `--instance-gone PROVIDER_ID` too.',
    actions: ['resync', 'remove-finalizer'],
  },
  explainedBy: [...CONTROLLER_STOPPED, 'volume-detach-stuck'],
  logs: ['controller'],
  find: (cluster, commands) =>
    deletingAt(cluster, 'infrastructure', 'bootstrap').flatMap((machine) => {
      const instance = machine.providerId ?? nodeOf(cluster, machine)?.providerId;
      const details = (machine.dependents.length > 0 ? stuckObject : stuckInstance)(
        cluster,
        machine,
        instance,
        commands,
      );
      if (!details) return [];
      return {
        severity: 'error',
        since: stepStartedAt(machine, 'infrastructure'),
        patience: 'stuck-after',
        subject: machine.ref,
        state: 'terminating',
        outlastsRepair: true,
        actor: 'provider',
        providerId: instance,
        ...details,
      };
    }),
};

type Details = (
  cluster: Cluster,
  machine: DeletingMachine,
  instance: string | undefined,
  commands: CommandLine,
) => (Pick<Candidate, 'summary' | 'advice'> & Partial<Candidate>) | undefined;

const stuckObject: Details = (cluster, machine, instance, commands) => {
  const dependent = machine.dependents.find((candidate) => !isGone(candidate));
  if (!dependent) return undefined;
  const name = `${dependent.ref.kind} ${dependent.ref.name}`;
  const common = {
    related: [dependent.ref],
    command: commands.management('describe', ...kubectlTarget(dependent.ref)),
  };
  if (!dependent.state.read) {
    if (dependent.step !== machine.deletion.step) return undefined;
    const summary = `The controller waits for ${name}, which was not read: ${dependent.state.reason}.`;
    return { ...common, reason: 'NotRead', summary, advice: 'Look at its conditions and events.' };
  }

  const state = stateOf(dependent);
  if (state?.deletingSince === undefined) return undefined;
  const complaints = complaintsBelow(dependent);
  const [complaint] = complaints;
  const credentials = dependent.step === 'infrastructure' && cluster.object?.credentials;
  const holder = { target: state.ref, side: 'management', finalizers: state.finalizers } as const;
  const unpause = commands.management(
    'annotate',
    ...kubectlTarget(state.ref),
    `${groupOf(machine.ref.apiVersion)}/paused-`,
  );
  const vouchedFor = dependent.step === 'infrastructure' ? (instance ?? dependent.ref.name) : undefined;
  return {
    ...common,
    since: state.deletingSince,
    patience: isSlowByNature(machine) ? 'slow' : 'stuck-after',
    related: [...new Set([dependent.ref, ...complaints.flatMap(({ path }) => path)])],
    below: complaint?.path ?? [dependent.ref],
    waitsFor: present([outageFor(cluster, dependent.ref)?.subject]),
    reason: dependent.step === 'bootstrap' ? 'BootstrapConfigNotDeleted' : 'InfrastructureNotDeleted',
    variant: complaint ? undefined : `${dependent.ref.kind} ${state.finalizers.join()}`,
    quotes: complaint,
    mergesAlike: true,
    summary: `${name} will not go${complaint ? `: ${describeObservation(complaint, dependent.ref)}` : ', and its status reports no error'}.`,
    evidence: [
      ...complaints,
      `Held by ${listOf(state.finalizers)}.`,
      credentials && `The provider's credentials are in ${credentials}.`,
    ],
    onceRead: state.paused ? undefined : { controller: "Check the provider's controller and its cloud credentials." },
    advice: state.paused
      ? 'Find out who paused it before unpausing.'
      : dependent.step === 'bootstrap'
        ? 'Find the controller that owns its finalizer, and read its log.'
        : "Check the provider's controller, its log and its cloud credentials.",
    command: state.paused ? unpause : logCommand(cluster, commands, dependent.ref),
    actions: state.finalizers.map((finalizer) => removeFinalizer(holder, finalizer, vouchedFor)),
  };
};

const stuckInstance: Details = (cluster, machine, instance, commands) => {
  const [complaint, ...more] = machine.complaints;
  const holder = {
    target: machine.ref,
    side: 'management',
    finalizers: machine.finalizers.map(({ name }) => name),
  } as const;
  return {
    summary: `Its instance will not go${complaint ? `: ${describeObservation(complaint, machine.ref)}` : ', and no condition or Event reports an error'}.`,
    evidence: [
      ...more,
      !machine.deletion.startedAt.infrastructure &&
        'Its age counts from the deletion: the controller does not record when the drain ended.',
    ],
    onceRead: { controller: 'The controller retries ever more slowly, so resync once the cause is gone.' },
    advice: `Check the instance in the cloud, the credentials, and ${readTheLog(cluster)}. The controller retries ever more slowly, so resync once the cause is gone.`,
    patience: isSlowByNature(machine) ? 'slow' : 'stuck-after',
    reason: 'InstanceNotDeleted',
    quotes: complaint,
    mergesAlike: Boolean(complaint),
    command: logCommand(cluster, commands),
    actions: [
      Boolean(complaint) && resyncOnce(cluster, machine, 'infrastructure'),
      ...machine.finalizers
        .filter((finalizer) => finalizer.holder === 'provider')
        .map(({ name }) => removeFinalizer(holder, name, instance ?? machine.name)),
    ],
  };
};
