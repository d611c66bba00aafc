import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { clusterNodeOf } from '../../../src/analysis/cluster-node.ts';
import { drainPlan } from '../../../src/analysis/pods.ts';
import { unread } from '../../../src/model/read.ts';
import { FORECAST } from '../../../src/plan/preflight/item.ts';
import { nodePoolItems } from '../../../src/plan/preflight/node-pool-items.ts';
import { preflight } from '../../../src/plan/preflight/preflight.ts';
import { rememberTarget } from '../../../src/plan/steps/memory.ts';
import { takeInventory } from '../../../src/reconcile/observe/inventory.ts';
import { observeFleet } from '../../../src/reconcile/observe/observe.ts';
import { attachment, CSI_DRIVER, daemonSet, node, pod, volume } from '../../builders/builtin.ts';
import { Fleet } from '../../builders/fleet.ts';
import { KARPENTER, nodePool, POOL } from '../../builders/karpenter.ts';
import { ago, condition, merge, type Raw } from '../../builders/object.ts';
import { SEED } from '../../seed.ts';
import { sourceOf } from '../support/offline.ts';

async function hostWith(objects: Raw[], claim: Raw = {}, pool: Raw = {}) {
  const fleet = new Fleet('karpenter');
  fleet.machine('m', claim);
  fleet.change('NodePool', POOL, nodePool(POOL, pool));
  fleet.add(...objects);
  const source = sourceOf(fleet);
  const inventory = await takeInventory(source, { namespace: 'any', clusterNames: [], dialect: undefined });
  const [cluster] = (await observeFleet(source, inventory, 'all')).clusters;
  return clusterNodeOf(cluster, cluster.machines.find(({ name }) => name === 'm')!)!;
}

const TRAITS = {
  ordinary: {},
  bare: { app: null },
  daemon: { owner: daemonSet('agent') },
  critical: { spec: { priorityClassName: 'system-cluster-critical' } },
  finished: { phase: 'Succeeded' },
  static: { owner: node('m-node') },
  tolerant: { spec: { tolerations: [{ operator: 'Exists' }] } },
  held: { annotations: { [KARPENTER.doNotDisrupt]: 'true' } },
  stuck: { deleted: ago('2m') },
};
const podWith = (...traits: string[]) =>
  pod(
    'p',
    'm-node',
    traits.reduce((all, trait) => merge(all, TRAITS[trait]), {}),
  );

async function drainBehaviorOf(traits: string[], claim: Raw) {
  const [{ drainBehavior, order }] = (drainPlan(await hostWith([podWith(...traits)], claim)) as Raw).value;
  return drainBehavior === 'evict' || drainBehavior === 'wait' ? `${drainBehavior} ${order}` : drainBehavior;
}

describe("Karpenter's choice of pods", () => {
  test.each([
    [['ordinary'], 'evict 0', 'evict 0'],
    [['bare'], 'evict 0', 'evict 0'],
    [['daemon'], 'skip', 'evict 1'],
    [['critical'], 'evict 2', 'evict 2'],
    [['critical', 'daemon'], 'skip', 'evict 3'],
    [['held', 'critical'], 'wait 2', 'wait 2'],
    [['held', 'finished'], 'skip', 'skip'],
    [['held', 'tolerant'], 'skip', 'skip'],
    [['static'], 'skip', 'skip'],
    [['stuck'], 'abandon', 'abandon'],
  ])('%j: %s behind a cordon, %s behind its taint', async (traits, before, after) => {
    expect([
      await drainBehaviorOf(traits, { node: { cordoned: true } }),
      await drainBehaviorOf(traits, { deleting: 'drain' }),
    ]).toEqual([before, after]);
  });

  test('never evicts a running pod that asks not to be disrupted', () =>
    fc.assert(
      fc.asyncProperty(
        fc.subarray(Object.keys(TRAITS)),
        fc.constantFrom(undefined, 'drain'),
        async (traits, deleting) => {
          expect(await drainBehaviorOf([...traits, 'held'], { deleting })).not.toMatch(/^evict/);
        },
      ),
      { seed: SEED, numRuns: 40 },
    ));
});

