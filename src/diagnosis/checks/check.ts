import { currentStep } from '../../analysis/progress.ts';
import type { Action } from '../../model/action.ts';
import type { Cluster } from '../../model/cluster.ts';
import type { CommandLine } from '../../model/command-line.ts';
import type { Explanation, Finding } from '../../model/finding.ts';
import { type DeletingMachine, type Deletion, isDeleting } from '../../model/machine.ts';
import type { ObjectRef } from '../../model/object.ts';
import { formatTime } from '../../model/time.ts';

/**
 * How long a state may last: not at all, 30 seconds since it cannot heal by itself, `--stuck-after`, or six times that
 * for work that is slow by nature.
 */
export type Patience = 'none' | 'brief' | 'stuck-after' | 'slow';

/** A finding, or a wait that will become one. Its text holds no age, so that it stays the same while it is open. */
export interface Candidate
  extends Pick<Finding, 'severity' | 'since' | 'subject' | 'state' | 'summary' | 'actor' | 'advice'>,
    Partial<Pick<Finding, 'related' | 'command' | 'appsDown' | 'instance' | 'sharedCause' | 'affects'>> {
  readonly patience: Patience;
  /** It is not late before this time, however long it has lasted. */
  readonly notBefore?: number | undefined;
  /** If one of these has a finding, that is the cause, and this is reported with it. The likeliest first. */
  readonly waitsFor?: readonly ObjectRef[];
  /** The rest of its chain, below the subject. */
  readonly below?: readonly ObjectRef[];
  readonly evidence?: readonly (string | undefined | false)[];
  readonly actions?: readonly (Action | undefined | false)[];
}

export interface Check {
  readonly explanation: Explanation;
  find(cluster: Cluster, commands: CommandLine): Candidate[];
}

export function deletingAt(cluster: Cluster, ...steps: readonly Deletion['step'][]): DeletingMachine[] {
  return cluster.machines.filter(isDeleting).filter((machine) => steps.includes(currentStep(cluster, machine)));
}

/** What the controller will do by itself if the step goes on. */
export function deadlineOf({ deletion }: DeletingMachine, step: 'drain' | 'detach'): string | undefined {
  const deadline = deletion.deadlines.find((candidate) => candidate.step === step);
  return deadline && `At ${formatTime(deadline.at)} the controller ${deadline.effect}.`;
}
