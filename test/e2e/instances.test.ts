import { mkdtempSync, readFileSync, renameSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { expect, test } from 'vitest';
import { CONTAINERS, CSI_DRIVER, lease } from '../builders/builtin.ts';
import { condition, namespaced, timestamp } from '../builders/object.ts';
import { addVolume } from '../lab/apps.ts';
import { expectExit, startFleet } from '../lab/fixture.ts';
import type { LiveFleet, LiveMachine } from '../lab/live-fleet.ts';

/** An `--instance-command` that reports the lab's instances. `next` is what it says from its second call on. */
function instanceCommand({ lab, cloud }: LiveFleet) {
  const directory = mkdtempSync(join(lab.directory, 'cloud-'));
  const path = join(directory, 'ask');
  writeFileSync(path, '#!/bin/sh\ncd "${0%/*}"; echo >> calls; cat now; cp next now\n', { mode: 0o755 });
  writeFileSync(join(directory, 'calls'), '');
  const save = (file: string, stateOf: (providerId: string) => string) => {
    writeFileSync(
      join(directory, 'partial'),
      JSON.stringify(Object.fromEntries([...cloud.instances.keys()].map((id) => [id, stateOf(id)]))),
    );
    renameSync(join(directory, 'partial'), join(directory, file));
  };
  return {
    flag: `--instance-command ${path}`,
    calls: () => readFileSync(join(directory, 'calls'), 'utf8').length,
    says({ instance }: LiveMachine, state: string, { others = 'running', next = state } = {}) {
      save('now', (id) => (id === instance.providerId ? state : others));
      save('next', (id) => (id === instance.providerId ? next : others));
    },
  };
}

async function powerOn({ workload, cloud }: LiveFleet, { instance, node }: LiveMachine) {
  const now = timestamp(Date.now());
  instance.running = true;
  await workload.apply(lease('kube-node-lease', instance.nodeName, now, 3600));
  await workload.patchStatus(node, { conditions: [condition('Ready', true, { since: now })], volumesInUse: null });
  cloud.changed();
}

const offersIn = ({ findings, waits }) =>
  [...findings, ...waits].flatMap(({ instance, actions }) =>
    actions.map(({ action, risk }) => `${instance?.state} ${action} ${risk}`),
  );

test("one repair moves a dead host's StatefulSet and its volume, and another takes the taint off when it returns", async () => {
  const fleet = await startFleet();
  const { workload, namespace, cloud } = fleet;
  const host = await fleet.machine('host');
  const claimName = `data-${namespace}`;
  await addVolume(fleet, claimName);
  const labels = { app: 'db' };
  const containers = [{ ...CONTAINERS[0], volumeMounts: [{ name: 'data', mountPath: '/data' }] }];
  const spec = {
    nodeSelector: { fleet: namespace },
    containers,
    volumes: [{ name: 'data', persistentVolumeClaim: { claimName } }],
  };
  const set = { selector: { matchLabels: labels }, template: { metadata: { labels }, spec } };
  await workload.create(namespaced('apps/v1', 'StatefulSet', 'db', { spec: set }, { namespace }));
  const placement = async () => {
    const pod = await workload.get(namespaced('v1', 'Pod', 'db-0', {}, { namespace }));
    const attachments = await workload.list('storage.k8s.io/v1', 'VolumeAttachment');
    return [pod?.status.phase, pod?.spec.nodeName, ...attachments.map(({ spec }) => spec.nodeName)];
  };
  await expect.poll(placement, { timeout: 120_000 }).toEqual(['Running', host.nodeName, host.nodeName]);
  // A dead kubelet never reports the volume unmounted, so only the taint can free it.
  await workload.patchStatus(host.node, { volumesInUse: [`kubernetes.io/csi/${CSI_DRIVER}^${claimName}`] });
  const spare = await fleet.machine('spare');
  await cloud.powerOff(host.instance);
  const program = instanceCommand(fleet);
  const repair = async (names = '') =>
    (await fleet.run(`repair ${names}--yes -o json --stuck-after 0s ${program.flag}`)).report;

  const writes = await fleet.writesDuring(async () => {
    program.says(host, 'running');
    expect(offersIn(await repair())).toEqual(['running out-of-service dangerous']);
    // It is started between the plan and the write.
    program.says(host, 'off', { next: 'running' });
    expect(offersIn(await repair())).toEqual(['running out-of-service dangerous']);
  });
  expect(writes).toEqual([]);

  program.says(host, 'off');
  expect((await repair('host ')).results).toMatchObject([
    { action: 'out-of-service', risk: 'disruptive', outcome: 'applied', verified: true },
  ]);
  await expect.poll(placement, { timeout: 90_000 }).toEqual(['Running', spare.nodeName, spare.nodeName]);

  await powerOn(fleet, host);
  const { report } = await expectExit(0, fleet.run('repair --yes -o json'));
  expect(report.results).toMatchObject([{ action: 'return-to-service', outcome: 'applied', verified: true }]);
  const returned = await workload.get(host.node);
  expect(JSON.stringify([returned.spec, returned.metadata.annotations])).not.toMatch(/out-of-service|tainted/);
}, 240_000);

/** Its Machine vanishes without a trace, as in a restore of the management cluster. */
async function forgetMachine(fleet: LiveFleet, name: string) {
  const machine = await fleet.machine(name);
  for (const object of [machine.object, ...machine.dependents]) {
    await fleet.management.patch(object, { metadata: { finalizers: null } });
    await fleet.management.delete(object);
  }
  return machine;
}

test('an orphan Node follows its instance, in a snapshot and in watch too, and no program runs unasked', async () => {
  const fleet = await startFleet(undefined, { controller: false });
  const orphan = await forgetMachine(fleet, 'orphan');
  await fleet.cloud.powerOff(orphan.instance);
  const program = instanceCommand(fleet);
  const look = async (flags: string) => (await fleet.run(`orphans -o json --stuck-after 0s ${flags}`)).report;

  program.says(orphan, 'gone', { others: 'gone' });
  expect(offersIn(await look(program.flag))).toEqual(['unknown delete-node dangerous']);

  program.says(orphan, 'running');
  const snapshot = join(fleet.lab.directory, `${fleet.namespace}.tar.gz`);
  await expectExit(0, fleet.run(`snapshot ${snapshot} ${program.flag}`));
  const calls = program.calls();
  expect(offersIn(await look(`--from ${snapshot}`))).toEqual(['running delete-node dangerous']);
  expect(program.calls()).toBe(calls);

  program.says(orphan, 'gone');
  const asked = await look(`--from ${snapshot} ${program.flag}`);
  expect(offersIn(asked)).toEqual(['gone delete-node disruptive']);
  expect(asked.findings[0].actions[0].command).toContain(program.flag);

  const watch = fleet.start(`watch --repair --allow delete-node --stuck-after 0s ${program.flag}`);
  await expect.poll(() => fleet.workload.get(orphan.node)).toBeUndefined();
  expect(watch.events()[0]).toMatchObject({ type: 'opened', finding: { instance: { state: 'gone' } } });
});

test('when every kubelet is cut off, and as they come back, watch deletes no Node that has lost its Machine', async () => {
  const fleet = await startFleet(undefined, { controller: false });
  const kept = [await fleet.machine('a'), await fleet.machine('b')];
  const lost = [await forgetMachine(fleet, 'x'), await forgetMachine(fleet, 'y')];
  const watch = fleet.start('watch --repair --allow delete-node --stuck-after 0s');
  const seen = (check: string, type = 'opened') =>
    watch.events().filter((event) => event.type === type && event.finding.check === check);
  const stakes = async () =>
    (await fleet.run('orphans -o json --stuck-after 0s')).report.findings.map(({ actions }) => actions[0].canLose);
  await expect.poll(() => seen('orphan-node')).toHaveLength(2);

  // All Leases stop at once. The node controller then marks one Node after another, the two without a Machine first.
  for (const { nodeName } of [...kept, ...lost]) {
    await fleet.workload.apply(lease('kube-node-lease', nodeName, timestamp(Date.now()), 1));
  }
  // The API server records when a Lease was written, so it cannot be backdated. Its clock is read to the second.
  await sleep(3000);
  for (const { instance } of lost) await fleet.cloud.powerOff(instance);
  expect(await stakes()).toEqual(Array(2).fill(expect.stringContaining('are silent too')));
  for (const { node } of kept) {
    await fleet.workload.patchStatus(node, {
      conditions: [condition('Ready', 'Unknown', { since: timestamp(Date.now()) })],
    });
  }
  await expect.poll(() => seen('node-not-ready')).toHaveLength(2);

  // Conditions are stamped in whole seconds.
  await sleep(1000);
  for (const machine of kept) await powerOn(fleet, machine);
  await expect.poll(() => seen('node-not-ready', 'resolved')).toHaveLength(2);
  expect(await stakes()).toEqual(Array(2).fill(expect.stringContaining('may still follow')));

  await expectExit(0, watch.kill('SIGTERM'));
  expect(watch.events().filter(({ result }) => result?.outcome === 'applied')).toEqual([]);
  for (const { node } of lost) expect(await fleet.workload.get(node)).toBeDefined();
});
