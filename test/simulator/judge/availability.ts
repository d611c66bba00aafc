import type { Raw } from '../../builders/object.ts';
import { type App, claimIn, homeOf, isLocal } from '../world/apps.ts';
import type { Instance } from '../world/cluster.ts';
import { isActive, isReady } from '../world/pods.ts';
import type { Trial } from './verdicts.ts';

/** Invariant 9, over all the runs of one batch. */
export class Availability {
  readonly #trial: Trial;
  /** The fewest Ready pods that each application has had for reasons of its own. */
  readonly #usual = new Map<App, number>();
  /** Those that have yet to come back to that, with the Machines on which they lost a pod. */
  readonly #short = new Map<App, Set<string>>();
  readonly #begun = new Set<string>();
  /** The uids of the local volumes that hold data. A new disk does once its pod has been Ready. */
  readonly #filled = new Set<string>();

  constructor(trial: Trial) {
    this.#trial = trial;
    this.afterTick();
  }

  /** Whether the batch has anything to wait for. */
  get isShort() {
    return this.#short.size > 0;
  }

  /** The plugin takes a pod from this Machine, or has it deleted. `--parallel` lets that many be missed at once. */
  onDrain(machine: string) {
    const { scenario, verdicts } = this.#trial;
    if (this.#begun.has(machine)) return;
    this.#begun.add(machine);
    const { parallel = 1, waitForApps = true } = scenario.options;
    const awaited = [...this.#short].filter(([app]) => !isLostForGood(app));
    const missed = new Set(awaited.flatMap(([, machines]) => [...machines]));
    const names = awaited.map(([{ name }]) => name).join(' and ');
    verdicts.require(
      'availability',
      !waitForApps || missed.size < parallel,
      `${machine} was drained while ${names} was less ready than before`,
    );
  }

  onPodTaken(pod: Raw, machine: string) {
    const { cluster } = this.#trial;
    const { workloads } = cluster;
    const app = workloads.of(pod);
    // A controller can evict a newcomer before the plugin has seen it.
    if (app?.isLate && cluster.machine(machine)?.metadata.deletionTimestamp) return;
    if (!app?.kind || app.kind === 'DaemonSet' || !isActive(pod) || !isReady(pod)) return;
    this.#note(app);
    if (workloads.readyCount(app) > this.#usual.get(app)) return;
    this.#short.set(app, new Set(this.#short.get(app)).add(machine));
  }

  onTerminate({ name, nodeName }: Instance) {
    const { cluster, scenario, verdicts } = this.#trial;
    if (!this.#begun.has(name)) return;
    for (const pod of cluster.podsOn(nodeName)) this.onPodTaken(pod, name);
    // `--delete-local-data` gives up one copy at a time, whatever the other flags.
    for (const app of scenario.apps.filter((one) => isLocal(one) && one.on.length > 1)) {
      const isCopy = (disk: Raw) =>
        this.#filled.has(disk.metadata.uid + homeOf(disk)) &&
        homeOf(disk) !== nodeName &&
        cluster.instanceOn(homeOf(disk)).exists;
      const isLeft = cluster.workload.all('PersistentVolume').some(isCopy);
      verdicts.require('availability', isLeft, `the last copy of the data of ${app.name} went with ${name}`);
    }
  }

  afterTick() {
    const { workloads, workload } = this.#trial.cluster;
    for (const app of workloads.apps.values()) {
      this.#note(app);
      if (workloads.readyCount(app) >= this.#usual.get(app)) this.#short.delete(app);
      for (const pod of isLocal(app) ? workloads.podsOf(app).filter(isReady) : []) {
        const disk = workload.get('PersistentVolume', claimIn(pod));
        if (disk) this.#filled.add(disk.metadata.uid + homeOf(disk));
      }
    }
  }

  #note(app: App) {
    const ready = this.#trial.cluster.workloads.readyCount(app);
    if (!this.#short.has(app)) this.#usual.set(app, Math.min(ready, this.#usual.get(app) ?? Infinity));
  }
}

/** Its only pod can run nowhere else, so no wait would bring it back, and no other Machine can do it more harm. */
const isLostForGood = (app: App) => app.on.length === 1 && (app.placement === 'pinned' || isLocal(app));
