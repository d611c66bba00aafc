import { lease, type NodeOptions, node } from './builtin.ts';
import { clusterApi, type Version } from './cluster-api.ts';
import { gardener } from './gardener.ts';
import { karpenter } from './karpenter.ts';
import { kubermatic } from './kubermatic.ts';
import type { MachineApi, MachineOptions } from './machine-api.ts';
import { ago, merge, type Raw } from './object.ts';
import { openshift } from './openshift.ts';

export const MACHINE_APIS = {
  v1beta1: clusterApi('v1beta1'),
  v1beta2: clusterApi('v1beta2'),
  kubermatic,
  openshift,
  gardener,
  karpenter,
};

export type ApiName = keyof typeof MACHINE_APIS;

export const EVERY_API = Object.keys(MACHINE_APIS) as ApiName[];
/** The APIs whose Machines are of the kind Machine. Karpenter has no namespaces, roles or sizes. */
export const ALL = EVERY_API.filter((name) => name !== 'karpenter');
export const CLUSTER_API: ApiName[] = ['v1beta1', 'v1beta2'];

/** One cluster as plain objects. It starts with a healthy Machine, which shows that its Nodes are the right cluster's. */
export class Fleet {
  readonly name: ApiName;
  readonly api: MachineApi;
  management: Raw[];
  workload: Raw[];
  /** What `snapshot.json` says about the workload cluster, besides that it is complete. */
  workloadSource: Raw = {};
  #addresses = 0;

  constructor(name: ApiName) {
    this.name = name;
    this.api = MACHINE_APIS[name];
    this.management = this.api.base(this.api.namespace);
    this.workload = this.api.sharesCluster ? this.management : [];
    this.machine('cp-0', { role: 'control-plane' });
  }

  get version() {
    return this.name as Version;
  }

  get id() {
    return [this.api.namespace, this.api.clusterName(this.api.namespace)].filter(Boolean).join('/');
  }

  /** Adds a Machine and, if it is running or `node` is given, its Node `NAME-node`. */
  machine(name: string, { node: nodeOptions, ...options }: MachineOptions & { node?: false | NodeOptions } = {}): Raw {
    const defaults = {
      namespace: this.api.namespace,
      stage: 'running',
      since: ago('20m'),
      providerId: `aws:///zone-a/i-${name}`,
    } as const;
    const state = {
      ...defaults,
      nodeName: `${name}-node`,
      ip: `10.0.${++this.#addresses >> 8}.${this.#addresses & 255}`,
      ...options,
    };
    const [machine, ...dependents] = this.api.machine(name, state);
    this.management.push(machine, ...dependents);
    if (nodeOptions === false || (!nodeOptions && state.stage !== 'running')) return machine;
    const cordoned =
      state.deleting && !['unreported', 'pre-drain-hooks'].includes(state.deleting) && state.stage === 'running';
    const own = {
      providerId: state.providerId,
      ip: state.ip,
      cordoned,
      ...(state.stage === 'running' && this.api.provenance(machine)),
    };
    this.node(state.nodeName, { ...merge(own, nodeOptions ?? {}), ...pickNulls(nodeOptions) });
    return machine;
  }

  node(name: string, options: NodeOptions = {}): Raw {
    const built = node(name, options);
    this.workload.push(
      built,
      lease('kube-node-lease', name, options.ready === 'Unknown' ? (options.since ?? ago('1h')) : undefined),
    );
    return built;
  }

  /** A dead Node that names a Machine which is gone. */
  orphan(name: string, options: NodeOptions = {}): Raw {
    const machine = { metadata: { name: `${name}-machine`, namespace: this.api.namespace, uid: `uid-of-${name}` } };
    return this.node(
      name,
      merge({ ready: 'Unknown', providerId: `aws:///zone-a/i-${name}`, ...this.api.provenance(machine) }, options),
    );
  }

  add(...objects: Raw[]) {
    this.workload.push(...objects);
  }

  manage(...objects: Raw[]) {
    this.management.push(...objects);
  }

  /** Changes, or with `null` removes, the first object of that kind and name. */
  change(kind: string, name: string, patch: Raw | null) {
    for (const objects of new Set([this.management, this.workload])) {
      const index = objects.findIndex((object) => object.kind === kind && object.metadata.name === name);
      if (index >= 0) return void objects.splice(index, 1, ...(patch ? [merge(objects[index], patch)] : []));
    }
    throw new Error(`There is no ${kind} ${name}`);
  }
}

/** A merge drops the nulls that are meant to remove a default annotation later on. */
function pickNulls(options: NodeOptions | undefined) {
  return Object.values(options?.annotations ?? {}).includes(null) ? { annotations: options?.annotations } : {};
}
