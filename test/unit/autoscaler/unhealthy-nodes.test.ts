import fc from 'fast-check';
import { expect, test } from 'vitest';
import { pod } from '../../builders/builtin.ts';
import { Fleet } from '../../builders/fleet.ts';
import { ago, condition, type Raw } from '../../builders/object.ts';
import { repeated, reporting } from '../../cases/node-unhealthy.ts';
import { SEED } from '../../seed.ts';
import { diagnose } from '../support/offline.ts';

const RUNS = { seed: SEED, numRuns: 40 };

function withNode(node: Raw, ...objects: Raw[]) {
  const fleet = new Fleet('v1beta2');
  fleet.machine('m', { node });
  fleet.add(...objects);
  return fleet;
}

const checksIn = async (fleet: Fleet) =>
  (await diagnose(fleet)).findings.map(({ check, symptoms }) => [check, ...symptoms.map((one) => one.check)]);

test('a Node is reported once, exactly when a known condition is in its bad state', async () => {
  const BAD_WHEN = {
    KernelDeadlock: true,
    PIDPressure: true,
    GPUMissing: true,
    KernelReady: false,
    StorageReady: false,
  };
  const types = [...Object.keys(BAD_WHEN), 'SysctlChanged', 'EtcdIsLearner', 'AcmeReady', 'AcmeProblem'];
  const states = fc.dictionary(fc.constantFrom(...types), fc.constantFrom<boolean | 'Unknown'>(true, false, 'Unknown'));
  const property = fc.asyncProperty(states, async (byType) => {
    const entries = Object.entries(byType);
    const fleet = withNode(reporting(...entries.map(([type, status]) => condition(type, status))));
    const isSick = entries.some(([type, status]) => BAD_WHEN[type] === status);
    expect(await checksIn(fleet)).toEqual(isSick ? [['node-unhealthy']] : []);
  });
  await fc.assert(property, RUNS);
});

test('it makes no difference to flapping over how many Event objects the repeats are spread', async () => {
  const property = fc.asyncProperty(fc.array(fc.integer({ min: 1, max: 3 }), { maxLength: 4 }), async (counts) => {
    const events = counts.map((count, index) =>
      repeated('NodeNotReady', count, '50m', '3m', { metadata: { name: `event-${index}` } }),
    );
    const isFlapping = counts.reduce((sum, count) => sum + count, 0) >= 4;
    expect(await checksIn(withNode({ since: ago('2m') }, ...events))).toEqual(isFlapping ? [['node-unhealthy']] : []);
  });
  await fc.assert(property, RUNS);
});

test.each([
  ['ContainerRuntimeUnhealthy', [['node-unhealthy', 'node-not-ready']]],
  ['NTPProblem', [['node-not-ready'], ['node-unhealthy']]],
])('whether %s is why a Node is not Ready', async (type, expected) => {
  const conditions = [condition('Ready', false), condition(type, true)];
  expect(await checksIn(withNode({ status: { conditions } }))).toEqual(expected);
});

test('what a silent Node last reported is evidence', async () => {
  const conditions = [condition('Ready', 'Unknown'), condition('KernelDeadlock', true)];
  const { findings } = await diagnose(withNode({ ready: 'Unknown', status: { conditions } }));
  expect(findings[0].evidence).toContainEqual(expect.objectContaining({ type: 'KernelDeadlock' }));
});

test('a deleting Machine is reported as unhealthy only once its host holds up the drain', async () => {
  const deleting = (...pods: Raw[]) => {
    const fleet = new Fleet('v1beta2');
    fleet.machine('m', { deleting: 'drain', node: reporting(condition('KernelDeadlock', true)) });
    fleet.add(...pods);
    return checksIn(fleet);
  };
  expect(await deleting(pod('web', 'm-node', { deleted: ago('15m') }))).toEqual([['node-unhealthy', 'drain-blocked']]);
  expect((await deleting(pod('web', 'm-node'))).flat()).not.toContain('node-unhealthy');
});

test.each([
  ['ReadonlyFilesystem', true],
  ['NTPProblem', false],
])('whether a Node with %s is ruled out as room', async (type, isRuledOut) => {
  const labels = { pool: 'web' };
  const fleet = withNode({ labels }, pod('web', 'm-node', { spec: { nodeSelector: labels } }));
  fleet.machine('other', { node: { labels, ...reporting(condition(type, true)) } });
  const { preflights } = await diagnose(fleet, { names: ['m'], preflight: true });
  const said = preflights[0].items.map(({ text }) => text).join('\n');
  expect(said.includes(`other-node, which lacks a healthy host (${type}=True)`), said).toBe(isRuledOut);
});
