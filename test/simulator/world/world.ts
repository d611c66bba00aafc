import { Fleet } from '../../builders/fleet.ts';
import { type App, staticPodsOn } from './apps.ts';
import { Cluster } from './cluster.ts';
import { Controller } from './controller.ts';
import { Karpenter } from './karpenter.ts';
import { type Api, type MachineSpec, NODE_GROUP } from './machines.ts';
import { Manager } from './manager.ts';
import { Pool, type PoolSpec } from './pool.ts';

export const TICK_MS = 900;

/** A world at its start, as plain data. */
export interface WorldSpec {
  api: Api;
  machines: Record<string, MachineSpec>;
  apps: App[];
  /** It owns the workers. */
  pool?: PoolSpec;
  /** The cluster manages itself, and its machine controller's only pod is on this Machine. */
  managerOn?: string;
  removesEmptyNodes?: boolean;
  /** A dead Node whose Machine or, without a Machine API, whose instance is gone. */
  hasOrphan?: boolean;
  /** The Machine that is `dead` is only cut off, and its host runs. */
  deadHostRuns?: boolean;
}

/** A cluster, and the controllers of its Machines. */
export class World {
  readonly cluster: Cluster;
  readonly controller: Controller;
  readonly pool: Pool | undefined;
  readonly karpenter: Karpenter | undefined;
  readonly manager: Manager | undefined;

  constructor({ api, machines, apps, pool, managerOn, removesEmptyNodes, hasOrphan, deadHostRuns }: WorldSpec) {
    const cluster = new Cluster(api, { managesItself: managerOn !== undefined });
    this.cluster = cluster;
    this.controller = new Controller(cluster);
    this.pool = pool && new Pool(cluster, pool);
    this.karpenter = api === 'karpenter' ? new Karpenter(cluster, removesEmptyNodes) : undefined;
    for (const [name, spec] of Object.entries(machines)) {
      cluster.addMachine(name, spec.role ? spec : { ...spec, owner: this.pool?.sets[0] });
      if (spec.quirk === 'dead') cluster.instances.get(name).running = deadHostRuns;
    }
    if (hasOrphan && api === 'none') {
      cluster.addMachine('w-9', { quirk: 'dead', group: NODE_GROUP });
      cluster.instances.get('w-9').exists = false;
    } else if (hasOrphan && api !== 'none') {
      const fleet = Object.assign(new Fleet(api), { workload: [] });
      fleet.orphan('orphan');
      cluster.workload.load(fleet.workload);
      cluster.addInstance('orphan', {}, true, 'orphan');
    }
    const members = Object.keys(machines).filter((name) => api === 'none' && machines[name].role);
    for (const app of [...staticPodsOn(members), ...apps]) cluster.workloads.add(app);
    this.manager = managerOn && new Manager(cluster, managerOn);
    cluster.hasStarted = true;
  }

  /** From now on everything makes a pass in each tick. */
  start(afterTick: () => void) {
    this.cluster.clock.after(TICK_MS, () => {
      this.#tick();
      afterTick();
      this.start(afterTick);
    });
  }

  #tick() {
    const { cluster, manager } = this;
    cluster.tick();
    if (cluster.isManagementDown) return;
    manager?.tick();
    const isPaused = cluster.management.all('Cluster')[0]?.spec.paused || cluster.machines.length === 0;
    if (isPaused || manager?.isUp === false) return;
    this.controller.tick();
    this.pool?.tick();
    this.karpenter?.tick();
  }
}
