import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { refuseHabits, splitCommand } from '../../src/cli/shared/arguments.ts';
import { namesIn } from '../../src/cli/shared/command.ts';
import { standingAlone } from '../../src/cli/shared/request.ts';
import { CommandLine } from '../../src/model/command-line.ts';
import { handoff, list } from '../../src/reconcile/inspect.ts';
import { reportJson } from '../../src/ui/json.ts';
import { reportMarkdown } from '../../src/ui/markdown.ts';
import { namesIn as namesPrinted } from '../../src/ui/print.ts';
import { PLAIN, styleFor } from '../../src/ui/style.ts';
import { abridge } from '../../src/ui/text/abridge.ts';
import { listLines, sorterFor } from '../../src/ui/text/list.ts';
import { reportLines } from '../../src/ui/text/report.ts';
import { resultLines } from '../../src/ui/text/results.ts';
import { treeLines } from '../../src/ui/text/tree.ts';
import { ATTACH_DETACH, budget, lease, pod } from '../builders/builtin.ts';
import { Fleet } from '../builders/fleet.ts';
import { machineDeployment } from '../builders/graph.ts';
import { ago } from '../builders/object.ts';
import { checkOutput } from '../schema.ts';
import { SEED } from '../seed.ts';
import { diagnose, requestFor, sourceOf } from './support/offline.ts';

const TERMINAL = styleFor({ isTTY: true, columns: 80 }, { NO_COLOR: '1' });
const screenOf = (report, wide = false) => reportLines(report, TERMINAL, wide).join('\n').split('\n');
const times = (amount: number) => Array.from({ length: amount }, (_, index) => index);

describe("a provider's long error", () => {
  const wrappers = 'failed to reconcile the service: '.repeat(8);
  const trailer = 'Trace ID: 0f1e2d3c-4b5a. The whole operation was rolled back. '.repeat(12).trim();
  const failing = async (message: string) => {
    const fleet = new Fleet('openshift');
    fleet.machine('m', { failure: message });
    return diagnose(fleet);
  };

  test.each([
    ['in the middle', `${wrappers}CLOUD4012: the key has expired. ${trailer}`, 'CLOUD4012: the key has expired'],
    ['at the end', `${wrappers.repeat(3)}the moon is in the way`, 'the moon is in the way'],
  ])('keeps a cause %s on screen, and is whole in JSON and with -o wide', async (_, message, cause) => {
    const report = await failing(message);
    const [brief, wide] = [false, true].map((isWide) => reportLines(report, PLAIN, isWide).join('\n'));
    expect([brief.includes(cause), brief.includes(message), wide.includes(message)]).toEqual([true, false, true]);
    expect(JSON.stringify(reportJson(report).findings)).toContain(message);
  });

  test('is bounded, whatever it holds, and the sentence around it stays', () => {
    const clauses = fc.array(
      fc.oneof(fc.string({ maxLength: 400, size: 'max' }), fc.constantFrom(': ', '. ', 'denied')),
    );
    fc.assert(
      fc.property(clauses, (parts) => {
        const shown = abridge(`It says: "${parts.join('')}". Ask them.`);
        expect(shown).toMatch(/^It says: ".*"\. Ask them\.$/);
        expect(shown.length).toBeLessThan(320);
      }),
      { seed: SEED },
    );
  });
});

