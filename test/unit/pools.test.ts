import { describe, expect, test } from 'vitest';
import { poolOf } from '../../src/analysis/pool-change.ts';
import { unread } from '../../src/model/read.ts';
import { planChange } from '../../src/plan/pools/change.ts';
import { poolItems, withoutPool, withPool } from '../../src/plan/pools/preflight.ts';
import { planUndo } from '../../src/plan/pools/undo.ts';
import { emptyJournal } from '../../src/plan/steps/journal.ts';
import { undoSteps } from '../../src/plan/steps/undo.ts';
import { worldOf } from '../../src/reconcile/operations/run/look.ts';
import { survey } from '../../src/reconcile/survey.ts';
import { CLUSTER } from '../builders/cluster-api.ts';
import { type ApiName, Fleet } from '../builders/fleet.ts';
import { controlPlane, machineDeployment, machineSet } from '../builders/graph.ts';
import { ago, condition, NOW, type Raw } from '../builders/object.ts';
import { requestFor, sourceOf } from './support/offline.ts';

function look(fleet: Fleet, forbidden?: string) {
  const source = sourceOf(fleet);
  const list = source.management.list.bind(source.management);
  source.management.list = async (query) =>
    query.kind.kind === forbidden ? unread('forbidden', `forbidden: needs list on ${forbidden}`) : list(query);
  return survey(source, requestFor());
}

/** What the preflight says of the pool, as `verdict: text`. */
async function judge(fleet: Fleet, pool: 'shrink' | 'replace', names: string[], forbidden?: string) {
  const [cluster] = (await look(fleet, forbidden)).fleet.clusters;
  const machines = cluster.machines.filter(({ name }) => names.includes(name));
  const options = { pool, parallel: 1, waitForApps: true };
  const owner = poolOf(cluster, machines[0]);
  const change = owner && planChange(cluster, owner, machines, { ...options, at: NOW, stuckAfterMs: 0 });
  const items = change ? poolItems(change, options) : [withoutPool(cluster, machines[0], options)];
  return { change, options, said: items.map(({ verdict, text }) => `${verdict}: ${text}`).join('\n') };
}

const UNHEALTHY = { conditions: [condition('NodeHealthy', false)] };
const annotated = (key: string, value = 'yes') => ({ annotations: { [key]: value } });
const preserved = (until: string) => ({ status: { currentStatus: { preserveExpiryTime: until } } });
const policy = (deletePolicy: string) => ({ spec: { deletePolicy } });
const V1_9 = { status: { v1beta2: { conditions: [condition('ScalingUp', false)] } } };

