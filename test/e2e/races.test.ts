import { setTimeout as sleep } from 'node:timers/promises';
import { describe, expect, test } from 'vitest';
import { lease, node, volume } from '../builders/builtin.ts';
import { CAPI, CLUSTER } from '../builders/cluster-api.ts';
import { condition, timestamp } from '../builders/object.ts';
import { addApp } from '../lab/apps.ts';
import { expectExit, startFleet } from '../lab/fixture.ts';
import type { LiveFleet, LiveMachine } from '../lab/live-fleet.ts';
import type { Started } from '../lab/plugin.ts';
import { REAL } from '../lab/real-controller.ts';
import { tokenFor } from '../lab/roles.ts';
import { leaveOrphan } from '../lab/scenarios.ts';
import { type Intercepted, startFaultProxy } from '../lab/servers/fault-proxy.ts';
import { until } from '../lab/wait.ts';
import { twoWorkers } from './support.ts';

/** The cluster changes while a command runs. */

const shows = (running: Started, text: string) =>
  expect.poll(() => running.output.stderr, { timeout: 90_000 }).toContain(text);
const isDeletion = ({ method, url }: Intercepted) => method === 'DELETE' && url.includes('/machines/');
const annotationsOf = async (fleet: LiveFleet, { object }: LiveMachine) =>
  Object.keys((await fleet.management.get(object)).metadata.annotations ?? {});

/** Long enough for a controller, or a plugin, that would wrongly let the instance go to do so. */
const giveItAChance = () => sleep(REAL ? 25_000 : 1500);

async function addStuckVolume(fleet: LiveFleet, machine: LiveMachine) {
  await fleet.workload.patch(machine.node, { spec: { unschedulable: null } });
  const { volumeName } = await addApp(fleet, 'db', machine, { hasVolume: true });
  fleet.cloud.busyVolumes.set(volumeName, 'volume is busy');
}

async function expectKeptUntilDetached(fleet: LiveFleet, machine: LiveMachine, running: Started) {
  await shows(running, 'volume is busy');
  await giveItAChance();
  expect(machine.instance.exists).toBe(true);
  fleet.cloud.busyVolumes.clear();
  fleet.cloud.changed();
  await expectExit(0, running.finished);
  expect([await fleet.remainsOf(machine), fleet.cloud.casualties]).toEqual([[], []]);
}

function addLocalVolume({ workload, namespace }: LiveFleet, { nodeName }: LiveMachine) {
  const matchExpressions = [{ key: 'kubernetes.io/hostname', operator: 'In', values: [nodeName] }];
  const spec = {
    csi: null,
    local: { path: '/data' },
    nodeAffinity: { required: { nodeSelectorTerms: [{ matchExpressions }] } },
  };
  return workload.create(volume(`local-${namespace}`, 'data', { spec }, namespace));
}

