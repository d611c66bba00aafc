import type { Raw } from '../../builders/object.ts';
import { countsOf, isClusterApi, POOL, poolKindOf, scalable } from '../../builders/pool.ts';
import type { Cluster } from './cluster.ts';
import type { MachineSpec } from './machines.ts';
import { isTerminating } from './pods.ts';
import { type Policy, rankOf } from './victims.ts';

export const POOL_SIZE = 3;
const JOIN_MS = 3000;
const NEXT_SET = `${POOL}-next`;
const NO_CREATION = 'cluster.x-k8s.io/disable-machine-create';

export interface PoolSpec {
  policy: Policy;
  /** Names are random, so a tie can go either way. */
  ties: 'by name' | 'in reverse';
  /** Its strategy is OnDelete, and it has a new template. */
  isOutdated?: boolean;
  successors?: MachineSpec['quirk'];
}

/** The MachineDeployment and MachineSet controllers, and the instances that they start. */
export class Pool {
  readonly created: string[] = [];
  canJoin = true;
  /** Told of each Machine that a set is about to delete. */
  onDelete = (_name: string) => {};
  readonly #cluster: Cluster;
  readonly #spec: PoolSpec;
  readonly #joining = new Map<string, number>();

  constructor(cluster: Cluster, spec: PoolSpec) {
    this.#cluster = cluster;
    this.#spec = spec;
    cluster.management.load(ownersOf(cluster, spec));
  }

  get owner() {
    return this.#cluster.management.get(poolKindOf(this.#cluster.apiName), POOL);
  }

  /** Oldest first. */
  get sets() {
    return [POOL, NEXT_SET].flatMap((name) => this.#cluster.management.get('MachineSet', name) ?? []);
  }

  get machines() {
    return this.#cluster.machines.filter(({ metadata }) => metadata.ownerReferences);
  }

  tick() {
    const cluster = this.#cluster;
    for (const set of this.sets) this.#resize(set);
    for (const [name, at] of this.#joining) {
      if (this.canJoin && !cluster.isApiDown && cluster.now >= at) this.#join(name);
    }
    // A set learns of a new size one pass after its deployment.
    const sizes = this.#sizesOfSets();
    for (const [index, set] of this.sets.entries()) {
      if (set.spec.replicas !== sizes[index]) cluster.management.patch(set, { spec: { replicas: sizes[index] } });
      this.#report(set, this.#machinesOf(set));
    }
    this.#report(this.owner, this.machines);
  }

  #machinesOf(set: Raw) {
    return this.machines.filter(({ metadata }) => metadata.ownerReferences[0].name === set.metadata.name);
  }

  /** With OnDelete, the old set shrinks by what is deleted, and by any decrease. The new one fills in for what is gone. */
  #sizesOfSets() {
    const wanted = this.owner.spec.replicas;
    const [old, next] = this.sets;
    if (!next) return [wanted];
    const taken = Math.max(old.spec.replicas, this.#machinesOf(old).length);
    const grown = Math.min(wanted, Math.max(next.spec.replicas, wanted - taken));
    return [Math.min(this.#machinesOf(old).filter((one) => !isTerminating(one)).length, wanted - grown), grown];
  }

  /** Only Cluster API counts the Machines that are deleting. */
  #resize(set: Raw) {
    const cluster = this.#cluster;
    const { policy, ties } = this.#spec;
    const counted = this.#machinesOf(set).filter((one) => isClusterApi(cluster.apiName) || !isTerminating(one));
    const surplus = counted.length - set.spec.replicas;
    if (surplus < 0 && !set.metadata.annotations?.[NO_CREATION]) this.#create(set);
    if (surplus <= 0) return;
    const rank = (machine: Raw) => rankOf(cluster.apiName, policy, machine, cluster.time());
    const byName = (a: Raw, b: Raw) => (a.metadata.name < b.metadata.name === (ties === 'by name') ? -1 : 1);
    for (const victim of counted.sort((a, b) => rank(b) - rank(a) || byName(a, b)).slice(0, surplus)) {
      if (isTerminating(victim)) continue;
      this.onDelete(victim.metadata.name);
      cluster.management.delete(victim);
    }
  }

  #report(owner: Raw, machines: Raw[]) {
    const ready = machines.filter(({ metadata }) => !this.#joining.has(metadata.name)).length;
    const current = machines.filter((one) => this.#machinesOf(this.sets.at(-1)).includes(one)).length;
    const status = { ...countsOf(machines.length, ready), updatedReplicas: current, upToDateReplicas: current };
    if (Object.keys(status).some((key) => owner.status[key] !== status[key])) {
      this.#cluster.management.patch(owner, { status });
    }
  }

  #create(set: Raw) {
    const cluster = this.#cluster;
    const name = `new-${this.created.length}`;
    this.created.push(name);
    cluster.log(`the pool creates ${name}`);
    cluster.addMachine(name, { owner: set, stage: 'provisioned', created: cluster.timestamp() });
    this.#joining.set(name, cluster.now + JOIN_MS);
  }

  #join(name: string) {
    const cluster = this.#cluster;
    const machine = cluster.machine(name);
    this.#joining.delete(name);
    if (!machine || isTerminating(machine)) return;
    cluster.log(`${name} joins`);
    const { owner, created } = cluster.instances.get(name).options;
    cluster.addMachine(name, { owner, created, quirk: this.#spec.successors });
  }
}

function ownersOf({ apiName, api: { namespace } }: Cluster, { policy, isOutdated }: PoolSpec) {
  const isV1beta2 = apiName === 'v1beta2';
  const ofSet = isV1beta2 ? { deletion: { order: policy } } : apiName === 'gardener' ? {} : { deletePolicy: policy };
  const build = (kind: string, replicas: number, common: Raw) =>
    scalable(apiName, kind, replicas, { namespace, ...common });
  if (apiName === 'openshift') return [build('MachineSet', POOL_SIZE, { spec: ofSet })];

  const type = isOutdated ? 'OnDelete' : 'RollingUpdate';
  const ofDeployment = {
    v1beta1: { strategy: { type, rollingUpdate: ofSet } },
    v1beta2: { rollout: { strategy: { type } }, ...ofSet },
  }[apiName];
  const status = isOutdated ? { updatedReplicas: 0, upToDateReplicas: 0 } : {};
  const owner = build('MachineDeployment', POOL_SIZE, { spec: ofDeployment, status });
  const annotations = isOutdated ? { [NO_CREATION]: 'true' } : undefined;
  const set = build('MachineSet', POOL_SIZE, { owner, spec: ofSet, annotations, status });
  if (!isOutdated) return [owner, set];
  const next = build('MachineSet', 0, { owner, spec: ofSet, uid: NEXT_SET });
  return [owner, set, { ...next, metadata: { ...next.metadata, name: NEXT_SET } }];
}
