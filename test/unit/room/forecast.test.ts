import { describe, expect, test } from 'vitest';
import { clusterNodeOf } from '../../../src/analysis/cluster-node.ts';
import { requestsOf } from '../../../src/analysis/resources.ts';
import { couldLandOn, forecastMoves } from '../../../src/analysis/room/forecast.ts';
import { known, unread } from '../../../src/model/read.ts';
import { survey } from '../../../src/reconcile/survey.ts';
import { attachment, deployment, pod, volume } from '../../builders/builtin.ts';
import { Fleet } from '../../builders/fleet.ts';
import { ago, object } from '../../builders/object.ts';
import {
  asking,
  awayFrom,
  beside,
  csiNode,
  HOSTNAME,
  nodesWith,
  spread,
  term,
  ZONE,
} from '../../builders/scheduling.ts';
import { diagnose, requestFor, sourceOf } from '../support/offline.ts';

/** Workers `a`, `b` and `c` of 4 cores each, in zones of the same names. The control plane takes no pods. */
function threeWorkers(...objects) {
  const fleet = new Fleet('v1beta2');
  fleet.change('Node', 'cp-0-node', { spec: { unschedulable: true } });
  for (const name of ['a', 'b', 'c']) fleet.machine(name, { nodeName: name, node: { labels: { [ZONE]: name } } });
  for (const one of objects.flat()) {
    if (typeof one === 'function') one(fleet);
    else fleet.add(one);
  }
  return fleet;
}

async function nodesOf(fleet) {
  const { members } = await survey(sourceOf(fleet), requestFor(), { focus: 'all' });
  return Object.fromEntries(members.map(({ cluster, machine }) => [machine.name, clusterNodeOf(cluster, machine)]));
}

const linesOf = ({ moves }) => moves.map(({ verdict, why }) => (why ? `${verdict}: ${why}` : verdict));
/** One replica on each of the Nodes, which `nodes` lists or spells with a letter each. */
const app = (name, nodes, spec = {}, options = {}) =>
  [...nodes].map((node, index) => pod(`${name}-${index}`, node, { app: name, spec, ...options }));
const cores = (cpu) => asking({ cpu: String(cpu) });
const onOthers = (patch) => (fleet) => ['b', 'c'].map((name) => fleet.change('Node', name, patch));
const port = (more = {}) => asking({}, { ports: [{ containerPort: 80, hostPort: 80, ...more }] });
const withDisk = (options = {}) => [pod('db', 'a', { claim: 'db' }), volume('pv', 'db', options)];
const team = (name) => object('v1', 'Namespace', name, {}, { labels: { team: name } });
const oneZone = (fleet) => fleet.change('Node', 'b', { metadata: { labels: { [ZONE]: 'a' } } });
const DEPENDS = 'unknown: whether it fits depends on where the scheduler puts other pods';
const noRoom = (obstacle) => `no room: ${obstacle} rules out the 2 other Nodes`;

