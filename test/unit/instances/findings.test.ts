import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { planRepair } from '../../../src/reconcile/operations/repair.ts';
import { attachment, lease, pod, volume } from '../../builders/builtin.ts';
import { CLUSTER_API, Fleet } from '../../builders/fleet.ts';
import { KUBERMATIC } from '../../builders/kubermatic.ts';
import { ago } from '../../builders/object.ts';
import { SEED } from '../../seed.ts';
import { requestFor, sourceOf } from '../support/offline.ts';
import { cloudWith, diagnoseWith, offersOf } from './support.ts';

const APIS = [...CLUSTER_API, 'kubermatic', 'openshift', 'gardener'] as const;

async function findingOf(check: string, fleet: Fleet, ...cloud: Parameters<typeof cloudWith>) {
  const { findings } = await diagnoseWith(fleet, cloudWith(...cloud));
  return findings.find((finding) => finding.check === check);
}

function fleetWith(build: (fleet: Fleet) => unknown, api: (typeof APIS)[number] = 'v1beta2') {
  const fleet = new Fleet(api);
  fleet.machine('sibling');
  build(fleet);
  return fleet;
}

const holdVolume = (fleet: Fleet, node: string) =>
  fleet.add(pod('db-0', node, { claim: 'data' }), volume('pv', 'data'), attachment('pv', node));

describe('an orphan Node', () => {
  describe.each(APIS)('%s', (api) => {
    test.each([
      [{ m: 'gone' }, 'running', 'gone', 'disruptive'],
      [{ m: 'off' }, 'running', 'off', 'disruptive'],
      [{}, 'running', 'running', 'dangerous'],
      [{}, 'gone', 'unknown', 'dangerous'],
    ])('%j among %s instances is %s, and deleting it is %s', async (states, others, state, risk) => {
      const finding = await findingOf(
        'orphan-node',
        fleetWith((fleet) => fleet.orphan('m'), api),
        states,
        others,
      );
      expect(finding.instance).toMatchObject({ providerId: 'aws:///zone-a/i-m', state });
      expect(offersOf(finding)).toEqual([`delete-node:${risk}`]);
      expect(finding.evidence[0]).toContain(state);
      expect(JSON.stringify(finding.evidence)).not.toContain('not checked');
    });
  });

  test.each([
    ['gone', ['delete-node:disruptive']],
    ['off', ['out-of-service:disruptive', 'delete-node:dangerous']],
    ['running', ['delete-node:dangerous']],
  ])('with a volume, and %s', async (m, offers) => {
    const fleet = fleetWith((one) => [one.orphan('m'), holdVolume(one, 'm')]);
    expect(offersOf(await findingOf('orphan-node', fleet, { m }))).toEqual(offers);
  });

  test.each([
    ['is Ready', (fleet) => fleet.orphan('m', { ready: true })],
    ['renews its Lease', (fleet) => fleet.orphan('m', { ready: false })],
    ['was joined by hand', (fleet) => fleet.node('m', { ready: 'Unknown', providerId: 'aws:///zone-a/i-m' })],
  ])('that %s is dangerous to delete even if gone', async (_, build) => {
    const finding = await findingOf('orphan-node', fleetWith(build), { m: 'gone' });
    expect([finding.instance.state, ...offersOf(finding)]).toEqual(['gone', 'delete-node:dangerous']);
  });
});

describe('the witness rule', () => {
  const stateOf = async (states, providerId = 'aws:///zone-a/i-m') =>
    (
      await findingOf(
        'orphan-node',
        fleetWith((fleet) => fleet.orphan('m', { providerId })),
        states,
      )
    ).instance;

  test('a witness vouches only for its own scope and source', async () => {
    expect(await stateOf({ m: 'gone' }, 'aws:///zone-b/i-m')).toMatchObject({
      state: 'unknown',
      reason: expect.stringContaining('no Ready Node is in the same'),
    });
    expect((await stateOf({ m: { state: 'off', source: 'another' } })).state).toBe('unknown');
  });

  test('a source that misses one Ready Node is believed about off, but not about gone', async () => {
    expect((await stateOf({ m: 'gone', sibling: 'gone' })).reason).toContain('i-sibling, whose Node is Ready');
    expect((await stateOf({ m: 'off', sibling: 'gone' })).state).toBe('off');
  });

  test('a Node that is not Ready is no witness', async () => {
    const fleet = fleetWith((one) => [one.orphan('m'), one.machine('sick', { node: { ready: false } })]);
    expect((await findingOf('orphan-node', fleet, { m: 'off', sick: 'running' }, 'unknown')).instance.state).toBe(
      'unknown',
    );
  });

  test('whatever the cloud says, only a silent Node with a running, Ready witness is tainted or deleted unasked', async () => {
    const state = fc.constantFrom('running', 'off', 'gone', 'unknown');
    const host = fc.record({
      state,
      ready: fc.constantFrom(true, false, 'Unknown' as const),
      zone: fc.constantFrom('a', 'b'),
      isOrphan: fc.boolean(),
    });
    const property = fc.asyncProperty(state, fc.array(host, { maxLength: 6 }), async (first, hosts) => {
      const fleet = new Fleet('v1beta2');
      const all = [{ state: first, ready: true, zone: 'a', isOrphan: false }, ...hosts];
      const states = { 'cp-0': first };
      for (const [index, { state, ready, zone, isOrphan }] of hosts.entries()) {
        const [name, providerId] = [`h${index + 1}`, `aws:///zone-${zone}/i-h${index + 1}`];
        states[name] = state;
        if (isOrphan) fleet.orphan(name, { ready, providerId });
        else fleet.machine(name, { providerId, nodeName: name, node: { ready } });
        fleet.add(attachment(`pv-${name}`, name));
      }
      const { findings, waits } = await diagnoseWith(fleet, cloudWith(states));
      const unasked = [...findings, ...waits]
        .flatMap(({ actions }) => actions)
        .filter(({ risk }) => risk !== 'dangerous');
      for (const { target } of unasked) {
        const { state, ready, zone } = all[Number(target.name.slice(1))];
        expect([ready, state]).toEqual(['Unknown', expect.stringMatching(/off|gone/)]);
        expect(all).toContainEqual({ state: 'running', ready: true, zone, isOrphan: false });
      }
    });
    await fc.assert(property, { seed: SEED, numRuns: 150 });
  });
});

