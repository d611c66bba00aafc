import { createHash } from 'node:crypto';
import { NODE } from '../src/kube/protobuf-messages.ts';
import { lease, node } from '../test/builders/builtin.ts';
import { clusterApi } from '../test/builders/cluster-api.ts';
import { Fleet } from '../test/builders/fleet.ts';
import { machineDeployment } from '../test/builders/graph.ts';
import { condition, merge, namespaced, object, type Raw, timestamp } from '../test/builders/object.ts';
import { pluralOf } from '../test/lab/api.ts';
import { CRDS, installCrds } from '../test/lab/crds.ts';
import { kubeconfigText } from '../test/lab/kubeconfig.ts';
import { environmentFor, installPlugin } from '../test/lab/plugin.ts';
import { toProtobuf } from '../test/lab/protobuf.ts';
import type { ApiServer } from '../test/lab/servers/api-server.ts';
import { startServers } from '../test/lab/servers/control-plane.ts';
import { until } from '../test/lab/wait.ts';

export type LargeFleet = Awaited<ReturnType<typeof startLargeFleet>>;

const API = clusterApi('v1beta2');
const MACHINE_CONDITIONS = [
  'Available',
  'Ready',
  'BootstrapConfigReady',
  'InfrastructureReady',
  'NodeHealthy',
  'NodeReady',
  'UpToDate',
];
const NODE_INFO = {
  architecture: 'amd64',
  containerRuntimeVersion: 'containerd://2.1.4',
  kernelVersion: '6.8.0-1031-aws',
  kubeletVersion: 'v1.34.3',
  osImage: 'Ubuntu 24.04.3 LTS',
};
const digestOf = (text: string) => createHash('sha256').update(text).digest('hex');
/** A kubelet reports its 50 largest images. Digests do not compress, and no two neighbours have quite the same. */
const IMAGES = Array.from({ length: 400 }, (_, index) => {
  const repository = `registry.example.com/platform-team/application-${index}`;
  return {
    names: [`${repository}@sha256:${digestOf(repository)}`, `${repository}:v1.${index}.0`],
    sizeBytes: 9e8 - index * 1_234_567,
  };
});
const imagesOf = (index: number) => IMAGES.slice((index * 37) % 350).slice(0, 50);

/** As the API server records them. They are a large part of every real reply. */
function withManagedFields(built: Raw): Raw {
  const fieldsOf = (value: unknown): Raw =>
    typeof value === 'object' && value && !Array.isArray(value)
      ? Object.fromEntries(Object.entries(value).map(([key, child]) => [`f:${key}`, fieldsOf(child)]))
      : {};
  const { resourceVersion, ...metadata } = built.metadata;
  const entry = (manager: string, fields: Raw) => ({
    manager,
    operation: 'Update',
    apiVersion: built.apiVersion,
    time: metadata.creationTimestamp,
    fieldsType: 'FieldsV1',
    fieldsV1: fieldsOf(fields),
  });
  const managedFields = [
    entry('creator', { metadata, spec: built.spec }),
    entry('controller', { status: built.status }),
  ];
  return { ...built, metadata: { ...metadata, generation: 1, managedFields } };
}

/** A running Machine with its infrastructure object, Node and Lease, at the size that real ones have. */
export function memberObjects(namespace: string, index: number, owner?: Raw) {
  const name = `${namespace}-md-${index}`;
  const [providerId, nodeName, ip] = [
    `aws:///zone-a/i-${name}`,
    `${name}.internal`,
    `10.${index >> 16}.${(index >> 8) & 255}.${index & 255}`,
  ];
  const status = {
    nodeInfo: NODE_INFO,
    conditions: MACHINE_CONDITIONS.map((type) => condition(type, true, { reason: type })),
  };
  const role = index < 3 ? 'control-plane' : undefined;
  const [machine, infrastructure] = API.machine(name, {
    namespace,
    stage: 'running',
    since: '',
    providerId,
    nodeName,
    ip,
    role,
    owner: role ? undefined : owner,
    status,
  });
  const pressures = ['MemoryPressure', 'DiskPressure', 'PIDPressure'].map((type) =>
    condition(type, false, { reason: `KubeletHasNo${type}`, message: 'kubelet is fine' }),
  );
  const plain = node(nodeName, { providerId, ip, ...API.provenance(machine) });
  const own = merge(plain, {
    status: { nodeInfo: NODE_INFO, images: imagesOf(index), conditions: [...plain.status.conditions, ...pressures] },
  });
  return {
    machine,
    infrastructure,
    node: own,
    lease: lease('kube-node-lease', nodeName, timestamp(Date.now()), 86_400),
  };
}

