import { expect, test } from 'vitest';
import { stringify } from 'yaml';
import { exitCodeOf } from '../../../src/model/report.ts';
import { namesOf } from '../../../src/reconcile/completion.ts';
import { doctor, handoff, list } from '../../../src/reconcile/inspect.ts';
import { namesIn } from '../../../src/ui/print.ts';
import { Fleet } from '../../builders/fleet.ts';
import { PlainCluster } from '../../builders/plain.ts';
import { saved } from '../snapshot/redaction.ts';
import { folderOf, read } from '../snapshot/support.ts';
import { requestFor, sourceOf } from '../support/offline.ts';
import { DEAD, databaseOn, diagnose, jsonOf, offers, textOf, verdicts } from './support.ts';

const cluster = () => new PlainCluster().node('a', { group: 'web' }).node('dead', { group: 'web', ...DEAD });

test('doctor counts Nodes and groups, and no Machines', async () => {
  const report = await diagnose(cluster(), { namespace: 'default', allNamespaces: false });
  expect(textOf(report)).toContain('3 Nodes in 2 node groups: 2 ok, 1 in trouble');
  expect(textOf(report)).not.toMatch(/namespace|\d Machine/);
  expect(jsonOf(report).summary).toMatchObject({ machines: 0, withoutMachine: { nodes: 3, groups: 2, stuck: 1 } });
});

test.each([
  ['a', []],
  ['nodegroup/system', []],
  ['nodegroup/web', ['warning node-not-ready dead']],
])('doctor %s shows its Nodes, and only their findings', async (name, expected) => {
  const report = await diagnose(cluster(), { names: [name] });
  expect(verdicts(report)).toEqual(expected);
  expect(textOf(report)).toMatch(/^\w+ +(web|system) +worker +Ready/m);
});

test('list shows the Nodes by group', async () => {
  const report = await list(cluster().source(), requestFor());
  expect(
    textOf(report)
      .split('\n')
      .map((line) => line.split(/ +/).join(' ')),
  ).toEqual([
    'NAME GROUP ROLE NODE-STATE AGE VERSION FINDINGS',
    'ok system worker Ready 24h v1.34.3 -',
    'a web worker Ready 24h v1.34.3 -',
    'dead web worker Unreachable 24h v1.34.3 node-not-ready',
  ]);
  expect(namesIn(report)).toEqual(['node/ok', 'node/a', 'node/dead']);
  expect(jsonOf(report)).toMatchObject({ machines: [], nodes: [{ group: 'system', platform: 'EKS' }, {}, {}] });
});

test('beside Machines, the Nodes get a table of their own, which scripts do not see', async () => {
  const fleet = new Fleet('karpenter');
  fleet.node('managed');
  const report = await list(sourceOf(fleet), requestFor());
  expect(textOf(report)).toMatch(/^cp-0 .*\n\nNAME .*\nmanaged /m);
  expect([textOf(report, { 'no-headers': true }), ...namesIn(report)].join()).not.toContain('managed');
});

test('handoff says that the platform runs the cloud controller manager', async () => {
  const { handoffs } = await handoff(cluster().source(), requestFor({ names: ['nodegroup/web'] }));
  expect(handoffs).toMatchObject([{ evidence: ['EKS runs one out of sight'], nodes: [{ node: 'dead', turn: 'ccm' }] }]);
});

test('completion offers Nodes and groups', async () => {
  expect(await namesOf(cluster().source(), 'machines', 'default')).toEqual(['ok', 'a', 'dead']);
  expect(await namesOf(cluster().source(), 'owners', 'default')).toEqual(
    expect.arrayContaining(['nodegroup/web', 'node/a']),
  );
});

test.each([false, true])("a snapshot keeps the groups and the cloud's answers (--redact: %s)", async (redact) => {
  const groups = [
    'cloud.google.com/gke-nodepool',
    'kubernetes.azure.com/agentpool',
    'alpha.eksctl.io/nodegroup-name',
    'kops.k8s.io/instancegroup',
  ];
  const built = cluster()
    .add(...databaseOn('dead'))
    .cloudSays({ dead: 'gone' });
  for (const [index, label] of groups.entries()) built.node(`n${index}`, { labels: { [label]: `quokka${index}` } });
  const stored = built.source();
  const live = {
    ...stored,
    origin: { type: 'live', context: 'arn:aws:eks:eu-west-1:123456789012:cluster/quokka', server: 'https://quokka' },
    instances: { ask: (question, reader) => stored.instances.ask({ ...question, cluster: 'prod' }, reader) },
  };
  const { report, documents } = await saved(live, requestFor(), redact);
  expect([offers(report), report.summary.withoutMachine.groups]).toEqual([['delete-node:disruptive'], 6]);
  expect(/quokka|123456789012/.test(JSON.stringify(documents))).toBe(!redact);
});

test('a dump of Nodes alone gives their findings, and says what it lacks', async () => {
  const dumpOf = ({ objects }) =>
    stringify({ apiVersion: 'v1', kind: 'List', items: objects.filter(({ kind }) => kind === 'Node') });
  const healthy = await read('-', dumpOf(new PlainCluster()));
  expect([verdicts(healthy), exitCodeOf(healthy, 'warning')]).toEqual([[], 4]);

  const report = await read('-', dumpOf(new PlainCluster().node('dead', { ...DEAD, since: '2020-01-01T00:00:00Z' })));
  expect([verdicts(report), offers(report)]).toEqual([['warning node-not-ready dead'], []]);
  expect(report.blindSpots.map(({ resource }) => resource)).toContain('pods');
});

test('kubectl cluster-info dump gives findings on Nodes, and no repair', async () => {
  const listOf = (kind, items) => JSON.stringify({ apiVersion: 'v1', kind: `${kind}List`, items });
  const nodes = new PlainCluster()
    .node('dead', { ...DEAD, since: '2020-01-01T00:00:00Z' })
    .objects.filter(({ kind }) => kind === 'Node');
  const report = await read(
    folderOf({ 'nodes.json': listOf('Node', nodes), 'kube-system/pods.json': listOf('Pod', []) }),
  );
  expect([verdicts(report), offers(report)]).toEqual([['warning node-not-ready dead'], []]);
});

test('an API server with neither Machines nor Nodes is not called healthy', async () => {
  const empty = new PlainCluster();
  empty.objects.length = 0;
  await expect(diagnose(empty)).rejects.toThrow(/There is no Node and no Machine API/);
});

test('for a healthy fleet, doctor never lists all pods, however many Nodes are stopped or virtual', async () => {
  const fleet = new PlainCluster();
  const stopped = {
    cordoned: true,
    labels: { 'kubernetes.azure.com/agentpool': 'user' },
    taints: [{ key: 'node.cloudprovider.kubernetes.io/shutdown', effect: 'NoSchedule' }],
  };
  for (let index = 0; index < 50; index++) {
    fleet
      .node(`ready-${index}`)
      .node(`stopped-${index}`, { ...DEAD, ...stopped })
      .node(`virtual-${index}`, { ...DEAD, labels: { type: 'virtual-kubelet' } });
  }
  const source = fleet.source();
  const [queries, original] = [[], source.management.list.bind(source.management)];
  source.management.list = (query) => {
    queries.push(query);
    return original(query);
  };
  const report = await doctor(source, requestFor(), { preflight: false });
  expect([exitCodeOf(report, 'warning'), report.findings.length]).toEqual([0, 1]);
  expect(queries.filter(({ kind, fields, namespace }) => kind.kind === 'Pod' && !fields && !namespace)).toEqual([]);
});
