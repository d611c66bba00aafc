import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { parse } from 'yaml';
import { lease } from '../builders/builtin.ts';
import { object, timestamp } from '../builders/object.ts';
import { expectExit, startFleet } from '../lab/fixture.ts';
import { projectRoot } from '../lab/global-setup.ts';
import { startProgram } from '../lab/plugin.ts';
import { leaveOrphan } from '../lab/scenarios.ts';
import { twoWorkers } from './support.ts';

test('a silence on a Node keeps watch from repairing it, until it is lifted', async () => {
  const fleet = await startFleet();
  const { node } = await leaveOrphan(fleet);
  const nodeName = node.metadata.name;
  const terms = `node/${nodeName} --check orphan-node --for 1h --reason evidence`;
  expect(await fleet.writesDuring(() => expectExit(0, fleet.run(`silence ${terms} --dry-run`)))).toEqual([]);
  const { report } = await expectExit(0, fleet.run(`silence ${terms} --yes --stuck-after 0s -o json`));
  expect(report.results).toMatchObject([{ action: 'silence', outcome: 'applied', verified: true }]);
  expect(report.findings).toMatchObject([
    { check: 'orphan-node', silenced: { reason: 'evidence', user: expect.any(String) } },
  ]);

  const watch = fleet.start('watch --stuck-after 0s --repair --allow delete-node');
  const results = () => watch.events().flatMap(({ result }) => result ?? []);
  await expect.poll(results).toMatchObject([{ outcome: 'skipped', reason: expect.stringContaining('silenced') }]);
  expect(await fleet.workload.get(node)).toBeDefined();
  await fleet.run(`silence node/${nodeName} --lift --yes`);
  await expect.poll(() => fleet.workload.get(node)).toBeUndefined();
});

test("a Node's name silences its Machine, undo leaves that alone, and history lists it once", async () => {
  const { fleet, doomed } = await twoWorkers();
  await expectExit(0, fleet.run(`silence node/${doomed.nodeName} --for 1h --reason firmware --yes`));
  await expectExit(0, fleet.run('drain doomed --yes'));
  await expectExit(0, fleet.run('undo doomed --yes'));
  const { metadata } = await fleet.management.get(doomed.object);
  expect(Object.keys(metadata.annotations).filter((key) => key.startsWith('kubectl-machine/'))).toEqual([
    `kubectl-machine/silence.all.${metadata.uid.slice(0, 8)}`,
  ]);
  expect(metadata.managedFields.map(({ manager }) => manager)).toContain('kubectl-machine-silence');
  const { history } = (await fleet.run('history doomed -o json')).report;
  expect(history.filter(({ action }) => action === 'silence')).toMatchObject([
    { machine: 'doomed', description: expect.stringContaining('"firmware"') },
  ]);
});

test("a controller's Lease takes a silence, which can be lifted after the controller is back", async () => {
  const fleet = await startFleet('v1beta1', { controller: false });
  const [namespace, name] = fleet.api.controller.lease;
  await fleet.management.apply(object('v1', 'Namespace', namespace));
  const stale = await fleet.management.apply(lease(namespace, name, timestamp(Date.now() - 3_600_000)));
  onTestFinished(() => fleet.management.delete(stale).then(() => {}));
  await expectExit(3, fleet.run('doctor'));
  await expectExit(0, fleet.run(`silence lease/${name} --for 1h --reason moving --yes`));
  await expectExit(0, fleet.run('doctor'));
  await fleet.management.patch(stale, { spec: { leaseDurationSeconds: 86_400 } });
  const { report } = await expectExit(0, fleet.run(`silence lease/${name} --lift --yes -o json`));
  expect(report.results).toMatchObject([{ action: 'lift-silence', verified: true }]);
});

test('a silence needs a reason, an end, and an object that can hold it', async () => {
  const fleet = await startFleet('kubermatic');
  const refusals: [string, number, string][] = [
    ['cp-0 --for 1h', 2, 'needs a reason'],
    ['cp-0 --reason x', 2, 'needs an end'],
    ['cp-0 --reason x --for 721h', 2, 'at most 720h'],
    [`cluster/${fleet.api.clusterName(fleet.namespace)} --reason x --for 1h`, 1, 'no Cluster object'],
    ['instance/i-1 --reason x --for 1h', 1, 'no Kubernetes object'],
  ];
  for (const [args, code, words] of refusals) {
    expect((await expectExit(code, fleet.run(`silence ${args} --yes`))).stderr).toContain(words);
  }
});

test("each of k9s's keys runs its command on the selected object", async () => {
  const { fleet, doomed } = await twoWorkers('v1beta2');
  const { plugins } = parse(readFileSync(join(projectRoot, 'deploy', 'k9s-plugins.yaml'), 'utf8'));
  const context = (await fleet.shell('kubectl config current-context')).stdout.trim();
  const press = async (name: string, selected: object) => {
    const values = { CONTEXT: context, KUBECONFIG: fleet.kubeconfig, ...selected };
    // k9s replaces the variables that it knows in every argument, whatever their case.
    const args = plugins[name].args.map((arg) =>
      arg.replace(/\$(\w+)/g, (all, key) => values[key.toUpperCase()] ?? all),
    );
    const env = { ...fleet.env, KUBECONFIG: undefined };
    return (await expectExit(0, startProgram(plugins[name].command, args, { env }).finished)).text;
  };
  const machine = {
    RESOURCE_NAME: 'machines',
    RESOURCE_GROUP: 'cluster.x-k8s.io',
    NAME: 'doomed',
    NAMESPACE: fleet.namespace,
  };
  const node = { RESOURCE_NAME: 'nodes', RESOURCE_GROUP: '', NAME: doomed.nodeName, NAMESPACE: '-' };
  expect(await press('machine-doctor', machine)).toMatch(/doomed[^]*No problems found[^]*Press Enter/);
  expect(await press('machine-drain', node)).toMatch(/Cordon Node doomed[^]*no terminal to confirm on/);
  expect(await press('machine-undo', machine)).toContain('Nothing');
});
