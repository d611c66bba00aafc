import { attachment, CSI_DRIVER } from '../../builders/builtin.ts';
import { condition, type Raw } from '../../builders/object.ts';
import { type App, claimIn, isLocal } from './apps.ts';
import type { Cluster, Instance } from './cluster.ts';
import { isCrashing, isFinished, isReady, isTerminating } from './pods.ts';

const NODE_GRACE_MS = 50_000;
const SLOW_START_MS = 25_000;
const SLOW_DETACH_MS = 8000;
/** How long the attach/detach controller waits for the unmount on a Node that is unreachable or gone. */
export const FORCED_DETACH_MS = 360_000;
const SLOW_STOP_MS = 20_000;
const JOB_MS = 10_000;
const CRASHING = [{ state: { waiting: { reason: 'CrashLoopBackOff' } } }];

/** What happens on the Nodes: heartbeats, containers and volumes, with the controllers that report on them. */
export class Kubelets {
  readonly busyVolumes = new Set<string>();
  /** A process keeps these mounted, so no detach is asked for. */
  readonly busyMounts = new Set<string>();
  /** Pods use most of their grace period. */
  stopSlowly = false;
  readonly #cluster: Cluster;
  /** By uid, when each pod's containers are up. */
  readonly #upAt = new Map<string, number>();
  readonly #slowVolumes = new Set<string>();
  readonly #stoppingSince = new Map<string, number>();
  readonly #detachingSince = new Map<string, number>();
  /** By the uid of an attachment whose volume is mounted: since when no pod has wanted it. */
  readonly #mounted = new Map<string, number | undefined>();
  #renewedAt = 0;

  constructor(cluster: Cluster) {
    this.#cluster = cluster;
  }