describe('many findings', () => {
  async function troubled() {
    const fleet = new Fleet('v1beta2');
    for (const index of times(6)) {
      fleet.orphan(`o-${index}`);
      fleet.machine(`u-${index}`, { node: { annotations: { [ATTACH_DETACH]: null } } });
      const app = `app-${'abcdef'[index]}`;
      fleet.machine(`d-${index}`, { deleting: 'drain' });
      fleet.add(pod(app, `d-${index}-node`), budget(app));
    }
    return diagnose(fleet);
  }

  test('end with a summary by cause, worst first, that fits 80x24', async () => {
    const last = screenOf(await troubled()).slice(-23);
    expect(last.join('\n')).toMatch(
      /^CAUSE +AFFECTS +APPS DOWN +WHO ACTS\nPodDisruptionBudget default\/app-a .* 1 Machine +- +app owner\n[^]* 6 Nodes +- +repair\n[^]*\nNext: kubectl machine repair -A --dry-run$/m,
    );
    expect(last.filter((line) => line.length > 80 && !line.includes('kubectl'))).toEqual([]);
  });

  test('of any number of causes and checks still end on one screen', async () => {
    const report = await troubled();
    const word = (index: number) => String.fromCharCode(97 + (index % 26)).repeat(1 + index / 26);
    const findings = times(90).map((index) => ({
      ...report.findings[0],
      check: word(index % 30),
      summary: word(index),
    }));
    expect(
      screenOf({ ...report, findings })
        .slice(-23)
        .join('\n'),
    ).toMatch(/^CAUSE[^]*\n13 other checks /m);
  });

  test('that 2,000 clusters share are printed a few times, and counted', async () => {
    const report = await troubled();
    const two = ['orphan-node', 'drain-blocked'].map((name) => report.findings.find(({ check }) => check === name));
    const findings = times(2000).flatMap((index) => two.map((one) => ({ ...one, cluster: `team-${index}/shop` })));
    const lines = screenOf({ ...report, findings });
    expect(lines.length).toBeLessThan(80);
    expect(lines.join('\n')).toMatch(/and 1997 more of orphan-node[^]* 2000 Nodes /);
    expect(reportMarkdown({ ...report, findings }).split('\n').length).toBeLessThan(200);
    expect(reportJson({ ...report, findings }).findings).toHaveLength(4000);
  });

  test('of a preflight are grouped, and a refusal of one Machine stays in sight', async () => {
    const fleet = new Fleet('v1beta2');
    for (const index of times(60)) {
      fleet.machine(`w-${index}`);
      fleet.add(pod(`bare-${index}`, `w-${index}-node`, { app: null }));
    }
    fleet.add(pod('ledger', 'w-7-node'), budget('ledger'));
    const report = await diagnose(fleet, { preflight: true });
    const text = screenOf(report).join('\n');
    expect(text.match(/nothing will recreate/g)).toHaveLength(1);
    expect(text).toMatch(
      /^60 Machines: w-0, w-1, w-10 and 57 more\n +warn [^]*^w-7 .*\n +STOP +PodDisruptionBudget default\/ledger/m,
    );
    expect(
      screenOf(report, true)
        .join('\n')
        .match(/nothing will recreate/g),
    ).toHaveLength(60);
    expect(screenOf({ ...report, machineNoun: 'NodeClaim' }).join('\n')).toMatch(/61 NodeClaims:[^]*of 61 NodeClaims/);
  });
});

test.each([{ allNamespaces: false, namespace: 'defualt' }, { labels: 'pool=none' }])(
  'a preflight of nothing fails: %j',
  async (selection) => {
    await expect(diagnose(new Fleet('v1beta2'), { preflight: true, ...selection })).rejects.toMatchObject({
      exitCode: 1,
    });
  },
);

