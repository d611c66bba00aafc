import { setTimeout as sleep } from 'node:timers/promises';
import { CCM_TAINT, node, pod } from '../test/builders/builtin.ts';
import { retriedError } from '../test/builders/logs.ts';
import { ago, condition, merge, timestamp } from '../test/builders/object.ts';
import { ignore } from '../test/lab/api.ts';
import { startProgram } from '../test/lab/plugin.ts';
import { serveKubelets } from '../test/lab/servers/kubelet-endpoint.ts';
import { until } from '../test/lab/wait.ts';
import { memberObjects, startLargeFleet } from './large-fleet.ts';
import { cpuSecondsOf, median, memoryOf, report } from './measure.ts';

const MINUTES = Number(process.env.SOAK_MINUTES ?? 10);
const [CLUSTERS, SIZE, DEAD] = [2, 2500, 10];

const CCM = 'cloud-controller-manager';

/**
 * Each second: 500 Lease renewals (every Node's, every 10 s), 16 Node status updates, and one Machine replaced. Every 20 s,
 * a Node without a Machine waits for the cloud controller manager, whose log says why.
 */
export async function soak() {
  const fleet = await startLargeFleet(CLUSTERS);
  const clusters = fleet.workloads.map((server, index) => ({
    server,
    namespace: `team-${index}`,
    oldest: 3 + DEAD,
    next: SIZE,
  }));
  const log = retriedError('other', 'instance not found', Array(10_000).fill(timestamp(Date.now())));
  let logsRead = 0;
  const podLogs = new Map([[CCM, (response) => (logsRead++, response.end(log))]]);
  for (const { server, namespace } of clusters) {
    await fleet.addCluster(namespace, server);
    await fleet.addMembers(namespace, server, 0, SIZE);
    await fleet.addPlainNodes(server, 100);
    fleet.own(await serveKubelets(server, () => ({}), podLogs));
    await server.api.create(
      pod(CCM, memberObjects(namespace, 0).node.metadata.name, { app: null, namespace: 'kube-system' }),
    );
    // With this many unready Nodes, the watcher has to follow every Lease and not just theirs.
    const unready = { status: { conditions: [condition('Ready', false, { since: ago('1h') })] } };
    await fleet.store(
      server,
      Array.from({ length: 2 * DEAD }, (_, index) => merge(memberObjects(namespace, SIZE - 1 - index).node, unready)),
    );
  }
  const watch = startProgram('kubectl', ['machine', 'watch', '-A', '--repair'], { env: fleet.env });
  await until('the first findings', () => watch.events().length >= CLUSTERS * 2 * DEAD, 120_000);

  const [cpuBefore, startedAt, samples] = [cpuSecondsOf(watch.pid), performance.now(), [] as number[]];
  for (let second = 0; second < MINUTES * 60; second++) {
    for (const cluster of clusters) {
      const members = (count: number) =>
        Array.from({ length: count }, (_, offset) =>
          memberObjects(
            cluster.namespace,
            cluster.oldest + ((second * count + offset) % (cluster.next - cluster.oldest)),
          ),
        );
      await fleet.store(
        cluster.server,
        members(SIZE / 10).map(({ lease }) => lease),
      );
      for (const member of members(8)) {
        await cluster.server.api.annotate(member.node, { posted: timestamp(Date.now()) });
      }
    }
    const cluster = clusters[second % CLUSTERS];
    if (second % 20 === 0) {
      await fleet.store(cluster.server, [node(`uninitialized-${second}`, { taints: [CCM_TAINT], since: ago('1h') })]);
    }
    const old = memberObjects(cluster.namespace, cluster.oldest++);
    for (const object of [old.machine, old.infrastructure]) {
      await fleet.management.api.patch(object, { metadata: { finalizers: null } }).catch(ignore(404));
      await fleet.management.api.delete(object);
    }
    await Promise.all([old.node, old.lease].map((object) => cluster.server.api.delete(object)));
    await fleet.addMembers(cluster.namespace, cluster.server, cluster.next, ++cluster.next);
    samples.push(memoryOf(watch.pid, 'VmRSS'));
    await sleep(Math.max(0, startedAt + (second + 1) * 1000 - performance.now()));
  }
  const elapsed = (performance.now() - startedAt) / 1000;
  const fifth = (index: number) =>
    Math.round(median(samples.slice((samples.length * index) / 5, (samples.length * (index + 1)) / 5)));
  report(
    'watch of 5,000 Machines, in cores',
    (cpuSecondsOf(watch.pid) - cpuBefore) / elapsed,
    0.25,
    `over ${Math.round(elapsed)} s`,
  );
  report(
    'its peak memory in MB',
    memoryOf(watch.pid, 'VmHWM'),
    400,
    `the median of each fifth is ${[0, 1, 2, 3, 4].map(fifth).join(', ')}`,
  );
  const { code } = await watch.kill('SIGTERM');
  console.log(`     it exited with ${code}, after ${watch.events().length} events and ${logsRead} logs`);
  await fleet.stop();
}
