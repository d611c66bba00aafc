import fc from 'fast-check';
import { expect, test } from 'vitest';
import { budgetBlock } from '../../src/analysis/budgets.ts';
import { StatusError } from '../../src/kube/errors.ts';
import { matchesSelector, selectorIndex } from '../../src/model/selector.ts';
import { survey } from '../../src/reconcile/survey.ts';
import { toFailedWrite } from '../../src/sources/live/failures.ts';
import { budget, deployment, pod } from '../builders/builtin.ts';
import { Fleet } from '../builders/fleet.ts';
import { condition, merge, namespaced } from '../builders/object.ts';
import { SEED } from '../seed.ts';
import { requestFor, sourceOf } from './support/offline.ts';

async function blockAmong(...objects) {
  const fleet = new Fleet('v1beta2');
  fleet.machine('m');
  fleet.add(...objects);
  const { fleet: seen } = await survey(sourceOf(fleet), requestFor(), { focus: 'all' });
  const workload = seen.clusters[0].workload.value;
  return budgetBlock(workload, workload.pods.get('m-node').value[0]);
}

const web = (options = {}) => pod('web', 'm-node', options);
const pinned = { spec: { nodeSelector: { 'kubernetes.io/hostname': 'm-node' } } };
const noneAllowed = { spec: { minAvailable: null, maxUnavailable: 0 } };
const syncFailed = (message) => ({
  status: { conditions: [condition('DisruptionAllowed', false, { reason: 'SyncFailed', message })] },
});
const custom = (apiVersion, kind) => namespaced(apiVersion, kind, 'main');
const labelled = (labels) => [
  web({ labels }),
  budget('any', { spec: { selector: { matchLabels: labels } }, app: 'web' }),
];

test.each([
  ['it needs its only pod', true, [web(), deployment('web'), budget('web')]],
  ['it needs its only pod, which is pinned', true, [web(pinned), budget('web')]],
  ['it allows none at any size', true, [web(), budget('web', { minAvailable: 3, pods: 3, ...noneAllowed })]],
  ['two select the pod', true, [web(), budget('web'), budget('other', { app: 'web' })]],
  [
    "its pods' owner has no size",
    true,
    [web(), budget('web', syncFailed('x does not implement the scale subresource'))],
  ],
  ['counting failed on an API error', false, [web(), budget('web', syncFailed('connection refused'))]],
  ['a pinned pod waits for others', false, [web(pinned), budget('web', { minAvailable: 2, pods: 3, healthy: 2 })]],
  ['its status is not computed', false, [web(), budget('web', { status: null })]],
  [
    'its status is of an earlier spec',
    false,
    [web(), merge(budget('web'), { metadata: { generation: 2 }, status: { observedGeneration: 1 } })],
  ],
  ['a replica is about to be created', false, [web(), deployment('web', { replicas: 2, ready: 1 }), budget('web')]],
  ['an unknown operator owns it', false, [web(), budget('web', { owner: custom('db.example.com/v1', 'Database') })]],
])('a budget is permanent only if it cannot recover: %s', async (_, permanent, objects) => {
  const block = await blockAmong(...objects);
  expect([block.permanent, block.liftedBy]).toEqual([permanent, undefined]);
});

const ceph = custom('ceph.rook.io/v1', 'CephCluster');
const osd = pod('osd-3', 'm-node', { app: 'rook-ceph-osd' });
const rolledBroker = web({
  owner: custom('core.strimzi.io/v1beta2', 'StrimziPodSet'),
  annotations: { 'strimzi.io/manual-rolling-update': 'true' },
});
const osdBudget = (name, options = {}) => budget(name, { app: 'rook-ceph-osd', owner: ceph, ...options });

test.each([
  ['Longhorn', [web({ owner: custom('longhorn.io/v1beta2', 'InstanceManager') }), budget('web')]],
  ['Longhorn', labelled({ 'longhorn.io/component': 'instance-manager' })],
  ['CloudNativePG', labelled({ 'cnpg.io/instanceRole': 'primary' })],
  ['CloudNativePG', [web({ owner: custom('postgresql.cnpg.io/v1', 'Cluster') }), budget('db-primary', { app: 'web' })]],
  ['Rook', [osd, osdBudget('rook-ceph-osd-host-a', noneAllowed)]],
  ['Rook', [osd, osdBudget('rook-ceph-osd-host-a', noneAllowed), osdBudget('rook-ceph-osd')]],
  ["Zalando's Postgres operator", labelled({ 'spilo-role': 'master' })],
  ["Zalando's Postgres operator", labelled({ 'critical-operation': 'true' })],
  ['Strimzi', [rolledBroker, budget('web', { minAvailable: 2, pods: 3, healthy: 2 })]],
  ['KubeVirt', [web(), budget('web', { owner: custom('kubevirt.io/v1', 'VirtualMachineInstance') })]],
])('%s lifts its own budget', async (liftedBy, objects) => {
  const block = await blockAmong(...objects);
  expect(block).toMatchObject({ liftedBy, permanent: false });
  expect(block.advice).not.toMatch(/scale|relax/i);
});

test.each([
  [500, 'admission webhook "cleaner.example.com" denied the request: later', 'busy'],
  [500, 'Internal error occurred: failed calling webhook "cleaner.example.com"', 'webhook-down'],
  [400, 'admission webhook "cleaner.example.com" denied the request: never', 'rejected'],
])('an eviction that gets status %i with "%s" is %s', (status, message, failure) => {
  const rule = { verb: 'create', resource: 'pods/eviction', scope: 'cluster-wide' };
  expect(toFailedWrite(new StatusError(status, { message }), rule)).toMatchObject({ failure });
});

test('the index of selectors finds exactly what trying each would', () => {
  const [key, value] = [fc.constantFrom('a', 'b', 'c'), fc.constantFrom('1', '2', '')];
  const labels = fc.dictionary(key, value);
  const operator = fc.constantFrom('In', 'NotIn', 'Exists', 'DoesNotExist');
  const matchExpressions = fc.array(fc.record({ key, operator, values: fc.array(value) }), { maxLength: 2 });
  const selector = fc.record({ matchLabels: labels, matchExpressions }, { requiredKeys: [] });
  fc.assert(
    fc.property(fc.array(selector), labels, (selectors, own) => {
      const positions = selectors.map((_, position) => position);
      expect(selectorIndex(positions, (position) => selectors[position])(own).sort((a, b) => a - b)).toEqual(
        positions.filter((position) => matchesSelector(selectors[position], own)),
      );
    }),
    { seed: SEED },
  );
});