describe('the instance is kept', { timeout: 240_000 }, () => {
  test('for a volume whose Node object is deleted meanwhile', async () => {
    const { fleet, doomed } = await twoWorkers();
    await addStuckVolume(fleet, doomed);
    const running = fleet.start('delete doomed --yes');
    await shows(running, 'volume is busy');
    await fleet.workload.delete(doomed.node);
    doomed.instance.running = false;
    await expectKeptUntilDetached(fleet, doomed, running);
  });

  test('for local data, although its Node object is gone', async () => {
    const { fleet, doomed } = await twoWorkers();
    await addLocalVolume(fleet, doomed);
    await fleet.workload.delete(doomed.node);
    expect((await expectExit(3, fleet.run('delete doomed --yes'))).text).toContain('--delete-local-data');
    expect(await fleet.remainsOf(doomed)).toContain('Machine');
  });

  test('when the workload kubeconfig leads to an empty cluster, or to another with the same names', async () => {
    const { fleet, doomed } = await twoWorkers();
    await addLocalVolume(fleet, doomed);
    const elsewhere = fleet.lab.management;
    const expectRefused = async () => {
      const { text } = await expectExit(
        3,
        fleet.run(`delete doomed --yes --workload-kubeconfig ${elsewhere.kubeconfig}`),
      );
      expect(text.replace(/\s+/g, ' ')).toContain('may be the wrong cluster');
    };
    const writes = await fleet.writesDuring(async () => {
      await expectRefused();
      const stranger = await elsewhere.api.create(
        node('stranger', {
          providerId: 'aws:///zone-b/i-other',
          ...fleet.api.provenance({ metadata: { name: 'other', namespace: fleet.namespace } }),
        }),
      );
      await expectRefused().finally(() => elsewhere.api.delete(stranger));
    });
    expect(writes).toEqual([]);
  });

  test("for a pod that lands while somebody else's hook holds the Machine", async () => {
    const { fleet, doomed } = await twoWorkers(undefined, { preTerminateHooks: { backup: 'velero' } });
    const running = fleet.start('delete doomed --yes');
    await shows(running, 'drain and detach are done');
    void running.kill('SIGSTOP');
    await addStuckVolume(fleet, doomed);
    await fleet.management.annotate(doomed.object, { [`${CAPI.preTerminate}/backup`]: null });
    void running.kill('SIGCONT');
    await expectKeptUntilDetached(fleet, doomed, running);
  });

  test('for a pod that lands between the last look and the DELETE', async () => {
    const { fleet, doomed } = await twoWorkers();
    let landed: Promise<void>;
    await fleet.intercept({
      before: (request) => (isDeletion(request) ? (landed ??= addStuckVolume(fleet, doomed)) : undefined),
    });
    await expectKeptUntilDetached(fleet, doomed, fleet.start('delete doomed --yes --request-timeout 0'));
  });

  test.skipIf(REAL)('while the pods cannot be listed', async () => {
    const { fleet, doomed } = await twoWorkers();
    let isFailing = false;
    await fleet.intercept({
      before: ({ url }) => (isFailing && /\/pods\b/.test(url) ? '500' : undefined),
      after: (request) => (isFailing ||= isDeletion(request)),
    });
    const running = fleet.start('delete doomed --yes');
    await shows(running, 'injected 500');
    await giveItAChance();
    expect([doomed.instance.exists, await annotationsOf(fleet, doomed)]).toEqual([
      true,
      expect.arrayContaining([`${CAPI.preTerminate}/kubectl-machine`]),
    ]);
    isFailing = false;
    await expectExit(0, running.finished);
  });
});

describe('a control plane', { timeout: 240_000 }, () => {
  async function threeMembers() {
    const fleet = await startFleet();
    const first = await fleet.machine('cp-1', { role: 'control-plane' });
    return {
      fleet,
      first,
      second: await fleet.machine('cp-2', { role: 'control-plane', preTerminateHooks: { hold: 'test' } }),
    };
  }

  test('keeps two of three members when a suspended delete loses its guard', async () => {
    const { fleet, first, second } = await threeMembers();
    const isGoing = async ({ object }: LiveMachine) => {
      const current = await fleet.management.get(object);
      return !current || current.metadata.deletionTimestamp !== undefined;
    };
    async function deleteAnother() {
      let hasEnded = false;
      void fleet.run('delete cp-2 --yes').then(() => (hasEnded = true));
      await until('the other deletion to begin or be refused', async () => hasEnded || isGoing(second));
    }
    let guardRemoved: ReturnType<typeof fleet.run>;
    let meanwhile: Promise<void>;
    await fleet.intercept({
      async after({ method, url }) {
        if (method !== 'PATCH' || !url.includes('/machines/cp-1') || guardRemoved !== undefined) return;
        await (guardRemoved = expectExit(0, fleet.run('repair cp-1 --yes --stuck-after 0s -o json')));
      },
      async before(request) {
        if (isDeletion(request) && request.url.includes('cp-1')) await (meanwhile ??= deleteAnother());
      },
    });
    await expectExit(0, fleet.run('delete cp-1 --yes --request-timeout 0'));
    expect((await guardRemoved).report.results).toMatchObject([{ action: 'release-guard', outcome: 'applied' }]);
    expect([await isGoing(first), await isGoing(second)]).toEqual([true, false]);
  });

  test('keeps its members while the Lease of one has run out, and nothing has marked its Node', async () => {
    const { fleet, first, second } = await threeMembers();
    await fleet.workload.apply(lease('kube-node-lease', second.nodeName, timestamp(Date.now()), 1));
    await sleep(3000);
    const { text } = await expectExit(3, fleet.run('delete cp-1 --yes'));
    expect(text.replace(/\s+/g, ' ')).toContain('cp-2: the Lease of its Node has run out');
    expect(await fleet.remainsOf(first)).toContain('instance');
  });

  test('is left without a guard when the terminal closes before the DELETE', async () => {
    const { fleet, first } = await threeMembers();
    let hungUp: Promise<void>;
    await fleet.intercept({
      after: ({ method, url }) =>
        method === 'PATCH' && url.includes('/machines/') && (hungUp ??= (running.kill('SIGHUP'), sleep(300))),
    });
    const running = fleet.start('delete cp-1 --yes');
    await expectExit(130, running.finished);
    expect(await annotationsOf(fleet, first)).toEqual([]);
    await expectExit(0, fleet.run('delete cp-2 --dry-run'));
  });
});

