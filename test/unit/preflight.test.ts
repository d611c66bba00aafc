import { expect, test } from 'vitest';
import { parseQuantity } from '../../src/analysis/resources.ts';
import { attachment, budget, CONTAINERS, lease, pod, volume } from '../builders/builtin.ts';
import { Fleet } from '../builders/fleet.ts';
import { ago } from '../builders/object.ts';
import { diagnose } from './support/offline.ts';

const asking = (requests: object) => ({ spec: { containers: [{ ...CONTAINERS[0], resources: { requests } }] } });
const only = (key: string, value: string) => ({
  required: { nodeSelectorTerms: [{ matchExpressions: [{ key, operator: 'In', values: [value] }] }] },
});
const pinned = { spec: { nodeSelector: { 'kubernetes.io/hostname': 'm-node' } } };

test.each<[string, (fleet: Fleet) => unknown, string[], RegExp?]>([
  ['an empty Node', () => {}, []],
  [
    'pods that fit',
    (fleet) => fleet.add(pod('a', 'm-node', asking({ cpu: '1500m' })), pod('b', 'm-node', asking({ cpu: '2.5' }))),
    [],
  ],
  [
    'pods that fit only one at a time',
    (fleet) => fleet.add(pod('a', 'm-node', asking({ memory: '9Gi' })), pod('b', 'm-node', asking({ memory: '9Gi' }))),
    ['warn room'],
    /default\/b/,
  ],
  [
    'a pod that needs what no other Node has',
    (fleet) => fleet.add(pod('a', 'm-node', asking({ 'nvidia.com/gpu': '1' }))),
    ['warn room'],
  ],
  [
    'a taint on the other Node',
    (fleet) => [
      fleet.add(pod('a', 'm-node')),
      fleet.change('Node', 'cp-0-node', { spec: { taints: [{ key: 'a', effect: 'NoSchedule' }] } }),
    ],
    ['warn room'],
  ],
  [
    "a volume's zone",
    (fleet) =>
      fleet.add(pod('a', 'm-node', { claim: 'a' }), volume('pv', 'a', { spec: { nodeAffinity: only('zone', 'a') } })),
    ['warn room'],
  ],
  [
    'a local volume that no pod uses now',
    (fleet) => fleet.add(volume('pv', 'a', { spec: { nodeAffinity: only('topology.topolvm.io/node', 'm-node') } })),
    ['stop volumes'],
    /claim default\/a/,
  ],
  [
    'a bare pod, which the controller would evict',
    (fleet) => fleet.add(pod('a', 'm-node', { app: null })),
    ['warn pods'],
  ],
  [
    'a budget that allows the evictions one by one',
    (fleet) => fleet.add(...['a', 'b'].map((name) => pod(name, 'm-node', { app: 'web' })), budget('web', { pods: 2 })),
    [],
  ],
  [
    'a budget that would stall halfway',
    (fleet) =>
      fleet.add(
        ...['a', 'b'].map((name) => pod(name, 'm-node', { app: 'web', ...pinned })),
        budget('web', { pods: 2 }),
      ),
    ['stop budgets', 'warn room'],
  ],
  [
    'an unready pod that its budget lets go',
    (fleet) =>
      fleet.add(
        pod('web', 'm-node', { ready: false }),
        budget('web', { healthy: 0, spec: { unhealthyPodEvictionPolicy: 'AlwaysAllow' } }),
      ),
    [],
  ],
  [
    'an unready pod that its budget holds',
    (fleet) => fleet.add(pod('web', 'm-node', { ready: false }), budget('web', { pods: 2, healthy: 0 })),
    ['stop budgets'],
  ],
  [
    'a pending pod, for which budgets do not count',
    (fleet) => fleet.add(pod('web', 'm-node', { phase: 'Pending' }), budget('web')),
    [],
  ],
  [
    'a budget with no selector',
    (fleet) => fleet.add(pod('web', 'm-node'), budget('web', { spec: { selector: null } })),
    [],
  ],
  [
    'a deleting neighbour that takes pods',
    (fleet) => fleet.machine('n', { deleting: 'pre-drain-hooks', preDrainHooks: { a: 'b' } }),
    ['warn neighbours'],
    /n-node/,
  ],
  ['a dead controller', (fleet) => fleet.manage(lease(...fleet.api.controller.lease, ago('1h'))), ['stop controller']],
  ['a paused Cluster', (fleet) => fleet.change('Cluster', 'shop', { spec: { paused: true } }), ['stop paused']],
  [
    'no control-plane Machine',
    (fleet) => fleet.change('Machine', 'cp-0', { metadata: { labels: { 'cluster.x-k8s.io/control-plane': null } } }),
    ['warn controller'],
    /will not drain/,
  ],
  ['a failing detach', (fleet) => fleet.add(attachment('pv', 'm-node', { error: 'busy' })), ['stop volumes']],
  ['an unreachable cluster', (fleet) => Object.assign(fleet.workloadSource, { error: 'refused' }), ['stop workload']],
])('preflight: %s', async (_, build, expected, says) => {
  const fleet = new Fleet('v1beta2');
  fleet.machine('m', { node: { labels: { zone: 'a', 'topology.topolvm.io/node': 'm-node' } } });
  build(fleet);
  const [{ items, passed }] = (await diagnose(fleet, { names: ['m'], preflight: true })).preflights;
  const problems = items
    .filter(({ verdict }) => verdict === 'stop' || verdict === 'warn')
    .filter(({ topic }) => topic !== 'apps');
  expect([...new Set(problems.map(({ verdict, topic }) => `${verdict} ${topic}`))]).toEqual(expected);
  expect(passed).toBe(!expected.some((item) => item.startsWith('stop')));
  if (says) expect(problems.map(({ text }) => text).join()).toMatch(says);
});

test.each([
  ['250m', 0.25],
  ['2', 2],
  ['1Ki', 1024],
  ['1.5Gi', 1.5 * 2 ** 30],
  ['1M', 1e6],
  ['12e3', 12_000],
  ['2E', 2e18],
])('the quantity %s', (text, value) => {
  expect(parseQuantity(text)).toBe(value);
});

test.each([
  ['v1beta1', { spec: { nodeDrainTimeout: '30m' } }, '-10m'],
  ['v1beta2', { spec: { deletion: { nodeDrainTimeoutSeconds: 1800 } } }, '-10m'],
  ['kubermatic', {}, '-100m'],
  ['gardener', {}, '-100m'],
  ['gardener', { spec: { drainTimeout: '1h' } }, '-40m'],
  ['openshift', {}, undefined],
] as const)('the timeline says when %s forces the drain, and what blocks next', async (api, options, left) => {
  const fleet = new Fleet(api);
  fleet.machine('m', { deleting: 'drain', preTerminateHooks: { storage: 'rook' }, ...options });
  fleet.add(pod('web', 'm-node'), budget('web'));
  const [{ steps, deadlines, blocksNext }] = (await diagnose(fleet, { names: ['node/m-node'] })).timelines;
  expect(steps.find(({ state }) => state === 'blocked')).toMatchObject({
    step: 'drain',
    detail: left ? '1 pod left' : '1 pod left; no timeout, waits forever',
  });
  expect(deadlines.map(({ at }) => at)).toEqual(left ? [Date.parse(ago(left))] : []);
  expect(blocksNext).toEqual(
    api === 'kubermatic' || api === 'gardener' ? [] : ['the hook storage, until rook lifts it'],
  );
});
