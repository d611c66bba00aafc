import { expect, onTestFinished, test } from 'vitest';
import { CAPI, CLUSTER } from '../builders/cluster-api.ts';
import { condition, namespaced, timestamp } from '../builders/object.ts';
import { countsOf } from '../builders/pool.ts';
import { CRDS, installCrds } from '../lab/crds.ts';
import { expectExit } from '../lab/fixture.ts';
import { startServers } from '../lab/servers/control-plane.ts';
import { until } from '../lab/wait.ts';
import { startEndpoint } from './cluster/endpoint.ts';
import { HostFleet, isReady } from './cluster/fleet.ts';
import { connectTo, crashEtcd, etcdMembers, initMember, joinMember, prepareMember } from './cluster/kubeadm.ts';
import { Host } from './host/host.ts';

const MEMBER_CONDITIONS = ['EtcdMemberHealthy', 'EtcdPodHealthy', 'APIServerPodHealthy', 'Ready'];

/** Three members by kubeadm. Their KubeadmControlPlane goes on reporting them healthy, as the real one does for minutes. */
async function threeMembers() {
  const hosts = ['cp-0', 'cp-1', 'cp-2'].map((name) => new Host(name));
  const [first, ...others] = hosts;
  const servers = await startServers();
  onTestFinished(() => Promise.all([servers.stop(), ...hosts.map((host) => host.powerOff())]));
  const { address } = servers.own(await startEndpoint(() => [{ host: first.address, port: 6443 }]));
  const [management] = await Promise.all([servers.addApiServer('management'), ...hosts.map(prepareMember)]);
  await installCrds(management.api, [...CRDS.clusterApi('v1beta2'), ...CRDS.provider, ...CRDS.controlPlane('v1beta2')]);
  await initMember(first, address);
  for (const host of others) await joinMember(host, first, address);

  const fleet = new HostFleet({ ...servers, management, workload: await connectTo(first, address) });
  onTestFinished(() => fleet.stop());
  const { namespace } = await fleet.start();
  const healthy = (type: string) => condition(type, true, { reason: 'Healthy', since: timestamp(Date.now()) });
  const [apiGroup] = CAPI.infrastructure.split('/');
  const infrastructureRef = { apiGroup, kind: 'LabMachineTemplate', name: 'workers' };
  const owner = await management.api.create(
    namespaced('controlplane.cluster.x-k8s.io/v1beta2', 'KubeadmControlPlane', 'cp', {
      metadata: { namespace, labels: { 'cluster.x-k8s.io/cluster-name': CLUSTER } },
      spec: { replicas: 3, machineTemplate: { spec: { infrastructureRef } } },
      status: { ...countsOf(3), observedGeneration: 1, conditions: ['Available', 'EtcdClusterHealthy'].map(healthy) },
    }),
  );
  const [cluster] = await management.api.list('cluster.x-k8s.io/v1beta2', 'Cluster');
  const controlPlaneRef = { apiGroup: 'controlplane.cluster.x-k8s.io', kind: owner.kind, name: 'cp' };
  await management.api.patch(cluster, { spec: { controlPlaneRef } });
  const status = { conditions: MEMBER_CONDITIONS.map(healthy) };
  for (const host of hosts) await fleet.addMachine(host.name, host, { role: 'control-plane', owner, status });
  const staticPods = () => fleet.workload.list('v1', 'Pod', { labelSelector: 'tier=control-plane' });
  await until('the static pods', async () => (await staticPods()).filter(isReady).length === 12, 240_000);
  return { fleet, hosts, staticPods };
}

test('beside a member whose etcd crash-loops on a Ready Node, only that member may go', async () => {
  const { fleet, hosts, staticPods } = await threeMembers();
  await expectExit(0, fleet.run('delete cp-1 --dry-run'));

  await crashEtcd(hosts[2]);
  await until('etcd to crash again', async () => {
    const pod = (await staticPods()).find(({ metadata }) => metadata.name === 'etcd-cp-2');
    return !isReady(pod) && pod.status.containerStatuses[0].restartCount > 0;
  });
  expect((await fleet.workload.list('v1', 'Node')).map(isReady)).toEqual([true, true, true]);

  for (const command of ['delete', 'drain']) {
    expect((await expectExit(3, fleet.run(`${command} cp-1 --yes --timeout 20s`))).text).toContain('cp-2');
  }
  expect((await fleet.run('doctor --stuck-after 0s')).stdout).toContain('etcd-cp-2');
  await expectExit(0, fleet.run('delete cp-2 --dry-run'));
  expect((await etcdMembers(hosts[0])).sort()).toEqual(['cp-0', 'cp-1', 'cp-2']);
  expect(hosts.map(({ isOn }) => isOn)).toEqual([true, true, true]);
});
