import manifest from '../../../package.json' with { type: 'json' };
import { Client } from '../../kube/client.ts';
import { ConfigError } from '../../kube/errors.ts';
import { type Target, untrustedTarget } from '../../kube/kubeconfig.ts';
import { decodeText } from '../../kube/text.ts';
import { present } from '../../model/collections.ts';
import type { InstanceSource } from '../../model/instance.ts';
import { known, mapRead, type Read, unread } from '../../model/read.ts';
import type { SecretKey, WorkloadAccess } from '../../model/reader.ts';
import { PLUGIN_NAME } from '../../model/records.ts';
import { WatchCache } from '../cache/watch-cache.ts';
import { type ConnectionOptions, type LiveSource, REQUEST_LOG_LEVEL } from '../source.ts';
import { LiveApi } from './live-api.ts';
import { flagsTarget, managementTarget } from './targets.ts';

/** The management cluster, and each workload cluster as its Secret or the flags describe it. */
export class LiveClusters implements LiveSource {
  readonly origin;
  readonly defaultNamespace: string;
  readonly management: LiveApi;
  readonly instances: InstanceSource | undefined;
  readonly #options: ConnectionOptions;
  readonly #byFlags: LiveApi | undefined;
  readonly #byCluster = new Map<string, { readonly kubeconfig: string; readonly api: LiveApi }>();

  constructor(options: ConnectionOptions, instances?: InstanceSource) {
    this.instances = instances;
    this.#options = options;
    const [target, workload] = [managementTarget(options), flagsTarget(options)];
    this.origin = { type: 'live', context: target.context, server: target.server } as const;
    this.defaultNamespace = target.namespace;
    this.management = this.#connect(target);
    this.#byFlags = workload && this.#connect(workload);
  }

  get hasWorkloadFlags(): boolean {
    return this.#byFlags !== undefined;
  }

  /** Reads the Secret every time, and keeps the connections for as long as it stays the same. */
  async workload({ cluster, via }: WorkloadAccess): Promise<Read<LiveApi>> {
    if (via === 'flags') {
      const reason = 'pass --workload-kubeconfig or --workload-context to say where its Nodes are';
      return this.#byFlags ? known(this.#byFlags) : unread('uncollected', reason);
    }
    return mapRead(await this.targetIn(via), (target) => {
      const kubeconfig = JSON.stringify(target);
      const current = this.#byCluster.get(cluster);
      if (current?.kubeconfig === kubeconfig) return current.api;
      this.disconnect(cluster);
      const api = this.#connect(target);
      this.#byCluster.set(cluster, { kubeconfig, api });
      return api;
    });
  }

  async targetIn(secret: SecretKey): Promise<Read<Target>> {
    const name = `Secret ${secret.namespace}/${secret.name}`;
    const content = await this.management.secretValue(secret);
    // Failing to read the management cluster says nothing about the workload cluster's health.
    if (!content.read) {
      return unread(content.cause === 'forbidden' ? 'forbidden' : 'uncollected', `${name}: ${content.reason}`);
    }
    if (!content.value) return unread('uncollected', `no kubeconfig in ${name}; pass --workload-kubeconfig`);
    try {
      return known(untrustedTarget(decodeText(content.value), name));
    } catch (error) {
      if (!(error instanceof ConfigError)) throw error;
      return unread('unauthorized', present([error.message, error.hint]).join(' '));
    }
  }

  cache(): WatchCache {
    return new WatchCache(this);
  }

  disconnect(cluster: string): void {
    this.#byCluster.get(cluster)?.api.client.transport.close();
    this.#byCluster.delete(cluster);
  }

  close(): void {
    this.instances?.close?.();
    for (const api of [this.management, this.#byFlags]) api?.client.transport.close();
    for (const cluster of this.#byCluster.keys()) this.disconnect(cluster);
  }

  #connect(target: Target): LiveApi {
    const { requestTimeoutMs, verbosity, log } = this.#options;
    const userAgent = `${PLUGIN_NAME}/${manifest.version}`;
    return new LiveApi(
      new Client(target, { userAgent, requestTimeoutMs, log: verbosity >= REQUEST_LOG_LEVEL ? log : undefined }),
    );
  }
}
