import { actionId } from '../../actions/permission.ts';
import { vetoOf } from '../../actions/safety.ts';
import type { Action } from '../../model/action.ts';
import type { PlanStep, StepSubject } from '../../model/plan.ts';
import { firstUnread, type Read } from '../../model/read.ts';
import { attemptsAbout, hasReached, hasStopped, type Journal, stepId } from './journal.ts';
import type { World } from './world.ts';

type Details = Partial<PlanStep> & {
  /** It runs only once it has been called for this long. */
  readonly afterMs?: number;
};

/**
 * The steps about one subject, in order. The first one that is not done is the current one, and all after it are to
 * come. So the same code gives the preview and the next write, and a step needs no test that an earlier one has made.
 */
export class Sequence<Seen extends StepSubject = StepSubject> {
  readonly world: World;
  readonly journal: Journal;
  readonly about: Seen;
  readonly #shared: { readonly steps: PlanStep[]; isCurrent: boolean };

  constructor(world: World, journal: Journal, about: Seen, shared = { steps: [] as PlanStep[], isCurrent: true }) {
    this.world = world;
    this.journal = journal;
    this.about = about;
    this.#shared = shared;
  }

  get steps(): readonly PlanStep[] {
    return this.#shared.steps;
  }

  /** Every step so far is done. */
  get isCurrent(): boolean {
    return this.#shared.isCurrent;
  }

  /** The same sequence, going on with another view of its subject. */
  with<Other extends StepSubject>(about: Other): Sequence<Other> {
    return new Sequence(this.world, this.journal, about, this.#shared);
  }

  /** Steps that may run now, but that the following ones do not wait for. */
  beside(add: () => void): void {
    const { isCurrent } = this.#shared;
    add();
    this.#shared.isCurrent = isCurrent;
  }

  /** Nothing more runs, for a reason that is shown elsewhere. */
  hold(): void {
    this.#shared.isCurrent = false;
  }

  /** A step that was refused, or failed for good, ends its sequence. True if one has. */
  endIfStopped(): boolean {
    const stopped = attemptsAbout(this.journal, this.about.subject).find(hasStopped);
    if (stopped) this.#add({ ...stopped.step, state: 'refused', reason: stopped.reason });
    return stopped !== undefined;
  }

  /** An action's builder returns nothing once the cluster shows it done, which is how a rerun skips it. */
  write(action: Action | undefined | false, { afterMs = 0, ...details }: Details = {}): void {
    if (!action) return;
    const step = { id: actionId(action), ...details, action };
    if (!this.isCurrent) return this.#add({ ...step, state: 'to come' });

    const { cluster, machine, node } = this.about;
    const veto = cluster && vetoOf(cluster, machine ?? node, action);
    if (veto) {
      // A deletion that is under way cannot be called off, and a Cluster that was not read may be the next time.
      const state = machine?.deletion || cluster.unreadPause ? 'waiting' : 'refused';
      return this.#add({ ...step, state, reason: `${action.description}: ${veto}.` });
    }
    const { retry, reason } = this.journal.attempts.get(step.id) ?? {};
    const isDue = this.world.now >= (retry?.at ?? 0) && this.openFor(step.id) >= afterMs;
    const delay = retry?.failure === 'webhook-down' && { title: 'webhook', reason };
    this.#add({ ...step, ...delay, state: isDue ? 'due' : 'waiting' });
  }

  /** A point that the run has to be seen to reach, once. */
  reach(name: string, details: Details = {}): void {
    if (this.hasReached(name)) return;
    this.#add({ id: stepId(this.about.subject, name), ...details, state: this.isCurrent ? 'due' : 'to come' });
  }

  hasReached(name: string): boolean {
    return hasReached(this.journal, this.about.subject, name);
  }

  /** Waits for as long as there is a reason to. */
  wait(title: string, reason: string | undefined | false, details: Details = {}): void {
    if (!reason || !this.isCurrent) return;
    this.#add({ id: stepId(this.about.subject, title), title, reason, ...details, state: 'waiting' });
  }

  /** The following steps rest on these reads, and wait while one is missing, stale or failed. */
  restOn(...reads: readonly (Read<unknown> | undefined | false)[]): void {
    const unread = firstUnread(...reads);
    this.wait('read', unread && `the cluster cannot be read: ${unread.reason}`);
  }

  refuse(reason: string | undefined | false, details: Details = {}): void {
    if (!reason || !this.isCurrent) return;
    this.#add({ id: stepId(this.about.subject, 'refusal'), reason, ...details, state: 'refused' });
  }

  openFor(id: string): number {
    return this.world.now - (this.journal.openSince.get(id) ?? this.world.now);
  }

  #add(step: Omit<PlanStep, keyof StepSubject>): void {
    this.#shared.steps.push({ ...this.about, ...step });
    this.#shared.isCurrent = false;
  }
}
