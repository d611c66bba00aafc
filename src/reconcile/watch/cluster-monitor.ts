import { isDeepStrictEqual } from 'node:util';
import { controllerOutage } from '../../analysis/leases.ts';
import { providerOutages } from '../../analysis/providers.ts';
import { type DiagnoseOptions, diagnoseCluster } from '../../diagnosis/diagnose.ts';
import type { Cluster } from '../../model/cluster.ts';
import type { Diagnosis } from '../../model/finding.ts';
import { keyOf } from '../../model/object.ts';
import { SECOND } from '../../model/time.ts';
import type { Source } from '../../sources/source.ts';
import { askAboutInstances } from '../instances.ts';
import type { Inventory, InventoryEntry } from '../observe/inventory.ts';
import { NO_FOCUS, type Observation, observeCluster } from '../observe/observe.ts';
import { type Tracked, track } from './tracked-source.ts';

/** Covers the few states that change with time alone and have no timer, and a change among other clusters' Machines. */
const LONGEST_REST_MS = 30 * SECOND;

export interface Verdict extends Observation {
  readonly diagnosis: Diagnosis;
}

/** One cluster's latest diagnosis. Each is refreshed on its own, so a dead cluster delays no other. */
export class ClusterMonitor {
  /** Undefined until the first pass ends, and for a Machine API that is not in use. */
  verdict: Verdict | undefined;
  isFirstPassDone = false;
  /** When a wait turns late, or a silence ends. A Machine becomes stuck when nothing happens, so no event says so. */
  dueAt = 0;
  readonly #cache: Source;
  readonly #options: DiagnoseOptions;
  #last: { readonly entry: InventoryEntry; readonly down: string; readonly reads: Tracked } | undefined;
  /** The states of the last pass. Those that were there from the start have no time. */
  #firstSeen: Map<string, number | undefined> | undefined;
  #refreshing: Promise<boolean> | undefined;

  constructor(cache: Source, options: DiagnoseOptions) {
    this.#cache = cache;
    this.#options = options;
  }

  get isBusy(): boolean {
    return this.#refreshing !== undefined;
  }

  /** Resolves to whether it diagnosed again. */
  refresh(inventory: Inventory, entry: InventoryEntry): Promise<boolean> {
    this.#refreshing ??= this.#diagnoseIfChanged(inventory, entry).finally(() => {
      this.#refreshing = undefined;
    });
    return this.#refreshing;
  }

  async #diagnoseIfChanged(inventory: Inventory, entry: InventoryEntry): Promise<boolean> {
    const now = this.#cache.management.now();
    // The version shows a silence that is put on the Lease or the Deployment.
    const down = [controllerOutage(entry, now), ...providerOutages(entry, now)]
      .map((one) => one && `${one.subject.name} ${one.subject.resourceVersion}`)
      .join();
    const last = this.#last;
    if (
      last &&
      now < this.dueAt &&
      down === last.down &&
      isSame(entry, last.entry) &&
      !(await last.reads.hasChanged())
    ) {
      this.#last = { ...last, entry };
      return false;
    }
    const reads = track(this.#cache, { ignoreRenewals: true });
    const observed = await observeCluster(reads.source, { ...inventory, now }, entry, NO_FOCUS);
    const [cluster] = observed ? (await askAboutInstances(this.#cache, inventory, [observed.cluster])).clusters : [];
    this.verdict = observed && cluster && { ...observed, cluster, diagnosis: this.#diagnose(cluster) };
    const { findings = [], waits = [] } = this.verdict?.diagnosis ?? {};
    const times = [...waits.map(({ lateAt }) => lateAt), ...findings.flatMap(({ silenced }) => silenced?.until ?? [])];
    this.dueAt = times.reduce((earliest, time) => Math.min(earliest, time), now + LONGEST_REST_MS);
    this.#last = { entry, down, reads };
    this.isFirstPassDone = true;
    return true;
  }

  #diagnose(cluster: Cluster): Diagnosis {
    const [before, seen] = [this.#firstSeen, new Map<string, number | undefined>()];
    this.#firstSeen = seen;
    return diagnoseCluster(cluster, {
      ...this.#options,
      firstSeen(check, subject) {
        const key = `${check} ${keyOf(subject)}`;
        seen.set(key, before && (before.has(key) ? before.get(key) : cluster.now));
        return seen.get(key);
      },
    });
  }
}

/** The controller renews its Lease every few seconds, which changes nothing until it stops. */
function isSame(a: InventoryEntry, b: InventoryEntry): boolean {
  return a === b || isDeepStrictEqual({ ...a, controller: undefined }, { ...b, controller: undefined });
}
