import { isDisruption } from '../../actions/permission.ts';
import type { Action } from '../../model/action.ts';
import type { Cluster } from '../../model/cluster.ts';
import { isMachineRef } from '../../model/dialect.ts';
import type { Finding } from '../../model/finding.ts';
import { keyOf } from '../../model/object.ts';
import type { PlanStep } from '../../model/plan.ts';
import type { Result } from '../../model/report.ts';
import type { Request } from '../../model/request.ts';
import { HOUR, MINUTE, SECOND } from '../../model/time.ts';
import type { WatchOptions } from '../../model/watch.ts';
import type { Repair } from '../../plan/steps/goal.ts';
import { emptyJournal } from '../../plan/steps/journal.ts';
import { stepsToward } from '../../plan/steps/plan.ts';
import type { LiveSource } from '../../sources/source.ts';
import { selectionFor, worldOf } from '../operations/run/look.ts';
import { previewOf } from '../operations/run/results.ts';
import { Runner } from '../operations/run/runner.ts';
import { disruptionsOnRecord } from './disruptions.ts';

const ROUND_TIMEOUT_MS = 10 * MINUTE;
const SILENT = { confirm: async () => true, progress() {} };

/** By name and not by uid, so that an object which keeps coming back is backed off from too. */
const keyOfAction = (cluster: string, { action, target }: Pick<Action, 'action' | 'target'>) =>
  [cluster, action, keyOf(target)].join(' ');

/** `repair`'s planner and runner, with a memory: an hourly cap, and a pause that doubles before a second try. */
export class Repairer {
  readonly #source: LiveSource;
  readonly #request: Request;
  readonly #options: WatchOptions;
  readonly #report: (result: Result) => void;
  readonly #attempts = new Map<string, { readonly count: number; readonly notBefore: number }>();
  /** By cluster, why each step was last said not to run. */
  readonly #announced = new Map<string, Set<string>>();
  /** When each cluster was disrupted, by the API server's clock. */
  readonly #disruptions = new Map<string, number[]>();

  constructor(source: LiveSource, request: Request, options: WatchOptions, report: (result: Result) => void) {
    this.#source = source;
    this.#request = request;
    this.#options = options;
    this.#report = report;
  }