test('the tree folds what is healthy, and the chain leads to the cause, in every format', async () => {
  const ref = (kind: string, name: string) => ({ apiVersion: 'cluster.x-k8s.io/v1beta2', kind, name });
  const branch = (kind, name, state, more = {}) => ({ ref: ref(kind, name), state, children: [], healthy: 0, ...more });
  const cause = branch('Machine', 'cp-a', 'cause', { note: 'kube-scheduler is failing' });
  const note = 'It creates no Machine until the control plane is stable.';
  const children = [
    branch('KubeadmControlPlane', 'cp', 'stalled', { size: '0 of 3 updated', children: [cause], healthy: 2 }),
    branch('MachineDeployment', 'md-0', 'stalled', { size: '3 of 5 ready', note }),
    branch('MachineDeployment', 'gpu', 'ok', { size: '2 of 2 ready', healthy: 2 }),
  ];
  const tree = branch('Cluster', 'shop', 'stalled', { children });
  expect(treeLines(tree, TERMINAL, false)).toEqual([
    'Cluster shop               STALLED',
    '├─ KubeadmControlPlane cp  0 of 3 updated  STALLED',
    '│  ├─ Machine cp-a         CAUSE  kube-scheduler is failing',
    '│  └─ 2 healthy Machines',
    '├─ MachineDeployment md-0  3 of 5 ready  STALLED',
    `│     ${note}`,
    '└─ MachineDeployment gpu   2 of 2 ready  ok',
  ]);

  const fleet = new Fleet('v1beta2');
  fleet.orphan('o');
  const found = await diagnose(fleet);
  const chain = [tree.ref, children[0].ref, cause.ref];
  const report = { ...found, trees: [tree], findings: [{ ...found.findings[0], chain }] };
  for (const text of [screenOf(report, true).join('\n'), reportMarkdown(report)]) {
    expect(text).toMatch(/└─ 2 healthy[^]*Cluster shop > KubeadmControlPlane cp > Machine cp-a/);
  }
  expect(checkOutput(JSON.parse(JSON.stringify(reportJson(report))))).toMatchObject({
    trees: [{ children: [{ children: [{ object: { name: 'cp-a' }, state: 'cause' }] }, {}, {}] }],
    findings: [{ chain }],
  });
});

test('Markdown for a ticket keeps an ID whole in a code span, and its commands stand alone', async () => {
  const fleet = new Fleet('v1beta2');
  fleet.orphan('o');
  expect(reportMarkdown(await diagnose(fleet))).toMatch(/^(?![^]*<!--)[^]*`aws:\/\/\/zone-a\/i-o`/);
  const { invocation, selection } = standingAlone(requestFor(), { type: 'live', context: 'prod', server: '' });
  const inOwnNamespace = { ...selection, allNamespaces: false };
  expect(new CommandLine(invocation, 'fleet').fleet('repair', inOwnNamespace)).toBe(
    'kubectl machine repair -n fleet --context prod',
  );
});

describe("kubectl's habits", () => {
  test.each([
    ['get machines', 'list', []],
    ['describe machine a', 'doctor', ['machine/a']],
    ['delete machines.cluster.x-k8s.io a b', 'delete', ['machines.cluster.x-k8s.io/a', 'machines.cluster.x-k8s.io/b']],
    ['drain node a', 'drain', ['node/a']],
    ['doctor cluster shop', 'doctor', ['cluster/shop']],
    ['doctor node', 'doctor', ['node']],
    ['delete a machine', 'delete', ['a', 'machine']],
  ])('%s', (line, command, names) => {
    const words = splitCommand(line.split(' '));
    expect([words.command, namesIn(words.rest)]).toEqual([command, names]);
  });

  test.each([
    ['uncordon a', 'undo'],
    ['-w get machines', 'watch'],
  ])('%s points to %s', (line, ours) => {
    expect(() => refuseHabits(splitCommand(line.split(' ')))).toThrow(
      expect.objectContaining({ exitCode: 2, hint: expect.stringContaining(`kubectl machine ${ours}`) }),
    );
  });

  test("list sorts, and takes the table's flags", async () => {
    const fleet = new Fleet('openshift');
    fleet.machine('a', { created: ago('1h'), labels: { 'example.com/pool': 'z' } });
    fleet.machine('b', { created: ago('9d'), labels: { 'example.com/pool': 'y' } });
    const { machines, takenAt } = await list(sourceOf(fleet), requestFor());
    const order = (field: string) => sorterFor(field)(machines).map(({ machine }) => machine.name);
    expect(['{.metadata.creationTimestamp}', 'age', String.raw`.metadata.labels.example\.com/pool`].map(order)).toEqual(
      [
        ['b', 'cp-0', 'a'],
        ['a', 'cp-0', 'b'],
        ['cp-0', 'b', 'a'],
      ],
    );
    expect(() => sorterFor('.spec.colour')).toThrow(/does not know the field/);
    const lines = (flags) =>
      listLines(sorterFor('name')(machines), takenAt, { wide: false, namespaces: false, ...flags });
    expect(lines({ 'no-headers': true, 'show-labels': true })[0]).toMatch(/^a .* example.com\/pool=z,/);
    expect(lines({ 'label-columns': ['example.com/pool'] }).join('\n')).toMatch(/ POOL\na .* z\n/);
  });
});

