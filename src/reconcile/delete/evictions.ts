import pLimit from 'p-limit';
import type { Action } from '../../model/action.ts';
import type { App, Pod } from '../../model/builtin-objects.ts';
import { groupBy } from '../../model/collections.ts';
import { hooksAt } from '../../model/machine.ts';
import { firstUnread, whatWasRead } from '../../model/read.ts';
import type { Reader } from '../../model/reader.ts';
import { SECOND } from '../../model/time.ts';
import { count, quote } from '../../model/words.ts';
import type { WriteReply, Writer } from '../../model/write.ts';
import { deletePod, eviction } from '../../policy/actions/pod.ts';
import { appOf } from '../../policy/apps.ts';
import { budgetBlock, budgetName, budgetsOver } from '../../policy/budgets.ts';
import { obstacleOf } from '../../policy/drain-obstacles.ts';
import { isAllowed } from '../../policy/plan.ts';
import { currentBatch, type DrainedPod, type Host, isTerminating, podName, podsLeft } from '../../policy/pods.ts';
import { vetoOf } from '../../policy/safety.ts';
import { Stopped } from '../deadline.ts';
import { apiFor, leaveEvent, resultOf } from '../execute/executor.ts';
import { type Run, selectionFor } from '../execute/run.ts';
import { sight, stage, type Target } from './target.ts';

export const MOST_AT_ONCE = 24;
/** kubectl's pause after a refusal. A change to the pod's budget ends it early. */
const RETRY_MS = 5 * SECOND;
const MOST_RETURNS = 3;

export interface EvictionOptions {
  /** Says what is wrong with evicting these pods, such as one that arrived after the preflight. */
  readonly objection?: (host: Host, pods: readonly Pod[]) => string | undefined;
  /** Collects the applications that lost a pod. */
  readonly disturbed?: Map<string, App>;
}

/** The evictions of one drain. It never falls back to deleting a pod. */
export class Evictions {
  #evicted = 0;
  readonly #run: Run;
  readonly #target: Target;
  readonly #options: EvictionOptions;
  readonly #limit = pLimit(MOST_AT_ONCE);
  /** By pod uid. */
  readonly #tried = new Map<string | undefined, { retryAt: number; budgets: string; refusal?: string }>();
  #startedAt: number | undefined;
  #returns = 0;

  constructor(run: Run, target: Target, options: EvictionOptions = {}) {
    this.#run = run;
    this.#target = target;
    this.#options = options;
  }

