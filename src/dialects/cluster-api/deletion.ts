import { present } from '../../model/collections.ts';
import {
  type Deadline,
  type Deletion,
  hooksAt,
  infrastructureOf,
  isGone,
  type Machine,
  type Step,
  stateOf,
} from '../../model/machine.ts';
import { type Condition, conditionOf } from '../../model/object.ts';
import { parseDuration, parseTime, SECOND } from '../../model/time.ts';
import { type CapiMachine, conditionsOf } from './objects.ts';

/** The reasons of the `Deleting` condition, from v1.9 on. */
const STEP_BY_REASON = new Map<string | undefined, Step>([
  ['WaitingForPreDrainHook', 'pre-drain-hooks'],
  ['DrainingNode', 'drain'],
  ['WaitingForVolumeDetach', 'detach'],
  ['WaitingForPreTerminateHook', 'pre-terminate-hooks'],
  ['WaitingForInfrastructureDeletion', 'infrastructure'],
  ['WaitingForBootstrapDeletion', 'bootstrap'],
  ['DeletingNode', 'node'],
  ['DeletionCompleted', 'finalizers'],
]);

const DRAIN_FAILURE_EVENTS = ['FailedDrainNode', 'FailedWaitForVolumeDetach'];

type Legacy = ReturnType<typeof legacyConditions>;

function legacyConditions(object: CapiMachine) {
  const { legacy } = conditionsOf(object);
  return {
    preDrain: conditionOf(legacy, 'PreDrainDeleteHookSucceeded'),
    drain: conditionOf(legacy, 'DrainingSucceeded'),
    detach: conditionOf(legacy, 'VolumeDetachSucceeded'),
    preTerminate: conditionOf(legacy, 'PreTerminateDeleteHookSucceeded'),
    infrastructure: conditionOf(legacy, 'InfrastructureReady'),
    node: conditionOf(legacy, 'NodeHealthy'),
  };
}

export function deletionOf(object: CapiMachine, machine: Machine, since: number): Deletion {
  const legacy = legacyConditions(object);
  const deleting = conditionsOf(object).current.find(({ type, status }) => type === 'Deleting' && status === 'True');
  const isHeld = machine.finalizers.some((finalizer) => finalizer.holder === 'controller');
  const step = isHeld ? (STEP_BY_REASON.get(deleting?.reason) ?? legacyStep(machine, legacy)) : 'finalizers';
  const startedAt = startTimes(object, machine, legacy, since);
  return {
    since,
    step,
    startedAt,
    message: deleting?.message || (step === 'drain' ? legacy.drain?.message : undefined),
    deadlines: deadlinesOf(object, startedAt),
    drainProof: drainProofOf(object, legacy),
    drainError: drainErrorOf(machine, step, deleting, legacy),
    behindLiftedHook: step === 'pre-terminate-hooks' && hooksAt(machine, step).length === 0,
  };
}

const timeOf = (condition: Condition | undefined) => parseTime(condition?.lastTransitionTime);
const doneAt = (condition: Condition | undefined) => (condition?.status === 'True' ? timeOf(condition) : undefined);

/** A step that was skipped or timed out keeps its False. A later step's condition that is as new gives that away. */
function isUnderWay(condition: Condition | undefined, ...later: readonly (Condition | undefined)[]): boolean {
  // Times have whole seconds. A failure in the second in which the later steps passed is a new pass, not an old one.
  const since = (timeOf(condition) ?? 0) + (condition?.reason === 'DrainingFailed' ? 1 : 0);
  return condition?.status === 'False' && later.every((next) => (timeOf(next) ?? -1) < since);
}

