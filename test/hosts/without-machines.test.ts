import { expect, onTestFinished, test } from 'vitest';
import { budget, node } from '../builders/builtin.ts';
import { merge, object } from '../builders/object.ts';
import { expectExit } from '../lab/fixture.ts';
import { startServers } from '../lab/servers/control-plane.ts';
import { until } from '../lab/wait.ts';
import { startEndpoint } from './cluster/endpoint.ts';
import { HostFleet, isReady } from './cluster/fleet.ts';
import { connectTo, etcdMembers, initMember, joinHost, joinMember, prepareMember } from './cluster/kubeadm.ts';
import { Host } from './host/host.ts';
import { addDatabase, UNHARMED } from './storage/database.ts';

const COPIES = ['db-a', 'db-b'];

/** Three members and a worker by kubeadm, with no Machine API. Pods may run on all four. */
async function kubeadmCluster() {
  const hosts = ['cp-0', 'cp-1', 'cp-2', 'worker'].map((name) => new Host(name));
  const members = hosts.slice(0, 3);
  const servers = await startServers();
  onTestFinished(() => Promise.all([servers.stop(), ...hosts.map((host) => host.powerOff())]));
  const backends = () => members.filter(({ isOn }) => isOn).map(({ address }) => ({ host: address, port: 6443 }));
  const endpoint = servers.own(await startEndpoint(backends));
  await Promise.all(hosts.map(prepareMember));
  await initMember(members[0], endpoint.address);
  for (const host of members.slice(1)) await joinMember(host, members[0], endpoint.address);
  await joinHost(hosts[3], endpoint.address);

  const cluster = await connectTo(members[0], endpoint.address);
  const fleet = new HostFleet({ ...servers, management: cluster, workload: cluster });
  onTestFinished(() => fleet.stop());
  await expectExit(0, fleet.shell('kubectl taint node cp-0 cp-1 cp-2 node-role.kubernetes.io/control-plane-'));
  await fleet.startWithoutMachines(hosts);
  for (const host of hosts) await fleet.driver.untilRegisteredOn(host);
  return { fleet, hosts, endpoint };
}

/** The fewest Ready copies in any answer of the API server. */
function watchCopies({ workload, namespace }: HostFleet) {
  const counts: number[] = [];
  const look = async () => {
    const pods = await workload.list('v1', 'Pod', { namespace });
    counts.push(pods.filter((pod) => isReady(pod) && !pod.metadata.deletionTimestamp).length);
  };
  const timer = setInterval(() => void look().catch(() => {}), 500);
  onTestFinished(() => clearInterval(timer));
  return () => Math.min(...counts);
}

test('every Node of a kubeadm cluster is drained, rebooted and given back in turn, while a database stays up', async () => {
  const { fleet, hosts, endpoint } = await kubeadmCluster();
  const { workload, namespace } = fleet;
  // Both start on one Node, so that only the budget keeps one up.
  const copies = [];
  for (const name of COPIES) copies.push(await addDatabase(fleet, hosts[0], name));
  const selector = { matchLabels: null, matchExpressions: [{ key: 'app', operator: 'In', values: COPIES }] };
  await workload.create(merge(budget('db', { namespace }), { spec: { selector }, status: null }));
  const fewestReady = watchCopies(fleet);
  const renewalOf = async (host: Host) =>
    (await workload.get(object('coordination.k8s.io/v1', 'Lease', host.name, {}, { namespace: 'kube-node-lease' })))
      .spec.renewTime;

  for (const [index, host] of hosts.entries()) {
    await until(
      `the preflight of ${host.name}`,
      async () => (await fleet.run(`doctor ${host.name} --preflight`)).code === 0,
      300_000,
    );
    await expectExit(0, fleet.run(`drain ${host.name} --reason reboot --for 20m --yes --timeout 10m`));
    if (index < 2) {
      const second = await expectExit(3, fleet.run(`drain ${hosts[index + 1].name} --yes`));
      expect(second.text).toMatch(/quorum/);
    }

    await host.powerOff();
    endpoint.dropConnections();
    const before = await until('the API', () => renewalOf(host));
    await host.boot();
    const pods = () => workload.list('v1', 'Pod', { fieldSelector: `spec.nodeName=${host.name}` });
    const hasRestarted = (pod) => isReady(pod) && pod.status.containerStatuses[0].restartCount > 0;
    await until(
      `${host.name} to be back`,
      async () => (await renewalOf(host)) !== before && (await pods()).every(hasRestarted),
      400_000,
    );

    await expectExit(0, fleet.run(`undo ${host.name} --yes`));
    const { spec, metadata } = await workload.get(node(host.name));
    expect(spec.unschedulable).toBeUndefined();
    expect(Object.keys(metadata.annotations).join()).not.toMatch(/kubectl-machine|autoscaler/);
  }

  for (const copy of copies) {
    await copy.nextWrite();
    expect(copy.damage()).toEqual(UNHARMED);
  }
  expect(fewestReady()).toBe(1);
  expect((await etcdMembers(hosts[0])).sort()).toEqual(['cp-0', 'cp-1', 'cp-2']);
  await expectExit(0, fleet.run('doctor'));
}, 2_400_000);