describe('a shrink is refused where the MachineSet might take another Machine', () => {
  const cases: [string, ApiName, set: Raw, other: Raw, refusal?: string, named?: Raw][] = [
    ['Oldest, beside an unhealthy one', 'v1beta1', policy('Oldest'), UNHEALTHY, 'other is unhealthy'],
    ['Newest, beside one without a Node', 'v1beta1', policy('Newest'), { stage: 'provisioned' }, 'has no Node'],
    [
      'Oldest, beside an annotated one',
      'v1beta1',
      policy('Oldest'),
      annotated('cluster.x-k8s.io/delete-machine', ''),
      'annotation',
    ],
    ['Oldest, beside one of 375 days', 'v1beta1', policy('Oldest'), { created: ago('375d') }, 'over a year old'],
    ['Random takes a deleting one first', 'v1beta1', {}, UNHEALTHY],
    ['so does every policy from v1.9', 'v1beta1', { ...policy('Oldest'), ...V1_9 }, UNHEALTHY],
    ['and in v1beta2', 'v1beta2', { spec: { deletion: { order: 'Oldest' } } }, UNHEALTHY],
    ['another that is deleting', 'v1beta2', {}, { deleting: 'drain' }, 'other is being deleted'],
    ['Oldest, beside one of 375 days', 'kubermatic', policy('Oldest'), { created: ago('375d') }, 'over a year old'],
    ['Oldest, beside one of 370 days', 'kubermatic', policy('Oldest'), { created: ago('370d') }],
    ['Random ignores age', 'kubermatic', {}, { created: ago('375d') }],
    ['an error', 'kubermatic', {}, { status: { errorReason: 'UpdateError' } }, 'has an error'],
    [
      'the older annotation',
      'openshift',
      {},
      annotated('machine.openshift.io/cluster-api-delete-machine'),
      'cluster-api-delete-machine',
    ],
    ['an empty annotation', 'openshift', {}, annotated('machine.openshift.io/delete-machine', '')],
    ['a lower priority', 'gardener', {}, annotated('machinepriority.machine.sapcloud.io', '1'), 'annotation'],
    ['the named one is preserved', 'gardener', {}, {}, 'named is preserved until', preserved(ago('-1h'))],
    ['it was preserved', 'gardener', {}, {}, undefined, preserved(ago('1h'))],
  ];
  for (const [title, api, set, other, refusal, named = {}] of cases) {
    test(`${api}: ${title}`, async () => {
      const fleet = new Fleet(api);
      machineSet(fleet, 'pool', { ...set, machines: { named, other } });
      const { said } = await judge(fleet, 'shrink', ['named']);
      expect(said).toMatch(refusal ? new RegExp(`^stop: .*${refusal}`) : /^note: MachineSet pool ends at 1/);
    });
  }

  test('a rerun is not refused over a decrease that will not be made', async () => {
    const fleet = new Fleet('kubermatic');
    const machines = { a: { ...OUTGOING, deleting: 'drain' }, b: { status: { errorReason: 'UpdateError' } } } as const;
    machineSet(fleet, 'pool', { machines, annotations: record({ method: 'shrink', others: '1' }) });
    expect((await judge(fleet, 'shrink', ['a'])).said).toMatch(/^note/);
  });

  test('an unhealthy Machine that is named too goes first', async () => {
    const fleet = new Fleet('v1beta1');
    machineSet(fleet, 'pool', { ...policy('Oldest'), machines: { a: {}, b: UNHEALTHY, c: {} } });
    const { change, said } = await judge(fleet, 'shrink', ['a', 'b']);
    expect([change.machines.map(({ name }) => name), said]).toEqual([['b', 'a'], expect.stringMatching(/^note/)]);
  });
});

const SURGE = { method: 'surge', size: '1', replicas: '2', outgoing: '1', others: '0', ready: '0', lowered: '' };
const record = (fields: Raw) => ({ 'kubectl-machine/pool': JSON.stringify({ at: NOW, ...SURGE, ...fields }) });
const OUTGOING = annotated('kubectl-machine/outgoing', JSON.stringify({ at: NOW }));

async function undoOf(fleet: Fleet, name: string) {
  const [cluster] = (await look(fleet)).fleet.clusters;
  return planUndo(
    cluster,
    cluster.owners.find(({ ref }) => ref.name === name),
  );
}

describe('a deployment with the strategy OnDelete', () => {
  function withNewTemplate(old: Raw, fresh: Raw, more: Raw = {}) {
    const fleet = new Fleet('v1beta2');
    const mark = (value: string) => annotated('cluster.x-k8s.io/disable-machine-create', value);
    // After a rollback, the current set is the older one.
    const sets = { old: { ...mark('true'), ...old }, fresh: { ...mark('false'), created: ago('9d'), machines: fresh } };
    machineDeployment(fleet, 'md', { onDelete: true, sets, ...more });
    return fleet;
  }

  test('is replaced although the template of its old Machines is gone', async () => {
    const fleet = withNewTemplate({ template: 'deleted', machines: { a: {} } }, { b: {} });
    expect((await judge(fleet, 'replace', ['a'])).said).toMatch(/^note: .* 1 extra Machine/);
    expect((await judge(fleet, 'replace', ['b'])).said).toMatch(/^stop: .* older MachineSet old/);
    expect((await judge(fleet, 'replace', ['a', 'b'])).said).toMatch(/^note/);
  });

  test('is not lowered by undo, which would take an old Machine', async () => {
    const fleet = withNewTemplate(
      { machines: { a: OUTGOING } },
      { b: { stage: 'provisioned' } },
      { annotations: record({}) },
    );
    expect(await undoOf(fleet, 'md')).toMatchObject({
      type: 'call-off',
      extra: [],
      why: expect.stringContaining('older'),
    });
  });
});