  /** `term` aborts when this replica may no longer write. A step that is under way is not started twice. */
  async repair(cluster: Cluster, findings: readonly Finding[], term: AbortSignal): Promise<void> {
    const isDue = (action: Action) =>
      performance.now() >= (this.#attempts.get(backOffKey(cluster, action))?.notBefore ?? 0);
    const due = findings.map((finding) => ({ ...finding, actions: finding.actions.filter(isDue) }));
    const planWithin = (maxDisruptions: number) => {
      const goal = this.#goal(cluster, due, maxDisruptions);
      const world = { ...worldOf([], { now: 0, isLive: false, depth: 'cluster' }), clusters: [cluster], findings: due };
      return stepsToward(goal, world, emptyJournal()).filter(({ partOf, action }) => !(partOf && action?.write));
    };
    const left = this.#options.maxDisruptions - this.#recentDisruptions(cluster).length;
    const plan = planWithin(left);
    this.#announce(
      cluster,
      plan.filter(({ state }) => state === 'refused' || this.#options.dryRun),
    );
    const actions = plan.flatMap(({ state, action }) => (state === 'due' && action ? action : []));
    if (this.#options.dryRun || actions.length === 0) return;

    const disruptive = actions.filter(isDisruption);
    this.#disruptions.set(cluster.id, [...this.#recentDisruptions(cluster), ...disruptive.map(() => cluster.now)]);
    for (const action of actions) this.#backOff(backOffKey(cluster, action), ROUND_TIMEOUT_MS, 0);
    const runner = new Runner(
      { source: this.#source, request: { ...this.#request, signal: term }, operator: SILENT },
      ROUND_TIMEOUT_MS,
    );
    let withheld: Result[] = [];
    await runner.stopOf(async () => {
      const onRecord =
        disruptive.length > 0
          ? await runner.deadline.within(() => disruptionsOnRecord(this.#source, cluster, plan))
          : undefined;
      const steps = planWithin(
        onRecord?.read === false ? 0 : Math.min(left, this.#options.maxDisruptions - (onRecord?.value ?? 0)),
      );
      const isCapped = (step: PlanStep) =>
        step.state === 'refused' && plan.some(({ id, partOf = id, state }) => partOf === step.id && state === 'due');
      const reason = onRecord?.read === false && `earlier disruptions cannot be counted: ${onRecord.reason}`;
      withheld = previewOf(
        steps.filter(isCapped).map((step) => (reason ? { ...step, reason } : step)),
        this.#source,
      );
      const agreed = steps.filter(({ state }) => state === 'due');
      if (agreed.length === 0) return;
      await runner.confirm(agreed, '');
      const subjects = agreed.map(({ subject }) => subject);
      const selection = selectionFor(
        cluster,
        subjects.every((subject) => isMachineRef(cluster.dialect, subject)) ? subjects : [],
      );
      await runner.pursue({
        ...this.#goal(cluster, due, left),
        selection,
        only: new Set(runner.recorder.journal.agreed.keys()),
      });
    });
    runner.close();
    this.#settle(cluster, actions, [...withheld, ...runner.results()]);
  }

  /** Forgets what can no longer matter, so that weeks of churn take no memory. */
  prune(clusters: ReadonlySet<string>): void {
    for (const [key, { notBefore }] of this.#attempts) {
      if (performance.now() > notBefore + 2 * HOUR) this.#attempts.delete(key);
    }
    for (const id of this.#announced.keys()) if (!clusters.has(id)) this.#announced.delete(id);
    for (const id of this.#disruptions.keys()) {
      if (this.#recentDisruptions({ id }).length === 0) this.#disruptions.delete(id);
    }
  }

  #goal(cluster: Cluster, findings: readonly Finding[], maxDisruptions: number): Repair {
    const permission = {
      allow: this.#options.allow,
      instancesGone: [],
      named: false,
      unattended: true,
      maxDisruptions,
    };
    return {
      type: 'repair',
      selection: selectionFor(cluster),
      permission,
      known: new Set(findings.map(({ id }) => id)),
    };
  }

  #recentDisruptions({ id }: Pick<Cluster, 'id'>): number[] {
    return (this.#disruptions.get(id) ?? []).filter((time) => time > this.#source.management.now() - HOUR);
  }

  #announce({ id }: Cluster, steps: readonly PlanStep[]): void {
    const before = this.#announced.get(id);
    const lineOf = (result: Result) => `${keyOfAction(id, result)} ${result.reason}`;
    const results = previewOf(steps, this.#source);
    this.#announced.set(id, new Set(results.map(lineOf)));
    for (const result of results) if (!before?.has(lineOf(result))) this.#report(result);
  }

  #settle(cluster: Cluster, actions: readonly Action[], results: readonly Result[]): void {
    const written = new Set(
      results.flatMap((result) => (result.outcome === 'skipped' ? [] : keyOfAction(cluster.id, result))),
    );
    for (const action of actions) {
      const wasWritten = written.has(keyOfAction(cluster.id, action));
      this.#backOff(backOffKey(cluster, action), wasWritten ? MINUTE : 2 * SECOND, 1);
      if (!wasWritten && isDisruption(action)) this.#disruptions.get(cluster.id)?.pop();
    }
    for (const result of results) if (result.action !== 'evict') this.#report(result);
  }

  #backOff(key: string, firstMs: number, attempts: number): void {
    const earlier = this.#attempts.get(key)?.count ?? 0;
    const notBefore = performance.now() + Math.min(firstMs * 2 ** earlier, 24 * HOUR);
    this.#attempts.set(key, { count: earlier + attempts, notBefore });
  }
}

const backOffKey = ({ id }: Cluster, action: Action) => `${keyOfAction(id, action)} ${action.names?.[0]}`;
