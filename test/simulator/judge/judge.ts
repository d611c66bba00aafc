import type { Raw } from '../../builders/object.ts';
import type { Process } from '../process.ts';
import type { Scenario } from '../scenarios.ts';
import type { Instance } from '../world/cluster.ts';
import type { World } from '../world/world.ts';
import { actionOf, BOOKKEEPING } from './actions.ts';
import { Availability } from './availability.ts';
import { checkConsent } from './consent.ts';
import { Endings } from './endings.ts';
import { Forecast } from './forecast.ts';
import { checkHandover } from './handovers.ts';
import { Removals } from './removals.ts';
import { type Trial, Verdicts } from './verdicts.ts';

/** A rolling restart that has not moved a pod by then never will. */
const MOST_RESTARTS = 5;

/**
 * Tells each judge what happens. They go by what is really so, never by what the plugin believes, and each allowance
 * that they make is a window in docs/safety.md.
 */
export class Judge {
  readonly verdicts: Verdicts;
  readonly endings: Endings;
  readonly availability: Availability;
  /** Each write that is more than bookkeeping, as its action and the Machine that it bears on. */
  readonly deeds = new Set<string>();
  readonly #trial: Trial;
  readonly #removals: Removals;
  readonly #forecast: Forecast;
  /** By Machine of the batch: the run that last took a pod from it, or had it deleted. */
  readonly #drainers = new Map<string, Process>();
  #lastWriter: Process | undefined;

  constructor({ cluster, controller, pool, karpenter }: World, scenario: Scenario) {
    this.verdicts = new Verdicts(cluster);
    this.#trial = { cluster, scenario, verdicts: this.verdicts };
    this.endings = new Endings(this.#trial, pool);
    this.availability = new Availability(this.#trial);
    this.#removals = new Removals(this.#trial);
    this.#forecast = new Forecast(this.#trial);
    cluster.workloads.onEvict = (pod) => this.#onPodTaken(pod);
    controller.onTerminate = (instance) => {
      cluster.log(`the instance of ${instance.name} is deleted`);
      this.#removals.onTerminate(instance);
      this.availability.onTerminate(instance);
    };
    if (karpenter) karpenter.onConsolidate = (name) => this.#removals.onConsolidate(name, this.#drainers.has(name));
    if (!pool) return;
    pool.onDelete = (name) => {
      this.#removals.onOwnerDeletes(name);
      this.#onDrain(this.#lastWriter, name);
    };
  }

  onWrite(process: Process, write: Raw, target: Raw) {
    const { cluster, verdicts } = this.#trial;
    const { name } = target.metadata;
    const action = actionOf(write, target);
    const written = { process, action, write, target };
    const machine = this.#machineOf(target);
    cluster.log(`${process.name}: ${action} ${name}`);
    process.writes.push(`${action} ${name}`);
    this.#lastWriter = process;
    checkConsent(this.#trial, written);
    this.#removals.onWrite(written);
    if (BOOKKEEPING.includes(action)) return;

    this.deeds.add(`${action} ${machine ?? name}`);
    if (action === 'cordon') this.#forecast.onTurn(process, machine);
    if (['evict', 'delete-pod', 'restart-app', 'delete-machine'].includes(action)) this.#onDrain(process, machine);
    if (!this.#drainers.has(machine)) return;
    if (action === 'delete-pod') this.#onPodTaken(target);
    if (action === 'delete-machine') this.#forecast.onDeletion(process, machine);
    if (action === 'restart-app') {
      this.#forecast.onMove(cluster.workloads.apps.get(name), process, machine);
      const restarts = process.writes.filter((one) => one === `${action} ${name}`).length;
      verdicts.require('rerun', restarts <= MOST_RESTARTS, `${name} was restarted again and again`);
      if (restarts > MOST_RESTARTS) process.interrupt.abort();
    }
  }

  /** Without a Machine API, a run has said that this host may go down, and it is about to. */
  onHandover(process: Process, instance: Instance) {
    this.deeds.add(`hand over ${instance.name}`);
    this.endings.handedOver.add(instance.name);
    checkHandover(this.#trial, this.#removals, instance, process);
    if (this.#trial.scenario.command !== 'delete' || !this.#drainers.has(instance.name)) return;
    this.#forecast.onDeletion(process, instance.name);
    this.availability.onTerminate(instance);
  }

  afterTick() {
    this.availability.afterTick();
    this.#forecast.afterTick();
  }

  #machineOf({ kind, metadata, spec }: Raw) {
    const { cluster } = this.#trial;
    if (kind === cluster.machineKind) return metadata.name;
    if (kind !== 'Deployment') return cluster.instanceOn(spec?.nodeName ?? metadata.name)?.name;
    const nodeNames = cluster.workloads.podsOf(metadata).map((pod) => pod.spec.nodeName);
    return cluster.instanceOn(nodeNames.find((name) => cluster.workload.get('Node', name)?.spec.unschedulable))?.name;
  }

  #onDrain(process: Process, machine: string) {
    if (!this.#trial.scenario.outgoing.includes(machine)) return;
    this.#drainers.set(machine, process);
    this.#forecast.onTurn(process, machine);
    this.availability.onDrain(machine);
  }

  /** By the plugin, or by a controller that drains a Machine which the plugin has deleted. */
  #onPodTaken(pod: Raw) {
    const machine = this.#machineOf(pod);
    const process = this.#drainers.get(machine);
    if (!process) return;
    this.#forecast.onPodTaken(pod, process, machine);
    this.availability.onPodTaken(pod, machine);
  }
}