describe('the handoff', () => {
  const handoffAfter = async (
    build: (fleet: Fleet) => void,
    ccmLease = lease('kube-system', 'cloud-controller-manager'),
  ) => {
    const fleet = new Fleet('kubermatic');
    fleet.add(ccmLease);
    build(fleet);
    return (await handoff(sourceOf(fleet), requestFor({ names: ['m'] }))).handoffs[0];
  };

  test('is pending for a Node that still shows Ready after its Lease ran out', async () => {
    const { nodes } = await handoffAfter((fleet) => {
      fleet.machine('m');
      fleet.change('Lease', 'm-node', { spec: { renewTime: ago('45s') } });
    });
    expect(nodes).toMatchObject([{ machine: 'm', turn: 'ccm' }]);
  });

  test("is never the turn of K3s's built-in CCM", async () => {
    const { nodes } = await handoffAfter((fleet) =>
      fleet.machine('m', { providerId: 'k3s://m-node', node: { ready: 'Unknown' } }),
    );
    expect(nodes).toMatchObject([{ turn: 'operator', text: expect.stringContaining('never deletes') }]);
  });

  test('takes no migration Lease for a sign of life', async () => {
    const migration = lease('kube-system', 'cloud-provider-extraction-migration-aws');
    const stale = lease('kube-system', 'cloud-controller-manager', ago('1h'));
    expect((await handoffAfter((fleet) => [fleet.machine('m'), fleet.add(migration)], stale)).ccm).toBe('down');
  });
});

test("a removal's plan folds evictions and leaves its bookkeeping out, and a repair's does not", () => {
  const subject = { apiVersion: 'cluster.x-k8s.io/v1beta2', kind: 'Machine', name: 'm' };
  const step = (action: string, more = {}) => {
    const planned = { outcome: 'planned', risk: 'safe', cluster: 'a/b', undo: 'No.' };
    return { ...planned, action, description: action, subject, target: subject, ...more };
  };
  const failed = step('mark-drained', { outcome: 'failed' });
  const plan = ['cordon', 'drain', 'evict', 'evict', 'add-guard', 'delete-machine', 'release-guard'].map((one) =>
    step(one),
  );
  const words = (results, wide = false) =>
    resultLines(results, PLAIN, wide)
      .slice(1)
      .map((line) => line.slice(14));
  expect(words([...plan, failed])).toEqual([
    'cordon',
    expect.stringMatching(/^Evict 2 pods/),
    'delete-machine',
    'mark-drained',
  ]);
  expect(words(plan, true)).toEqual(expect.arrayContaining(['add-guard', 'release-guard']));
  expect(words([step('release-guard')])).toEqual(['release-guard']);
});

test('-o name gives the Machines of a finding that stands for many, never their owner', async () => {
  const fleet = new Fleet('v1beta2');
  const failing = { stage: 'provisioning', error: 'the quota is used up' };
  machineDeployment(fleet, 'md', { machines: { a: failing, b: failing, c: failing } });
  const report = await diagnose(fleet);
  expect(report.findings.map(({ subject }) => subject.kind)).toEqual(['MachineSet']);
  expect(namesPrinted(report)).toEqual(['a', 'b', 'c'].map((name) => `machine.cluster.x-k8s.io/${name}`));
});
