import type { Origin, Preflight, Result } from './report.ts';

export type ProgressEvent =
  /** Something happened, and stays on screen: `cordoned`, `Machine deleted (no way back)`. */
  | { readonly type: 'milestone'; readonly subject: string; readonly text: string }
  /** Replaces the subject's previous `waiting`. It may be the same. */
  | {
      readonly type: 'waiting';
      readonly subject: string;
      readonly step: string;
      readonly text: string;
      /** The pods or volumes that are left, each with its reason. */
      readonly items: readonly string[];
    }
  /** Nothing is awaited for the subject any more. */
  | { readonly type: 'finished'; readonly subject: string };

export type Wait = Extract<ProgressEvent, { type: 'waiting' }>;

/** What is about to be written, shown before the first write. */
export interface Proposal {
  readonly origin: Origin;
  /** Each is `planned`, or `skipped` with its reason. */
  readonly plan: readonly Result[];
  readonly preflights: readonly Preflight[];
  /** Such as `Drain, then delete? Reversible until the delete step.` */
  readonly question: string;
}

/** The person or script in front of a command. */
export interface Operator {
  /** A person reads each proposal and answers it, so one that comes up later can hold anything. */
  readonly asks?: boolean;
  /** Shows the proposal, and asks unless `--yes` was given. Never called twice at once, or in a dry run. */
  confirm(proposal: Proposal): Promise<boolean>;
  progress(event: ProgressEvent): void;
}