describe('the preflight', () => {
  const consolidating = { spec: { disruption: { consolidateAfter: '30s' } } };
  const affinity = { key: 'kubernetes.io/hostname', operator: 'In', values: ['m-node'] };
  const local = volume('scratch', 'scratch', {
    spec: {
      csi: null,
      local: { path: '/data' },
      nodeAffinity: { required: { nodeSelectorTerms: [{ matchExpressions: [affinity] }] } },
    },
  });
  const forAnHour = pod('p', 'm-node', {
    annotations: { [KARPENTER.doNotDisrupt]: '1h' },
    status: { startTime: ago('10m') },
  });
  const chosen = { conditions: [condition('DisruptionReason', true, { reason: 'Underutilized' })] };
  const keep = { node: { annotations: { [KARPENTER.doNotDisrupt]: 'true' } } };

  test.each<[string, 'drain' | 'delete', Raw[], Raw, Raw, RegExp]>([
    ['a pod that must not be disrupted', 'delete', [podWith('held')], {}, {}, /^stop default\/p has/],
    ['the same, once deleting', 'delete', [podWith('held')], { deleting: 'drain' }, {}, /^warn default\/p has/],
    ['the same, for an hour', 'drain', [forAnHour], {}, {}, /^note .*before 2026-01-15T12:50:00Z/],
    [
      'a deadline',
      'delete',
      [],
      { spec: { terminationGracePeriod: '5m' } },
      {},
      /^note 5m after .*in spite of PodDisruptionBudgets/,
    ],
    ['a drain that comes too late', 'drain', [], chosen, consolidating, /^warn Karpenter has already chosen/],
    ['the same, with local data', 'drain', [local], chosen, consolidating, /^stop .*the data of scratch/],
    [
      'a Node that somebody else keeps',
      'drain',
      [local],
      keep,
      consolidating,
      /^warn its Node has [^\n]*\nnote [^\n]*$/,
    ],
    [
      'a pool that is not ready',
      'delete',
      [],
      {},
      { conditions: [condition('Ready', false)] },
      /^warn .*cannot launch/,
    ],
    [
      'a full pool',
      'delete',
      [],
      {},
      { spec: { limits: { cpu: '8' } }, status: { resources: { cpu: '8' } } },
      /^warn .*cpu 8 of 8/,
    ],
    [
      'a deadline that consolidation is about to start',
      'delete',
      [volume('pv', 'db'), attachment('pv', 'm-node')],
      { ...chosen, spec: { terminationGracePeriod: '5m' } },
      consolidating,
      /\nwarn .*only 5m to detach/,
    ],
    ['a static pool', 'delete', [], {}, { spec: { replicas: 2 } }, /^note NodePool general will replace it$/],
  ])('speaks of %s', async (_, intent, objects, claim, pool, expected) => {
    const { cluster, machine } = await hostWith(objects, claim, pool);
    const items = nodePoolItems(cluster, machine, intent);
    expect(items.map(({ verdict, text }) => `${verdict} ${text}`).join('\n')).toMatch(expected);
  });

  test('names a pod that tolerates the taint, and so dies with the instance', async () => {
    const { cluster, machine } = await hostWith([podWith('tolerant')]);
    const { items } = preflight(cluster, machine, FORECAST);
    expect(items.find(({ text }) => text.includes('without an eviction'))?.verdict).toBe('warn');
  });
});

test('a volume is remembered under one name, also by a look that reads no PersistentVolumes', async () => {
  const status = { volumesAttached: [{ name: `kubernetes.io/csi/${CSI_DRIVER}^pv-db`, devicePath: '' }] };
  const { cluster, machine, workload } = await hostWith([volume('pv-db', 'db'), attachment('pv-db', 'm-node')], {
    node: { status },
  });
  const shallow = {
    ...cluster,
    workload: { read: true, value: { ...workload, volumes: unread('uncollected', 'not asked for') } },
  };
  const first = rememberTarget({ cluster, machine } as any, undefined, true);
  expect(rememberTarget({ cluster: shallow, machine } as any, first, true).volumes).toEqual(['pv-db']);
});
