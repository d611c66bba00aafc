import pLimit from 'p-limit';
import type { BlindSpot } from '../../model/cluster.ts';
import { groupBy } from '../../model/collections.ts';
import { OperatorError } from '../../model/errors.ts';
import type { Operator } from '../../model/progress.ts';
import type { Preflight, Report } from '../../model/report.ts';
import type { DeleteOptions, Request } from '../../model/request.ts';
import { count } from '../../model/words.ts';
import type { LiveSource } from '../../sources/source.ts';
import { Stopped } from '../deadline.ts';
import { Run } from '../execute/run.ts';
import { parseName } from '../names.ts';
import { reportOf } from '../report.ts';
import type { Member } from '../selection.ts';
import { requireMachines, type Survey } from '../survey.ts';
import { noteHowToGoOn, noteUnready } from './notes.ts';
import { Removal } from './one-machine.ts';
import { findRemains, type Remains } from './remains.ts';
import { sweep } from './sweep.ts';

type Intent = 'drain' | 'delete';

/** `drain` and `delete`: the named Machines in turn, each behind a fresh preflight. The first that stops ends the run. */
export async function removeMachines(
  source: LiveSource,
  request: Request,
  intent: Intent,
  options: DeleteOptions,
  operator: Operator,
): Promise<Report> {
  const run = new Run(source, request, options, operator);
  try {
    return await new Batch(run, intent).run();
  } finally {
    run.close();
  }
}

class Batch {
  readonly #run: Run<DeleteOptions>;
  readonly #intent: Intent;
  readonly #preflights: Preflight[] = [];
  readonly #blindSpots: BlindSpot[] = [];
  #stopped: Report['stopped'];
  #hasEvicted = false;

  constructor(run: Run<DeleteOptions>, intent: Intent) {
    this.#run = run;
    this.#intent = intent;
  }

  async run(): Promise<Report> {
    const run = this.#run;
    const { seen, remains } = await this.#resolve();
    const crowded = [...groupBy(seen.members, ({ cluster }) => cluster.id)].find(
      ([, members]) => members.length > run.options.maxDisruptions,
    );
    if (crowded) {
      this.#stopped = 'refused';
      run.note(
        `${count(crowded[1].length, 'Machine')} of ${crowded[0]} are more than --max-disruptions ${run.options.maxDisruptions}.`,
      );
    }
    const limit = pLimit(run.options.dryRun ? 1 : run.options.parallel);
    const workers = seen.members.filter(({ machine }) => machine.role === 'worker');
    const others = seen.members.filter(({ machine }) => machine.role !== 'worker');
    await Promise.all(workers.map((member) => limit(() => this.#attempt(() => this.#remove(member)))));
    for (const member of others) await this.#attempt(() => this.#remove(member));
    for (const one of remains) await this.#attempt(() => this.#finish(one));

    // Findings from before the work would be out of date, and the exit code is about the work alone.
    const blindSpots = seen.members.length === 0 && !seen.machinesRead ? seen.fleet.blindSpots : this.#blindSpots;
    return reportOf(
      run.source,
      { ...seen, findings: [], waits: [] },
      {
        preflights: this.#preflights,
        results: run.results,
        notes: run.notes,
        stopped: this.#stopped,
        unconfirmed: run.options.dryRun && remains.length > 0,
        blindSpots,
      },
    );
  }

  /** A Machine that is gone is no error if an earlier `delete` left its record: there may be a Node to sweep. */
  async #resolve(): Promise<{ seen: Survey; remains: Remains[] }> {
    const run = this.#run;
    const { selection } = run.request;
    const seen = await run.look({ ...selection, ignoreNotFound: true });
    const isSeen = (name: string) =>
      seen.named.some(({ ref, machine }) => machine && ref.name === parseName(name).name);
    const remains: Remains[] = [];
    const unknown: string[] = [];
    for (const name of selection.names.filter((one) => !isSeen(one))) {
      const left =
        this.#intent === 'delete' && seen.machinesRead ? await findRemains(run, parseName(name).name) : undefined;
      if (left) remains.push(left);
      else unknown.push(name);
    }
    if (unknown.length > 0) requireMachines(await run.look({ ...selection, names: unknown }));
    return { seen, remains };
  }

  async #attempt(work: () => Promise<void>): Promise<void> {
    const isPreview = this.#run.options.dryRun && this.#preflights.length > 0 && this.#stopped === 'refused';
    if (this.#stopped && !isPreview) return;
    try {
      await work();
    } catch (error) {
      if (!(error instanceof Stopped || error instanceof OperatorError)) throw error;
      this.#stopped ??= error instanceof Stopped ? error.why : 'failed';
      if (error.message) this.#run.note(error.message);
    }
  }

  async #remove(member: Member): Promise<void> {
    const run = this.#run;
    const { cluster, machine } = member;
    const options = { ...run.options, intent: this.#intent, afterEvictions: this.#hasEvicted };
    const removal = await Removal.prepare(run, { cluster, machine: machine.ref, node: undefined }, options);
    if (!removal) {
      throw new Stopped(
        'failed',
        `Machine ${machine.name} went away before its preflight. Run this again to check what it left.`,
      );
    }
    this.#preflights.push(removal.preflight);
    if (run.options.dryRun || !removal.preflight.passed) run.results.push(...removal.plan());
    if (!removal.preflight.passed) throw new Stopped('refused');
    if (run.options.dryRun) return;

    await run.confirm({ plan: removal.plan(), preflight: removal.preflight, question: removal.question() });
    this.#hasEvicted = true;
    const earlier = run.results.length;
    try {
      const blindSpot = await (this.#intent === 'drain' ? removal.drain() : removal.delete());
      if (blindSpot) this.#blindSpots.push(blindSpot);
      else if (this.#intent === 'delete') run.note(`${machine.name} is deleted, with nothing left behind.`);
      else run.note(`${machine.name} ${run.results.length > earlier ? 'is' : 'was already'} drained.`);
      if (this.#intent === 'delete') this.#verifyAll(member);
      if (!blindSpot) await noteUnready(run, member, [...removal.disturbed.values()]);
    } catch (error) {
      noteHowToGoOn(run, this.#intent, member, removal.target);
      throw error;
    } finally {
      run.operator.progress({ type: 'finished', subject: machine.name });
    }
  }

  async #finish(remains: Remains): Promise<void> {
    const run = this.#run;
    const { name } = remains.machine;
    if (run.options.dryRun) {
      return run.note(`${name} is gone already. Without --dry-run, a Node that it left is swept.`);
    }
    await run.confirm({
      plan: [],
      preflight: undefined,
      question: `${name} is gone already. Sweep a Node that it left?`,
    });
    const blindSpot = await sweep(run, remains);
    run.operator.progress({ type: 'finished', subject: name });
    if (blindSpot) this.#blindSpots.push(blindSpot);
    else run.note(`${name} is deleted, with nothing left behind.`);
  }

  /** That the Machine is gone shows that every nudge on the way was heeded. */
  #verifyAll({ machine }: Member): void {
    const { results } = this.#run;
    for (const [index, result] of results.entries()) {
      if (result.outcome === 'applied' && result.subject.uid === machine.ref.uid) {
        results[index] = {
          ...result,
          verified: true,
          reason: undefined,
          undo: 'Cannot be undone: the Machine is gone.',
        };
      }
    }
  }
}
