import { describe, expect, test } from 'vitest';
import { ATTACH_DETACH } from '../builders/builtin.ts';
import { capiObject, templateOf } from '../builders/cluster-api.ts';
import { CLUSTER_APIS, EVERY_API, expectExit, findingsOf, only, sampleOf, startFleet } from '../lab/fixture.ts';
import type { LiveFleet } from '../lab/live-fleet.ts';
import { REAL } from '../lab/real-controller.ts';
import {
  joinLate,
  leaveOrphan,
  loseInstance,
  loseWatch,
  prepareLostWatch,
  repeatDrain,
  runCcm,
  withoutAttachDetach,
} from '../lab/scenarios.ts';

const untilFound = (fleet: LiveFleet, finding: string) =>
  expect.poll(() => findingsOf(fleet), { timeout: 100_000, interval: 200 }).toContain(finding);

/** A dry run writes nothing, the repair is verified and leaves Events, and a second one writes nothing. */
async function expectRepaired(fleet: LiveFleet, actions: string[], { flags = '', exit = 0 } = {}) {
  const repair = `repair --stuck-after 0s -o json ${flags}`.trim();
  expect(await fleet.writesDuring(() => expectExit(3, fleet.run(`${repair} --dry-run`)))).toEqual([]);
  expect(await fleet.writesDuring(() => expectExit(2, fleet.run(repair)))).toEqual([]);

  let report;
  const writes = await fleet.writesDuring(
    async () => ({ report } = await expectExit(exit, fleet.run(`${repair} --yes`))),
  );
  expect(report.results.map(({ action, outcome, verified }) => [action, outcome, verified])).toEqual(
    actions.map((action) => [action, 'applied', true]),
  );
  const [events, changes] = [true, false].map((isEvent) =>
    writes.filter(({ resource, code }) => (resource === 'events') === isEvent && code < 300),
  );
  expect(events).toHaveLength(changes.length);
  for (const { verb, body, uri } of changes) {
    expect(verb === 'delete' ? body.preconditions : body.metadata).toMatchObject({
      uid: expect.any(String),
      resourceVersion: expect.any(String),
    });
    if (verb === 'patch') expect(uri).toContain('fieldManager=kubectl-machine');
  }
  expect(await fleet.writesDuring(() => expectExit(exit, fleet.run(`${repair} --yes --ignore-not-found`)))).toEqual([]);
}

describe('a lost watch', () => {
  test.each(only('v1beta1'))('is found and resynced (%s)', async (api) => {
    const fleet = await startFleet(api);
    const machine = await loseWatch(fleet);
    expect(await findingsOf(fleet)).toEqual(['lost-watch idle']);
    await expectRepaired(fleet, ['resync']);
    expect(await fleet.remainsOf(machine)).toEqual([]);
  });

  test.each(only('v1beta1'))(
    'takes a second resync when the bootstrap object is not watched either (%s)',
    async (api) => {
      const fleet = await startFleet(api);
      const machine = await loseWatch(fleet, 'idle', { bootstrap: {} });
      await expectExit(0, fleet.run('repair --stuck-after 0s --yes'));
      expect(await fleet.remainsOf(machine)).toEqual([]);
    },
  );

  test.each(only('v1beta1'))('resync reports that the controller looked (%s)', async (api) => {
    const fleet = await startFleet(api);
    await loseWatch(fleet);
    const { report } = await expectExit(0, fleet.run('resync idle --yes -o json'));
    expect(report.results).toMatchObject([{ action: 'resync', outcome: 'applied', verified: true }]);
  });

  test.each(only('v1beta2'))('is not blamed while a current controller waits for the instance (%s)', async (api) => {
    const fleet = await startFleet(api);
    const { machine, release } = await prepareLostWatch(fleet);
    expect(await findingsOf(fleet)).toEqual(['infrastructure-stuck idle']);
    await release();
    await expect.poll(() => fleet.remainsOf(machine)).toEqual([]);
    expect(await findingsOf(fleet)).toEqual([]);
  });
});

describe('a Node that registers late', () => {
  test.each(only('v1beta1'))('is kept while its instance lives, and deleted once it is an orphan (%s)', async (api) => {
    const fleet = await startFleet(api);
    const { machine, release } = await joinLate(fleet);
    expect(await findingsOf(fleet)).toContain('late-node late');
    expect(await fleet.writesDuring(() => fleet.run('repair --stuck-after 0s --yes'))).toEqual([]);

    await release();
    await expect
      .poll(async () => (await fleet.run('orphans --stuck-after 0s')).stdout)
      .toMatch(/orphan-node[^]*Repair \(disruptive\)/);
    await expectRepaired(fleet, ['delete-node']);
    expect(await fleet.remainsOf(machine)).toEqual([]);
  });

  test.each(only('v1beta2'))('is left to a current controller, which deletes it (%s)', async (api) => {
    const fleet = await startFleet(api);
    const { machine, release } = await joinLate(fleet);
    const writes = await fleet.writesDuring(async () => {
      const running = fleet.start('delete late --yes');
      await expect.poll(() => running.output.stderr, { timeout: 60_000 }).toContain('waiting for the controller');
      await release();
      await expectExit(0, running.finished);
    });
    expect([await fleet.remainsOf(machine), writes.filter(({ verb }) => verb === 'delete')]).toEqual([[], []]);
  });
});

