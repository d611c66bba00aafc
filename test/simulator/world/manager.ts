import { lease } from '../../builders/builtin.ts';
import { object, type Raw } from '../../builders/object.ts';
import type { App } from './apps.ts';
import type { Cluster } from './cluster.ts';

const LEASE_SECONDS = 15;

/** The machine controller as an application of the cluster that it manages. While it has no Ready pod, its webhook is down. */
export class Manager {
  readonly #cluster: Cluster;
  readonly #app: App;
  readonly #lease: Raw;
  readonly #group: string | undefined;

  constructor(cluster: Cluster, machine: string) {
    const { controller } = cluster.api;
    const [name, { namespace, labels }] = controller.deployment;
    this.#cluster = cluster;
    this.#app = { name, namespace, labels, kind: 'Deployment', on: [machine], starts: 'slowly' };
    this.#lease = cluster.management.put(lease(...controller.lease, cluster.timestamp(), LEASE_SECONDS));
    cluster.workloads.add(this.#app);
    if (cluster.apiName === 'karpenter') return;
    this.#group = cluster.machines[0].apiVersion.split('/')[0];
    const resources = ['machines', 'machinesets', 'machinedeployments'];
    const webhook = {
      name: `default.${this.#group}`,
      failurePolicy: 'Fail',
      clientConfig: { service: { namespace, name: 'webhook-service' } },
      rules: [{ apiGroups: [this.#group], resources, operations: ['CREATE', 'UPDATE'] }],
    };
    const configuration = ['admissionregistration.k8s.io/v1', 'MutatingWebhookConfiguration', name] as const;
    cluster.management.put(object(...configuration, { webhooks: [webhook] }));
  }

  get isUp() {
    return this.#cluster.workloads.readyCount(this.#app) > 0;
  }

  /** Whether a patch of this object fails on the webhook. */
  fails({ apiVersion }: Raw) {
    return apiVersion.startsWith(`${this.#group}/`) && !this.isUp;
  }

  tick() {
    const cluster = this.#cluster;
    if (!this.isUp) return;
    cluster.management.patch(this.#lease, { spec: { renewTime: cluster.timestamp() } }, { quietly: true });
  }
}