// biome-ignore format: a table
test.each([
  ['pods that fit however they are packed', [app('web', 'aaa', cores(2))], ['moves', 'moves', 'moves']],
  ['full Nodes', [app('web', 'abc', cores(3))], [noRoom('its request for cpu')]],
  ['a finished pod takes no room', [app('web', 'a', cores(3)), app('job', 'bc', cores(3), { phase: 'Succeeded' })], ['moves']],
  ['the limit on pods', [app('web', 'abc'), onOthers({ status: { allocatable: { pods: '1' } } })], [noRoom('the limit on pods')]],
  ['a large pod that small ones can crowd out', [app('big', 'a', cores(4)), app('small', 'aa', cores(1))], [DEPENDS, 'moves', 'moves']],
  ['more pods than fit', [app('web', 'aaa', cores(3))], [DEPENDS, DEPENDS, `${noRoom('its request for cpu')}, once the other evicted pods have moved`]],
  ['a pod that fits nowhere takes no room', [app('huge', 'a', cores(9)), app('web', 'a', cores(4))], [noRoom('its request for cpu'), 'moves']],
  ['unscheduled pods that may come first', [app('web', 'a', cores(3)), ['x', 'y'].map((name) => pod(name, undefined, { phase: 'Pending', spec: cores(3) }))], [DEPENDS]],
  ['a host port in use', [app('web', 'abc', port())], [noRoom('its host port')]],
  ['the same port of another protocol', [app('web', 'a', port()), app('dns', 'bc', port({ protocol: 'UDP' }))], ['moves']],
  ['a taint of its own', [app('web', 'a'), onOthers({ spec: { taints: [{ key: 'gpu', effect: 'NoExecute' }] } })], [noRoom('the taint gpu')]],
  ['a nodeSelector', [app('web', 'a', { nodeSelector: { [ZONE]: 'a' } })], [noRoom('its nodeSelector')]],
  ['an empty term of node affinity', [app('web', 'a', { affinity: { nodeAffinity: { requiredDuringSchedulingIgnoredDuringExecution: { nodeSelectorTerms: [{}] } } } })], [noRoom('its node affinity')]],
  ['Nodes that are being deleted', [app('web', 'a'), onOthers({ metadata: { deletionTimestamp: ago('1m') } })], ['no room: no other Node is Ready and schedulable']],
  ['a hostname selector', [app('web', 'a', { nodeSelector: { [HOSTNAME]: 'a' } })], ['pinned: its hostname nodeSelector names this Node']],

  ['a replica on every Node', [app('web', 'abc', awayFrom(term('web')))], [noRoom('its anti-affinity')]],
  ['a Node without a replica', [app('web', 'ab', awayFrom(term('web')))], ['moves']],
  ['the zone that the pod itself frees', [oneZone, app('web', 'ac', awayFrom(term('web', ZONE)))], ['moves']],
  ['pods that repel it', [app('web', 'a'), app('db', 'bc', awayFrom(term('web')))], [noRoom('the anti-affinity of other pods')]],
  ['replicas that are terminating', [app('web', 'a', awayFrom(term('web'))), ['b', 'c'].map((node) => pod(node, node, { app: 'web', deleted: ago('1s') }))], [DEPENDS]],
  ['the same labels in another namespace', [app('web', 'a', awayFrom(term('db'))), app('db', 'bc', {}, { namespace: 'red' })], ['moves']],
  ['a namespaceSelector', [team('red'), app('web', 'a', awayFrom(term('db', HOSTNAME, { namespaceSelector: { matchLabels: { team: 'red' } } }))), app('db', 'bc', {}, { namespace: 'red' })], [noRoom('its anti-affinity')]],
  ['matchLabelKeys', [pod('new', 'a', { app: 'web', labels: { hash: '2' }, spec: awayFrom(term('web', HOSTNAME, { matchLabelKeys: ['hash'] })) }), app('web', 'bc', {}, { labels: { hash: '1' } })], ['moves']],
  ['affinity to a pod that stays', [app('web', 'a', beside(term('db'))), app('db', 'b')], ['moves']],
  ['affinity to a pod that moves too', [app('db', 'a'), app('web', 'a', beside(term('db')))], ['moves', DEPENDS]],
  ['affinity to a pod that is nowhere', [app('web', 'a', beside(term('db')))], ['pinned: its pod affinity matches no pod in the cluster']],
  ['affinity to itself', [app('web', 'a', beside(term('web')))], ['moves']],

  ['a spread that the drained Node holds down', [app('web', 'abc', spread(term('web')))], [noRoom('its topology spread constraint')]],
  ['a spread that honors taints', [app('web', 'abc', spread(term('web', ZONE, { nodeTaintsPolicy: 'Honor' })))], ['moves']],
  ['a spread with too few domains', [app('web', 'abc', spread(term('web', ZONE, { nodeTaintsPolicy: 'Honor', minDomains: 3 })))], [noRoom('its topology spread constraint')]],
  ['a spread that is only preferred', [app('web', 'abc', spread(term('web', ZONE, { whenUnsatisfiable: 'ScheduleAnyway' })))], ['moves']],
  ['replicas from a Node outside every domain', [(fleet) => fleet.change('Node', 'a', { metadata: { labels: { [ZONE]: null } } }), app('web', 'aaa', spread(term('web', ZONE, { minDomains: 3 })))], [DEPENDS, DEPENDS, `${noRoom('its topology spread constraint')}, once the other evicted pods have moved`]],
  ['two replicas that can stay in their zone', [oneZone, app('web', 'aacc', spread(term('web', ZONE)))], ['moves', 'moves']],

  ["a volume's zone", [withDisk({ spec: { nodeAffinity: { required: nodesWith(ZONE, 'a', 'z') } } })], [noRoom("its volume's node affinity")]],
  ["a volume's zone label", [withDisk({ labels: { 'failure-domain.beta.kubernetes.io/zone': 'a__z' } })], [noRoom("its volume's node affinity")]],
  ['a local volume', [withDisk({ spec: { nodeAffinity: { required: nodesWith(HOSTNAME, 'a') } } })], ['pinned: its PersistentVolume pv is local to this Node']],
  ['Nodes without the driver', [withDisk(), csiNode('a'), csiNode('b', { name: 'other' })], [noRoom('the lack of CSI driver disk.csi.example.com')]],
  ['a Node at its attach limit', [withDisk(), csiNode('b', { limit: 1 }), volume('old', 'old'), attachment('old', 'b')], ['no room: the limit on attachments to disk.csi.example.com rules out the only other Node that it may use']],
  ['a Node below its attach limit', [withDisk(), csiNode('b', { limit: 1 }), csiNode('c', { limit: 0 })], ['moves']],
  ['one Node without the driver', [withDisk(), csiNode('b')], ['unknown: the scheduler may put it on c, which lacks CSI driver disk.csi.example.com']],
  ['a disk that two pods use', [withDisk(), pod('backup', 'a', { claim: 'db' })], Array(2).fill('unknown: another pod uses its claim default/db, which only one Node can attach')],
  ['an ephemeral volume', [app('web', 'a', { volumes: [{ name: 'tmp', ephemeral: {} }] })], ['unknown: its ephemeral volume has to be provisioned again']],

  ['a device claim', [app('web', 'a', { resourceClaims: [{ name: 'gpu' }] })], ['unknown: it claims devices, and which Nodes have them free is not known']],
  ['another scheduler', [app('web', 'abc', { ...cores(3), schedulerName: 'volcano' })], ['unknown: it is placed by the scheduler volcano']],
  ['gates in the template', [app('web', 'a'), deployment('web', { podSpec: { schedulingGates: [{ name: 'quota' }] } })], ['unknown: it has scheduling gates']],
  ['a pod that tolerates everything', [app('web', 'a', { tolerations: [{ operator: 'Exists' }] })], ['unknown: it tolerates the cordon, and may be put back on this Node']],
  ['pods that nothing makes again', [pod('bare', 'a', { app: null }), app('job', 'a', {}, { phase: 'Succeeded' })], []],
])('%s', async (_, objects, expected) => {
  const { a } = await nodesOf(threeWorkers(...objects));
  expect(linesOf(forecastMoves(a, []))).toEqual(expected);
});