test.each(CLUSTER_APIS)(
  'a repeated drain is ended without the workload API (%s)',
  async (api) => {
    const fleet = await startFleet(api);
    const machine = await repeatDrain(fleet);
    await untilFound(fleet, 'drain-repeated redrain');
    expect(await findingsOf(fleet)).toEqual(['cluster-unreachable shop', 'drain-repeated redrain']);
    await expectRepaired(fleet, ['mark-drained'], { exit: 3 });
    await expect.poll(() => fleet.remainsOf(machine)).toEqual(['Node']);
  },
  200_000,
);

describe.skipIf(only('kubermatic').length === 0)('the handoff to a cloud controller manager', () => {
  test.each(only('kubermatic'))('is waited out (%s)', async (api) => {
    const fleet = await startFleet(api);
    await runCcm(fleet, false);
    const machine = await loseInstance(fleet, { external: true });
    expect(await findingsOf(fleet)).toEqual([
      'ccm-down cloud-controller-manager',
      'ccm-handoff lost',
      'node-not-ready lost',
    ]);
    const { report } = await expectExit(3, fleet.run('handoff -o json'));
    expect(report.handoffs).toMatchObject([{ ccm: 'down', nodes: [{ machine: 'lost', turn: 'ccm' }] }]);
    expect(await fleet.writesDuring(() => fleet.run('repair --stuck-after 0s --yes'))).toEqual([]);
    await expectExit(3, fleet.run('handoff --wait --timeout 1s'));

    const waiting = fleet.start('handoff lost --wait');
    await expect.poll(() => waiting.output.stderr).toContain('waits for the cloud controller manager');
    await runCcm(fleet, true);
    await expectExit(0, waiting.finished);
    await expect.poll(() => findingsOf(fleet)).toEqual([]);
    expect((await fleet.workload.get(machine.node)).status.addresses).toContainEqual({
      type: 'InternalIP',
      address: machine.instance.ip,
    });
  });

  test.each(only('kubermatic'))(
    "leaves a stale Node when it is skipped, which goes only on the operator's word (%s)",
    async (api) => {
      const fleet = await startFleet(api);
      const machine = await loseInstance(fleet, { external: false });
      await untilFound(fleet, 'stale-node lost');
      expect(await fleet.writesDuring(() => fleet.run('repair --stuck-after 0s --yes --allow delete-node'))).toEqual(
        [],
      );

      const { report } = await fleet.run('doctor lost --stuck-after 0s -o json');
      await fleet.shell(`${report.findings[0].actions[0].command} --yes`);
      expect(await fleet.workload.get(machine.node)).toBeUndefined();
      await fleet.cloud.register(machine.instance, fleet.api.provenance(machine.object));
      expect(await findingsOf(fleet)).toEqual([]);
    },
  );
});

test.each(CLUSTER_APIS.slice(0, 1))(
  'a Node without the attach/detach annotation gets it, and its volume attaches (%s)',
  async (api) => {
    const fleet = await startFleet(api);
    const { machine, app } = await withoutAttachDetach(fleet);
    expect((await fleet.run('doctor --stuck-after 0s')).stdout).toMatch(
      /attach-detach-unmanaged\s+APP DOWN: fleet-\d+\/queue \(0 of 1 ready\)/,
    );
    await expectRepaired(fleet, ['enable-attach-detach']);
    expect((await fleet.workload.get(machine.node)).metadata.annotations[ATTACH_DETACH]).toBe('true');
    // The controller gets to a waiting pod at its next update, or within three minutes.
    await expect
      .poll(
        async () =>
          (await fleet.workload.annotate((await app.pods())[0], { touched: String(Date.now()) })).status.phase,
        { interval: 300 },
      )
      .toBe('Running');
  },
);

test.each(sampleOf(EVERY_API))('an orphan is deleted, and healthy look-alikes are left alone (%s)', async (api) => {
  const fleet = await startFleet(api);
  const orphan = await leaveOrphan(fleet);
  await fleet.machine('young', { stage: 'provisioning' });
  await fleet.cloud.register({ nodeName: 'by-hand', providerId: '', ip: '10.250.0.1' });
  if (fleet.api.dialect === 'cluster-api' && !fleet.isReal) {
    const pooled = await leaveOrphan(fleet, 'pooled');
    const spec = {
      clusterName: 'shop',
      template: templateOf(api as 'v1beta1'),
      providerIDList: [pooled.instance.providerId],
    };
    await fleet.management.create(
      capiObject(api as 'v1beta1', 'MachinePool', 'pool', { spec }, { namespace: fleet.namespace }),
    );
  }
  await expectExit(0, fleet.run('doctor'));
  const writes = await fleet.writesDuring(() => expectExit(0, fleet.run('orphans --delete --yes --stuck-after 0s')));
  expect(writes.map(({ verb, resource, name }) => (resource === 'events' ? 'event' : `${verb} ${name}`))).toEqual([
    `delete ${orphan.name}`,
    'event',
  ]);
  expect(await fleet.writesDuring(() => fleet.run('repair --yes --stuck-after 0s'))).toEqual([]);
});

// A real controller serves the whole lab, and cannot be left out of one fleet.
test.skipIf(REAL)('a write that the controller ignores is reported so', async () => {
  const fleet = await startFleet('v1beta2', { controller: false });
  const machine = await fleet.machine('ignored');
  await fleet.management.delete(machine.object);
  const { report } = await expectExit(3, fleet.run('repair --stuck-after 0s --yes --timeout 4s -o json'));
  expect(report.results).toMatchObject([{ action: 'resync', outcome: 'applied', verified: false }]);
  expect(await fleet.writesDuring(() => expectExit(3, fleet.run('repair --stuck-after 0s --yes')))).toEqual([]);
});
