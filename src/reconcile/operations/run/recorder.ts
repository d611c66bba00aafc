import { isOpen, type PlanStep } from '../../../model/plan.ts';
import { SECOND } from '../../../model/time.ts';
import { isFinal, type WriteReply } from '../../../model/write.ts';
import { withEffect } from '../../../plan/steps/effects.ts';
import type { Goal } from '../../../plan/steps/goal.ts';
import { type Attempt, emptyJournal, hasStopped, lacksConsent } from '../../../plan/steps/journal.ts';
import { changedLeases, rememberTarget } from '../../../plan/steps/memory.ts';
import { findSubject, type World } from '../../../plan/steps/world.ts';
import { showsWrite } from './written.ts';

const MOST_TRIES = 8;
const WEBHOOK_PAUSE_MS = 3 * SECOND;

/** Keeps the journal. The planner only reads it. */
export class Recorder {
  readonly journal = emptyJournal();
  /** Writes that were made, then undone by somebody else, and made again. */
  readonly #repeated: Attempt[] = [];
  /** The latest look, for the last lines of a command that has run out of time for another. */
  lastWorld: World | undefined;

  /** Oldest first. */
  get attempts(): Attempt[] {
    return [...this.#repeated, ...this.journal.attempts.values()].sort((a, b) => a.at - b.at);
  }

  saw(goal: Goal, world: World): void {
    const { attempts, targets, leases } = this.journal;
    this.lastWorld = world;
    for (const [id, attempt] of attempts) attempts.set(id, withEffect(attempt, world));
    for (const [uid, lease] of changedLeases(world, leases)) leases.set(uid, lease);
    if (goal.type !== 'drain' && goal.type !== 'delete') return;
    for (const { subject, memory } of goal.targets) {
      const [about, before = memory] = [findSubject(world, subject), targets.get(subject.uid)];
      targets.set(subject.uid, typeof about === 'object' ? rememberTarget(about, before, world.isLive) : before);
    }
  }

  planned(steps: readonly PlanStep[], now: number, isDecisive: boolean): void {
    const { openSince } = this.journal;
    const open = new Set(steps.filter(isOpen).map(({ id }) => id));
    // A step that is due because a wait has lasted must still be due in the live look that follows.
    const isProvisional = !isDecisive && steps.some(({ state }) => state === 'due' || state === 'refused');
    for (const id of openSince.keys()) if (!open.has(id) && !isProvisional) openSince.delete(id);
    for (const id of open) if (!openSince.has(id)) openSince.set(id, now);
  }

  agreed(steps: readonly PlanStep[]): void {
    for (const step of steps) {
      if (step.action && step.state !== 'refused') this.journal.agreed.set(step.partOf ?? step.id, step);
    }
  }

  /** A step that was never agreed to has nothing to call off, and may be offered later. */
  isNewRefusal(goal: Goal, step: PlanStep): boolean {
    const attempt = this.journal.attempts.get(step.id);
    return step.state === 'refused' && !(attempt && hasStopped(attempt)) && !lacksConsent(goal, this.journal, step);
  }

  skipped(step: PlanStep, at: number, reason: string | undefined): void {
    this.#record({ step, at, outcome: 'skipped', reason });
  }

  reached(step: PlanStep, at: number): void {
    this.#record({ step, at, outcome: 'applied', verified: true });
  }

  /** Stands until the reply comes, which it may never do. */
  sending(step: PlanStep, at: number): void {
    const reason = 'stopped before the reply came: it may have been written';
    this.#record({ step, at, outcome: 'failed', reason, retry: { failure: 'uncertain', at } }, 1);
  }

  /** True when the write was made. */
  replied(step: PlanStep, reply: WriteReply, now: number): boolean {
    const { at = now, tries = 1 } = this.journal.attempts.get(step.id) ?? {};
    const { write, doneWhen, action } = step.action ?? {};
    const hasDrained = [...this.journal.targets.values()].some(({ hasBegun, isRecent }) => hasBegun || isRecent);
    if (!reply.ok && reply.failure === 'webhook-down' && hasDrained) {
      // The drain may have evicted the webhook's own pod. That takes as long as it takes, and uses up no try.
      const retry = { failure: reply.failure, at: now + WEBHOOK_PAUSE_MS };
      this.#record({ step, at, outcome: 'failed', reason: reply.message, retry }, -1);
      return false;
    }
    // A budget or a webhook may put an eviction off for as long as it likes.
    const isSpent = tries >= MOST_TRIES && action !== 'evict';
    if (!reply.ok) {
      const pauseMs = Math.min(20 * 2 ** tries, reply.failure === 'budget' ? SECOND : 5 * SECOND);
      const retry = isFinal(reply.failure) || isSpent ? undefined : { failure: reply.failure, at: now + pauseMs };
      this.#record({ step, at, outcome: 'failed', reason: reply.message, retry });
      return false;
    }
    const isUndone = write?.verb === 'patch' && !showsWrite(reply.object, write);
    const repeats = this.#repeated.filter((earlier) => earlier.step.id === step.id).length;
    if (isUndone || (action !== 'evict' && repeats + 1 >= MOST_TRIES)) {
      this.#record({
        step,
        at,
        outcome: 'failed',
        reason: isUndone ? 'an admission webhook undid it' : 'somebody keeps undoing it',
      });
      return false;
    }
    const version = reply.object?.metadata.resourceVersion;
    this.#record({ step, at, outcome: 'applied', verified: doneWhen === 'written', version });
    return true;
  }

  #record(attempt: Omit<Attempt, 'tries'>, tries = 0): void {
    const { attempts } = this.journal;
    const before = attempts.get(attempt.step.id);
    const isRepeat = before?.outcome === 'applied';
    if (isRepeat) this.#repeated.push(before);
    attempts.delete(attempt.step.id);
    attempts.set(attempt.step.id, { ...attempt, tries: (isRepeat ? 0 : (before?.tries ?? 0)) + tries });
  }
}
