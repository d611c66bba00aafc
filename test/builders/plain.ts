import { objectsIn } from '../../src/sources/snapshot/objects.ts';
import { storedSource } from '../../src/sources/snapshot/stored-source.ts';
import { lease, type NodeOptions, node } from './builtin.ts';
import { ago, merge, NOW, type Raw } from './object.ts';

export const EKS_GROUP = 'eks.amazonaws.com/nodegroup';

/** A cluster without a Machine API, as plain objects. It starts with the healthy Node `ok`, in the group `system`. */
export class PlainCluster {
  readonly objects: Raw[] = [];
  /** What else `snapshot.json` says. */
  manifest: Raw = {};

  constructor() {
    this.node('ok', { group: 'system' });
  }

  node(name: string, { group, ...options }: NodeOptions & { group?: string } = {}): this {
    const defaults = {
      providerId: `aws:///zone-a/i-${name}`,
      labels: group ? { [EKS_GROUP]: group } : {},
      status: { nodeInfo: { kubeletVersion: 'v1.34.3' } },
    };
    const renewed = options.ready === 'Unknown' ? (options.since ?? ago('1h')) : undefined;
    const own = { ...merge(defaults, options), annotations: options.annotations };
    return this.add(node(name, own), lease('kube-node-lease', name, renewed));
  }

  add(...objects: Raw[]): this {
    this.objects.push(...objects);
    return this;
  }

  /** Stores what the cloud says of these Nodes' instances, beside a running `ok`. */
  cloudSays(states: Record<string, string>): this {
    const answers = Object.entries({ ok: 'running', ...states }).map(([name, state]) => ({
      providerId: `aws:///zone-a/i-${name}`,
      state,
      source: 'aws',
      scope: 'zone',
    }));
    this.manifest.instances = { prod: { answers } };
    return this;
  }

  source({ complete = true } = {}) {
    const manifest = { format: 1, takenAt: NOW, sources: { management: { complete } }, ...this.manifest };
    return storedSource('nodes', manifest as any, new Map([['management', objectsIn([this.objects], 'nodes')]]));
  }
}