describe('a dead host', () => {
  const dead = (node = {}, machine = {}) =>
    fleetWith((fleet) => [
      fleet.machine('m', { ...machine, node: { ready: 'Unknown', ...node } }),
      holdVolume(fleet, 'm-node'),
    ]);

  test.each([
    ['gone', 'disruptive', /will not come back/],
    ['off', 'disruptive', /Start the instance/],
    [{ state: 'off', restartedBy: 'its controller' }, 'dangerous', /Start the instance/],
    ['running', 'dangerous', /cut off from the API server/],
    ['unknown', 'dangerous', /Check the instance/],
  ])('%j makes out-of-service %s', async (m, risk, advice) => {
    const finding = await findingOf('node-not-ready', dead(), { m });
    expect(offersOf(finding)).toEqual([`out-of-service:${risk}`]);
    expect(finding.advice).toMatch(advice);
  });

  test('is a finding at once, but not while its Lease is renewed', async () => {
    const fleet = dead({ since: ago('50s') });
    expect(offersOf(await findingOf('node-not-ready', fleet, { m: 'off' }))).toEqual(['out-of-service:disruptive']);
    fleet.change('Lease', 'm-node', lease('kube-node-lease', 'm-node'));
    expect(await findingOf('node-not-ready', fleet, { m: 'off' })).toBeUndefined();
  });

  test.each([
    ['machine-failed', { failure: 'instance terminated' }],
    ['drain-blocked', { deleting: 'drain' }],
    ['volume-detach-stuck', { deleting: 'detach' }],
  ])('fails over behind %s too', async (check, machine) => {
    const fleet = dead({ ready: false }, machine);
    fleet.change('Lease', 'm-node', lease('kube-node-lease', 'm-node', ago('1h')));
    fleet.change(
      'Pod',
      'db-0',
      check === 'volume-detach-stuck' ? null : { metadata: { deletionTimestamp: ago('15m') } },
    );
    expect(offersOf(await findingOf(check, fleet, { m: 'off' }))).toContain('out-of-service:disruptive');
  });

  test('whose Node is gone too loses its attachments', async () => {
    const fleet = fleetWith((one) => [one.machine('m', { node: false }), one.add(attachment('pv', 'm-node'))]);
    expect(offersOf(await findingOf('dangling-attachment', fleet, { m: 'gone' }))).toEqual([
      'delete-attachment:disruptive',
    ]);
    expect(offersOf(await findingOf('dangling-attachment', fleet, {}))).toEqual(['delete-attachment:dangerous']);
    expect((await findingOf('node-missing', fleet, {})).advice).toMatch(/is running. Restart its kubelet/);
  });

  test('is overdue for the CCM, and a running one is not its business', async () => {
    const options = { annotations: { [KUBERMATIC.externalCcm]: 'true' }, node: { ready: 'Unknown' as const } };
    const fleet = fleetWith((one) => one.machine('m', options), 'kubermatic');
    expect((await findingOf('ccm-handoff', fleet, { m: 'gone' })).severity).toBe('error');
    expect((await findingOf('ccm-handoff', fleet, {}, 'gone')).severity).toBe('warning');
    expect(await findingOf('ccm-handoff', fleet, {})).toBeUndefined();
  });
});

test.each([
  ['gone', 'running', 'planned'],
  ['gone', 'gone', 'skipped'],
  ['off', 'running', 'skipped'],
])('%s among %s instances, in place of --instance-gone: removing the finalizer is %s', async (m, others, outcome) => {
  const infrastructure = { deleted: ago('20m'), finalizers: ['provider.example.com'] };
  const fleet = fleetWith((one) => one.machine('m', { deleting: 'infrastructure', infrastructure }));
  const allow = [{ action: 'remove-finalizer', what: 'provider.example.com' } as const];
  const { results } = await planRepair(
    { ...sourceOf(fleet), instances: cloudWith({ m }, others) },
    requestFor({ names: ['m'] }),
    { dryRun: true, timeoutMs: 0, allow, instancesGone: [], maxDisruptions: 5 },
  );
  expect(results).toMatchObject([{ action: 'remove-finalizer', risk: 'dangerous', outcome }]);
});
