import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { beforeAll, expect, test } from 'vitest';
import { lease, type NodeOptions, node, pod } from '../builders/builtin.ts';
import { timestamp } from '../builders/object.ts';
import { EKS_GROUP } from '../builders/plain.ts';
import { expectExit } from '../lab/fixture.ts';
import { writeKubeconfig } from '../lab/kubeconfig.ts';
import { environmentFor, installPlugin, startProgram } from '../lab/plugin.ts';
import { tokenFor } from '../lab/roles.ts';
import type { ApiServer } from '../lab/servers/api-server.ts';
import { type Servers, startServers } from '../lab/servers/control-plane.ts';

/** One API server without any CRD, and the plugin with the roles in deploy/. The tests share it, in order. */
let servers: Servers;
let server: ApiServer;
let env: Record<string, string>;

const start = (line: string) =>
  startProgram('kubectl', ['machine', ...line.split(' ')], { env, cwd: servers.directory });
const run = (code: number, line: string) => expectExit(code, start(line).finished);

async function addNode(name: string, group: string, options: NodeOptions = {}) {
  const since = timestamp(Date.now() - 3_600_000);
  const built = node(name, {
    providerId: `aws:///zone-a/i-${name}`,
    labels: { [EKS_GROUP]: group },
    since,
    ...options,
  });
  await server.api.create(built);
  await server.api.create(lease('kube-node-lease', name, since, options.ready === 'Unknown' ? 40 : 86_400));
  return built;
}

beforeAll(async () => {
  servers = await startServers();
  server = await servers.addApiServer('plain');
  const bin = installPlugin(servers.directory, servers.binaries.kubectl);
  const token = await tokenFor({ env: environmentFor(bin, '') }, server, 'repair');
  env = environmentFor(bin, writeKubeconfig(servers.directory, { ...server.api.connection, token }, 'prod'));
  await Promise.all([addNode('a', 'web'), addNode('b', 'web'), addNode('c', 'system')]);
  return () => servers.stop();
});

test('a healthy cluster passes, and none of its pods is read', async () => {
  const { stdout } = await run(0, 'doctor');
  expect(stdout).toContain('3 Nodes in 2 node groups: 3 ok');
  const requests = await server.audit.requests();
  expect(requests.filter(({ resource, code }) => resource === 'pods' || code === 403)).toEqual([]);
  expect((await run(0, 'list nodegroup/web -o name')).stdout).toBe('node/a\nnode/b\n');
});

test("a dead Node is reported, saved, waited for, and deleted on the cloud's word alone", async () => {
  const watch = start('watch -o json');
  const dead = await addNode('dead', 'web', { ready: 'Unknown' });
  await server.api.create(pod('web-1', 'dead'));
  const events = () => watch.events().map(({ type, finding }) => `${type} ${finding?.check} ${finding?.subject.name}`);
  await expect.poll(events, { timeout: 20_000 }).toEqual(['opened node-not-ready dead']);

  const cloud = join(servers.directory, 'cloud');
  const states = { 'aws:///zone-a/i-a': 'running', 'aws:///zone-a/i-dead': 'gone' };
  writeFileSync(cloud, `#!/bin/sh\necho '${JSON.stringify(states)}'\n`, { mode: 0o755 });
  await Promise.all([run(3, 'repair --yes'), run(0, `snapshot saved.tar.gz --redact --instance-command ${cloud}`)]);
  expect(await server.api.get(dead)).toBeDefined();
  const { report } = await run(3, 'orphans --from saved.tar.gz -o json');
  expect(report.findings).toMatchObject([{ reason: 'InstanceGone', actions: [{ risk: 'disruptive' }] }]);

  const waiting = start('doctor nodegroup/web --wait');
  await run(0, `orphans --delete --yes --instance-command ${cloud}`);
  expect(await server.api.get(dead)).toBeUndefined();
  await expectExit(0, waiting.finished);
  await expect.poll(events, { timeout: 20_000 }).toContain('resolved node-not-ready dead');
  await watch.kill('SIGINT');
  expect((await run(0, 'history dead -o json')).report.history).toMatchObject([{ action: 'delete-node' }]);
});

test('a silence on a Node passes doctor, and the command in its alert finds it', async () => {
  const known = await addNode('known', 'web', { ready: 'Unknown' });
  await run(0, 'silence known --for 1h --reason ticket --yes');
  const [{ cluster, check }] = (await run(0, 'doctor -o json')).report.findings;
  expect((await run(0, `doctor -A --cluster-name ${cluster} --only ${check}`)).stdout).toContain(
    '1 finding is silenced',
  );
  expect((await run(1, 'silence nodegroup/web --for 1h --reason ticket --yes')).stderr).toContain(
    'no Kubernetes object',
  );
  await server.api.delete(known);
});

test('once a Node says that it came from a Machine, nothing passes and no Node is deleted', async () => {
  await addNode('d', 'web', { annotations: { 'cluster.x-k8s.io/cluster-name': 'shop' } });
  expect((await run(4, 'doctor --wait')).stdout).toContain('doctor cluster/shop -A --context');
  const dead = await addNode('e', 'web', { ready: 'Unknown' });
  await run(3, 'repair e --yes --allow delete-node --instance-gone aws:///zone-a/i-e');
  expect(await server.api.get(dead)).toBeDefined();
});
