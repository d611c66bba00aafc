import pLimit from 'p-limit';
import { isDisruption } from '../../../actions/permission.ts';
import { groupBy } from '../../../model/collections.ts';
import { OperatorError } from '../../../model/errors.ts';
import { DEPTHS, type Depth, isOpen, type PlanStep } from '../../../model/plan.ts';
import type { Operator } from '../../../model/progress.ts';
import type { Note, Preflight, Report, Result } from '../../../model/report.ts';
import type { Request, Selection } from '../../../model/request.ts';
import { count } from '../../../model/words.ts';
import type { Goal } from '../../../plan/steps/goal.ts';
import { lacksConsent } from '../../../plan/steps/journal.ts';
import { stepsToward } from '../../../plan/steps/plan.ts';
import type { World } from '../../../plan/steps/world.ts';
import type { CachedSource, LiveSource } from '../../../sources/source.ts';
import { type Clock, SYSTEM_CLOCK } from '../../clock.ts';
import { Deadline, Stopped } from '../../deadline.ts';
import { rest } from '../../follow.ts';
import { ManagementUnread } from '../../observe/inventory.ts';
import { type Survey, type SurveyOptions, survey } from '../../survey.ts';
import { look } from './look.ts';
import { Recorder } from './recorder.ts';
import { previewOf, resultsOf } from './results.ts';
import { send } from './send.ts';
import { waitsAmong } from './waits.ts';

export const MOST_AT_ONCE = 24;
const NOT_IN_THE_PLAN = 'it was not in the plan that was shown. Run the command again to see the new plan';

/** Where a command runs. The simulator passes a cluster in memory, and a clock of its own. */
export interface Setting {
  readonly source: LiveSource;
  readonly request: Request;
  readonly operator: Operator;
  readonly clock?: Clock;
}

/** The one runner. It waits in one place only, between two plans, so every wait sees every change. */
export class Runner {
  readonly deadline: Deadline;
  readonly recorder = new Recorder();
  readonly notes: Note[] = [];
  /** The latest plan. */
  steps: readonly PlanStep[] = [];
  readonly #setting: Setting;
  readonly #cache: CachedSource;
  #shownWaiting = new Set<string>();

  constructor(setting: Setting, timeoutMs: number) {
    this.#setting = setting;
    this.#cache = setting.source.cache();
    this.deadline = new Deadline(setting.request.signal, timeoutMs, setting.clock ?? SYSTEM_CLOCK);
  }

  survey(selection: Selection, options?: SurveyOptions): Promise<Survey> {
    const { source, request } = this.#setting;
    return this.deadline.within(() => survey(source, { ...request, selection }, options));
  }

