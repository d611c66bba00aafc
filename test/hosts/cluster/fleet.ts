import { setMaxListeners } from 'node:events';
import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { deployment, node } from '../../builders/builtin.ts';
import { CLUSTER } from '../../builders/cluster-api.ts';
import { MACHINE_APIS } from '../../builders/fleet.ts';
import type { MachineOptions } from '../../builders/machine-api.ts';
import { merge, namespaced, object, ownerReference, type Raw, timestamp } from '../../builders/object.ts';
import type { Api } from '../../lab/api.ts';
import { kubeconfigText, writeKubeconfig } from '../../lab/kubeconfig.ts';
import { environmentFor, installPlugin, startProgram } from '../../lab/plugin.ts';
import { startClusterApi } from '../../lab/stand-ins/cluster-api.ts';
import { startProvider } from '../../lab/stand-ins/provider.ts';
import { until } from '../../lab/wait.ts';
import { Host } from '../host/host.ts';
import { providerIdOf, provision } from '../host/provision.ts';
import { startDriver } from '../storage/driver.ts';
import type { HostedControlPlane } from './servers.ts';

export type ControlPlane = Pick<HostedControlPlane, 'directory' | 'binaries' | 'management' | 'workload' | 'join'>;
export type HostMachine = Awaited<ReturnType<HostFleet['machine']>>;

export const isReady = (found?: Raw) =>
  found?.status.conditions?.some(({ type, status }) => type === 'Ready' && status === 'True') ?? false;

let fleets = 0;

/** Cluster API Machines whose instances are hosts, with stand-ins for the Machine controller and the provider. */
export class HostFleet {
  readonly name = 'v1beta2';
  readonly api = MACHINE_APIS[this.name];
  readonly namespace = `fleet-${++fleets}`;
  readonly management: Api;
  readonly workload: Api;
  /** By providerID, until they are terminated. */
  readonly hosts = new Map<string, Host>();
  driver: Awaited<ReturnType<typeof startDriver>>;
  readonly #controlPlane: ControlPlane;
  readonly #stop = new AbortController();
  readonly #owned: { stop(): unknown }[] = [];

