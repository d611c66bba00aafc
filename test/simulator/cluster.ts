import { attachment, budget, CSI_DRIVER, deployment, pod, volume } from '../builders/builtin.ts';
import { type ApiName, Fleet } from '../builders/fleet.ts';
import type { MachineOptions } from '../builders/machine-api.ts';
import { condition, NOW, type Raw, timestamp } from '../builders/object.ts';
import { VirtualClock } from './clock.ts';
import { Store } from './store.ts';

/** What is really so, whatever the API says. */
export interface Instance {
  name: string;
  nodeName: string;
  providerId: string;
  options: MachineOptions;
  exists: boolean;
  running: boolean;
  /** Since when its kubelet has not been heard, and since when it has. */
  silentSince?: number;
  heardSince: number;
  /** The step that its controller is at. */
  step?: string;
}

export interface App {
  name: string;
  replicas: number;
  minAvailable?: number;
  hasVolume?: boolean;
  /** The only Node that it can run on. */
  home?: string;
  restartedAt?: string;
}

const RESTARTED_AT = 'kubectl.kubernetes.io/restartedAt';
const NODE_GRACE_MS = 50_000;
const START = Date.parse(NOW);

/** A cluster in memory, with its kubelets, scheduler, workload controllers and CSI driver. */
export class Cluster {
  readonly clock = new VirtualClock();
  readonly fleet: Fleet;
  readonly management: Store;
  readonly workload: Store;
  readonly instances = new Map<string, Instance>();
  readonly apps: App[] = [];
  readonly busyVolumes = new Set<string>();
  /** When each pod was bound to its Node. */
  readonly landedAt = new Map<string, number>();
  readonly trace: string[] = [];
  readonly listeners = new Set<() => void>();
  /** How many pods a Node takes. */
  capacity = 10;
  isApiDown = false;
  #serial = 0;
  #renewedAt = 0;

  constructor(api: ApiName, machines: Record<string, MachineOptions>, arrange: (fleet: Fleet) => void = () => {}) {
    this.fleet = new Fleet(api);
    for (const [name, options] of Object.entries(machines)) this.fleet.machine(name, options);
    arrange(this.fleet);
    const store = (objects: Raw[]) =>
      new Store(
        objects,
        () => this.timestamp(),
        () => this.listeners.forEach((listener) => listener()),
      );
    this.management = store(this.fleet.management);
    this.workload = this.fleet.api.sharesCluster ? this.management : store(this.fleet.workload);
    for (const { metadata, spec, status } of this.workload.all('Node')) {
      const name = metadata.name.replace(/-node$/, '');
      const running = status.conditions[0].status !== 'Unknown';
      const options = machines[name] ?? (name === 'cp-0' ? { role: 'control-plane' } : {});
      this.instances.set(name, {
        name,
        nodeName: metadata.name,
        providerId: spec.providerID,
        options,
        exists: true,
        running,
        heardSince: -Infinity,
        silentSince: running ? undefined : -Infinity,
      });
    }
  }

  get now() {
    return this.clock.now();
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

  /** Adds a Machine, or brings one that has yet to join up to date. */
  addMachine(name: string, options: MachineOptions) {
    const { fleet, management, workload } = this;
    const [before, nodesBefore] = [fleet.management.length, fleet.workload.length];
    fleet.machine(name, options);
    // The builders date their conditions in the past.
    const fresh = (object: Raw) => JSON.parse(JSON.stringify(object).replace(/\d{4}-[\d-]+T[\d:]+Z/g, options.created));
    for (const object of fleet.management.slice(before)) management.put(fresh(object));
    if (workload !== management) for (const object of fleet.workload.slice(nodesBefore)) workload.put(fresh(object));
    const state = { nodeName: `${name}-node`, providerId: `aws:///zone-a/i-${name}`, exists: true, running: true };
    this.instances.set(name, { name, options, heardSince: this.now, ...state });
    this.#renewedAt = -Infinity;
    this.#reportNodes();
  }

  instanceOn(nodeName: string) {
    return [...this.instances.values()].find((instance) => instance.nodeName === nodeName);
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
      this.#renewedAt = -Infinity;
    }
  }