function legacyStep(machine: Machine, legacy: Legacy): Deletion['step'] {
  const { preDrain, drain, detach, preTerminate } = legacy;
  const waitsOnHook = (step: Step) => hooksAt(machine, step).length > 0;
  if (waitsOnHook('pre-drain-hooks') && (preDrain ? preDrain.status === 'False' : !preTerminate)) {
    return 'pre-drain-hooks';
  }
  if (!machine.skipsDrain && isUnderWay(drain, detach, preTerminate)) return 'drain';
  if (!machine.skipsDetach && isUnderWay(detach, preTerminate)) return 'detach';

  const infrastructure = infrastructureOf(machine);
  const instanceIsGoing = infrastructure && (isGone(infrastructure) || stateOf(infrastructure)?.deletingSince);
  const hooksAreNext = waitsOnHook('pre-terminate-hooks') && (preTerminate || detach || !machine.nodeName);
  if (hooksAreNext || (preTerminate?.status === 'False' && !instanceIsGoing)) return 'pre-terminate-hooks';
  if (legacy.node?.reason === 'DeletionFailed') return 'node';
  if (legacy.infrastructure?.reason === 'Deleted' && machine.dependents.length > 1) return 'bootstrap';
  return preTerminate || instanceIsGoing ? 'infrastructure' : 'unreported';
}

function startTimes(object: CapiMachine, machine: Machine, legacy: Legacy, since: number): Deletion['startedAt'] {
  const recorded = object.status?.deletion;
  const [infrastructure, bootstrap] = machine.dependents.map((dependent) => stateOf(dependent)?.deletingSince);
  const instanceGoneAt = legacy.infrastructure?.reason === 'Deleted' ? timeOf(legacy.infrastructure) : undefined;
  return {
    'pre-drain-hooks': since,
    drain: parseTime(recorded?.nodeDrainStartTime) ?? doneAt(legacy.preDrain),
    detach: parseTime(recorded?.waitForNodeVolumeDetachStartTime) ?? doneAt(legacy.drain),
    'pre-terminate-hooks':
      parseTime(recorded?.waitForPreTerminateHookStartTime) ?? doneAt(legacy.detach) ?? timeOf(legacy.preTerminate),
    infrastructure: infrastructure ?? doneAt(legacy.preTerminate),
    bootstrap: bootstrap ?? instanceGoneAt,
    finalizers: instanceGoneAt,
  };
}

function deadlinesOf({ spec }: CapiMachine, startedAt: Deletion['startedAt']): Deadline[] {
  const deadline = (step: Deadline['step'], seconds: number | undefined, duration = '0', effect: string) => {
    const timeoutMs = seconds === undefined ? parseDuration(duration) : seconds * SECOND;
    const start = startedAt[step];
    return timeoutMs && start ? { step, at: start + timeoutMs, effect } : undefined;
  };
  return present([
    deadline(
      'drain',
      spec?.deletion?.nodeDrainTimeoutSeconds,
      spec?.nodeDrainTimeout,
      'gives up the drain, and the pods that are left die with the instance',
    ),
    deadline(
      'detach',
      spec?.deletion?.nodeVolumeDetachTimeoutSeconds,
      spec?.nodeVolumeDetachTimeout,
      'deletes the instance with its volumes attached',
    ),
  ]);
}

/** `DrainingSucceeded=True` is no proof: a repeated drain overwrites it. */
function drainProofOf(object: CapiMachine, legacy: Legacy): string | undefined {
  if (legacy.detach?.status === 'True') return `VolumeDetachSucceeded=True since ${legacy.detach.lastTransitionTime}`;
  const reachedHooks = object.status?.deletion?.waitForPreTerminateHookStartTime;
  return reachedHooks && `waitForPreTerminateHookStartTime is ${reachedHooks}`;
}

function drainErrorOf(machine: Machine, step: Deletion['step'], deleting: Condition | undefined, legacy: Legacy) {
  if (step === 'drain' && legacy.drain?.reason === 'DrainingFailed') {
    return { message: legacy.drain.message ?? 'DrainingFailed', current: true };
  }
  // The new condition has no reason of its own for an error, only this wording (v1.9 to v1.14).
  if ((step === 'drain' || step === 'detach') && deleting?.message?.startsWith('Error ')) {
    return { message: deleting.message, current: true };
  }
  // Before v1.9 a failing detach wait leaves only an Event.
  const event = machine.events.find(({ reason }) => DRAIN_FAILURE_EVENTS.includes(reason));
  return event && { message: event.message, current: false };
}
