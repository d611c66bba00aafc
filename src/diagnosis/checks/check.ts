import { currentStep } from '../../analysis/progress.ts';
import type { Action } from '../../model/action.ts';
import type { Cluster } from '../../model/cluster.ts';
import type { CommandLine } from '../../model/command-line.ts';
import type { CheckName, Explanation, Finding } from '../../model/finding.ts';
import type { LogRole } from '../../model/log.ts';
import { type DeletingMachine, type Deletion, isDeleting } from '../../model/machine.ts';
import type { ObjectRef } from '../../model/object.ts';
import type { Observation } from '../../model/observation.ts';
import { formatTime } from '../../model/time.ts';

/**
 * How long a state may last: not at all, 30 seconds since it cannot heal by itself, `--stuck-after`, or six times that
 * for work that is slow by nature.
 */
export type Patience = 'none' | 'brief' | 'stuck-after' | 'slow';

/** A finding, or a wait that will become one. Its text holds no age, so that it stays the same while it is open. */
export interface Candidate
  extends Pick<Finding, 'severity' | 'since' | 'subject' | 'state' | 'summary' | 'actor' | 'advice'>,
    Partial<Pick<Finding, 'related' | 'command' | 'appsDown' | 'instance' | 'providerId' | 'affects'>>,
    Pick<Finding, 'deadline' | 'variant' | 'mergesAlike' | 'onceRead' | 'outlastsRepair'> {
  /** Needed where a check has several. Otherwise it is the check's name as a code: `LostWatch`. */
  readonly reason?: string | undefined;
  readonly patience: Patience;
  /** It is not late before this time, however long it has lasted. */
  readonly notBefore?: number | undefined;
  /** It is `info` because somebody wants it so. What it causes on the same subject is then `info` too. */
  readonly isIntended?: boolean;
  /** The other objects whose finding would explain this one, the likeliest first. */
  readonly waitsFor?: readonly ObjectRef[];
  /** The checks whose finding on the same subject it explains, where not every finding of its own check would. */
  readonly explains?: readonly CheckName[];
  /** The machine controller has no part in it, so nothing that stops that controller explains it. */
  readonly needsNoController?: boolean;
  /** The rest of its chain, below the subject. */
  readonly below?: readonly ObjectRef[];
  /** The observation that the summary quotes. It is the default for `reason` and `variant`, and `evidence` does not repeat it. */
  readonly quotes?: Observation | undefined;
  readonly evidence?: readonly (string | Observation | undefined | false)[];
  readonly actions?: readonly (Action | undefined | false)[];
}

/** A check that another one names is looked for on the same subject, and `controller-down` on the machine controller. */
export interface Check {
  readonly explanation: Explanation;
  /** The checks whose finding would explain this one's, the likeliest first. They come before a candidate's `waitsFor`. */
  readonly explainedBy?: readonly CheckName[];
  /** Part of its condition: beside one of these, what it says would be false. */
  readonly unless?: readonly CheckName[];
  /** Its finding is true of an object without being what others wait for. */
  readonly holdsNothingUp?: boolean;
  /** The controller takes no step while it lasts, so the repairs of its symptoms need `--allow`. */
  readonly stopsController?: boolean;
  readonly isClusterWide?: boolean;
  /** Whose logs are read for a late finding. */
  readonly logs?: readonly LogRole[];
  find(cluster: Cluster, commands: CommandLine): Candidate[];
}

/** Why a controller may take no step on a deleting Machine. */
export const CONTROLLER_STOPPED = ['controller-down', 'dependency-missing', 'paused'] as const;

export function deletingAt(cluster: Cluster, ...steps: readonly Deletion['step'][]): DeletingMachine[] {
  return cluster.machines.filter(isDeleting).filter((machine) => steps.includes(currentStep(cluster, machine)));
}

/** What the controller will do by itself if the step goes on. */
export function deadlineOf({ deletion }: DeletingMachine, step: 'drain' | 'detach'): string | undefined {
  const deadline = deletion.deadlines.find((candidate) => candidate.step === step);
  return deadline && `At ${formatTime(deadline.at)} the controller ${deadline.effect}.`;
}