  constructor(controlPlane: ControlPlane) {
    this.#controlPlane = controlPlane;
    this.management = controlPlane.management.api;
    this.workload = controlPlane.workload.api;
    setMaxListeners(0, this.#stop.signal);
  }

  /** Only the namespace and the storage, for a cluster that has no Machine API. */
  async startWithoutMachines(hosts: Host[] = []) {
    const { management, workload, namespace } = this;
    for (const host of hosts) this.hosts.set(providerIdOf(host), host);
    for (const api of new Set([management, workload])) await api.create(object('v1', 'Namespace', namespace));
    this.driver = await startDriver(workload, (name) => this.hosts.get(providerIdOf({ name })), this.#stop.signal);
  }

  async start() {
    const { management, workload, namespace } = this;
    const { signal } = this.#stop;
    await this.startWithoutMachines();
    const value = Buffer.from(kubeconfigText(this.#controlPlane.workload)).toString('base64');
    const secret = namespaced('v1', 'Secret', `${CLUSTER}-kubeconfig`, { data: { value } }, { namespace });
    await Promise.all([...this.api.base(namespace), secret].map((one) => management.create(one)));
    const cloud = {
      instances: this.hosts,
      onChange() {},
      terminate: async (host?: Host) => {
        await host?.powerOff();
        return !host || this.hosts.delete(providerIdOf(host));
      },
    };
    const context = { management, workload, namespace, cloud, signal };
    await Promise.all([startProvider(context), startClusterApi(context, this.name)]);
    return this;
  }

  /** A Machine and its host. Resolves once its Node is Ready and can mount volumes. */
  async machine(name: string, { node: _, ...options }: MachineOptions & { node?: unknown } = {}) {
    const host = new Host(`${name}-${this.namespace}`);
    const machine = await this.addMachine(name, host, options, async () => {
      await provision(await host.boot());
      await this.#controlPlane.join(host);
    });
    if (!options.role) await this.driver.untilRegisteredOn(host);
    return machine;
  }

  /** The Machine has no Node until `bringUp` has made one. */
  async addMachine(name: string, host: Host, options: MachineOptions, bringUp = async () => {}) {
    const { management, workload, namespace } = this;
    const now = timestamp(Date.now());
    const instance = { providerId: providerIdOf(host), nodeName: host.name, ip: host.address };
    const state = { namespace, since: now, created: now, ...instance, ...options };
    this.hosts.set(instance.providerId, host);
    const [built, ...dependents] = this.api.machine(name, { ...state, stage: 'provisioned' });
    const created = await management.create(built);
    for (const dependent of dependents) {
      await management.create(merge(dependent, { metadata: { ownerReferences: [ownerReference(created)] } }));
    }
    await bringUp();
    const own = node(host.name);
    await until(`the Node of ${name}`, async () => isReady(await workload.get(own)), 240_000).catch((error) => {
      throw new Error(`${error.message}. Its kubelet said:\n${host.log('kubelet').slice(-3000)}`);
    });
    await workload.patch(own, { metadata: { ...this.api.provenance(created), labels: { fleet: namespace } } });
    await management.patchStatus(created, this.api.machine(name, { ...state, stage: 'running' })[0].status);
    return { name, host, object: created, node: own };
  }

  /** A Deployment whose one pod starts on `host`, and is free to move. Resolves to a function that finds its newest pod. */
  async addApp(name: string, host: Host, podSpec: Raw) {
    const { workload, namespace } = this;
    const others = [...this.hosts.values()].filter((other) => other !== host);
    const cordon = (unschedulable: true | null) =>
      Promise.all(others.map((other) => workload.patch(node(other.name), { spec: { unschedulable } })));
    const pod = async () =>
      (await workload.list('v1', 'Pod', { namespace, labelSelector: `app=${name}` })).find(
        ({ metadata }) => !metadata.deletionTimestamp,
      );
    await cordon(true);
    await workload.create(deployment(name, { namespace, podSpec, status: null }));
    await until(`the pod of ${name}`, async () => isReady(await pod()), 180_000);
    await cordon(null);
    return pod;
  }

  untilReadyIs(status: 'True' | 'False' | 'Unknown', { name, node: own }: HostMachine) {
    const holds = (entry: Raw) => entry.type === 'Ready' && entry.status === status;
    const probe = async () => (await this.workload.get(own)).status.conditions.some(holds);
    return until(`Ready to be ${status} on ${name}`, probe, 120_000);
  }

  /** Starts `kubectl machine ARGS`. */
  startCommand(args: string) {
    const started = startProgram('kubectl', ['machine', ...args.split(' ')], { env: this.env });
    this.own({ stop: () => started.kill('SIGKILL') });
    return started;
  }

  async run(args: string) {
    const result = await this.startCommand(args).finished;
    if (process.env.LAB_DEBUG) console.log(`$ kubectl machine ${args}\n${result.text}exit ${result.code}`);
    return result;
  }

  /** Runs a command line as it would be pasted. */
  shell(command: string) {
    return startProgram('bash', ['-c', command], { env: this.env }).finished;
  }

  get env() {
    const { directory, binaries, management } = this.#controlPlane;
    const bin = join(directory, 'bin');
    if (!existsSync(bin)) installPlugin(directory, binaries.kubectl);
    return environmentFor(bin, writeKubeconfig(directory, management, 'lab', this.namespace));
  }

  own<T extends { stop(): unknown }>(resource: T): T {
    this.#owned.push(resource);
    return resource;
  }

  async stop() {
    this.#stop.abort();
    await Promise.allSettled(this.#owned.map(async (resource) => resource.stop()));
    await Promise.all([...this.hosts.values()].map((host) => host.powerOff()));
  }
}