describe('among many Nodes', () => {
  const more = Array.from({ length: 40 }, (_, index) => `n${index}`);
  const addMore = (fleet) => more.map((name) => fleet.machine(name, { nodeName: name }));
  const apart = awayFrom(term('web'));

  test.each([
    ['finds the one without a replica', app('web', ['a', 'b', ...more], apart), 'moves'],
    [
      'finds none without a replica',
      app('web', ['a', 'b', 'c', ...more], apart),
      'no room: its anti-affinity rules out the 42 other Nodes',
    ],
    ['finds the one that runs what it needs', [...app('web', 'a', beside(term('db'))), pod('db', 'n39')], 'moves'],
  ])('a pod %s', async (_, pods, expected) => {
    const { a } = await nodesOf(threeWorkers(addMore, pods));
    expect(linesOf(forecastMoves(a, []))).toEqual([expected]);
  });
});

describe('in a batch', () => {
  test('the pods of earlier Machines have taken their room, whatever was asked before', async () => {
    const { a, b } = await nodesOf(threeWorkers(app('web', 'abc', cores(2))));
    const verdictOf = (earlier) => forecastMoves(b, earlier).moves[0].verdict;
    expect([[], [a], [a], []].map(verdictOf)).toEqual(['moves', 'no room', 'no room', 'moves']);
  });

  test('a pod whose only place is a later Machine has no room when that one goes', async () => {
    const { a, b } = await nodesOf(threeWorkers(app('web', 'ac', awayFrom(term('web')))));
    expect(linesOf(forecastMoves(a, []))).toEqual(['moves']);
    expect(linesOf(forecastMoves(b, [a]))).toEqual(['no room: its anti-affinity rules out the only other Node']);
  });
});