  look(goal: Goal, isLive: boolean, depth: Depth): Promise<World> {
    const { source, request } = this.#setting;
    const how = { isLive, depth, now: this.deadline.clock.now() };
    return this.deadline.within(() => look(isLive ? source : this.#cache, request, goal, this.recorder.journal, how));
  }

  plan(goal: Goal, world: World): readonly PlanStep[] {
    this.recorder.saw(goal, world);
    this.steps = stepsToward(goal, world, this.recorder.journal);
    this.recorder.planned(this.steps, world.now, decides(world, this.steps));
    return this.steps;
  }

  /** Stops the command unless the operator agrees. The answer covers these steps, and no others. */
  async confirm(steps: readonly PlanStep[], question: string, preflights: readonly Preflight[] = []): Promise<void> {
    const { source, operator } = this.#setting;
    const proposal = { origin: source.origin, plan: previewOf(steps, source), preflights, question };
    if (!(await this.deadline.paused(() => operator.confirm(proposal)))) throw new Stopped('declined');
    this.recorder.agreed(steps);
  }

  /** Looks, plans and runs what is due, until no step is due or waiting. */
  async pursue(goal: Goal): Promise<void> {
    for (let [isLive, depth] = [true, depthFor(this.steps)]; ; ) {
      const [{ revision }, startedAt] = [this.#cache, this.deadline.clock.now()];
      const world = await this.look(goal, isLive, depth).catch((error: unknown) => {
        if (!(error instanceof ManagementUnread)) throw error;
      });
      const next = world ? await this.#advance(goal, world) : 'wait';
      if (next === 'end') return;
      if (next === 'wait') await rest(this.#cache, this.deadline, revision, startedAt);
      isLive = next !== 'wait';
      depth = next === 'wrote' ? 'machines' : deeper(depthFor(this.steps), isLive ? depth : 'machines');
      // Watching every pod of a large cluster would cost more than the one look that needs them.
      if (!isLive && depth === 'pods') depth = 'cluster';
    }
  }

  results(): Result[] {
    return resultsOf(this.recorder.attempts, this.steps, this.#setting.source, this.deadline.clock.now());
  }

  /** Turns whatever ends `work` early into the report's `stopped`. */
  async stopOf(work: () => Promise<unknown>): Promise<Report['stopped']> {
    try {
      await work();
      return undefined;
    } catch (error) {
      if (!(error instanceof Stopped || error instanceof OperatorError)) throw error;
      if (error.message) this.note(error.message);
      return error instanceof Stopped ? error.why : 'failed';
    }
  }

  note(text: string, command?: string): void {
    if (!this.notes.some((note) => note.text === text)) this.notes.push({ text, command });
  }

  close(): void {
    this.#show([]);
    this.deadline.end();
    this.#cache.close();
  }

  async #advance(goal: Goal, world: World): Promise<'wait' | 'look' | 'wrote' | 'end'> {
    const { recorder } = this;
    const steps = this.plan(goal, world);
    this.#show(steps);
    const due = steps.filter(({ state }) => state === 'due');
    const refused = steps.filter((step) => recorder.isNewRefusal(goal, step));
    if (due.length + refused.length === 0 && steps.some(isOpen)) return 'wait';
    if (!decides(world, steps)) return 'look';
    if (due.length + refused.length === 0) return 'end';

    for (const step of refused) recorder.skipped(step, world.now, step.reason);
    if (due.some((step) => lacksConsent(goal, recorder.journal, step))) {
      await this.#askAgain(goal, steps, world.now);
      return 'look';
    }
    for (const step of due.filter(({ action }) => !action?.write)) {
      recorder.reached(step, world.now);
      this.#announce(step);
    }
    const writes = due.filter(({ action }) => action?.write);
    if (writes.length === 0) return this.#advance(goal, world);
    await this.#write(writes);
    return 'wrote';
  }

  /** A person is asked about whatever comes up. `--yes` goes on only to a repair's safe and disruptive steps. */
  async #askAgain(goal: Goal, steps: readonly PlanStep[], now: number): Promise<void> {
    const { recorder } = this;
    const unagreed = steps.filter((step) => lacksConsent(goal, recorder.journal, step));
    const mayPropose = ({ action }: PlanStep) =>
      this.#setting.operator.asks || (goal.type === 'repair' && action?.risk !== 'dangerous');
    for (const step of unagreed.filter((one) => one.state === 'due' && !mayPropose(one))) {
      recorder.skipped(step, now, NOT_IN_THE_PLAN);
    }
    const proposed = unagreed.filter(mayPropose);
    const due = proposed.filter(({ state }) => state === 'due');
    if (due.length > 0) await this.confirm(proposed, `Go on with ${count(due.length, 'more step')}?`);
  }

  /** Safe writes and evictions go side by side. Any other gets a look of its own, one for each cluster. */
  async #write(due: readonly PlanStep[]): Promise<void> {
    const isWeighty = ({ action }: PlanStep) =>
      action !== undefined && isDisruption(action) && action.action !== 'evict';
    const firsts = new Set(
      [...groupBy(due.filter(isWeighty), ({ clusterId }) => clusterId).values()].map(([first]) => first),
    );
    const queues = groupBy(
      due.filter((step) => !isWeighty(step) || firsts.has(step)),
      (step) => step.queue ?? step,
    );
    const limit = pLimit(MOST_AT_ONCE);
    await Promise.all(
      [...queues.values()].map((queue) =>
        limit(async () => {
          for (const step of queue) await this.deadline.within(() => this.#send(step));
        }),
      ),
    );
  }

  async #send(step: PlanStep): Promise<void> {
    const { recorder, deadline } = this;
    if (!step.action?.write) return;
    recorder.sending(step, deadline.clock.now());
    await send(step, step.action, step.action.write, {
      source: this.#setting.source,
      signal: deadline.signal,
      note: (text) => this.note(text),
      onReply: (reply) => recorder.replied(step, reply, deadline.clock.now()) && this.#announce(step),
    });
  }

  #announce({ subject, milestone }: PlanStep): void {
    if (milestone) this.#setting.operator.progress({ type: 'milestone', subject: subject.name, text: milestone });
  }

  #show(steps: readonly PlanStep[]): void {
    const { operator } = this.#setting;
    const waits = waitsAmong(steps);
    const waiting = new Set(waits.map(({ subject }) => subject));
    for (const subject of this.#shownWaiting) {
      if (!waiting.has(subject)) operator.progress({ type: 'finished', subject });
    }
    for (const wait of waits) operator.progress(wait);
    this.#shownWaiting = waiting;
  }
}

const deeper = (a: Depth, b: Depth) => (DEPTHS.indexOf(a) > DEPTHS.indexOf(b) ? a : b);

/** Safety rule 2. A cache may say what to do next, but only a live look that has read enough decides it. */
function decides({ isLive, depth }: World, steps: readonly PlanStep[]): boolean {
  return isLive && deeper(depthFor(steps), depth) === depth;
}

function depthFor(steps: readonly PlanStep[]): Depth {
  return steps.reduce<Depth>(
    (most, { state, depth = 'machines' }) => (state === 'to come' ? most : deeper(most, depth)),
    'machines',
  );
}
