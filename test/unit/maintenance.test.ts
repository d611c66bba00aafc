import { describe, expect, test } from 'vitest';
import { removalOptionsOf } from '../../src/cli/shared/removal-flags.ts';
import { HOUR } from '../../src/model/time.ts';
import { CLUSTER } from '../builders/cluster-api.ts';
import { type ApiName, EVERY_API } from '../builders/fleet.ts';
import { namespaced } from '../builders/object.ts';
import { simulated } from './support/simulated.ts';

const SKIP_REMEDIATION = 'cluster.x-k8s.io/skip-remediation';
const SCALE_DOWN = 'cluster-autoscaler.kubernetes.io/scale-down-disabled';
const DO_NOT_DISRUPT = 'karpenter.sh/do-not-disrupt';

function workers(api: ApiName, more = {}) {
  const lab = simulated({ api, machines: { 'cp-0': { role: 'control-plane' }, 'w-0': {}, 'w-1': {} }, ...more });
  const { cluster, node } = lab;
  return {
    ...lab,
    annotations: () => ({ ...cluster.machine('w-0').metadata.annotations, ...node('w-0').metadata.annotations }),
    annotateNode: (annotations) => cluster.workload.patch(node('w-0'), { metadata: { annotations } }),
    addHealthCheck: () => {
      const { apiVersion, metadata } = cluster.machine('w-0');
      const spec = { clusterName: CLUSTER, selector: {} };
      cluster.management.load([
        namespaced(apiVersion, 'MachineHealthCheck', 'all', { spec }, { namespace: metadata.namespace }),
      ]);
    },
  };
}

describe('a drain keeps its Machine until undo', () => {
  const clusterApi = { [SKIP_REMEDIATION]: 'kubectl-machine', [SCALE_DOWN]: 'true' };
  const switches = {
    v1beta1: clusterApi,
    v1beta2: clusterApi,
    kubermatic: { [SCALE_DOWN]: 'true' },
    openshift: { [SCALE_DOWN]: 'true' },
    gardener: { 'node.machine.sapcloud.io/preserve': 'when-failed', [SCALE_DOWN]: 'true' },
    karpenter: { [DO_NOT_DISRUPT]: 'true' },
  };

  test.each(EVERY_API)('%s: the switches are set ahead of the cordon, and undo leaves no trace', async (api) => {
    const { run, annotations } = workers(api);
    const before = annotations();
    const { results, stopped } = await run('drain', ['w-0'], { reason: 'firmware', forMs: HOUR });
    expect(stopped).toBeUndefined();
    expect(annotations()).toMatchObject(switches[api]);
    const actions = results.map(({ action }) => action);
    expect(actions.lastIndexOf('hold-off')).toBeLessThan(actions.indexOf('cordon'));
    expect((await run('drain', ['w-0'], { strict: true })).results).toEqual([]);
    expect((await run('undo', ['w-0'])).stopped).toBeUndefined();
    expect(annotations()).toEqual(before);
  });

  test.each([
    ['a value that it replaced comes back', 'false', undefined, 'false'],
    ["a switch that was set already is somebody else's", 'true', undefined, 'true'],
    ['a value that somebody has set since stays', undefined, 'false', 'false'],
  ])('%s', async (_, before, meanwhile, after) => {
    const { run, annotations, annotateNode } = workers('kubermatic');
    if (before) annotateNode({ [SCALE_DOWN]: before });
    await run('drain', ['w-0']);
    expect(annotations()[SCALE_DOWN]).toBe('true');
    if (meanwhile) annotateNode({ [SCALE_DOWN]: meanwhile });
    await run('undo', ['w-0']);
    expect(annotations()[SCALE_DOWN]).toBe(after);
    expect(Object.keys(annotations()).join()).not.toContain('kubectl-machine/');
  });

  test.each([
    ['v1beta2', /note: MachineHealthCheck all is held off until "undo"/],
    ['openshift', /warn: MachineHealthCheck all has no switch for one Machine/],
  ] as const)('%s: the preflight says what becomes of a health check', async (api, expected) => {
    const { run, addHealthCheck } = workers(api);
    addHealthCheck();
    expect((await run('drain', ['w-0'], { dryRun: true })).said).toMatch(expected);
  });

  test('undo warns that the health check may replace a Machine whose Node is not back', async () => {
    const { run, pass, cluster, addHealthCheck } = workers('v1beta2');
    addHealthCheck();
    await run('drain', ['w-0']);
    cluster.silence(cluster.instances.get('w-0'), true);
    await pass(90_000);
    const { results } = await run('undo', ['w-0'], { dryRun: true });
    expect(results.filter(({ risk }) => risk === 'disruptive')).toMatchObject([
      { action: 'lift-hold', description: expect.stringContaining('may then be replaced: its Node is not Ready') },
    ]);
  });
});

describe('Karpenter, with a NodePool that consolidates', () => {
  const apps = [{ name: 'db', kind: 'StatefulSet' as const, storage: 'volume' as const, on: ['w-0'] }];

  test('a drained Node stays until undo', async () => {
    const { run, pass, cluster } = workers('karpenter', { apps, removesEmptyNodes: true });
    await pass(2000);
    expect((await run('drain', ['w-0'])).said).toMatch(/note: Karpenter's consolidation is held off/);
    await pass(120_000);
    expect(cluster.machine('w-0')).toBeDefined();
    await run('undo', ['w-0']);
    await pass(120_000);
    expect(cluster.machine('w-0')).toBeUndefined();
  });

  test("the deletion is this plugin's own, after the volume has detached", async () => {
    const { run, pass, cluster } = workers('karpenter', { apps, removesEmptyNodes: true });
    await pass(2000);
    const { results, stopped } = await run('delete', ['w-0']);
    expect(stopped).toBeUndefined();
    expect(results.map(({ action }) => action).join()).toMatch(/hold-off.*cordon.*record-drain.*delete-machine/);
    expect(cluster.trace.join()).not.toContain('Karpenter deletes');
  });
});

describe('--reason and --for', () => {
  const recordOf = (annotations) => JSON.parse(annotations['kubectl-machine/maintenance'] ?? 'null');

  test('another drain changes only what it is given, and one after an uncordon starts afresh', async () => {
    const { run, annotations, cluster, node } = workers('v1beta2');
    await run('drain', ['w-0'], { reason: 'firmware, ticket 4411', forMs: HOUR });
    const first = recordOf(annotations());
    expect(first).toEqual({ reason: 'firmware, ticket 4411', until: '2026-01-15T13:00:00Z' });
    await run('drain', ['w-0'], { forMs: 3 * HOUR });
    expect(recordOf(annotations())).toEqual({ ...first, until: expect.stringContaining('T15:00') });
    cluster.workload.patch(node('w-0'), { spec: { unschedulable: null } });
    await run('drain', ['w-0']);
    expect(recordOf(annotations())).toBeNull();
  });

  test.each([
    [{ for: 0 }, '--for must be more than 0'],
    [{ for: 1e20 }, 'at most a year'],
    [{ reason: 'x'.repeat(201) }, 'at most 200 characters'],
  ])('bad value %# is refused', (flags, message) => {
    expect(() => removalOptionsOf(flags, {} as never)).toThrow(message);
  });
});
