import { CAPI } from '../../builders/cluster-api.ts';
import { timestamp } from '../../builders/object.ts';
import { pluralOf } from '../api.ts';
import type { LiveFleet } from '../live-fleet.ts';
import { until } from '../wait.ts';

const CLUSTER_API = 'cluster.x-k8s.io/v1beta2';
const KINDS = [
  ...['Cluster', 'MachineDeployment', 'MachineSet', 'Machine'].map((kind) => [CLUSTER_API, kind]),
  ...['LabCluster', 'LabMachine'].map((kind) => [CAPI.infrastructure, kind]),
  ['v1', 'Node'],
  ['v1', 'Pod'],
];
const TIME = /\d{4}-\d\d-\d\dT\d\d:\d\d:\d\dZ/g;

/**
 * Moves every time in a fleet's objects into the past, so that a stall is late without anybody waiting for it. An API
 * server lets nobody change a creation time, so this writes to etcd. Nothing else may be changing those objects.
 */
export async function backdate({ lab, workload }: LiveFleet, minutes: number) {
  const earlier = (time: string) => timestamp(Date.parse(time) - minutes * 60_000);
  for (const [apiVersion, kind] of KINDS) {
    const group = apiVersion === 'v1' ? [] : [apiVersion.split('/')[0]];
    const folder = ['/workload', ...group, kind === 'Node' ? 'minions' : pluralOf(kind)];
    const objects = await workload.list(apiVersion, kind);
    await lab.etcd.put(
      objects.map(({ metadata: { resourceVersion, ...metadata }, ...rest }) => [
        [...folder, metadata.namespace, metadata.name].filter(Boolean).join('/'),
        JSON.stringify({ ...rest, metadata }).replace(TIME, earlier),
      ]),
    );
    const before = new Set(objects.map(({ metadata }) => metadata.resourceVersion));
    await until(`the API server to have each ${kind} from etcd`, async () =>
      (await workload.list(apiVersion, kind, { resourceVersion: '0' })).every(
        ({ metadata }) => !before.has(metadata.resourceVersion),
      ),
    );
  }
}
