import { type Action, RISKS } from '../../model/action.ts';
import { nodeOf } from '../../model/cluster.ts';
import type { ObjectRef } from '../../model/object.ts';
import type { PlanStep } from '../../model/plan.ts';
import { writeRecord } from '../../model/records.ts';
import type { WriteFailure } from '../../model/write.ts';
import type { Goal } from './goal.ts';
import type { TargetMemory } from './memory.ts';
import type { MachineSubject } from './world.ts';

/** The last thing that happened to a step. */
export interface Attempt {
  readonly step: PlanStep;
  readonly at: number;
  readonly outcome: 'applied' | 'failed' | 'skipped';
  /** How often the step has been sent. */
  readonly tries: number;
  readonly reason?: string | undefined;
  /** A failure that another try may get past, and when to make it. */
  readonly retry?: { readonly failure: WriteFailure; readonly at: number } | undefined;
  /** The target's resourceVersion right after the write. */
  readonly version?: string | undefined;
  /** Safety rule 8: its effect was seen. */
  readonly verified?: boolean;
  /** Where the Machine was last seen to move to, and when. */
  readonly moved?: { readonly position: string; readonly at: number } | undefined;
}

/** What one run has been told, has done and has seen. None of it is needed to finish after a kill. */
export interface Journal {
  /** The operator's consent: the steps that were shown, by the id that they are agreed to under. */
  readonly agreed: ReadonlyMap<string, PlanStep>;
  readonly attempts: ReadonlyMap<string, Attempt>;
  /** Since when each step has been due or waiting without a break. */
  readonly openSince: ReadonlyMap<string, number>;
  /** By uid, for each Machine or Node that is to be drained or to go. */
  readonly targets: ReadonlyMap<string | undefined, TargetMemory>;
  /** By Node uid, the last renewal of its Lease, and since when by our clock. `moved` once there has been a second. */
  readonly leases: ReadonlyMap<string | undefined, LeaseMemory>;
}

export interface LeaseMemory {
  readonly renewal: string | undefined;
  readonly since: number;
  readonly moved: boolean;
}

export function emptyJournal() {
  return {
    agreed: new Map<string, PlanStep>(),
    attempts: new Map<string, Attempt>(),
    openSince: new Map<string, number>(),
    targets: new Map<string | undefined, TargetMemory>(),
    leases: new Map<string | undefined, LeaseMemory>(),
  } satisfies Journal;
}

/**
 * An action that has become riskier since it was shown is not the one that was agreed to. The safe writes of a drain
 * or a deletion are its bookkeeping, and need no consent of their own.
 */
export function lacksConsent({ type }: Goal, { agreed }: Journal, { id, partOf = id, action }: PlanStep): boolean {
  if (!action || (action.risk === 'safe' && ['drain', 'delete', 'withdraw'].includes(type))) return false;
  const shown = agreed.get(partOf)?.action;
  return !shown || RISKS.indexOf(action.risk) > RISKS.indexOf(shown.risk);
}

export function attemptsAbout({ attempts }: Journal, { uid }: ObjectRef): Attempt[] {
  return [...attempts.values()].filter(({ step }) => step.subject.uid === uid);
}

export function applied(journal: Journal, subject: ObjectRef, name: Action['action']): Attempt[] {
  return attemptsAbout(journal, subject).filter(
    ({ step, outcome }) => outcome === 'applied' && step.action?.action === name,
  );
}

/** For the Event that announces a Machine's end. It outlives the Machine, so a rerun still knows the name. */
export function instanceRecord({ cluster, machine }: MachineSubject, { targets }: Journal) {
  return writeRecord('instance', {
    cluster: cluster.id,
    dialect: cluster.dialect.name,
    providerId: targets.get(machine.ref.uid)?.providerId ?? '',
    node: nodeOf(cluster, machine)?.name ?? '',
  });
}

/** It was refused, or failed for good. */
export function hasStopped({ outcome, retry }: Attempt): boolean {
  return outcome !== 'applied' && !retry;
}

/** The point at which a Machine is drained, or is gone with nothing left of it. */
export const REMOVED = 'removed';
/** The point at which its applications have been waited for too. */
export const FINISHED = 'finished';

export const stepId = ({ uid }: ObjectRef, name: string) => `${name}|${uid}`;

export function hasReached({ attempts }: Journal, subject: ObjectRef, name: string): boolean {
  return attempts.get(stepId(subject, name))?.outcome === 'applied';
}
