import { setTimeout as sleep } from 'node:timers/promises';
import { describe, expect, test } from 'vitest';
import { node, volume } from '../builders/builtin.ts';
import { CAPI, CLUSTER } from '../builders/cluster-api.ts';
import { addApp } from '../lab/apps.ts';
import { expectExit, startFleet } from '../lab/fixture.ts';
import type { LiveFleet, LiveMachine } from '../lab/live-fleet.ts';
import type { Started } from '../lab/plugin.ts';
import { REAL } from '../lab/real-controller.ts';
import { tokenFor } from '../lab/roles.ts';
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
    let meanwhile: Promise<void>;
    async function takeAnother() {
      await expectExit(0, fleet.run('repair cp-1 --yes --stuck-after 0s'));
      fleet.start('delete cp-2 --yes');
      await until(
        'the other deletion',
        async () => (await fleet.management.get(second.object)).metadata.deletionTimestamp,
      );
    }
    await fleet.intercept({
      before: (request) =>
        isDeletion(request) && request.url.includes('cp-1') ? (meanwhile ??= takeAnother()) : undefined,
    });
    const { text } = await expectExit(3, fleet.run('delete cp-1 --yes --request-timeout 0'));
    await meanwhile;
    expect(text).toContain('quorum');
    expect((await fleet.management.get(first.object)).metadata.deletionTimestamp).toBeUndefined();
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
  await addStuckVolume(fleet, doomed);
  const token = await tokenFor(fleet, fleet.lab.workload, 'delete');
  let isRevoked = false;
  const proxy = fleet.own(
    await startFaultProxy(fleet.lab.workload, {
      before: ({ authorization }) => (isRevoked && authorization.includes(token) ? '401' : undefined),
    }),
  );
  await fleet.connect({ url: proxy.url, token });
  const running = fleet.start('delete doomed --yes');
  await shows(running, 'volume is busy');
  await fleet.connect({ url: proxy.url });
  isRevoked = true;
  await expectKeptUntilDetached(fleet, doomed, running);
});
