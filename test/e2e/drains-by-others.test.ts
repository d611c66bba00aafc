import { join } from 'node:path';
import { beforeAll, expect, test } from 'vitest';
import { CONTAINERS, lease, node } from '../builders/builtin.ts';
import { kured, rebootLock, unschedulable } from '../builders/drainers.ts';
import { merge, timestamp } from '../builders/object.ts';
import { expectExit } from '../lab/fixture.ts';
import { writeKubeconfig } from '../lab/kubeconfig.ts';
import { environmentFor, installPlugin, startProgram } from '../lab/plugin.ts';
import type { ApiServer } from '../lab/servers/api-server.ts';
import { type Servers, startServers } from '../lab/servers/control-plane.ts';
import { startDaemon } from '../lab/servers/process.ts';

/** One API server, and the controller that turns a cordon into a taint. */
let servers: Servers;
let server: ApiServer;
let env: Record<string, string>;
const worker = node('worker');

const kubectl = (code: number, line: string) =>
  expectExit(code, startProgram('kubectl', line.split(' '), { env, cwd: servers.directory }).finished);
const findingsOf = async (line: string) => JSON.parse((await kubectl(3, `machine ${line} -o json`)).stdout).findings;

beforeAll(async () => {
  servers = await startServers();
  server = await servers.addApiServer('others');
  const kubeconfig = writeKubeconfig(servers.directory, server.api.connection, 'prod');
  env = environmentFor(installPlugin(servers.directory, servers.binaries.kubectl), kubeconfig);
  await server.api.create(worker);
  await server.api.create(lease('kube-node-lease', 'worker', timestamp(Date.now()), 86_400));
  const flags = [
    '--controllers=nodelifecycle',
    '--node-monitor-grace-period=1h',
    '--leader-elect=false',
    '--secure-port=0',
    `--flex-volume-plugin-dir=${join(servers.directory, 'flex')}`,
  ];
  const log = join(servers.directory, 'controller-manager.log');
  servers.own(startDaemon(servers.binaries['kube-controller-manager'], [`--kubeconfig=${kubeconfig}`, ...flags], log));
  return () => servers.stop();
});

test("a cordon is dated by the controller manager's taint, and attributed to its field manager", async () => {
  const taintsOn = async () => (await server.api.get(worker)).spec.taints ?? [];
  await kubectl(0, 'cordon worker');
  await expect.poll(taintsOn, { timeout: 30_000 }).toMatchObject([{ key: 'node.kubernetes.io/unschedulable' }]);
  const [{ timeAdded }] = await taintsOn();
  await server.api.create(unschedulable('db', '1h'));

  const watch = startProgram('kubectl', ['machine', 'watch', '--stuck-after', '1s', '-o', 'json'], { env });
  const opened = () => watch.events().flatMap(({ finding }) => finding?.summary ?? []);
  await expect
    .poll(opened, { timeout: 20_000 })
    .toEqual([expect.stringContaining(`with kubectl, cordoned Node worker at ${timeAdded}, and pod default/db`)]);
  await kubectl(0, 'uncordon worker');
  await expect.poll(() => watch.events().at(-1).type, { timeout: 20_000 }).toBe('resolved');
  await watch.kill();
});

test("repair releases kured's lock of a Node that is gone, and a snapshot keeps the lock", async () => {
  const labels = { name: 'kured' };
  const spec = {
    selector: { matchLabels: labels },
    template: { metadata: { labels }, spec: { containers: CONTAINERS } },
  };
  const daemonSet = await server.api.create(merge(kured(rebootLock('gone', '9d')), { spec }));
  await kubectl(0, 'machine snapshot saved --redact');
  expect(await findingsOf('doctor --from saved')).toMatchObject([{ check: 'drain-abandoned' }]);

  await kubectl(0, 'machine repair --yes');
  expect((await server.api.get(daemonSet)).metadata.annotations).not.toHaveProperty(['weave.works/kured-node-lock']);
  await kubectl(0, 'machine doctor');
});