  /** Its pods start on these Nodes. With `local`, its volume is on the first one's own disk. */
  addApp(app: App, nodeNames: string[], { local = false } = {}) {
    const { name, replicas, minAvailable, hasVolume, home } = app;
    this.apps.push(app);
    const podSpec = home ? { nodeSelector: { 'kubernetes.io/hostname': home } } : {};
    this.workload.put(deployment(name, { replicas, podSpec }));
    if (minAvailable !== undefined) this.workload.put(budget(name, { minAvailable, pods: replicas }));
    const nodeSelectorTerms = [
      { matchExpressions: [{ key: 'kubernetes.io/hostname', operator: 'In', values: [home] }] },
    ];
    const spec = local
      ? { csi: null, local: { path: '/data' }, nodeAffinity: { required: { nodeSelectorTerms } } }
      : {};
    if (hasVolume || local) this.workload.put(volume(name, name, { spec }));
    for (const nodeName of nodeNames) this.#startPod(app, nodeName);
  }

  /** As the Eviction API. False when a budget refuses. */
  evict(victim: Raw) {
    const own = this.workload.get('PodDisruptionBudget', victim.metadata.labels.app);
    const isGuarded = own && victim.status.phase === 'Running' && !victim.metadata.deletionTimestamp;
    if (isGuarded && own.status.disruptionsAllowed < 1) return false;
    if (isGuarded) this.workload.patch(own, { status: { disruptionsAllowed: own.status.disruptionsAllowed - 1 } });
    this.workload.delete(victim);
    return true;
  }

  readyPods(app: App) {
    return this.#podsOf(app).filter(({ status }) => status.conditions[0].status === 'True');
  }

  /** One pass of everything that is not a machine controller. */
  tick() {
    if (this.isApiDown) return;
    this.#reportNodes();
    for (const one of this.workload.all('Pod')) this.#runPod(one);
    for (const one of this.workload.all('VolumeAttachment')) this.#detach(one);
    for (const app of this.apps) this.#scale(app);
  }

