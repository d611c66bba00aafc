import { present } from '../../model/collections.ts';
import type { Component, Fault } from '../../model/graph.ts';
import type { MachineEvent } from '../../model/machine.ts';
import { type Condition, type KubeObject, type ObjectRef, refTo } from '../../model/object.ts';
import { fromStatus, type Observation } from '../../model/observation.ts';
import { latest, MINUTE, parseTime } from '../../model/time.ts';
import { faultsIn, isFailing, namesAnError, recentWarnings, toFault } from './complaints.ts';
import { deletingSince } from './machine.ts';

/** What an object says about itself, wherever its API keeps that. */
export interface Statements {
  readonly conditions?: readonly Condition[] | undefined;
  readonly observedGeneration?: number | undefined;
  /** A failure or error message in its status. */
  readonly failure?: string | undefined;
  readonly events?: readonly MachineEvent[];
}

const isWorkUnderWay = ({ type, status }: Condition) =>
  status === 'True' && /.(Creating|Updating|Upgrading)$/.test(type);

function specChangedAt({ metadata }: KubeObject): number {
  const writes = (metadata.managedFields ?? []).map(({ time }) => parseTime(time));
  return latest(parseTime(metadata.creationTimestamp) ?? 0, ...writes);
}

/** How far apart the writes of one pass of a controller may be. */
const PASS_MS = MINUTE;

/**
 * An error that is retried gets a new time whenever its text changes. So does each step that the controller repeats on
 * its way there, such as from Deleting to Deleted. Neither is progress.
 */
function progressTimes(ref: ObjectRef, conditions: readonly Condition[], events: readonly MachineEvent[]): number[] {
  const timesOf = (some: readonly Condition[]) => present(some.map((one) => parseTime(one.lastTransitionTime)));
  const isStep = (condition: Condition) => !isFailing(condition) || toFault(ref, condition).isProgress;
  const failedAt = [
    ...timesOf(conditions.filter((condition) => !isStep(condition) && namesAnError(condition))),
    ...events.flatMap((event) => (event.warning && namesAnError(event) ? event.at : [])),
  ];
  return timesOf(conditions.filter(isStep)).filter((at) => failedAt.every((other) => Math.abs(at - other) > PASS_MS));
}

/** What every object says alike, and "nothing to report" for the rest. Each dialect overrides what it knows. */
export function plainComponent(object: KubeObject, statements: Statements = {}): Component {
  const [{ metadata }, ref] = [object, refTo(object)];
  const { conditions = [], observedGeneration, failure, events = [] } = statements;
  const changedAt = latest(specChangedAt(object), ...progressTimes(ref, conditions, events));
  const fault = (said: Observation, isVerdict: boolean): Fault => ({ ...said, isVerdict, isProgress: false });
  const reported = faultsIn(ref, conditions);
  return {
    ref,
    labels: metadata.labels ?? {},
    annotations: metadata.annotations ?? {},
    createdAt: parseTime(metadata.creationTimestamp) ?? 0,
    changedAt,
    deletingSince: deletingSince(object),
    finalizers: metadata.finalizers ?? [],
    pause: undefined,
    isReady: undefined,
    isBehind: observedGeneration !== undefined && observedGeneration < (metadata.generation ?? 0),
    faults: [
      ...present([failure && fault(fromStatus(ref, { meaning: 'failure', message: failure }), true)]),
      ...reported.filter(({ isProgress }) => !isProgress),
      ...recentWarnings(ref, events, deletingSince(object) ?? changedAt).map((event) => fault(event, false)),
      ...reported.filter(({ isProgress }) => isProgress),
      ...conditions.filter(isWorkUnderWay).map((condition) => ({ ...toFault(ref, condition), isProgress: true })),
    ],
    missing: [],
  };
}
