import { MACHINE_APIS } from '../../builders/fleet.ts';
import type { MachineApi } from '../../builders/machine-api.ts';
import { NOW, timestamp } from '../../builders/object.ts';
import { nodeNameOf } from './apps.ts';
import { VirtualClock } from './clock.ts';
import { Kubelets } from './kubelets.ts';
import { type Api, type MachineSpec, objectsOf } from './machines.ts';
import { schedule } from './scheduler.ts';
import { Store } from './store.ts';
import { Workloads } from './workloads.ts';

/** What is really so, whatever the API says. */
export interface Instance {
  name: string;
  nodeName: string;
  providerId: string;
  options: MachineSpec;
  exists: boolean;
  running: boolean;
  /** Since when its kubelet has not been heard, and since when it has. */
  silentSince?: number;
  heardSince: number;
  /** What fails on the host while its kubelet is heard. Without the plugin, nothing is mounted or unmounted. */
  isDown?: 'node plugin' | 'container runtime';
  /** Its kubelet's debugging handlers are off, `/configz` among them. */
  hidesConfig?: boolean;
  /** The step that its controller is at. */
  step?: string;
}

const START = Date.parse(NOW);
const NO_MACHINE_API = { namespace: '', sharesCluster: true, base: () => [] } as unknown as MachineApi;

/** A cluster in memory, with all that runs in it but the controllers of Machines. */
export class Cluster {
  readonly clock = new VirtualClock();
  readonly apiName: Api;
  readonly api: MachineApi;
  readonly management: Store;
  readonly workload: Store;
  readonly kubelets = new Kubelets(this);
  readonly workloads = new Workloads(this);
  readonly instances = new Map<string, Instance>();
  /** By claim and Node: when a pod with that claim was bound there. */
  readonly landedAt = new Map<string, number>();
  /** By uid: when each pod was bound, if that was after the start. */
  readonly boundAt = new Map<string, number>();
  readonly trace: string[] = [];
  readonly listeners = new Set<(kind: string) => void>();
  hasStarted = false;
  isApiDown = false;
  /** When something that no forecast could know last changed where pods can run, or which are Ready. */
  disturbedAt = -Infinity;
  #serial = 0;

  constructor(apiName: Api, { managesItself = false } = {}) {
    this.apiName = apiName;
    this.api = apiName === 'none' ? NO_MACHINE_API : MACHINE_APIS[apiName];
    const store = () =>
      new Store(
        () => this.timestamp(),
        (kind) => this.listeners.forEach((listener) => listener(kind)),
      );
    this.management = store();
    this.workload = this.api.sharesCluster || managesItself ? this.management : store();
    this.management.load(this.api.base(this.api.namespace));
  }

  get now() {
    return this.clock.now();
  }

  get machineKind() {
    return this.apiName === 'karpenter' ? 'NodeClaim' : 'Machine';
  }

  get machines() {
    return this.management.all(this.machineKind);
  }

  /** Its Machines have gone to another management cluster. */
  get isMoved() {
    return this.apiName !== 'none' && this.machines.length === 0;
  }

  get isManagementDown() {
    return this.isApiDown && this.workload === this.management;
  }

  machine(name: string) {
    return this.management.get(this.machineKind, name);
  }

  time(offsetMs = 0) {
    return START + this.now + offsetMs;
  }

  timestamp() {
    return timestamp(this.time());
  }

  log(line: string) {
    this.trace.push(`${(this.now / 1000).toFixed(2).padStart(8)}s ${line}`);
  }

  serial() {
    return ++this.#serial;
  }

  disturb() {
    this.disturbedAt = this.now;
  }

  /** Adds a Machine, or brings one that has yet to join up to date. */
  addMachine(name: string, options: MachineSpec) {
    const { management, workload } = objectsOf(this.apiName, name, options);
    const earlier = this.machine(name);
    this.management.load(management);
    if (earlier) this.management.put({ ...this.machine(name), metadata: earlier.metadata });
    this.workload.load(workload);
    const isDead = options.quirk === 'dead';
    this.addInstance(name, options, isDead);
    if (!this.hasStarted) return;
    this.kubelets.renewSoon();
    this.kubelets.reportNodes();
  }

  addInstance(name: string, options: MachineSpec, isDead: boolean, nodeName = nodeNameOf(name)) {
    this.instances.set(name, {
      name,
      nodeName,
      providerId: `aws:///zone-a/i-${name}`,
      options,
      exists: true,
      running: !isDead,
      heardSince: this.hasStarted ? this.now : -Infinity,
      silentSince: isDead ? -Infinity : undefined,
    });
  }

  instanceOn(nodeName: string | undefined) {
    return this.instances.get(nodeName?.replace(/-node$/, ''));
  }

  podsOn(nodeName: string) {
    return this.workload.all('Pod').filter(({ spec }) => spec.nodeName === nodeName);
  }

  attachmentsOn(nodeName: string) {
    return this.workload.all('VolumeAttachment').filter(({ spec }) => spec.nodeName === nodeName);
  }

  silence(instance: Instance, isSilent: boolean) {
    if (isSilent) instance.silentSince ??= this.now;
    else if (instance.silentSince !== undefined && instance.exists) {
      Object.assign(instance, { silentSince: undefined, heardSince: this.now, running: true });
      this.kubelets.renewSoon();
    }
  }

  /** One pass of each. */
  tick() {
    if (this.isApiDown) return;
    this.kubelets.tick();
    this.workloads.tick();
    schedule(this);
  }
}
