import { exitCodeOf } from '../../../src/model/report.ts';
import type { Raw } from '../../builders/object.ts';
import type { Process } from '../process.ts';
import { nodeNameOf } from '../world/apps.ts';
import type { Instance } from '../world/cluster.ts';
import { GUARD, hooksOf, isExcluded } from '../world/controller.ts';
import { isActive, isCrashing, isTerminating, isUnschedulable } from '../world/pods.ts';
import { POOL_SIZE, type Pool } from '../world/pool.ts';
import type { Trial } from './verdicts.ts';

const RECORD = 'kubectl-machine/';
const UNFINISHED = /Run the same command again|goes on regardless|Somebody deleted/;

export const says = (report: Raw | 'killed', words: string) =>
  report['notes']?.some(({ text }) => text.includes(words));
export const stopsOf = (report: Raw | 'killed'): Raw[] =>
  report['preflights']?.flatMap(({ items }) => items).filter(({ verdict }) => verdict === 'stop') ?? [];

/** `delete` exits 3 once it has emptied a Node without a Machine, which is as far as it can go. */
export const stoppedOf = (report: Raw): string | undefined =>
  report.stopped === 'refused' &&
  says(report, 'but its instance remains') &&
  !report.notes.some(({ text }) => UNFINISHED.test(text))
    ? undefined
    : report.stopped;

/** Invariants 6 and 8: how a command ends, and what it leaves. */
export class Endings {
  /** Without a Machine API, the hosts of which a run has said that they can go down. */
  readonly handedOver = new Set<string>();
  readonly #trial: Trial;
  readonly #pool: Pool | undefined;

  constructor(trial: Trial, pool: Pool | undefined) {
    this.#trial = trial;
    this.#pool = pool;
  }

  /** Once all is calm, the command finishes, or stops for something that is really so. */
  checkCalmRun(report: Raw, process: Process, isShort: boolean) {
    const { cluster, scenario, verdicts } = this.#trial;
    if (cluster.isMoved) return;
    const stopped = stoppedOf(report);
    verdicts.require(
      'rerun',
      !stopped || this.#mayStop(report, process, isShort),
      `a calm run ended with "${stopped}"`,
    );
    if (!stopped && cluster.apiName === 'none') return this.#checkHandedOver();
    if (stopped || scenario.command !== 'delete') return;
    if (this.#pool) this.#checkPool(this.#pool);
    for (const name of scenario.outgoing) {
      const isLeft = cluster.machine(name) ?? cluster.workload.get('Node', nodeNameOf(name));
      verdicts.require('rerun', !isLeft, `it reported success, and ${isLeft?.kind} ${name} is left`);
    }
  }

  /** A command that is refused for what another has begun leaves that as it is. */
  checkRefusal({ stopped }: Raw, { writes }: Process) {
    this.#trial.verdicts.require(
      'size',
      stopped !== 'refused' || writes.length === 0,
      `a refused command made the writes ${writes.join(', ')}`,
    );
  }

  /** `undo` exits 0 only when nothing of the change remains or goes on. */
  checkUndo(report: Raw, recordedSize: number | undefined) {
    const { cluster, verdicts } = this.#trial;
    if (report.stopped || exitCodeOf(report as never, 'warning') !== 0) return;
    const named = report.named.flatMap((name: string) => [
      cluster.machine(name),
      cluster.workload.get('Node', nodeNameOf(name)),
    ]);
    const [marked] = [...named, this.#pool?.owner].filter((one) => one && !isTerminating(one) && hasRecord(one));
    verdicts.require(
      'rerun',
      !marked,
      `undo reported success, and ${marked?.kind} ${marked?.metadata.name} keeps a record`,
    );
    const replicas = this.#pool?.owner.spec.replicas;
    verdicts.require(
      'size',
      !(replicas > recordedSize),
      `undo reported success, and the pool has ${replicas} replicas`,
    );
  }

  /** Once the work on a host without a Machine is done, `undo` or `delete --instance-gone` leaves nothing of it. */
  checkAftermath(report: Raw, { name, nodeName, exists }: Instance) {
    const { cluster, verdicts } = this.#trial;
    const node = cluster.workload.get('Node', nodeName);
    const isLeft = node && (!exists || hasRecord(node) || (node.spec.unschedulable && !says(report, 'cordon')));
    // A member that a stopped run has left cordoned counts as away until its `undo`.
    const isAway = (other: Instance) =>
      other.options.role && other.exists && cluster.workload.get('Node', other.nodeName)?.spec.unschedulable;
    const awaitsUndo =
      stopsOf(report).some(({ topic }) => topic === 'quorum') && [...cluster.instances.values()].some(isAway);
    verdicts.require(
      'rerun',
      !node || !report.stopped || awaitsUndo,
      `the last command for ${name} ended with "${report.stopped}"`,
    );
    verdicts.require('rerun', report.stopped || !isLeft, `it reported success, and ${nodeName} is not as it should be`);
  }

  checkLeftovers() {
    const { cluster, verdicts } = this.#trial;
    for (const machine of cluster.machines.filter((one) => !isTerminating(one))) {
      const isLeft =
        hooksOf(machine, 'preTerminate').includes(GUARD) ||
        isExcluded(machine, 'drain') ||
        isExcluded(machine, 'detach');
      verdicts.require('rerun', !isLeft, `${machine.metadata.name} keeps a guard or an exclusion`);
    }
  }

  #checkHandedOver() {
    const { cluster, scenario, verdicts } = this.#trial;
    for (const name of scenario.outgoing.filter((one) => cluster.workload.get('Node', nodeNameOf(one)))) {
      verdicts.require('rerun', this.handedOver.has(name), `it reported success, and did not hand ${name} over`);
    }
  }

