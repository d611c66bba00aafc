import { expect, test } from 'vitest';
import { CONTAINERS, deployment } from '../builders/builtin.ts';
import { addApp } from '../lab/apps.ts';
import { expectExit, startFleet } from '../lab/fixture.ts';
import { REAL } from '../lab/real-controller.ts';
import { startInTerminal } from '../lab/terminal.ts';
import { until } from '../lab/wait.ts';
import { lowestReadyCount, twoWorkers } from './support.ts';

/** What is shown is what runs. */

const dangerous = ({ results }) => results.filter(({ risk }) => risk === 'dangerous');

test('the dry run lists each dangerous write that the run makes, with what is at stake', async () => {
  const { fleet, doomed } = await twoWorkers();
  await addApp(fleet, 'db', doomed, { hasVolume: true });
  await fleet.cloud.powerOff(doomed.instance);
  await fleet.machine('hooked', { preTerminateHooks: { backup: 'velero' } });
  for (const [command, action] of [
    ['delete hooked --allow remove-hook=backup', 'remove-hook'],
    ['drain doomed --allow out-of-service', 'out-of-service'],
  ]) {
    const { report: plan } = await expectExit(0, fleet.run(`${command} --dry-run -o json`));
    expect(dangerous(plan)).toMatchObject([{ action, outcome: 'planned', canLose: expect.any(String) }]);
    expect((await fleet.run(`${command} --dry-run`)).text.replace(/\s+/g, ' ')).toContain(dangerous(plan)[0].canLose);
  }
  const { report } = await expectExit(0, fleet.run('delete hooked --allow remove-hook=backup --yes -o json'));
  expect(dangerous(report)).toMatchObject([{ action: 'remove-hook', outcome: 'applied' }]);
});

test('a bare --allow delete-pod reaches only the pod whose budget cannot recover', async () => {
  const { fleet, doomed } = await twoWorkers();
  const [ledger] = await Promise.all([
    addApp(fleet, 'ledger', doomed, { minAvailable: 1 }),
    addApp(fleet, 'web', doomed, { replicas: 3, minAvailable: 2 }),
  ]);
  const [[blocked], lowest] = [await ledger.pods(), await lowestReadyCount(fleet, 'web')];
  const { report } = await expectExit(0, fleet.run('drain doomed --allow delete-pod --yes -o json'));
  expect([dangerous(report).map(({ target }) => target.name), lowest()]).toEqual([[blocked.metadata.name], 2]);
});

test('a batch does not empty a pool whose pods have nowhere to go', async () => {
  const fleet = await startFleet();
  const workers = [];
  for (const index of [0, 1, 2, 3]) workers.push(await fleet.machine(`w-${index}`, { labels: { pool: 'a' } }));
  const containers = [{ ...CONTAINERS[0], resources: { requests: { cpu: '3' } } }];
  // A pod can outlive the test, and must not land on a later fleet's Node.
  const podSpec = { containers, nodeSelector: { fleet: fleet.namespace } };
  const { status, ...app } = deployment('web', { namespace: fleet.namespace, replicas: 4, podSpec });
  await fleet.workload.create(app);
  await until('the pods', async () => (await fleet.workload.get(app)).status.readyReplicas === 4);
  const lowest = await lowestReadyCount(fleet, 'web');

  const { stdout } = await expectExit(3, fleet.run('delete -l pool=a --parallel 2 --yes'));
  const left = (await Promise.all(workers.map((one) => fleet.remainsOf(one)))).filter(({ length }) => length > 0);
  expect([left.length, lowest()]).toEqual([4, 4]);
  expect(stdout).toContain('--no-wait-for-apps');
});

test('two of three control-plane members are refused as a whole, before either goes', async () => {
  const fleet = await startFleet();
  await Promise.all(['cp-1', 'cp-2'].map((name) => fleet.machine(name, { role: 'control-plane' })));
  const writes = await fleet.writesDuring(async () => {
    for (const flag of ['--dry-run', '--yes']) {
      const { report } = await expectExit(3, fleet.run(`delete cp-0 cp-1 ${flag} -o json`));
      expect(report.preflights.map(({ passed }) => passed)).toEqual([true, false]);
    }
  });
  expect(writes).toEqual([]);
});

test.skipIf(REAL)('a Machine that takes the name between the prompt and the answer is left alone', async () => {
  const { fleet, doomed } = await twoWorkers();
  const screen = fleet.own(startInTerminal('kubectl machine delete doomed', fleet.env, { cols: 200, rows: 60 }));
  await screen.shows(/\[y\/N\]/);
  await fleet.management.delete(doomed.object);
  await until('the Machine to go', async () => (await fleet.remainsOf(doomed)).length === 0);
  const namesake = await fleet.machine('doomed');
  screen.type('y\r');
  await screen.shows(/deleted and created again/);
  expect([await screen.exitCode, await fleet.remainsOf(namesake)]).toEqual([
    3,
    ['Machine', 'LabMachine', 'Node', 'instance'],
  ]);
});

test.skipIf(REAL)("repair's drain cordons a Node that the controller has left open", async () => {
  const fleet = await startFleet('v1beta2', { controller: false });
  await fleet.machine('spare');
  const machine = await fleet.machine('doomed');
  const web = await addApp(fleet, 'web', machine);
  await fleet.management.delete(machine.object);
  const [{ status }] = fleet.api.machine('doomed', {
    ...machine.instance,
    namespace: fleet.namespace,
    stage: 'running',
    deleting: 'drain',
    since: '2020-01-01T00:00:00Z',
  });
  await fleet.management.patchStatus(machine.object, status);

  const { report } = await fleet.run('repair doomed --only drain-blocked --stuck-after 0s --yes --timeout 60s -o json');
  expect(report.results.filter(({ outcome }) => outcome === 'applied').map(({ action }) => action)).toEqual(
    expect.arrayContaining(['cordon', 'evict', 'drain']),
  );
  expect((await web.pods()).map(({ spec }) => spec.nodeName)).not.toContain(machine.nodeName);
});

test('an eviction counts as verified only once its pod is gone', async () => {
  const { fleet, doomed } = await twoWorkers();
  const [[held], [free]] = await Promise.all(
    ['held', 'free'].map(async (name) => (await addApp(fleet, name, doomed)).pods()),
  );
  await fleet.workload.patch(held, { metadata: { finalizers: ['example.com/hold'] } });
  const running = fleet.start('drain doomed --yes -o json');
  await expect.poll(() => running.output.stderr, { timeout: 60_000 }).toContain('1 pod left');
  const { report } = await running.kill('SIGINT');
  const evictions = report.results.filter(({ action }) => action === 'evict');
  expect(Object.fromEntries(evictions.map(({ target, verified }) => [target.name, verified]))).toEqual({
    [held.metadata.name]: false,
    [free.metadata.name]: true,
  });
});