  #podsOf({ name }: App) {
    return this.workload
      .all('Pod')
      .filter(({ metadata }) => metadata.labels.app === name && !metadata.deletionTimestamp);
  }

  #startPod(app: App, nodeName?: string) {
    const name = `${app.name}-${this.serial()}`;
    const spec = app.home ? { nodeSelector: { 'kubernetes.io/hostname': app.home } } : {};
    const options = {
      app: app.name,
      claim: app.hasVolume ? app.name : undefined,
      phase: 'Pending',
      created: this.timestamp(),
    };
    this.workload.put(pod(name, nodeName, { ...options, spec, annotations: { [RESTARTED_AT]: app.restartedAt } }));
    if (nodeName) this.landedAt.set(app.name + nodeName, this.now);
  }

  #reportNodes() {
    const isRenewal = this.now >= this.#renewedAt + 10_000;
    if (isRenewal) this.#renewedAt = this.now;
    for (const found of this.workload.all('Node')) {
      const { silentSince } = this.instanceOn(found.metadata.name);
      const lease = this.workload.get('Lease', found.metadata.name);
      if (isRenewal && silentSince === undefined) {
        this.workload.patch(lease, { spec: { renewTime: this.timestamp() } }, { quietly: true });
      }
      const current = found.status.conditions[0].status;
      const ready =
        silentSince === undefined
          ? current === 'Unknown' && 'True'
          : this.now > silentSince + NODE_GRACE_MS && 'Unknown';
      if (!ready || ready === current) continue;
      const conditions = [condition('Ready', ready === 'True' || 'Unknown', { since: this.timestamp() })];
      this.workload.patch(found, { status: { conditions } });
    }
  }

  #runPod(one: Raw) {
    const { metadata, spec, status } = one;
    const found = spec.nodeName && this.workload.get('Node', spec.nodeName);
    const isHeard = found && this.instanceOn(spec.nodeName).silentSince === undefined;
    const isLetGo = spec.nodeName && (!found || isOutOfService(found));
    if (isLetGo || (metadata.deletionTimestamp && (isHeard || !spec.nodeName))) return this.workload.remove(one);
    if (!spec.nodeName) return this.#schedule(one);
    if (status.phase !== 'Pending' || !isHeard) return;
    const claim = spec.volumes?.[0].persistentVolumeClaim.claimName;
    const attached = claim && this.workload.get('VolumeAttachment', `csi-${claim}`);
    if (claim && !attached) {
      this.workload.put(attachment(claim, spec.nodeName, { uid: `attachment-${this.serial()}` }));
      this.#listVolumes(spec.nodeName, [...(found.status.volumesAttached ?? []), { name: entryOf(claim) }]);
    } else if (!claim || attached.spec.nodeName === spec.nodeName) {
      this.workload.patch(one, { status: { phase: 'Running', conditions: [condition('Ready', true)] } });
    }
  }

  #schedule(one: Raw) {
    const load = ({ metadata }: Raw) => this.podsOn(metadata.name).length;
    const [target] = this.workload
      .all('Node')
      .filter(
        (found) =>
          !found.spec.unschedulable && !found.spec.taints?.length && found.status.conditions[0].status === 'True',
      )
      .filter(
        ({ metadata: { name } }) =>
          !this.instanceOn(name).options.role && name === (one.spec.nodeSelector?.['kubernetes.io/hostname'] ?? name),
      )
      .filter((found) => load(found) < this.capacity)
      .sort((a, b) => load(a) - load(b));
    if (!target) return;
    this.workload.patch(one, { spec: { nodeName: target.metadata.name } });
    this.landedAt.set(one.metadata.labels.app + target.metadata.name, this.now);
  }

  #detach(one: Raw) {
    const { nodeName, source } = one.spec;
    const name = source.persistentVolumeName;
    if (this.podsOn(nodeName).some(({ metadata }) => metadata.labels.app === name)) return;
    const entries = this.workload.get('Node', nodeName)?.status.volumesAttached ?? [];
    // The entry leaves the Node's status before the detach starts.
    if (entries.some((entry) => entry.name === entryOf(name))) {
      return this.#listVolumes(
        nodeName,
        entries.filter((entry) => entry.name !== entryOf(name)),
      );
    }
    if (!this.busyVolumes.has(name)) this.workload.remove(one);
  }

  #listVolumes(nodeName: string, volumesAttached: Raw[]) {
    this.workload.patch({ kind: 'Node', metadata: { name: nodeName } }, { status: { volumesAttached } });
  }

  #scale(app: App) {
    const object = this.workload.get('Deployment', app.name);
    app.restartedAt = object.spec.template.metadata.annotations?.[RESTARTED_AT];
    const isCurrent = ({ metadata }: Raw) => metadata.annotations?.[RESTARTED_AT] === app.restartedAt;
    if (this.#podsOf(app).filter(isCurrent).length < app.replicas) this.#startPod(app);
    const outdated = this.#podsOf(app).find((one) => !isCurrent(one));
    if (outdated && this.readyPods(app).length > app.replicas) this.workload.delete(outdated);

    const ready = this.readyPods(app).length;
    if (object.status.readyReplicas !== ready) this.workload.patch(object, { status: { readyReplicas: ready } });
    const own = this.workload.get('PodDisruptionBudget', app.name);
    const status = { currentHealthy: ready, disruptionsAllowed: Math.max(0, ready - app.minAvailable) };
    const isStale =
      own && (own.status.currentHealthy !== ready || own.status.disruptionsAllowed !== status.disruptionsAllowed);
    if (isStale) this.workload.patch(own, { status });
  }
}

const entryOf = (name: string) => `kubernetes.io/csi/${CSI_DRIVER}^${name}`;
const isOutOfService = ({ spec }: Raw) => spec.taints?.some(({ key }) => key === 'node.kubernetes.io/out-of-service');