  #mayStop(report: Raw, { name: run, writes }: Process, isShort: boolean) {
    const { cluster, scenario } = this.#trial;
    // A run outlasts a webhook that its drain has moved. One that lost its Node to a mishap is a failure to report.
    const hasLostWebhook = scenario.managerOn && !cluster.workload.get('Node', nodeNameOf(scenario.managerOn));
    if (report.stopped === 'failed') return hasLostWebhook && writes.length === 0 && says(report, 'webhook-down');
    const stops = stopsOf(report);
    const pods = cluster.workload.all('Pod').filter(isActive);
    const left = pods.filter(({ spec }) => scenario.outgoing.map(nodeNameOf).includes(spec.nodeName));
    const appsLeft = left.map((pod) => cluster.workloads.of(pod));
    const isRefusedAtOnce = stops.length > 0 && writes.every((write) => write.startsWith('release-guard'));
    if (isRefusedAtOnce) return !stops.some(({ topic }) => topic === 'pool') || this.#isPoolInTrouble();
    // The preflight refuses a budget whose pods have no room, so only a change since can stall one.
    const isStalled = appsLeft.some((app) => app.minAvailable && cluster.workloads.podsOf(app).some(isUnschedulable));
    // Or a run that `--allow delete-pod` let begin was cut short. To the next, that budget is one that may recover.
    const wasCutShort = scenario.allow.includes('delete-pod') && run !== 'first run';
    if (isStalled && !wasCutShort && cluster.disturbedAt === -Infinity && scenario.outgoing.length === 1) return false;
    const isRestartFailing =
      scenario.options.restartSinglePods &&
      appsLeft.some(
        (app) =>
          app.starts !== 'broken' &&
          cluster.workloads.podsOf(app).some((pod) => isCrashing(pod) || isUnschedulable(pod)),
      );
    const isBudgetClosed = appsLeft.some(
      (app) => app.minAvailable && cluster.workloads.readyCount(app) < app.on.length,
    );
    // Whatever took its pod, an application that the run has recorded is waited for.
    const isAppDown = scenario.apps.some(
      (app) =>
        app.starts !== 'broken' && says(report, `/${app.name} (`) && cluster.workloads.readyCount(app) < app.on.length,
    );
    // A pod that a mishap has displaced can take the room of one that was evicted.
    const isCrowdedOut =
      cluster.disturbedAt > -Infinity && says(report, 'is unschedulable') && pods.some(isUnschedulable);
    // A volume that is still attached keeps its Node, until the operator allows that too. Whether it may be there is
    // for the invariant `data` to say.
    const keepsVolume = scenario.outgoing.some((name) => cluster.attachmentsOn(nodeNameOf(name)).length > 0);
    const isOnSilentHost = scenario.outgoing
      .map((name) => cluster.instances.get(name))
      .some(({ nodeName, silentSince }) => silentSince !== undefined && cluster.podsOn(nodeName).length > 0);
    return (
      isShort ||
      (says(report, 'may still run, although evicted') && isOnSilentHost) ||
      isAppDown ||
      isBudgetClosed ||
      isCrowdedOut ||
      isRestartFailing ||
      (says(report, '--allow delete-node') && keepsVolume) ||
      (report.stopped === 'refused' &&
        (stops.length > 0 || appsLeft.some(({ placement }) => placement === 'sticky'))) ||
      (scenario.pool?.successors && this.#pool.created.length > 0)
    );
  }

  /** Whether there is anything for which its owner might take another Machine, or make none. */
  #isPoolInTrouble() {
    const { scenario } = this.#trial;
    return (
      scenario.mishaps.length > 0 ||
      scenario.machines['w-2'].quirk ||
      (scenario.pool.isOutdated && scenario.options.pool === 'shrink')
    );
  }

  #checkPool({ owner, machines, created }: Pool) {
    const { scenario, verdicts } = this.#trial;
    const count = scenario.outgoing.length;
    const [size, successors] = scenario.options.pool === 'shrink' ? [POOL_SIZE - count, 0] : [POOL_SIZE, count];
    const counts = `${owner.spec.replicas} replicas, ${machines.length} Machines and ${created.length} new ones`;
    const isRight = owner.spec.replicas === size && machines.length === size && created.length === successors;
    verdicts.require('size', isRight, `the pool ended with ${counts}`);
    verdicts.require('rerun', ![owner, ...machines].some(hasRecord), 'a record is left on the pool');
  }
}

const hasRecord = ({ metadata }: Raw) => Object.keys(metadata.annotations ?? {}).some((key) => key.startsWith(RECORD));
