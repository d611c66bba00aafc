import type { Raw } from '../builders/object.ts';
import { countsOf, POOL, poolKindOf, resize } from '../builders/pool.ts';
import type { Cluster } from './cluster.ts';

const JOIN_MS = 3000;

/** The MachineDeployment and MachineSet controllers, and the instances that they start. */
export class Pool {
  readonly created: string[] = [];
  canJoin = true;
  readonly #cluster: Cluster;
  readonly #onDelete: (name: string) => void;
  readonly #joining = new Map<string, number>();

  constructor(cluster: Cluster, onDelete: (name: string) => void) {
    this.#cluster = cluster;
    this.#onDelete = onDelete;
  }

  get owner() {
    return this.#cluster.management.get(poolKindOf(this.#cluster.fleet.name), POOL);
  }

  get machines() {
    return this.#cluster.management.all('Machine').filter(({ metadata }) => metadata.ownerReferences);
  }

  tick() {
    const cluster = this.#cluster;
    const { management, fleet } = cluster;
    const set = management.get('MachineSet', POOL);
    const isStopped = management.all('Cluster')[0]?.spec.paused || (cluster.isApiDown && fleet.api.sharesCluster);
    if (!set || isStopped || management.all('Machine').length === 0) return;
    const { missing, victims } = resize(fleet.name, this.machines, set.spec.replicas);
    for (const victim of victims) {
      this.#onDelete(victim.metadata.name);
      management.delete(victim);
    }
    if (missing > 0) this.#create(set);
    for (const [name, at] of this.#joining) {
      if (this.canJoin && !cluster.isApiDown && cluster.now >= at) this.#join(name, set);
    }
    // The set learns of a new size one pass after its deployment.
    const { replicas } = this.owner.spec;
    if (set.spec.replicas !== replicas) management.patch(set, { spec: { replicas } });
    const status = countsOf(this.machines.length, this.machines.length - this.#joining.size);
    for (const one of [set, this.owner]) {
      if (JSON.stringify(one.status) !== JSON.stringify(status)) management.patch(one, { status });
    }
  }

  #create(set: Raw) {
    const name = `new-${this.created.length}`;
    this.created.push(name);
    this.#cluster.log(`the pool creates ${name}`);
    this.#cluster.addMachine(name, { owner: set, stage: 'provisioned', created: this.#cluster.timestamp() });
    this.#joining.set(name, this.#cluster.now + JOIN_MS);
  }

  #join(name: string, set: Raw) {
    const machine = this.#cluster.management.get('Machine', name);
    this.#joining.delete(name);
    if (!machine || machine.metadata.deletionTimestamp) return;
    this.#cluster.addMachine(name, { owner: set, created: machine.metadata.creationTimestamp });
  }
}
