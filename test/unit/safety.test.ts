import { describe, expect, test } from 'vitest';
import { parseAllowance } from '../../src/model/action.ts';
import { exitCodeOf } from '../../src/model/report.ts';
import { budget, lease, pod } from '../builders/builtin.ts';
import { ALL, Fleet } from '../builders/fleet.ts';
import { KUBERMATIC } from '../builders/kubermatic.ts';
import { ago, condition } from '../builders/object.ts';
import { diagnose, plan } from './support/offline.ts';

const stepsOf = async (fleet: Fleet, { allow = [], ...options }: Record<string, any> = {}) =>
  (await plan(fleet, { allow: allow.map(parseAllowance), ...options })).results.map(
    ({ outcome, action, target }) => `${outcome} ${action} ${target.name}`,
  );

function orphaned(api = 'v1beta2' as const, options = {}) {
  const fleet = new Fleet(api);
  fleet.orphan('o', options);
  return fleet;
}

/** Every kind is covered, but for one whose read failed. */
function unreadable(fleet: Fleet, failed: string) {
  const kinds = {
    '': ['Node', 'Pod', 'PersistentVolume'],
    'coordination.k8s.io': ['Lease'],
    'storage.k8s.io': ['VolumeAttachment'],
    'certificates.k8s.io': ['CertificateSigningRequest'],
  };
  fleet.workloadSource.coverage = Object.entries(kinds).flatMap(([group, names]) =>
    names.map((kind) => ({ group, kind, ...(kind === failed && { error: 'forbidden', cause: 'forbidden' }) })),
  );
  return fleet;
}

describe('1: unknown is not absent', () => {
  test.each(['Lease', 'VolumeAttachment'])('an orphan is not deleted while its %s is unread', async (kind) => {
    expect(await stepsOf(unreadable(orphaned(), 'none'))).toEqual(['planned delete-node o']);
    expect(await stepsOf(unreadable(orphaned(), kind))).toEqual([]);
  });

  /** A dump of the fleet that has every kind which these tests need, but for one. */
  function dumpWithout(fleet: Fleet, lost: string, options = {}) {
    const emptyLists = [
      ['cluster.x-k8s.io/v1beta2', 'MachineDrainRule'],
      ['cluster.x-k8s.io/v1beta2', 'MachinePool'],
      ['coordination.k8s.io/v1', 'Lease'],
      ['apps/v1', 'Deployment'],
    ].flatMap(([apiVersion, kind]) => (kind === lost ? [] : { apiVersion, kind: `${kind}List`, items: [] }));
    fleet.management = [...fleet.management.filter(({ kind }) => kind !== lost), ...emptyLists];
    fleet.workloadSource.complete = !fleet.api.sharesCluster;
    return diagnose(fleet, { complete: false, ...options });
  }
  const offersIn = ({ findings }, check: string) =>
    findings.find((finding) => finding.check === check).actions.map(({ action }) => action);

  test.each([
    ['nothing', ['delete-pod', 'skip-drain']],
    ['MachineDrainRule', ['skip-drain']],
    ['Lease', ['skip-drain']],
    ['Deployment', ['skip-drain']],
    ['Cluster', []],
  ])('with %s unread, a drain that a budget blocks offers %j', async (lost, offers) => {
    const fleet = new Fleet('v1beta2');
    fleet.machine('m', { deleting: 'drain' });
    fleet.add(pod('web', 'm-node'), budget('web'));
    expect(offersIn(await dumpWithout(fleet, lost), 'drain-blocked')).toEqual(offers);
  });

  test.each([
    ['nothing', ['delete-node'], 'ok'],
    ['Cluster', [], 'stop'],
  ])('with %s unread, an orphan gets %j, and the question of a pause is %s', async (lost, offers, verdict) => {
    const report = await dumpWithout(orphaned(), lost, { preflight: true });
    expect(offersIn(report, 'orphan-node')).toEqual(offers);
    expect(report.preflights[0].items.find(({ topic }) => topic === 'paused').verdict).toBe(verdict);
  });

  test.each([
    ['nothing', ['delete-node']],
    ['Deployment', []],
  ])('with %s unread, a handoff offers %j', async (lost, offers) => {
    const fleet = new Fleet('kubermatic');
    fleet.machine('m', { annotations: { [KUBERMATIC.externalCcm]: 'true' }, node: { ready: 'Unknown' } });
    expect(offersIn(await dumpWithout(fleet, lost), 'ccm-handoff')).toEqual(offers);
  });

  test('a healthy fleet with a blind spot exits 4', async () => {
    expect(exitCodeOf(await diagnose(unreadable(new Fleet('v1beta2'), 'none')), 'warning')).toBe(0);
    expect(exitCodeOf(await diagnose(unreadable(new Fleet('v1beta2'), 'Node')), 'warning')).toBe(4);
  });

  test('a name or a label never hides the Machine that claims a Node', async () => {
    const fleet = new Fleet('v1beta2');
    fleet.machine('m', { node: { ready: 'Unknown', labels: { pool: 'a' } } });
    for (const selection of [{ names: ['node/m-node'] }, { labels: 'pool=a' }]) {
      expect(await stepsOf(fleet, selection)).toEqual([]);
    }
  });
});