  /** A pod that has been on its Node all along. */
  adopt(pod: Raw, app: App) {
    const claim = claimIn(pod);
    this.#cluster.landedAt.set(claim + pod.spec.nodeName, this.#cluster.hasStarted ? this.#cluster.now : -Infinity);
    if (this.#cluster.hasStarted) this.#cluster.boundAt.set(pod.metadata.uid, this.#cluster.now);
    if (claim && !isLocal(app)) this.#attach(claim, pod.spec.nodeName);
    if (app.detachesSlowly) this.#slowVolumes.add(claim);
    this.#upAt.set(pod.metadata.uid, this.#cluster.now);
    const isBrokenHere =
      app.name === 'etcd' && this.#cluster.instanceOn(pod.spec.nodeName).options.quirk === 'etcd crashes';
    if (app.starts === 'broken' || isBrokenHere) this.#setStatus(pod, false, { containerStatuses: CRASHING });
    else this.#setStatus(pod, isReady(this.#cluster.workload.get('Node', pod.spec.nodeName)));
  }

  /** The CSINode follows the plugin. Without its runtime, a Node is not Ready and still heartbeats. */
  setDown(instance: Instance, what: Instance['isDown']) {
    const cluster = this.#cluster;
    const metadata = { name: instance.nodeName };
    const node = cluster.workload.get('Node', instance.nodeName);
    const concerns = what ?? instance.isDown;
    instance.isDown = what;
    cluster.disturb();
    if (concerns === 'node plugin') {
      const drivers = what ? [] : [{ name: CSI_DRIVER, nodeID: instance.name }];
      cluster.workload.patch({ kind: 'CSINode', metadata }, { spec: { drivers } });
    } else if (node && node.status.conditions[0].status !== 'Unknown') {
      const ready = condition('Ready', !what, {
        since: cluster.timestamp(),
        message: what && 'container runtime is down',
      });
      cluster.workload.patch(node, { status: { conditions: [ready, ...node.status.conditions.slice(1)] } });
    }
  }

  renewSoon() {
    this.#renewedAt = -Infinity;
  }

  tick() {
    const { workload } = this.#cluster;
    this.reportNodes();
    for (const pod of workload.all('Pod')) this.#run(pod);
    for (const one of workload.all('VolumeAttachment')) this.#detach(one);
  }

  reportNodes() {
    const cluster = this.#cluster;
    const { workload, now } = cluster;
    const isRenewal = now >= this.#renewedAt + 10_000;
    if (isRenewal) this.#renewedAt = now;
    for (const node of workload.all('Node')) {
      const { silentSince } = cluster.instanceOn(node.metadata.name);
      if (isRenewal && silentSince === undefined) {
        const lease = workload.get('Lease', node.metadata.name);
        workload.patch(lease, { spec: { renewTime: cluster.timestamp() } }, { quietly: true });
      }
      const [{ status }, ...others] = node.status.conditions;
      const ready =
        silentSince === undefined ? status === 'Unknown' && 'True' : now > silentSince + NODE_GRACE_MS && 'Unknown';
      if (!ready || ready === status) continue;
      const conditions = [condition('Ready', ready === 'True' || 'Unknown', { since: cluster.timestamp() }), ...others];
      workload.patch(node, { status: { conditions } });
      cluster.disturb();
    }
  }

  #setStatus(pod: Raw, ready: boolean, more: Raw = {}) {
    const conditions = [condition('Ready', ready, { since: this.#cluster.timestamp() })];
    this.#cluster.workload.patch(pod, { status: { phase: 'Running', conditions, ...more } });
  }

  #run(pod: Raw) {
    const cluster = this.#cluster;
    const { workload, now } = cluster;
    const { nodeName } = pod.spec;
    const node = nodeName && workload.get('Node', nodeName);
    const isHeard = node && cluster.instanceOn(nodeName).silentSince === undefined;
    const isLetGo = nodeName && (!node || isOutOfService(node));
    if (isLetGo || (isTerminating(pod) && !nodeName)) return workload.remove(pod);
    if (isTerminating(pod) && (isHeard || isFinished(pod))) return this.#stop(pod);
    if (!node || isFinished(pod) || isCrashing(pod)) return;
    if (!isHeard && isReady(pod) && !isReady(node)) this.#setStatus(pod, false);
    if (!isHeard || cluster.instanceOn(nodeName).isDown === 'container runtime') return;
    const app = cluster.workloads.of(pod);
    if (pod.status.phase === 'Pending') return this.#start(pod, app);
    const upAt = this.#upAt.get(pod.metadata.uid);
    if (app.kind === 'Job' && now >= upAt + JOB_MS) this.#setStatus(pod, false, { phase: 'Succeeded' });
    else if (!isReady(pod) && now >= upAt) this.#setStatus(pod, true);
  }

  /** A pod that has exited stays until its volume is unmounted. */
  #stop(pod: Raw) {
    const cluster = this.#cluster;
    const { isDown } = cluster.instanceOn(pod.spec.nodeName);
    if (!this.#stoppingSince.has(pod.metadata.uid)) this.#stoppingSince.set(pod.metadata.uid, cluster.now);
    const isSlow = this.stopSlowly && cluster.now < this.#stoppingSince.get(pod.metadata.uid) + SLOW_STOP_MS;
    if (!isFinished(pod) && (isSlow || isDown === 'container runtime')) return;
    const keepsVolume =
      isDown === 'node plugin' &&
      pod.status.phase !== 'Succeeded' &&
      cluster.attachmentsOn(pod.spec.nodeName).some(({ spec }) => spec.source.persistentVolumeName === claimIn(pod));
    if (!keepsVolume) cluster.workload.remove(pod);
    else if (!isFinished(pod)) this.#setStatus(pod, false, { phase: 'Failed' });
  }

  #start(pod: Raw, app: App) {
    const { workload, now } = this.#cluster;
    const claim = !isLocal(app) && claimIn(pod);
    const attached = claim && workload.get('VolumeAttachment', `csi-${claim}`);
    if (claim && this.#cluster.instanceOn(pod.spec.nodeName).isDown) return;
    if (claim && !attached) return this.#attach(claim, pod.spec.nodeName);
    if (claim && attached.spec.nodeName !== pod.spec.nodeName) return;
    this.#upAt.set(pod.metadata.uid, app.starts === 'slowly' ? now + SLOW_START_MS : now);
    this.#setStatus(pod, !app.starts, app.starts && app.starts !== 'slowly' ? { containerStatuses: CRASHING } : {});
  }

  #attach(claim: string, nodeName: string) {
    const { workload } = this.#cluster;
    const uid = `attachment-${this.#cluster.serial()}`;
    workload.put(attachment(claim, nodeName, { uid }));
    this.#mounted.set(uid, undefined);
    const { volumesAttached = [], volumesInUse = [] } = workload.get('Node', nodeName).status;
    this.#report(nodeName, {
      volumesAttached: [...volumesAttached, { name: entryOf(claim) }],
      volumesInUse: [...volumesInUse, entryOf(claim)],
    });
  }

  /** False while `volumesInUse` holds the detach back. */
  #unmount({ metadata: { uid }, spec: { nodeName, source } }: Raw) {
    if (!this.#mounted.has(uid)) return true;
    const { workload, now } = this.#cluster;
    const [node, { silentSince, isDown }] = [workload.get('Node', nodeName), this.#cluster.instanceOn(nodeName)];
    const unwantedSince = this.#mounted.get(uid) ?? now;
    this.#mounted.set(uid, unwantedSince);
    const isForced =
      (node && isOutOfService(node)) || (!(node && isReady(node)) && now >= unwantedSince + FORCED_DETACH_MS);
    if (isForced) return true;
    if (!node || silentSince !== undefined || isDown || this.busyMounts.has(source.persistentVolumeName)) return false;
    const volumesInUse = node.status.volumesInUse?.filter((entry) => entry !== entryOf(source.persistentVolumeName));
    this.#report(nodeName, { volumesInUse });
    return this.#mounted.delete(uid);
  }

  #detach(one: Raw) {
    const { workload, now } = this.#cluster;
    const { nodeName, source } = one.spec;
    const name = source.persistentVolumeName;
    if (this.#cluster.podsOn(nodeName).some((pod) => claimIn(pod) === name && !isFinished(pod))) return;
    if (!this.#unmount(one)) return;
    const entries = workload.get('Node', nodeName)?.status.volumesAttached ?? [];
    const others = entries.filter((entry) => entry.name !== entryOf(name));
    const isSlow = this.#slowVolumes.has(name);
    // The entry leaves the Node's status before the detach starts.
    if (others.length < entries.length) {
      this.#report(nodeName, { volumesAttached: others });
      this.#detachingSince.set(name, now);
    } else if (!this.busyVolumes.has(name) && !(isSlow && now < this.#detachingSince.get(name) + SLOW_DETACH_MS)) {
      workload.remove(one);
    }
  }

  #report(nodeName: string, status: Raw) {
    this.#cluster.workload.patch({ kind: 'Node', metadata: { name: nodeName } }, { status });
  }
}

const entryOf = (name: string) => `kubernetes.io/csi/${CSI_DRIVER}^${name}`;
const isOutOfService = ({ spec }: Raw) => spec.taints?.some(({ key }) => key === 'node.kubernetes.io/out-of-service');