describe('the rollout of a KubeadmControlPlane', () => {
  const ALL = ['cp-0', 'cp-1', 'cp-2'];
  function kubeadm(api: ApiName, options: Raw = {}, last: Raw = {}) {
    const fleet = new Fleet(api);
    controlPlane(fleet, { machines: { 'cp-1': {}, 'cp-2': last }, ...options });
    return fleet;
  }

  test.each([
    ['v1beta1', { rolloutStrategy: { rollingUpdate: { maxSurge: 0 } } }],
    ['v1beta2', { rollout: { strategy: { rollingUpdate: { maxSurge: '0' } } } }],
  ] as const)(
    '%s: with a maxSurge of 0, the plan says that a member goes first, and counts on no room',
    async (api, spec) => {
      const { said, change, options } = await judge(kubeadm(api, { spec }), 'replace', ALL);
      expect(said).toMatch(/^warn: .* deleted before its successor/);
      const room = { topic: 'room', verdict: 'warn', text: '1 pod has no room' } as const;
      expect(withPool([room], change, options)).toEqual([room]);
    },
  );

  test.each([
    ['v1beta1', (after: string) => ({ rolloutAfter: after })],
    ['v1beta2', (after: string) => ({ rollout: { after } })],
  ] as const)('%s: one that is planned for later is not overwritten', async (api, at) => {
    expect((await judge(kubeadm(api, { spec: at(ago('-2d')) }), 'replace', ALL)).said).toMatch(/^stop: .* planned for/);
    expect((await judge(kubeadm(api, { spec: at(ago('2d')) }), 'replace', ALL)).said).toMatch(/^note/);
  });

  test("is refused where the Cluster's topology sets its time, and under no other topology", async () => {
    const fleet = kubeadm('v1beta2');
    fleet.change('Cluster', CLUSTER, { spec: { topology: { controlPlane: { replicas: 3 } } } });
    expect((await judge(fleet, 'replace', ALL)).said).toMatch(/^note/);
    fleet.change('Cluster', CLUSTER, { spec: { topology: { controlPlane: { rollout: { after: ago('9d') } } } } });
    expect((await judge(fleet, 'replace', ALL)).said).toMatch(/^stop: .*spec.topology.controlPlane.rollout.after/);
  });

  test('is refused where it would take a newer member that is annotated', async () => {
    const fleet = kubeadm('v1beta2', {}, { created: ago('1h'), ...annotated('cluster.x-k8s.io/delete-machine') });
    expect((await judge(fleet, 'replace', ['cp-0', 'cp-1'])).said).toMatch(/^stop: .* would take cp-2 first/);
  });

  test('is stopped by undo while a member is still to go', async () => {
    const annotations = record({ method: 'rollout', size: '', replicas: '' });
    expect((await undoOf(kubeadm('v1beta2', { annotations }, OUTGOING), 'cp')).type).toBe('stop-rollout');
    expect((await undoOf(kubeadm('v1beta2', { annotations }), 'cp')).type).toBe('end');
  });
});

describe('with one read forbidden', () => {
  function pool(api: ApiName, first: Raw = {}) {
    const fleet = new Fleet(api);
    if (api === 'v1beta2') controlPlane(fleet);
    if (api === 'openshift') machineSet(fleet, 'md', { machines: { a: first, b: {} } });
    else machineDeployment(fleet, 'md', { machines: { a: first, b: {} } });
    return fleet;
  }

  test.each([
    ['v1beta2', 'MachineSet'],
    ['v1beta2', 'MachineDeployment'],
    ['v1beta2', 'LabMachineTemplate'],
    ['v1beta2', 'KubeadmControlPlane'],
    ['kubermatic', 'MachineDeployment'],
    ['openshift', 'MachineSet'],
    ['gardener', 'MachineSet'],
    ['gardener', 'MachineClass'],
  ] as const)('%s: replace is refused without %s, and names the rule', async (api, kind) => {
    expect((await judge(pool(api), 'replace', ['a'])).said).toMatch(/^note/);
    expect((await judge(pool(api), 'replace', ['a'], kind)).said).toMatch(new RegExp(`^stop: .*needs list on ${kind}`));
  });

  test('undo leaves a Machine alone whose owner may have been lowered for it', async () => {
    const seen = await look(pool('kubermatic', OUTGOING), 'MachineDeployment');
    const { cluster, machine } = seen.members.find((member) => member.machine.name === 'a');
    const world = worldOf([seen], { now: 0, isLive: true, depth: 'cluster' });
    const [step] = undoSteps(
      { type: 'undo', targets: [{ cluster, subject: machine.ref }], pools: [] },
      world,
      emptyJournal(),
    );
    expect(step).toMatchObject({
      state: 'refused',
      reason: expect.stringContaining('needs list on MachineDeployment'),
    });
  });
});