const POOL_SIZE = 50;

/** A MachineDeployment and its MachineSet. The first pool leaves three of its numbers to the control plane. */
function poolObjects(namespace: string, pool: number) {
  const fleet = Object.assign(new Fleet('v1beta2'), { api: { ...API, namespace }, management: [] });
  const replicas = pool === 0 ? POOL_SIZE - 3 : POOL_SIZE;
  machineDeployment(fleet, `pool-${pool}`, { replicas });
  return fleet.management.map((owner) => merge(owner, { status: { replicas, readyReplicas: replicas } }));
}

/** A management cluster and some workload clusters, with no controllers. Objects go straight into etcd, which is quicker. */
export async function startLargeFleet(workloadServers: number) {
  const servers = await startServers();
  const [management, ...workloads] = await Promise.all(
    ['management', ...Array.from({ length: workloadServers }, (_, index) => `workload-${index}`)].map((name) =>
      servers.addApiServer(name),
    ),
  );
  await installCrds(management.api, [...CRDS.clusterApi('v1beta2'), ...CRDS.provider]);

  function store(server: ApiServer, objects: Raw[]) {
    const folderOf = ({ apiVersion, kind }: Raw) =>
      kind === 'Node'
        ? 'minions'
        : `${apiVersion.includes('x-k8s') ? `${apiVersion.split('/')[0]}/` : ''}${pluralOf(kind)}`;
    const keyOf = (one: Raw) =>
      ['', server.name, folderOf(one), one.metadata.namespace, one.metadata.name]
        .filter((part) => part !== undefined)
        .join('/');
    const encode = (one: Raw) => (one.kind === 'Node' ? toProtobuf(NODE, one) : JSON.stringify(one));
    return servers.etcd.put(objects.map((one) => [keyOf(one), encode(withManagedFields(one)) as string]));
  }

  return {
    management,
    workloads,
    store,
    directory: servers.directory,
    env: environmentFor(installPlugin(servers.directory, servers.binaries.kubectl), management.kubeconfig),
    own: servers.own,
    stop: () => servers.stop(),
    /** The cluster `shop` in its own namespace, reached at `url`. */
    async addCluster(namespace: string, server: ApiServer, url = server.url) {
      const data = { value: Buffer.from(kubeconfigText({ ...server, url })).toString('base64') };
      await management.api.create(object('v1', 'Namespace', namespace));
      await store(management, [
        ...API.base(namespace),
        namespaced('v1', 'Secret', 'shop-kubeconfig', { data }, { namespace }),
      ]);
    },
    /** Nodes of a cluster that has no Machine API, in node groups. */
    async addPlainNodes(server: ApiServer, amount: number) {
      const objects = Array.from({ length: amount }, (_, index) => {
        const member = memberObjects('plain', index);
        const labels = { 'eks.amazonaws.com/nodegroup': `group-${Math.floor(index / POOL_SIZE)}` };
        const { metadata } = node(member.node.metadata.name, { labels });
        return [{ ...member.node, metadata }, member.lease];
      });
      await store(server, objects.flat());
      await until('the new Nodes', () => server.api.get(objects.at(-1)[0]));
    },
    async addMembers(namespace: string, server: ApiServer, from: number, to: number) {
      // A number of Machines that fills no whole pools gets no owners.
      const pools = Array.from({ length: (to - from) % POOL_SIZE ? 0 : (to - from) / POOL_SIZE }, (_, offset) =>
        poolObjects(namespace, from / POOL_SIZE + offset),
      );
      const members = Array.from({ length: to - from }, (_, offset) =>
        memberObjects(namespace, from + offset, pools[Math.floor(offset / POOL_SIZE)]?.[1]),
      );
      if (pools.length > 0) await store(management, pools.flat());
      await store(
        server,
        members.flatMap((member) => [member.node, member.lease]),
      );
      await store(
        management,
        members.flatMap((member) => [member.infrastructure, member.machine]),
      );
      await until('the new Machines', () => management.api.get(members.at(-1).machine));
    },
  };
}