test("a Node without a Machine is kept while it renews its Lease, although the API server's clock is ahead", async () => {
  const fleet = await startFleet();
  const orphans = [await leaveOrphan(fleet, 'ready'), await leaveOrphan(fleet, 'unready')];
  for (const [index, { node: own }] of orphans.entries()) {
    const conditions = [condition('Ready', index === 0)];
    await fleet.workload.request('PATCH', `/api/v1/nodes/${own.metadata.name}/status`, { status: { conditions } });
  }
  const renew = (name: string) => fleet.workload.apply(lease('kube-node-lease', name, timestamp(Date.now())));
  const renewAll = () => Promise.all(orphans.map(({ name }) => renew(name)));
  await renewAll();
  const kubelets = setInterval(() => void renewAll(), 500);
  fleet.own({ stop: () => clearInterval(kubelets) });
  await fleet.intercept({ clockAheadMs: 60_000 });

  const { report } = await expectExit(3, fleet.run('orphans --delete --yes --stuck-after 0s -o json'));
  expect(report.results.filter(({ outcome }) => outcome !== 'skipped')).toEqual([]);
  const left = await Promise.all(orphans.map(({ node: own }) => fleet.workload.get(own)));
  expect(left.map((one) => one?.kind)).toEqual(['Node', 'Node']);
});

test.skipIf(REAL)('a cluster that is moved during a drain is said to be, and its live Node is left alone', async () => {
  const { fleet, doomed } = await twoWorkers();
  await addStuckVolume(fleet, doomed);
  const running = fleet.start('delete doomed --yes');
  await shows(running, 'volume is busy');

  void running.kill('SIGSTOP');
  const { management, namespace } = fleet;
  const [cluster] = await management.list(doomed.object.apiVersion, 'Cluster', { namespace });
  await management.patch(cluster, { spec: { paused: true } });
  const secret = { apiVersion: 'v1', kind: 'Secret', metadata: { namespace, name: `${CLUSTER}-kubeconfig` } };
  for (const object of [...(await management.list(cluster.apiVersion, 'Machine', { namespace })), secret, cluster]) {
    await management.patch(object, { metadata: { finalizers: null } });
    await management.delete(object);
  }
  const { text } = await expectExit(3, running.kill('SIGCONT'));
  expect(text.replace(/\s+/g, ' ')).toMatch(/moved to another management cluster.* is left cordoned/);
  expect([text.includes('delete node'), await fleet.remainsOf(doomed)]).toEqual([
    false,
    expect.arrayContaining(['Node', 'instance']),
  ]);
});

test.skipIf(REAL)('the kubeconfig Secret is read again when its token is replaced during a drain', async () => {
  const { fleet, doomed } = await twoWorkers();
  await addApp(fleet, 'web', doomed);
  const token = await tokenFor(fleet, fleet.lab.workload, 'delete');
  let replaced: Promise<void>;
  const proxy = fleet.own(
    await startFaultProxy(fleet.lab.workload, {
      async before({ url, isWrite, authorization }) {
        if (isWrite && url.includes('/eviction')) await (replaced ??= fleet.connect({ url: proxy.url }));
        return replaced !== undefined && authorization.includes(token) ? '401' : undefined;
      },
    }),
  );
  await fleet.connect({ url: proxy.url, token });
  await expectExit(0, fleet.run('delete doomed --yes'));
  expect([replaced !== undefined, await fleet.remainsOf(doomed)]).toEqual([true, []]);
});
