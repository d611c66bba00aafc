import type { EventObject } from '../../model/builtin-objects.ts';
import type { Cluster } from '../../model/cluster.ts';
import { OperatorError } from '../../model/errors.ts';
import type { Finding } from '../../model/finding.ts';
import { KINDS } from '../../model/kinds.ts';
import { keyOf } from '../../model/object.ts';
import { whatWasRead } from '../../model/read.ts';
import { ACTION_LABEL } from '../../model/records.ts';
import type { Result } from '../../model/report.ts';
import type { Request } from '../../model/request.ts';
import { HOUR, MINUTE, parseTime, SECOND } from '../../model/time.ts';
import type { WatchOptions } from '../../model/watch.ts';
import { isDisruption, OVER_THE_LIMIT, type Permission, type PlanStep, planRepairs } from '../../policy/plan.ts';
import type { LiveSource } from '../../sources/source.ts';
import { Stopped } from '../deadline.ts';
import { applyPlan, previewOf } from '../execute/apply-plan.ts';
import { apiFor } from '../execute/executor.ts';
import { Run } from '../execute/run.ts';

const ROUND_TIMEOUT_MS = 10 * MINUTE;
const SILENT = { confirm: async () => true, progress() {} };

/** By name and not by uid, so that an object which keeps coming back is backed off from too. */
const keyOfStep = ({ finding, action }: PlanStep) =>
  [finding.cluster, action.action, keyOf(action.target), action.names?.[0]].join(' ');

/** `repair`'s plan and executor, with a memory: an hourly cap, and a pause that doubles before anything is tried again. */
export class Repairer {
  readonly #source: LiveSource;
  readonly #request: Request;
  readonly #options: WatchOptions;
  readonly #report: (result: Result) => void;
  readonly #attempts = new Map<string, { readonly count: number; readonly notBefore: number }>();
  /** Why each step was last said not to run. */
  readonly #announced = new Map<string, Map<string, string>>();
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
    const plan = this.#plan(cluster, findings);
    this.#announce(
      cluster,
      plan.filter(({ skipped }) => skipped || this.#options.dryRun),
    );
    const steps = plan.filter(({ skipped }) => !skipped);
    if (this.#options.dryRun || steps.length === 0) return;

    const options = { ...this.#options, instancesGone: [], timeoutMs: ROUND_TIMEOUT_MS };
    const run = new Run(this.#source, { ...this.#request, signal: term }, options, SILENT);
    const disruptive = steps.filter(({ action }) => isDisruption(action));
    const reserved = disruptive.map(() => cluster.now);
    this.#disruptions.set(cluster.id, [...this.#recentDisruptions(cluster), ...reserved]);
    for (const step of steps) this.#backOff(step, ROUND_TIMEOUT_MS, 0);
    try {
      const allowed =
        disruptive.length > 0 ? this.#options.maxDisruptions - (await disruptionsOnRecord(run, cluster)) : 0;
      const bounded = steps.filter((step) => !disruptive.includes(step) || disruptive.indexOf(step) < allowed);
      const over = steps.filter((step) => !bounded.includes(step));
      for (const step of over) {
        run.results.push(previewOf(this.#source, [cluster], { ...step, skipped: OVER_THE_LIMIT }));
      }
      await applyPlan(run, [cluster], bounded, this.#permission(cluster));
    } catch (error) {
      if (!(error instanceof Stopped || error instanceof OperatorError)) throw error;
    } finally {
      run.close();
      this.#settle(cluster, steps, run.results);
    }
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

  #plan(cluster: Cluster, findings: readonly Finding[]): PlanStep[] {
    const isDue = (finding: Finding) => (action: PlanStep['action']) =>
      performance.now() >= (this.#attempts.get(keyOfStep({ finding, action, skipped: undefined }))?.notBefore ?? 0);
    const due = findings.map((finding) => ({ ...finding, actions: finding.actions.filter(isDue(finding)) }));
    return planRepairs(due, [], this.#permission(cluster));
  }

  #permission(cluster: Cluster): Permission {
    const { allow, maxDisruptions } = this.#options;
    const disruptionsLeft = () => maxDisruptions - this.#recentDisruptions(cluster).length;
    return { allow, instancesGone: [], named: false, unattended: true, disruptionsLeft };
  }

  #recentDisruptions({ id }: Pick<Cluster, 'id'>): number[] {
    return (this.#disruptions.get(id) ?? []).filter((time) => time > this.#source.management.now() - HOUR);
  }

  #announce(cluster: Cluster, steps: readonly PlanStep[]): void {
    const before = this.#announced.get(cluster.id);
    this.#announced.set(cluster.id, new Map(steps.map((step) => [keyOfStep(step), step.skipped ?? ''])));
    for (const step of steps.filter((one) => before?.get(keyOfStep(one)) !== (one.skipped ?? ''))) {
      this.#report(previewOf(this.#source, [cluster], step));
    }
  }

  #settle(cluster: Cluster, steps: readonly PlanStep[], results: readonly Result[]): void {
    for (const step of steps) {
      const result = results.find(
        ({ action, target }) => action === step.action.action && keyOf(target) === keyOf(step.action.target),
      );
      const wasWritten = result !== undefined && result.outcome !== 'skipped';
      this.#backOff(step, wasWritten ? MINUTE : 2 * SECOND, 1);
      if (!wasWritten && isDisruption(step.action)) this.#disruptions.get(cluster.id)?.pop();
    }
    for (const result of results) if (result.action !== 'evict') this.#report(result);
  }

  #backOff(step: PlanStep, firstMs: number, attempts: number): void {
    const earlier = this.#attempts.get(keyOfStep(step))?.count ?? 0;
    const notBefore = performance.now() + Math.min(firstMs * 2 ** earlier, 24 * HOUR);
    this.#attempts.set(keyOfStep(step), { count: earlier + attempts, notBefore });
  }
}

/** The Events that deletions leave carry the hourly cap over a restart, or a change of leader. */
async function disruptionsOnRecord(run: Run, cluster: Cluster): Promise<number> {
  const api = await apiFor(run, cluster, 'workload');
  if (!api.read) return 0;
  const query = {
    kind: KINDS.event,
    namespace: 'default',
    labels: `${ACTION_LABEL} in (delete-node,delete-attachment)`,
  };
  const events = whatWasRead(await run.deadline.within(() => api.value.list<EventObject>(query)));
  return events.filter(({ lastTimestamp }) => (parseTime(lastTimestamp) ?? 0) > api.value.now() - HOUR).length;
}
