import { expect, test } from 'vitest';
import { attachment, pod, volume } from '../builders/builtin.ts';
import { Fleet } from '../builders/fleet.ts';
import { ago } from '../builders/object.ts';
import { diagnose } from './support/offline.ts';

/** `live` runs the Node `host`. `other` has the same name, address and, unless told otherwise, provider ID. */
function twoMachines(other = {}) {
  const fleet = new Fleet('v1beta1');
  const host = { nodeName: 'host', providerId: 'rke2://7f3a', ip: '10.9.0.1' };
  fleet.machine('live', { ...host, created: ago('2d'), node: { created: ago('47h') } });
  fleet.machine('other', { ...host, created: ago('9d'), node: false, ...other });
  return fleet;
}

const preflightOf = async (fleet: Fleet, name: string) =>
  (await diagnose(fleet, { preflight: true, names: [name] })).preflights[0];

test.each([
  ['is older', {}],
  ['has not joined', { stage: 'provisioned' }],
  ['is newer, and has not joined', { stage: 'provisioned', created: ago('1d') }],
])("a Machine that has another's instance, and %s, is reported and refused", async (_, other) => {
  const fleet = twoMachines(other);
  const { findings } = await diagnose(fleet);
  expect(findings).toMatchObject([
    { check: 'stale-node', subject: { name: 'other' }, summary: expect.stringContaining('Machine live'), actions: [] },
  ]);
  expect([(await preflightOf(fleet, 'other')).passed, (await preflightOf(fleet, 'live')).passed]).toEqual([
    false,
    true,
  ]);
});

test('its guard stays while the instance that it shares holds a volume', async () => {
  const fleet = twoMachines({
    deleting: 'pre-terminate-hooks',
    preTerminateHooks: { 'kubectl-machine': 'kubectl-machine' },
  });
  fleet.add(pod('db', 'host', { claim: 'data' }), volume('pv', 'data'), attachment('pv', 'host'));
  const { findings } = await diagnose(fleet);
  expect(findings.map(({ check }) => check)).toContain('stale-node');
  expect(findings.flatMap(({ actions }) => actions).filter(({ risk }) => risk !== 'dangerous')).toEqual([]);
});

test("a Machine of another instance does not take another's Node for a misspelling of its own", async () => {
  const { items } = await preflightOf(twoMachines({ stage: 'provisioned', providerId: 'metal3://rack/3' }), 'other');
  expect(items.map(({ text }) => text)).toContain("Node host is another instance's, and stays");
});