describe('what was not read', () => {
  const forbidden = unread('forbidden', 'not allowed');
  const selective = awayFrom(term('db', ZONE, { namespaceSelector: { matchLabels: { team: 'red' } } }));
  async function forecastWith(change) {
    const { a } = await nodesOf(threeWorkers(withDisk(), csiNode('b', { limit: 5 }), app('web', 'c', selective)));
    const workload = { ...a.workload, ...change(a.workload) };
    return forecastMoves({ ...a, workload, cluster: { ...a.cluster, workload: known(workload) } }, []);
  }

  test.each([
    ["another Node's pods", ({ pods }) => ({ pods: new Map([...pods, ['c', forbidden]]) })],
    ...['volumes', 'attachments', 'namespaces', 'unscheduledPods'].map((kind) => [kind, () => ({ [kind]: forbidden })]),
  ])('without %s, no pod is said to move', async (_, change) => {
    expect(await forecastWith(change)).toMatchObject({ moves: [{ verdict: 'unknown' }], unread: forbidden });
  });

  test('CSINodes that a role does not grant are not checked', async () => {
    const forecast = await forecastWith(() => ({ csiNodes: forbidden }));
    expect(forecast).toEqual({ moves: [{ pod: expect.anything(), verdict: 'moves' }], notChecked: ['CSINodes'] });
  });

  test('CSINodes that failed to load leave the answer open', async () => {
    const csiNodes = unread('failed', 'HTTP 500');
    expect(await forecastWith(() => ({ csiNodes }))).toMatchObject({
      moves: [{ verdict: 'unknown' }],
      unread: csiNodes,
    });
  });

  test('a dump without CSINodes has no blind spot for them', async () => {
    const fleet = threeWorkers(withDisk());
    fleet.workloadSource = { complete: false };
    const report = await diagnose(fleet, { preflight: true, names: ['a'] });
    expect(JSON.stringify(report.preflights)).toContain('CSINodes were not checked');
    expect(JSON.stringify(report.blindSpots)).not.toContain('csinodes');
  });
});

test('a pod could land only on a Ready, schedulable Node whose taints it tolerates', async () => {
  const taint = (fleet) => fleet.change('Node', 'c', { spec: { taints: [{ key: 'new', effect: 'NoSchedule' }] } });
  const nodes = await nodesOf(threeWorkers(taint));
  const web = pod('web', 'a');
  expect(['b', 'c', 'cp-0'].map((name) => couldLandOn(nodes.a.cluster, nodes[name].node, web))).toEqual([
    true,
    false,
    false,
  ]);
});

test('what a pod requests as a whole replaces what its containers request', () => {
  const spec = { ...cores(1), resources: { requests: { cpu: '3' } }, overhead: { cpu: '250m' } };
  expect(requestsOf(pod('a', 'n', { spec }))).toEqual({ cpu: 3.25, pods: 1 });
});

test('an init container runs beside the sidecars that start before it', () => {
  const initContainers = [{ ...cores(1).containers[0], restartPolicy: 'Always' }, ...cores(3).containers];
  expect(requestsOf(pod('a', 'n', { spec: { ...cores(1), initContainers } }))).toEqual({ cpu: 4, pods: 1 });
});
