import { CSI_DRIVER, lease, type NodeOptions, node } from '../../builders/builtin.ts';
import { ago, condition, object, type Raw, timestamp } from '../../builders/object.ts';
import { type Api, ignore } from '../api.ts';
import { type Informer, inform, workQueue } from '../informer.ts';
import { type KubeletFaults, reportKubelet, reportMounts, syncPod } from './kubelet.ts';

export interface Instance {
  providerId: string;
  nodeName: string;
  ip: string;
  running: boolean;
  exists: boolean;
  /** The provider cannot delete it. */
  protected?: boolean;
  faults?: KubeletFaults;
  /** Its kubelet is silent, and its pods run on. */
  hung?: boolean;
}

const LONG_LEASE_SECONDS = 24 * 3600;
const now = () => timestamp(Date.now());

/** The instances, with what runs on or for them: kubelets, a CSI attacher and a cloud controller manager. */
export class Cloud {
  readonly instances = new Map<string, Instance>();
  /** Volumes that will not detach, with the error. */
  readonly busyVolumes = new Map<string, string>();
  /** Each instance that was deleted while a pod ran on it or a volume was attached. */
  readonly casualties: string[] = [];
  /** Each volume that was detached from a hung instance, whose pods may still have written to it. */
  readonly detachedInUse: string[] = [];
  hasCcm = false;
  /** A pod that may not start stays Pending on its Node. */
  mayStart = (_pod: Raw) => true;
  readonly #api: Api;
  readonly #listeners = new Set<() => void>();
  #pods: Informer;
  #attachments: Informer;
  #nodes: Informer;
  #wake = () => {};

  constructor(api: Api) {
    this.#api = api;
  }

  async start(signal: AbortSignal) {
    const enqueue = workQueue(signal, () => this.#reconcile());
    const wake = () => enqueue('cloud');
    [this.#pods, this.#attachments, this.#nodes] = await Promise.all([
      inform(this.#api, 'v1', 'Pod', signal, () => this.#wake()),
      inform(this.#api, 'storage.k8s.io/v1', 'VolumeAttachment', signal, () => this.#wake()),
      inform(this.#api, 'v1', 'Node', signal, () => this.#wake()),
    ]);
    this.#wake = wake;
  }

  /** Call after changing `busyVolumes`, `hasCcm`, `mayStart` or an instance. */
  changed() {
    this.#wake();
    for (const listener of this.#listeners) listener();
  }

  onChange(listener: () => void) {
    this.#listeners.add(listener);
  }

  /** As a kubelet that starts. */
  async register(
    { nodeName, providerId, ip }: Pick<Instance, 'nodeName' | 'providerId' | 'ip'>,
    options: NodeOptions = {},
  ) {
    const drivers = [{ name: CSI_DRIVER, nodeID: nodeName }];
    const status = { daemonEndpoints: { kubeletEndpoint: { Port: 10_250 } } };
    const [created] = await Promise.all([
      this.#api.create(node(nodeName, { providerId, ip, since: now(), status, ...options })),
      this.#api.apply(lease('kube-node-lease', nodeName, now(), LONG_LEASE_SECONDS)),
      this.#api.apply(object('storage.k8s.io/v1', 'CSINode', nodeName, { spec: { drivers } })),
    ]);
    return created;
  }

  /** The kubelet falls silent, and the node lifecycle controller has noticed. With `leaseSeconds`, its Lease lasts that much longer. */
  async powerOff(instance: Instance, leaseSeconds = 0) {
    instance.running = false;
    const renewal = leaseSeconds
      ? lease('kube-node-lease', instance.nodeName, now(), leaseSeconds)
      : lease('kube-node-lease', instance.nodeName, ago('1h'));
    await this.#api.patch(renewal, { spec: renewal.spec }).catch(ignore(404));
    const status = { conditions: [condition('Ready', 'Unknown', { since: now(), reason: 'NodeStatusUnknown' })] };
    await this.#api.update(
      node(instance.nodeName),
      ({ spec }) => (spec.providerID === instance.providerId ? { status } : undefined),
      '/status',
    );
    this.changed();
  }

  /** Restarts the kubelet with these faults, and no others. */
  async setFaults(instance: Instance, faults: KubeletFaults) {
    instance.faults = faults;
    await reportKubelet(this.#api, instance.nodeName, faults);
    this.changed();
  }

  /** From the cluster, this looks the same as a host that is off. */
  async hang(instance: Instance) {
    instance.hung = true;
    await reportMounts(this.#api, instance.nodeName, true);
    await this.powerOff(instance);
  }

  /** False while the instance is protected. */
  async terminate(instance: Instance | undefined) {
    if (!instance?.exists) return true;
    if (instance.protected) return false;
    const { nodeName } = instance;
    const [pods, attachments] = await Promise.all([
      this.#api.list('v1', 'Pod', { fieldSelector: `spec.nodeName=${nodeName}` }),
      this.#api.list('storage.k8s.io/v1', 'VolumeAttachment'),
    ]);
    const victims = [
      ...pods.filter(({ metadata }) => instance.running && metadata.ownerReferences?.[0].kind !== 'DaemonSet'),
      ...attachments.filter(({ spec }) => spec.nodeName === nodeName),
    ];
    this.casualties.push(...victims.map(({ kind, metadata }) => `${kind} ${metadata.name} on ${nodeName}`));
    Object.assign(instance, { exists: false, hung: false });
    if (instance.running) await this.powerOff(instance, 2);
    return true;
  }

  #instanceOn(nodeName: string) {
    return [...this.instances.values()].findLast((instance) => instance.nodeName === nodeName);
  }

  async #reconcile() {
    const isLost = ({ spec, status }: Raw) =>
      status.conditions[0].status !== 'True' &&
      ![...this.instances.values()].some(({ providerId, exists }) => exists && providerId === spec.providerID);
    await Promise.all(
      [
        ...this.#pods.all().map((pod) => this.#runPod(pod)),
        ...this.#attachments.all().map((attachment) => this.#attach(attachment)),
        ...(this.hasCcm ? this.#nodes.all().filter(isLost) : []).map((lost) => this.#api.delete(lost)),
      ].map((work) => Promise.resolve(work).catch(ignore(404, 409))),
    );
  }

  async #runPod(pod: Raw) {
    const { nodeName } = pod.spec;
    const { running, faults = {} } = this.#instanceOn(nodeName) ?? {};
    if (!running) return;
    const isAttached = (volume: string) =>
      this.#attachments
        .all()
        .some(
          ({ spec, status }) =>
            status.attached && spec.nodeName === nodeName && spec.source.persistentVolumeName === volume,
        );
    const againAt = await syncPod(this.#api, pod, faults, { mayStart: this.mayStart, isAttached });
    if (againAt) setTimeout(() => this.#wake(), againAt - Date.now()).unref();
  }

  async #attach(attachment: Raw) {
    const { metadata, spec, status } = attachment;
    const finalizer = 'external-attacher/disk-csi-example-com';
    if (!metadata.deletionTimestamp) {
      if (!metadata.finalizers) await this.#api.patch(attachment, { metadata: { finalizers: [finalizer] } });
      return status.attached || this.#api.patchStatus(attachment, { attached: true });
    }
    const message = this.busyVolumes.get(spec.source.persistentVolumeName);
    if (!message && this.#instanceOn(spec.nodeName)?.hung) this.detachedInUse.push(spec.source.persistentVolumeName);
    if (!message) return this.#api.removeFinalizer(attachment, finalizer);
    return status.detachError ?? this.#api.patchStatus(attachment, { detachError: { message, time: now() } });
  }
}