describe('3: a Node that heartbeats is dangerous to delete', () => {
  test('it takes a name and --allow', async () => {
    const fleet = orphaned('v1beta2', { ready: true });
    expect(await stepsOf(fleet, { names: ['o'] })).toEqual([]);
    expect(await stepsOf(fleet, { allow: ['delete-node'] })).toEqual([]);
    expect(await stepsOf(fleet, { names: ['o'], allow: ['delete-node=other'] })).toEqual([]);
    expect(await stepsOf(fleet, { names: ['o'], allow: ['delete-node=o'] })).toEqual(['planned delete-node o']);
  });

  test("a kubelet whose clock is slow still heartbeats, by the API server's record", async () => {
    const fleet = orphaned('v1beta2', { ready: true });
    fleet.change('Lease', 'o', {
      ...lease('kube-node-lease', 'o', ago('1h')),
      metadata: { managedFields: [{ time: ago('5s') }] },
    });
    expect(await stepsOf(fleet)).toEqual([]);
  });
});

describe('4: budgets, hooks, finalizers and pauses belong to others', () => {
  test('a dangerous action needs a name', async () => {
    await expect(stepsOf(new Fleet('v1beta2'), { allow: ['skip-drain'] })).rejects.toMatchObject({ exitCode: 2 });
  });

  test.each(['cluster/shop', 'nodegroup/blue'])(
    '%s names none of its Machines for a dangerous action',
    async (name) => {
      const fleet = new Fleet('v1beta2');
      fleet.machine('m', { deleting: 'drain', node: { labels: { 'eks.amazonaws.com/nodegroup': 'blue' } } });
      fleet.add(pod('a', 'm-node'), budget('a'));
      expect(await stepsOf(fleet, { names: ['m'], allow: ['skip-drain'] })).toEqual(['planned skip-drain m']);
      expect(await stepsOf(fleet, { names: [name], allow: ['skip-drain'] })).toEqual([]);
    },
  );

  test('--allow delete-pod=NAME takes that pod alone', async () => {
    const fleet = new Fleet('v1beta2');
    fleet.machine('m', { deleting: 'drain' });
    fleet.add(...['a', 'b'].flatMap((name) => [pod(name, 'm-node'), budget(name)]));
    expect(await stepsOf(fleet, { names: ['m'], allow: ['delete-pod=default/b'] })).toEqual(['planned delete-pod b']);
  });

  test("Cluster API's own finalizer is never removed", async () => {
    const fleet = new Fleet('v1beta2');
    fleet.machine('m', { deleting: 'infrastructure' });
    expect(
      await stepsOf(fleet, {
        names: ['m'],
        allow: ['remove-finalizer=machine.cluster.x-k8s.io'],
        instancesGone: ['aws:///zone-a/i-m'],
      }),
    ).toEqual([]);
  });

  test('nothing is deleted in a paused Cluster', async () => {
    const fleet = orphaned();
    fleet.change('Cluster', 'shop', { spec: { paused: true } });
    expect(await stepsOf(fleet)).toEqual(['skipped delete-node o']);
  });

  const member = (options = {}) => ({ role: 'control-plane', ...options });
  const dead = member({ node: { ready: 'Unknown' } });
  const etcd = (options = {}) => ({ role: 'etcd', stage: 'provisioned', ...options });
  const sick = { status: { conditions: [condition('InfrastructureReady', false)] } };
  test.each([
    ['one of three', member(), [member()], undefined],
    ['one of five, with one dead', member(), [member(), member(), dead], undefined],
    ['the dead one of three', dead, [member()], undefined],
    ['one of two', member(), [], /1 of 2/],
    ['one of three, with one dead', member(), [dead], /1 of 3/],
    [
      'while another is deleting',
      member(),
      [member(), member(), member({ deleting: 'drain' })],
      /already being deleted/,
    ],
    [
      "while a member's health is unknown",
      member(),
      [member(), member({ conditions: [condition('EtcdMemberHealthy', 'Unknown')] })],
      /unknown/,
    ],
    [
      'an etcd Machine whose peer is sick, however many API servers are well',
      etcd(),
      [etcd(), etcd(sick), member(), member()],
      /1 of 3/,
    ],
  ])('quorum: %s', async (_, doomed: any, others: any[], refusal) => {
    const fleet = new Fleet('v1beta1');
    fleet.machine('m', doomed);
    others.forEach((options, index) => fleet.machine(`other-${index}`, options));
    const { preflights } = await diagnose(fleet, { names: ['m'], preflight: true });
    const item = preflights[0].items.find(({ topic }) => topic === 'quorum');
    expect(item).toMatchObject({
      verdict: refusal ? 'stop' : 'ok',
      text: expect.stringMatching(refusal ?? /keeps/),
      override: undefined,
    });
  });

  test('no flag hurries a control-plane Machine whose loss would cost the quorum', async () => {
    const fleet = new Fleet('v1beta2');
    fleet.machine('m', { role: 'control-plane', deleting: 'pre-terminate-hooks', preTerminateHooks: { backup: '' } });
    expect(await stepsOf(fleet, { names: ['m'], allow: ['remove-hook=backup'] })).toEqual(['skipped remove-hook m']);
  });
});

test.each(ALL)('5: nothing is deleted when none of the Machines is among the Nodes (%s)', async (api) => {
  const fleet = orphaned(api as 'v1beta2');
  fleet.change('Node', 'cp-0-node', null);
  expect(await stepsOf(fleet, { names: ['o'], allow: ['delete-node'] })).toEqual(['skipped delete-node o']);
});

test('6: it stops at --max-disruptions, and says so', async () => {
  const fleet = new Fleet('v1beta2');
  for (const name of 'abcdefg') fleet.orphan(name);
  fleet.machine('m', { deleting: 'infrastructure', infrastructure: false, node: false });
  const { results, notes } = await plan(fleet);
  expect(results.map(({ outcome, action }) => `${outcome} ${action}`)).toEqual([
    'planned resync',
    ...Array(5).fill('planned delete-node'),
    ...Array(2).fill('skipped delete-node'),
  ]);
  expect(notes[0].text).toMatch(/Stopped at 5 disruptions a cluster, with 2 to go/);
});
