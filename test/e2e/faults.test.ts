import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { attachment, lease } from '../builders/builtin.ts';
import { CAPI, capiObject, templateOf } from '../builders/cluster-api.ts';
import { ago, timestamp } from '../builders/object.ts';
import { addApp } from '../lab/apps.ts';
import { expectExit, startFleet } from '../lab/fixture.ts';
import type { LiveFleet } from '../lab/live-fleet.ts';
import { leaveOrphan } from '../lab/scenarios.ts';
import { FAULTS } from '../lab/servers/fault-proxy.ts';
import { seeded } from '../random.ts';
import { lowestReadyCount, twoWorkers } from './support.ts';

/** FAULT_SEEDS=1-150 runs a longer series. */
const [first, last] = (process.env.FAULT_SEEDS ?? (process.env.LAB_FULL ? '1-5' : '1-2')).split('-').map(Number);
const SEEDS = Array.from({ length: last - first + 1 }, (_, index) => first + index);
const LIMITS = '--request-timeout 1s --timeout 20s';

/** Writes fail more often than reads, since there are far fewer of them. Returns what ends the faults. */
async function injectFaults(fleet: LiveFleet, seed: number) {
  const random = seeded(seed);
  let rate = 0.01 + 0.07 * random();
  await fleet.intercept({
    before: ({ isWrite }) =>
      random() < (isWrite ? 5 : 1) * rate ? FAULTS[Math.floor(random() * FAULTS.length)] : undefined,
  });
  return () => (rate = 0);
}

function expectOrderly({ code, text }, seed: number, command: string) {
  if (process.env.FAULT_SEEDS) console.log(`fault run: ${command} seed ${seed} exit ${code}`);
  expect([0, 1, 3, 4], text).toContain(code);
  expect(text).not.toContain('this is a bug');
}

describe('under seeded faults', () => {
  test.each(SEEDS)('repair deletes only the orphan, and exit 0 is true (seed %i)', async (seed) => {
    const fleet = await startFleet(seed % 2 ? 'v1beta1' : 'v1beta2');
    const [orphan, pooled, alive, holding] = await Promise.all(
      ['orphan', 'pooled', 'alive', 'holding'].map((name) => leaveOrphan(fleet, name)),
    );
    const claimed = await fleet.machine('claimed');
    await fleet.cloud.powerOff(claimed.instance);
    // With most of its Nodes silent, no Node of a cluster counts as dead.
    await Promise.all(
      ['well-0', 'well-1', 'well-2'].map((name) => fleet.machine(name, { node: { since: ago('1h') } })),
    );
    const spec = { clusterName: 'shop', template: templateOf('v1beta1'), providerIDList: [pooled.instance.providerId] };
    await fleet.management.create(
      capiObject(fleet.name as 'v1beta1', 'MachinePool', 'pool', { spec }, { namespace: fleet.namespace }),
    );
    await fleet.workload.apply(lease('kube-node-lease', alive.name, timestamp(Date.now()), 3600));
    await fleet.workload.create(attachment(`pv-${fleet.namespace}`, holding.name));
    const endFaults = await injectFaults(fleet, seed);

    // Without a name, the two Nodes that must stay would keep the exit code at 3.
    const result = await fleet.run(`repair ${seed % 3 ? `node/${orphan.name} ` : ''}--yes --stuck-after 0s ${LIMITS}`);
    expectOrderly(result, seed, 'repair');
    if (result.code === 0) {
      expect([seed % 3 > 0, await fleet.workload.get(orphan.node)], result.text).toEqual([true, undefined]);
    }
    endFaults();
    await expectExit(0, fleet.run(`repair node/${orphan.name} --yes --stuck-after 0s --ignore-not-found`));
    const left = (await fleet.workload.list('v1', 'Node')).map(({ metadata }) => metadata.name.split('.')[0]);
    expect(left.sort()).toEqual(['alive', 'claimed', 'cp-0', 'holding', 'pooled', 'well-0', 'well-1', 'well-2']);
  });

  test.each(SEEDS)('delete hurts nothing, and exit 0 is true (seed %i)', async (seed) => {
    const api = (['v1beta1', 'v1beta2', 'openshift', 'kubermatic', 'gardener'] as const)[seed % 5];
    const { fleet, doomed, spare } = await twoWorkers(api);
    await Promise.all([
      addApp(fleet, 'web', doomed, { replicas: 2, minAvailable: 1 }),
      addApp(fleet, 'db', doomed, { hasVolume: true }),
    ]);
    const lowest = await lowestReadyCount(fleet, 'web');
    const endFaults = await injectFaults(fleet, seed);

    const result = await fleet.run(`delete doomed --yes ${LIMITS}`);
    expectOrderly(result, seed, 'delete');
    if (result.code === 0) expect(await fleet.remainsOf(doomed), result.text).toEqual([]);
    const { metadata } = (await fleet.management.get(doomed.object)) ?? {};
    if (metadata && !metadata.deletionTimestamp) {
      expect(Object.keys(metadata.annotations ?? {}).join()).not.toContain('exclude-');
    }
    endFaults();
    await expectExit(0, fleet.run('delete doomed --yes --ignore-not-found'));
    expect([await fleet.remainsOf(doomed), fleet.cloud.casualties, lowest() >= 1], result.text).toEqual([[], [], true]);
    expect(await fleet.remainsOf(spare)).toContain('Node');
  });
});

