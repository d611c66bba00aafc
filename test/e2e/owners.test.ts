import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { parse } from 'yaml';
import { merge, namespaced, object } from '../builders/object.ts';
import { expectExit, startFleet } from '../lab/fixture.ts';
import { projectRoot } from '../lab/global-setup.ts';

const RBAC = 'rbac.authorization.k8s.io';

test("an owner's stall is timed, drawn and waited for, and a role that lacks owners still passes", async () => {
  const fleet = await startFleet('kubermatic', { controller: false });
  const { management, namespace } = fleet;
  const fields = { spec: { replicas: 1 }, status: { replicas: 1, readyReplicas: 1 } };
  const set = await management.create(
    namespaced('cluster.k8s.io/v1alpha1', 'MachineSet', 'pool', fields, { namespace }),
  );
  await fleet.machine('a', { owner: set });
  const scale = (replicas: number) => management.update(set, (latest) => merge(latest, { spec: { replicas } }));

  const watch = fleet.start('watch --stuck-after 2s');
  await expect.poll(() => watch.output.stderr).toContain('watching');
  await management.update(await scale(2), (latest) => merge(latest, { status: { observedGeneration: 1 } }), '/status');
  await expect.poll(() => watch.events().map(({ finding }) => finding?.check)).toContain('scaling-stalled');
  await watch.kill('SIGTERM');

  const { report } = await expectExit(3, fleet.run('doctor ms/pool --stuck-after 0s -o json'));
  expect(report.trees).toMatchObject([{ state: 'cause', size: '1 of 2 ready', healthy: 1 }]);

  const role = parse(readFileSync(join(projectRoot, 'deploy', 'base', 'role.yaml'), 'utf8'));
  const rules = role.rules.map((rule) => ({
    ...rule,
    resources: rule.resources.filter((name) => !/^machine(set|deployment)s$/.test(name)),
  }));
  const binding = {
    roleRef: { apiGroup: RBAC, kind: 'ClusterRole', name: namespace },
    subjects: [{ kind: 'User', name: namespace }],
  };
  await management.create(object(`${RBAC}/v1`, 'ClusterRole', namespace, { rules }));
  await management.create(object(`${RBAC}/v1`, 'ClusterRoleBinding', namespace, binding));
  const narrow = () => fleet.run(`doctor --as ${namespace} --stuck-after 0s`);
  await expect
    .poll(narrow)
    .toMatchObject({ code: 0, text: expect.stringMatching(/Not checked: machinedeployments.*machinesets/s) });

  const waiting = fleet.start('doctor machineset/pool --wait');
  await expect.poll(() => waiting.output.stderr + waiting.output.stdout).toContain('workers 1 of 2 ready');
  await management.update(
    await scale(1),
    (latest) => merge(latest, { status: { observedGeneration: latest.metadata.generation } }),
    '/status',
  );
  await expectExit(0, waiting.finished);

  const misspelled = await fleet.run(`doctor --preflight -n ${namespace}x`);
  expect([misspelled.code === 0, misspelled.stderr]).toEqual([
    false,
    expect.stringMatching(/no namespace.*Did you mean/is),
  ]);
});

test("a third party's finalizer is taken off a named owner, which is then seen to go", async () => {
  const fleet = await startFleet('kubermatic', { controller: false });
  const { management, namespace } = fleet;
  const finalizers = ['example.com/inventory'];
  const fields = { spec: { replicas: 0 } };
  const set = await management.create(
    namespaced('cluster.k8s.io/v1alpha1', 'MachineSet', 'old', fields, { namespace, finalizers }),
  );
  await fleet.machine('a');
  await management.delete(set);

  const { report } = await expectExit(3, fleet.run('doctor ms/old --stuck-after 0s -o json'));
  const repaired = await expectExit(0, fleet.shell(`${report.findings[0].actions[0].command} --yes -o json`));
  expect(repaired.report.results).toMatchObject([{ action: 'remove-finalizer', outcome: 'applied', verified: true }]);
  expect(await management.get(set)).toBeUndefined();
});