  /** Evicts the pods of the cordoned Node in their order, and resolves once they are gone. */
  async untilGone(): Promise<void> {
    const [run, target, evictedBefore] = [this.#run, this.#target, this.#evicted];
    let wasCordoned = false;
    await run.until(selectionFor(target.cluster, target.machine), async (seen) => {
      const sighting = sight(seen, target);
      if (sighting === 'unknown') return undefined;
      if (sighting === 'gone' || (!sighting.host && sighting.cluster.workload.read)) return true;
      const { cluster, host } = sighting;
      const left = host && podsLeft(host);
      const unread = firstUnread(cluster.workload, left, cluster.drainRules, host?.workload.namespaces);
      if (unread) return run.waiting(target.machine, 'drain', `the cluster cannot be read: ${unread.reason}`);
      // The cache may not show our own cordon yet.
      if (!host || (!host.node.cordoned && !wasCordoned)) return undefined;
      if (!host.node.cordoned) {
        throw new Stopped('failed', `Somebody uncordoned Node ${host.node.name} during the drain.`);
      }
      wasCordoned = true;
      return (await this.#advance(host, whatWasRead(left))) || undefined;
    });
    if (this.#evicted > evictedBefore) {
      run.milestone(target.machine, `${count(this.#evicted - evictedBefore, 'pod')} evicted`);
    }
  }

  /** One pass over the pods that are left. True when there are none. */
  async #advance(host: Host, left: readonly DrainedPod[]): Promise<boolean> {
    if (left.length === 0) return true;
    this.#startedAt ??= host.workload.now;
    const due = currentBatch(left).flatMap(({ pod, fate }) => (fate === 'evict' && this.#isDue(host, pod) ? pod : []));
    const objection = vetoOfEvicting(host, due) ?? this.#options.objection?.(host, due);
    if (objection) throw new Stopped('refused', objection);
    this.#run.waiting(
      this.#target.machine,
      'drain',
      `${count(left.length, 'pod')} left`,
      left.map((one) => this.#describe(host, one)),
    );
    const api = due.length > 0 ? await apiFor(this.#run, host.cluster, 'workload') : undefined;
    if (!api?.read) return false;

    // Evictions under one budget conflict over its status, and the server then backs off for half a second.
    const queues = groupBy(due, (pod) => budgetsOver(host.workload, pod).map(budgetName).join() || pod);
    const outcomes = await Promise.allSettled(
      [...queues.values()].map((queue) =>
        this.#limit(async () => {
          for (const pod of queue) await this.#evict(host, api.value, pod);
        }),
      ),
    );
    for (const outcome of outcomes) if (outcome.status === 'rejected') throw outcome.reason;
    return false;
  }

  #isDue({ workload }: Host, pod: Pod): boolean {
    const tried = this.#tried.get(pod.metadata.uid);
    if (isTerminating(pod) || tried?.retryAt === Infinity) return false;
    const hasRoomNow = tried?.budgets !== versionsOfBudgets(workload, pod) && !budgetBlock(workload, pod);
    return !tried || hasRoomNow || performance.now() >= tried.retryAt;
  }

  async #evict(host: Host, api: Reader & Writer, pod: Pod): Promise<void> {
    const run = this.#run;
    const obstacle = obstacleOf(host, pod, this.#startedAt);
    if (obstacle?.cause === 'returns' && ++this.#returns > MOST_RETURNS) {
      throw new Stopped('failed', `${obstacle.why} ${obstacle.advice}`);
    }
    const action = eviction(host.node, pod);
    const reply = await run.deadline.within(() => api.write(action.write));
    const retryIn = (ms: number, refusal?: string) =>
      this.#tried.set(pod.metadata.uid, {
        retryAt: performance.now() + ms,
        budgets: versionsOfBudgets(host.workload, pod),
        refusal,
      });
    if (reply.ok) {
      retryIn(Infinity);
      return this.#record(host, api, pod, action);
    }
    const isByBudget = reply.failure === 'budget' || reply.failure === 'several-budgets';
    if (isByBudget && isAllowed(deletePod(pod), run.options.allow)) {
      retryIn(RETRY_MS);
      return this.#deletePastBudget(pod);
    }
    if (isFinal(reply)) {
      throw new Stopped('failed', obstacle ? `${obstacle.why} ${obstacle.advice}` : refusalOf(pod, reply.message));
    }
    if (reply.failure === 'budget') retryIn(RETRY_MS, 'waits for its budget');
    else retryIn(SECOND / 2, reply.message);
  }

  async #record(host: Host, api: Reader & Writer, pod: Pod, action: Action): Promise<void> {
    this.#evicted++;
    const app = appOf(host.workload, pod);
    if (app) this.#options.disturbed?.set(`${app.kind}/${app.metadata.namespace}/${app.metadata.name}`, app);
    const intent = { cluster: host.cluster, machine: host.machine, subject: host.machine.ref, action };
    this.#run.results.push({ ...resultOf(intent, 'applied', undefined), verified: true });
    await leaveEvent(this.#run, api, action);
  }

  async #deletePastBudget({ metadata: { uid } }: Pod): Promise<void> {
    await stage(this.#run, this.#target, ({ host }) => {
      const pod = whatWasRead(host && podsLeft(host)).find((one) => one.pod.metadata.uid === uid)?.pod;
      return pod && !isTerminating(pod) ? { ...deletePod(pod), doneWhen: 'written' } : undefined;
    });
  }

  #describe(host: Host, { pod, fate }: DrainedPod): string {
    if (fate === 'wait') return `${podName(pod)}: left to complete`;
    const obstacle = obstacleOf(host, pod);
    const state = isTerminating(pod) ? 'terminating' : (this.#tried.get(pod.metadata.uid)?.refusal ?? 'to be evicted');
    return `${podName(pod)}: ${obstacle ? `${obstacle.why} ${obstacle.advice}` : state}`;
  }
}

/** A drain can take long, and a pause, a hook or a sick etcd member can come up after its preflight. */
function vetoOfEvicting({ cluster, machine, node }: Host, [pod]: readonly Pod[]): string | undefined {
  if (!pod) return undefined;
  const [hook] = hooksAt(machine, 'pre-drain-hooks');
  const veto = hook
    ? `the pre-drain hook ${hook.name} has to run first`
    : vetoOf(cluster, machine, eviction(node, pod));
  return veto && `The drain stopped: ${veto}.`;
}

function versionsOfBudgets(workload: Host['workload'], pod: Pod): string {
  return budgetsOver(workload, pod)
    .map(({ metadata }) => metadata.resourceVersion)
    .join();
}

export function isFinal(reply: WriteReply): boolean {
  return !reply.ok && ['several-budgets', 'forbidden', 'rejected'].includes(reply.failure);
}

export function refusalOf(pod: Pod, message: string): string {
  return `The eviction of ${podName(pod)} is refused: ${quote(message)}`;
}
