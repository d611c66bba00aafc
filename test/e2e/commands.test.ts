import { readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { parse } from 'yaml';
import { CHECK_NAMES } from '../../src/model/finding.ts';
import { CONTAINERS } from '../builders/builtin.ts';
import { object } from '../builders/object.ts';
import { addApp } from '../lab/apps.ts';
import { EVERY_API, expectExit, sampleOf, startFleet } from '../lab/fixture.ts';
import { writeKubeconfig } from '../lab/kubeconfig.ts';
import { LiveFleet } from '../lab/live-fleet.ts';
import { startProgram } from '../lab/plugin.ts';
import { restrictTo } from '../lab/roles.ts';
import { leaveOrphan, loseWatch, withoutAttachDetach } from '../lab/scenarios.ts';
import { recipe, twoWorkers } from './support.ts';

test('bad input gets a short message, the right exit code and no stack', async () => {
  const fleet = await startFleet();
  await fleet.machine('worker-1');
  const { directory } = fleet.lab;
  const withServer = (changes: object) => `--kubeconfig ${writeKubeconfig(directory, { ...fleet.server, ...changes })}`;
  const broken = join(directory, 'broken.yaml');
  writeFileSync(broken, 'users:\n- user: {token: "s3cret\n');
  await fleet.gate.stop();
  const cases: [string, number, RegExp, object?][] = [
    ['doctor', 1, /no kubeconfig at .*nowhere.\nSet KUBECONFIG/, { KUBECONFIG: join(directory, 'nowhere') }],
    [`doctor --kubeconfig ${broken}`, 1, /^(?![^]*s3cret).*broken.yaml is not valid YAML at line \d/],
    ['doctor --context prod', 1, /no context "prod".\nIts contexts: lab/],
    [`doctor ${withServer({ url: fleet.gate.url })}`, 1, /Cannot read https:.*connection refused/],
    [`repair --yes ${withServer({ token: 'expired' })}`, 1, /rejected.*\nLog in again/],
    ['doctor --dialect openshift', 1, /no Machine API .*machine.openshift.io/],
    ['doctor wroker-1', 1, /No Machine or Node "wroker-1".*\nDid you mean worker-1\?/],
    ['delete worker-1 -n default --yes', 1, /There is one in namespace fleet-\d+/],
    ['doctor --cluster-name shpo', 1, /Did you mean shop\?/],
    ['doctor --cluster-name other/shop', 1, /No cluster "other\/shop"/],
    ['doctor --from nowhere', 1, /Cannot read nowhere: no such file/],
    ['docter', 2, /Did you mean doctor\?/],
    ['doctor --stuck-afer 1m', 2, /Did you mean --stuck-after\?/],
    ['doctor --stuck-after 10', 2, /^error: --stuck-after: "10" is not a duration.\nWrite it/],
    ['doctor -o xml', 2, /one of: wide, json/],
    ['doctor -l a===b', 2, /not a label selector/],
    ['doctor a/b/c', 2, /is not a name/],
    ['repair --only lost-wach', 2, /Did you mean lost-watch\?/],
    ['repair worker-1 --allow delete-pod=', 2, /names nothing/],
    ['repair --from examples', 2, /--dry-run/],
    ['history --from examples', 2, /needs a live cluster/],
    ['delete --yes', 2, /Name the Machines/],
    ['delete worker-1 --yes --context=', 2, /empty value|expects a value/],
    ['workload shop get nodes', 2, /go after --/],
    ['explain nonsense', 2, /no check "nonsense"/],
  ];
  for (const [args, code, message, env] of cases) {
    const result = await fleet.run(args, { env: { ...env } });
    expect([args, result.code, result.stderr, result.stdout]).toEqual([args, code, expect.stringMatching(message), '']);
    expect(result.stderr.split('\n').length).toBeLessThanOrEqual(3);
  }
});

test('an error is an object with -o json, and lost output is one line and exit 1', async () => {
  const fleet = await startFleet();
  await leaveOrphan(fleet);
  const [missing, misused, unconfirmed, full] = await Promise.all([
    fleet.run('doctor nowhere -o json'),
    fleet.run('-Aoyaml docter'),
    fleet.run('repair --stuck-after 0s --output=json'),
    fleet.shell('kubectl machine doctor >/dev/full'),
  ]);
  expect([missing.code, missing.report]).toMatchObject([
    1,
    { kind: 'Error', exitCode: 1, message: expect.stringContaining('"nowhere"') },
  ]);
  expect([misused.code, parse(misused.stdout)]).toMatchObject([2, { exitCode: 2, hint: 'Did you mean doctor?' }]);
  expect([unconfirmed.code, unconfirmed.report.kind]).toEqual([2, 'Report']);
  expect([full.code, full.stderr]).toEqual([1, 'error: Cannot write to standard output: no space left on device.\n']);
});

test("kubectl's habits work, and the suggested --wait succeeds once the Machine has gone", async () => {
  const fleet = await startFleet();
  const { object: hooked } = await fleet.machine('hooked', { preTerminateHooks: { backup: 'velero' } });
  await fleet.machine('plain', { labels: { pool: 'x' } });
  const output = async (args: string, code = 0) => (await expectExit(code, fleet.run(args))).stdout;
  expect(await output('get machines --no-headers --show-labels --sort-by=.metadata.name -l pool')).toMatch(
    /^plain .*pool=x\n$/,
  );
  expect(await output('delete machine plain --dry-run')).toMatch(/Cordon Node[^]*Delete Machine plain/);

  await fleet.management.delete(hooked);
  const [follow] = /kubectl machine doctor hooked --wait.*/.exec(await output('describe machine hooked'));
  expect(await output('doctor --stuck-after 0s -o markdown', 3)).toMatch(
    /kubectl machine .* -n fleet-\d+ --context lab/,
  );
  await fleet.management.patch(hooked, { metadata: { annotations: null } });
  await expect.poll(() => fleet.management.get(hooked)).toBeUndefined();
  expect((await expectExit(0, fleet.shell(follow))).stdout).toContain('hooked was not found');
  expect(await output('handoff --wait')).toContain('Nothing is pending yet');
});

test('a forbidden Machine list is reported as not read, with the rule, and no Node is an orphan by it', async () => {
  const fleet = await startFleet();
  const dead = await fleet.machine('dead');
  await fleet.cloud.powerOff(dead.instance);
  await fleet.intercept({ before: ({ url }) => (url.includes('/machines?') ? '403' : undefined) });
  expect(await fleet.writesDuring(() => expectExit(4, fleet.run('repair --yes --stuck-after 0s')))).toEqual([]);
  await fleet.connect({});
  const { stdout } = await expectExit(4, fleet.run('doctor --as nobody'));
  expect(stdout).toContain(`needs list on machines.cluster.x-k8s.io in namespace ${fleet.namespace}`);
});

test('list, the output formats, selectors and an empty namespace', async () => {
  const fleet = await startFleet();
  await Promise.all([fleet.machine('a', { labels: { pool: 'x' } }), fleet.machine('b', { stage: 'provisioning' })]);
  await restrictTo(fleet, 'read');
  const output = async (args: string, code = 0) => (await expectExit(code, fleet.run(args))).stdout;
  expect(await output('list')).toMatch(
    /^NAME +CLUSTER +PHASE +NODE +NODE-STATE +AGE +VERSION +WAITS-FOR +FINDINGS\na +shop +Running +a\.f\d+ +Ready .*\nb +shop +Provisioning .*an instance/,
  );
  expect(await output('-l pool=x list -o name')).toBe('machine.cluster.x-k8s.io/a\n');
  expect(parse(await output('list -o yaml')).machines).toEqual((await fleet.run('list -o json')).report.machines);
  expect(await output('doctor')).toMatch(/Nothing is late yet, but \S+ is waiting: [^]*--stuck-after/);
  expect(await output('doctor --stuck-after 0s -o markdown', 3)).toContain('### error: `b`, provisioning-stuck');
  expect(await output('doctor -n default')).toContain(
    `No Machines in namespace default. There are some in ${fleet.namespace}.`,
  );
  expect(await output('doctor gone --ignore-not-found')).toContain('0 Machines');
  expect((await fleet.run('explain -o json')).report.checks.map(({ name }) => name)).toEqual(CHECK_NAMES);
});

test('several Machine APIs on one cluster share its Nodes, and --dialect settles a name', async () => {
  const fleet = await startFleet('kubermatic');
  const other = fleet.own(await LiveFleet.start(fleet.lab, 'openshift', { keep: true }));
  await leaveOrphan(other);
  const { report } = await expectExit(3, fleet.run('doctor -A --stuck-after 0s -o json'));
  expect([report.summary, report.findings.map(({ cluster }) => cluster)]).toMatchObject([
    { clusters: 2, machines: 2, nodes: 3 },
    [`${other.namespace}/ocp`],
  ]);
  expect((await expectExit(2, fleet.run('doctor cp-0 -A'))).stderr).toContain('ambiguous');
  await expectExit(0, fleet.run('doctor cp-0 -A --dialect openshift'));
});

test("Gardener says that it cannot be resynced, and that it does not know its Nodes' cluster", async () => {
  const fleet = await startFleet('gardener');
  expect((await expectExit(3, fleet.run('resync cp-0 --yes'))).stdout).toContain('ignores changed annotations');
  fleet.flags = [];
  expect((await expectExit(4, fleet.run('doctor'))).stdout).toContain('pass --workload-kubeconfig');
});

test('the requests of doctor do not grow with healthy Machines, and a NAME lists no Nodes', async () => {
  const fleet = await startFleet();
  const requests = async (args: string) =>
    (await fleet.requestsDuring(() => expectExit(0, fleet.run(args))))
      .map(({ verb, resource }) => `${verb} ${resource}`)
      .sort();
  const few = await requests('doctor');
  for (let index = 0; index < 20; index++) await fleet.machine(`m-${index}`);
  expect(await requests('doctor')).toEqual(few);
  expect(few).not.toContain('list pods');
  expect(await requests('doctor m-7')).not.toContain('list nodes');
});

test.each(sampleOf(EVERY_API))(
  'a snapshot gives the findings of the live run, and holds no secret (%s)',
  async (api) => {
    const { fleet, doomed } = await twoWorkers(api, {
      spec: { providerSpec: { value: { userData: 's3cret' } } },
      annotations: { 'kubectl.kubernetes.io/last-applied-configuration': 's3cret' },
    });
    const containers = [{ ...CONTAINERS[0], args: ['--password=s3cret'], env: [{ name: 'KEY', value: 's3cret' }] }];
    await Promise.all([
      addApp(fleet, 'ledger', doomed, { minAvailable: 1, podSpec: { containers } }),
      leaveOrphan(fleet),
      withoutAttachDetach(fleet),
    ]);
    await fleet.management.delete(doomed.object);
    await expect.poll(async () => (await fleet.run('doctor --stuck-after 0s')).stdout).toContain('drain-blocked');
    await restrictTo(fleet, 'read');
    const essence = ({ findings, blindSpots, summary }) => [
      summary,
      blindSpots,
      findings.map(({ check, summary, evidence, related, appsDown, actions }) => [
        check,
        summary,
        evidence,
        related,
        appsDown,
        actions.map(({ risk }) => risk),
      ]),
    ];
    const live = essence((await fleet.run('doctor --stuck-after 0s -o json')).report);
    const folder = join(fleet.lab.directory, `snapshot-${fleet.namespace}`);
    for (const path of api === 'v1beta1' ? [folder, `${folder}.tar.gz`] : [folder]) {
      await expectExit(0, fleet.run(`snapshot ${path}`));
      expect(essence((await fleet.run(`doctor --from ${path} --stuck-after 0s -o json`)).report)).toEqual(live);
    }
    await expectExit(1, fleet.run(`snapshot ${folder}`));
    const saved = readdirSync(folder, { recursive: true })
      .filter((path) => String(path).endsWith('.json'))
      .map((path) => readFileSync(join(folder, String(path)), 'utf8'));
    expect(saved.join()).not.toMatch(/s3cret|"kind":"Secret"|token|CERTIFICATE/);
  },
);

test('the shell completes commands, flags, checks and Machines, through kubectl', async () => {
  const fleet = await startFleet();
  await fleet.machine('worker-1');
  const complete = async (...words: string[]) =>
    (await startProgram('kubectl', ['__complete', 'machine', ...words], { env: fleet.env }).finished).stdout
      .trim()
      .split('\n')
      .map((line) => line.split('\t')[0]);
  expect(await complete('d')).toEqual(['delete', 'doctor', 'drain', ':4']);
  expect(await complete('delete', '--para')).toEqual(['--parallel', ':4']);
  expect(await complete('repair', '--only', 'ccm-d')).toEqual(['ccm-down', ':4']);
  expect(await complete('doctor', '-o', 'm')).toEqual(['markdown', ':4']);
  expect(await complete('doctor', 'cp-0', '')).toEqual(['worker-1', ':4']);
  expect(await complete('doctor', 'cluster/')).toEqual(['cluster/shop', ':4']);
  expect(await complete('workload', '')).toEqual(['shop', ':4']);
  expect(await complete('doctor', '--context', 'none', '')).toEqual([':4']);
});

describe('the runbook recipes run as they are printed', () => {
  test('the gate before an upgrade', async () => {
    const { fleet, doomed } = await twoWorkers();
    for (const name of ['cp-1', 'cp-2']) await fleet.machine(name, { role: 'control-plane' });
    const gate = () => fleet.shell(`NAMESPACE=${fleet.namespace} CLUSTER=shop\n${recipe('Gate an upgrade')}`);
    await expectExit(0, gate());
    await addApp(fleet, 'ledger', doomed, { minAvailable: 1 });
    expect((await expectExit(1, gate())).stdout).toMatch(/^doomed: PodDisruptionBudget .*ledger needs 1 of 1/);
  });

  test('the scripted repair', async () => {
    const fleet = await startFleet('v1beta1');
    await loseWatch(fleet);
    await fleet.machine('slow', { stage: 'provisioning' });
    const { stdout } = await expectExit(3, fleet.shell(`STUCK_AFTER=0s\n${recipe('Repair from a script')}`));
    expect(stdout).toMatch(/^applied resync idle\npage provider: slow: No instance has come up/);
  });

  test('the nightly deletion of orphaned Nodes', async () => {
    const fleet = await startFleet();
    const orphan = await leaveOrphan(fleet);
    await fleet.workload.patchStatus(orphan.node, {
      conditions: [
        {
          type: 'Ready',
          status: 'Unknown',
          lastTransitionTime: object('v1', 'Node', 'old').metadata.creationTimestamp,
        },
      ],
    });
    const { stdout } = await expectExit(0, fleet.shell(recipe('Delete orphaned Nodes nightly')));
    expect([stdout, await fleet.workload.get(orphan.node)]).toEqual([
      `deleted ${fleet.namespace}/shop ${orphan.name}\n`,
      undefined,
    ]);
  });
});