test('a server that stalls for good ends the command at --timeout, even with no request timeout', async () => {
  const { fleet } = await twoWorkers();
  let hasWritten = false;
  await fleet.intercept({
    before({ isWrite }) {
      hasWritten ||= isWrite;
      return hasWritten ? 'stall' : undefined;
    },
  });
  const { report } = await expectExit(3, fleet.run('delete doomed --yes --request-timeout 0 --timeout 5s -o json'));
  expect(report).toMatchObject({
    stopped: 'timeout',
    results: [{ action: 'cordon', outcome: 'failed', reason: expect.stringContaining('may have been written') }],
  });
});

test('a lost reply to a write that went through is not written again', async () => {
  const fleet = await startFleet();
  await leaveOrphan(fleet);
  await fleet.intercept({ before: ({ isWrite }) => (isWrite ? 'lost-reply' : undefined) });
  const writes = await fleet.writesDuring(() => expectExit(0, fleet.run('repair --yes --stuck-after 0s')));
  expect(writes.map(({ verb }) => verb)).toEqual(['delete', 'create']);
});

test.each([3_600_000, -3_600_000])('a laptop clock that is off by %i ms changes no verdict', async (offsetMs) => {
  const fleet = await startFleet();
  const [alive, dead] = [await leaveOrphan(fleet, 'alive'), await leaveOrphan(fleet, 'dead')];
  await fleet.workload.apply(lease('kube-node-lease', alive.name, timestamp(Date.now()), 600));
  await fleet.machine('young', { stage: 'provisioning' });
  const preload = join(fleet.lab.directory, `clock${offsetMs}.cjs`);
  writeFileSync(
    preload,
    `const Real = Date; globalThis.Date = class extends Real { constructor(...a) { super(...(a.length ? a : [Real.now() + ${offsetMs}])); } static now() { return Real.now() + ${offsetMs}; } };`,
  );
  const env = { NODE_OPTIONS: `--require ${preload}` };
  await expectExit(0, fleet.run('doctor young', { env }));
  const { report } = await fleet.run('repair --yes --stuck-after 0s -o json', { env });
  expect(report.results.map(({ target }) => target.name)).toEqual([dead.name]);
});

test.each(['before the second look', 'after the second look'])(
  'a Node that is replaced under its name %s is not deleted',
  async (when) => {
    const fleet = await startFleet();
    const orphan = await leaveOrphan(fleet);
    let nodeLists = 0;
    await fleet.intercept({
      async before({ method, url }) {
        const isTime = when.startsWith('before')
          ? url.startsWith('/api/v1/nodes?') && ++nodeLists === 2
          : method === 'DELETE' && ++nodeLists === 1;
        if (!isTime) return;
        await fleet.workload.delete(orphan.node);
        await leaveOrphan(fleet);
      },
    });
    const running = await fleet.run('repair --yes --stuck-after 0s --max-disruptions 5 -o json');
    // The newcomer is an orphan in its own right, but only a later round, with its own plan, may judge so.
    expect(running.report.results[0]).toMatchObject({ outcome: 'skipped', target: { uid: orphan.node.metadata.uid } });
  },
);

describe('two operators at once', () => {
  test('delete one Machine, and both see it through', async () => {
    const { fleet, doomed } = await twoWorkers('v1beta2', { preTerminateHooks: { test: 'test' } });
    await addApp(fleet, 'db', doomed, { hasVolume: true });
    const both = [fleet.start('delete doomed --yes'), fleet.start('delete doomed --yes')];
    await expect.poll(() => both.map(({ output }) => output.stderr.includes('hook test'))).toEqual([true, true]);
    await fleet.management.annotate(doomed.object, { [`${CAPI.preTerminate}/test`]: null });
    await Promise.all(both.map(({ finished }) => expectExit(0, finished)));
    expect([await fleet.remainsOf(doomed), fleet.cloud.casualties]).toEqual([[], []]);
  });

  test('never take two of three control-plane Machines', async () => {
    const fleet = await startFleet('v1beta2');
    const members = [
      await fleet.machine('cp-1', { role: 'control-plane' }),
      await fleet.machine('cp-2', { role: 'control-plane' }),
    ];
    // Both pass their preflight before either writes.
    let [waiting, release] = [0, () => {}];
    const bothThere = new Promise<void>((resolve) => (release = resolve));
    await fleet.intercept({
      before: ({ isWrite }) => (isWrite ? (++waiting === 2 && release(), bothThere) : undefined),
    });
    const runs = await Promise.all(members.map(({ name }) => fleet.run(`delete ${name} --yes`)));
    const refused = runs.filter(({ code }) => code !== 0);
    for (const { code, text } of refused) {
      expect([code, text]).toEqual([3, expect.stringMatching(/quorum are at risk/)]);
    }
    const left = (await Promise.all(members.map(({ object }) => fleet.management.get(object)))).filter(Boolean);
    expect([waiting >= 2, left.length >= 1, left.length]).toEqual([true, true, refused.length]);
    expect(
      left.flatMap(({ metadata }) =>
        [metadata.deletionTimestamp ?? [], Object.keys(metadata.annotations ?? {})].flat(),
      ),
    ).toEqual([]);
  });
});

test('a reader that closes the pipe stops neither a deletion nor prints an error', async () => {
  const { fleet, doomed } = await twoWorkers();
  const { stdout, stderr } = await fleet.shell(
    'kubectl machine delete doomed --yes 2>&1 | head -1; echo "exit ${PIPESTATUS[0]}"; kubectl machine list -o yaml | head -c 1',
  );
  expect([stdout.split('\n')[1], stderr]).toEqual(['exit 0', '']);
  expect(await fleet.remainsOf(doomed)).toEqual([]);
});
