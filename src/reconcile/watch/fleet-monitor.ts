import type { BlindSpot, Fleet } from '../../model/cluster.ts';
import { present } from '../../model/collections.ts';
import type { Request } from '../../model/request.ts';
import type { CachedSource } from '../../sources/source.ts';
import { type Inventory, type InventoryEntry, ManagementUnread, takeInventory } from '../observe/inventory.ts';
import { MANAGEMENT } from '../observe/noting-reader.ts';
import { toFleet } from '../observe/observe.ts';
import { type Selected, select } from '../report/selection.ts';
import { scopeOf } from '../scope.ts';
import { commandLineOf } from '../survey.ts';
import { ClusterMonitor } from './cluster-monitor.ts';
import { type Tracked, track } from './tracked-source.ts';

export interface FleetView extends Selected {
  readonly fleet: Fleet;
  readonly ready: boolean;
}

const keyOfCluster = ({ dialect, id }: InventoryEntry) => `${dialect.name} ${id}`;

/** A survey that is kept up to date, by diagnosing again only the clusters in which something changed. */
export class FleetMonitor {
  readonly #cache: CachedSource;
  readonly #request: Request;
  #monitors = new Map<string, ClusterMonitor>();
  #inventory: Inventory | undefined;
  #reads: Tracked | undefined;
  #outage: BlindSpot | undefined;
  #view: FleetView | undefined;

  constructor(cache: CachedSource, request: Request) {
    this.#cache = cache;
    this.#request = request;
  }

  get dueAt(): number {
    return Math.min(...[...this.#monitors.values()].map((monitor) => (monitor.isBusy ? Infinity : monitor.dueAt)));
  }

  /** Resolves once the management cluster is read, to one promise for each cluster that is being refreshed. */
  async refresh(): Promise<Promise<void>[]> {
    if (!this.#reads || (await this.#reads.hasChanged())) await this.#takeInventory();
    const inventory = this.#inventory;
    if (!inventory || this.#outage) return [];
    return inventory.clusters.flatMap((entry) => {
      const monitor = this.#monitors.get(keyOfCluster(entry));
      if (!monitor || monitor.isBusy) return [];
      return monitor.refresh(inventory, entry).then((isNew) => {
        if (isNew) this.#view = undefined;
      });
    });
  }

  view(): FleetView {
    this.#view ??= this.#assemble();
    return this.#view;
  }

  #assemble(): FleetView {
    const inventory = this.#inventory;
    const verdicts = this.#outage ? [] : present([...this.#monitors.values()].map(({ verdict }) => verdict));
    const hasNoApi = inventory?.installed.length === 0 && inventory.clusters.length === 0;
    const blindSpots = this.#outage
      ? [this.#outage]
      : [...(inventory?.blindSpots ?? []), ...(hasNoApi ? [machinesUnread('no Machine API is installed')] : [])];
    const fleet = toFleet({ now: this.#cache.management.now(), blindSpots }, verdicts);
    const diagnoses = verdicts.map(({ diagnosis }) => diagnosis);
    const ready = !this.#outage && !hasNoApi && inventory?.machinesRead === true;
    return { ...select(fleet, diagnoses, this.#request.selection, []), fleet, ready };
  }

  async #takeInventory(): Promise<void> {
    const [cache, { selection, stuckAfterMs }] = [this.#cache, this.#request];
    const [before, wasOut] = [this.#inventory, this.#outage];
    this.#reads = track(cache, { ignoreRenewals: false });
    try {
      this.#inventory = await takeInventory(this.#reads.source, scopeOf(cache, selection));
      this.#outage = undefined;
    } catch (error) {
      // At the start this is a mistake to report. Later it is an outage to sit out.
      if (!(error instanceof ManagementUnread) || !before) throw error;
      this.#outage = machinesUnread(error.reason);
      this.#view = undefined;
      return;
    }
    const options = { stuckAfterMs, commands: commandLineOf(cache, this.#request) };
    const keys = this.#inventory.clusters.map(keyOfCluster);
    const outline = (inventory: Inventory | undefined) =>
      JSON.stringify([inventory?.clusters.map(keyOfCluster), inventory?.blindSpots, inventory?.installed.length]);
    if (wasOut || outline(before) !== outline(this.#inventory)) this.#view = undefined;
    this.#monitors = new Map(keys.map((key) => [key, this.#monitors.get(key) ?? new ClusterMonitor(cache, options)]));
  }

  /** Clusters that have no verdict yet. Their findings from before an outage are not resolved, only not seen again. */
  get pendingClusters(): string[] {
    const isPending = (entry: InventoryEntry) => !this.#monitors.get(keyOfCluster(entry))?.isFirstPassDone;
    return (this.#inventory?.clusters ?? []).filter(isPending).map(({ id }) => id);
  }
}

function machinesUnread(reason: string): BlindSpot {
  return { cluster: MANAGEMENT, resource: 'machines', reason };
}
