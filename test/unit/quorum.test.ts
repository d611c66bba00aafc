import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { quorumRisk } from '../../src/analysis/quorum.ts';
import { takeInventory } from '../../src/reconcile/observe/inventory.ts';
import { observeFleet } from '../../src/reconcile/observe/observe.ts';
import { deployment, pod } from '../builders/builtin.ts';
import { CAPI } from '../builders/cluster-api.ts';
import { Fleet } from '../builders/fleet.ts';
import { ago, condition, merge, namespaced, object, type Raw } from '../builders/object.ts';
import { SEED } from '../seed.ts';
import { diagnose, sourceOf } from './support/offline.ts';

const PROVIDERS = 'controlplane.cluster.x-k8s.io';

/** A cluster whose control plane has one Machine, `cp-0`, `cp-1` and so on, for each of `members`. */
function controlPlane(kind: string | undefined, members: Raw[], fields: Raw = {}, api: any = 'v1beta1') {
  const fleet = new Fleet(api);
  for (const [oldKind, name] of [
    ['Machine', 'cp-0'],
    ['Node', 'cp-0-node'],
    ['Lease', 'cp-0-node'],
    ...(api === 'openshift' ? [] : [['LabMachine', 'cp-0']]),
  ]) {
    fleet.change(oldKind, name, null);
  }
  fleet.machine('worker');
  const owner = kind ? namespaced(`${PROVIDERS}/v1beta1`, kind, 'cp', fields) : undefined;
  if (owner) {
    fleet.manage(owner);
    fleet.change('Cluster', 'shop', { spec: { controlPlaneRef: { apiVersion: owner.apiVersion, kind, name: 'cp' } } });
  }
  for (const [index, { leaseRanOut, ...options }] of members.entries()) {
    fleet.machine(`cp-${index}`, { role: 'control-plane', owner, ...options });
    if (leaseRanOut) fleet.change('Lease', `cp-${index}-node`, { spec: { renewTime: ago('100s') } });
  }
  return fleet;
}

/** The refusal for each Machine, or `ok`. */
async function verdicts(fleet: Fleet, gone: string[] = []) {
  const source = sourceOf(fleet);
  const inventory = await takeInventory(source, { namespace: undefined, clusterNames: [], dialect: undefined });
  const [cluster] = (await observeFleet(source, inventory, 'all')).clusters;
  const earlier = cluster.machines.filter(({ name }) => gone.includes(name));
  return cluster.machines
    .filter(({ name }) => name.startsWith('cp-'))
    .map((machine) => quorumRisk(cluster, machine, earlier) ?? 'ok');
}

const refused = (why: RegExp) => expect.stringMatching(why);
const hook = (name: string, others = {}) => ({ preTerminateHooks: { [name]: '', ...others } });
const reports = (type: string, message: string, status: any = false) => [condition(type, status, { message })];
const says = (type: string, message: string) => ({ status: { conditions: reports(type, message) } });
const votes = (reason?: string) => ({
  node: { status: { conditions: [condition('Ready', true), condition('EtcdIsVoter', !reason, { reason })] } },
});

const kcp = hook('kcp-cleanup');
const announced = hook('kcp-cleanup', { 'kubectl-machine': 'kubectl-machine' });
const dead = { node: { ready: 'Unknown' } };
const noMajority = refused(/1 of 3 members would be left healthy/);
const joining = refused(/has not finished joining/);
const KCP = 'KubeadmControlPlane';

describe('who may be deleted', () => {
  const rancher = (etcd: boolean, api: boolean) => ({
    owner: undefined,
    role: api ? 'control-plane' : undefined,
    labels: {
      'rke.cattle.io/etcd-role': etcd ? 'true' : null,
      'rke.cattle.io/control-plane-role': api ? 'true' : null,
    },
  });
  const store = { role: 'etcd', stage: 'provisioned' };
  const external = { spec: { kubeadmConfigSpec: { clusterConfiguration: { etcd: { external: { endpoints: [] } } } } } };
  const lastApiServer = refused(/no other Machine has a working API server/);

  test.each<[string, string | undefined, Raw[], Raw, unknown[]]>([
    ['any of three', KCP, [kcp, kcp, kcp], {}, ['ok', 'ok', 'ok']],
    ['never the only member', KCP, [kcp], {}, [refused(/only etcd member/)]],
    ['only the dead one of three', KCP, [kcp, kcp, { ...kcp, ...dead }], {}, [noMajority, noMajority, 'ok']],
    ['neither of two, if one is dead', KCP, [kcp, { ...kcp, ...dead }], {}, [refused(/0 of 2/), refused(/1 of 2/)]],
    ['one of two, if one is wanted', KCP, [kcp, kcp], { spec: { replicas: 1 } }, ['ok', 'ok']],
    [
      'neither of two, if three are wanted',
      KCP,
      [kcp, kcp],
      { spec: { replicas: 3 } },
      Array(2).fill(refused(/1 of 2/)),
    ],
    ['neither of two without a hook', 'TalosControlPlane', [{}, {}], {}, Array(2).fill(refused(/1 of 2/))],
    [
      'only the member whose Lease ran out',
      KCP,
      [kcp, { ...kcp, leaseRanOut: true }, kcp],
      {},
      [refused(/cp-1: the Lease of its Node has run out/), 'ok', noMajority],
    ],
    [
      'only the member whose etcd pod crashes',
      KCP,
      [{}, {}, { conditions: reports('EtcdPodHealthy', 'CrashLoopBackOff') }],
      {},
      [refused(/cp-2: EtcdPodHealthy=False/), noMajority, 'ok'],
    ],
    [
      'any of three, if only an API server crashes',
      KCP,
      [{}, {}, { conditions: reports('APIServerPodHealthy', 'CrashLoopBackOff') }],
      {},
      ['ok', 'ok', 'ok'],
    ],
    [
      'not the last working API server',
      KCP,
      [{}, ...Array(2).fill({ conditions: reports('APIServerPodHealthy', 'CrashLoopBackOff') })],
      {},
      [lastApiServer, 'ok', 'ok'],
    ],
    ['a second that never had an instance', KCP, [kcp, { stage: 'provisioning' }], {}, [joining, 'ok']],
    [
      'the dead one, while its replacement has no instance',
      KCP,
      [kcp, kcp, dead, { stage: 'provisioning' }],
      {},
      [joining, joining, 'ok', 'ok'],
    ],
    [
      'only the etcd Machine that has never answered',
      KCP,
      [...Array(3).fill({ ...store, labels: { 'cluster.x-k8s.io/etcd-ready': 'true' } }), store],
      {},
      [joining, joining, joining, 'ok'],
    ],
    [
      'none, with a control-plane Node that has no Machine',
      KCP,
      [kcp, kcp, { ...kcp, ...dead }],
      says('EtcdClusterHealthy', 'Control plane node old does not have a corresponding machine'),
      Array(3).fill(refused(/of 4 members/)),
    ],
    ['a first that never had an instance', KCP, [{ stage: 'provisioning' }], {}, ['ok']],
    ['not a second that only lacks a Node', KCP, [kcp, { stage: 'provisioned' }], {}, [joining, refused(/1 of 2/)]],
    [
      'a second whose join failed',
      KCP,
      [kcp, { conditions: reports('EtcdMemberHealthy', 'Missing etcd member') }],
      {},
      [joining, 'ok'],
    ],
    [
      'only the learner',
      KCP,
      [{}, {}, {}, { conditions: reports('EtcdMemberHealthy', 'Waiting for learner etcd member to be promoted') }],
      {},
      [joining, joining, joining, 'ok'],
    ],
    [
      'none, with members that have no Machine',
      KCP,
      [kcp, kcp, kcp],
      says('EtcdClusterHealthy', 'Etcd member old does not have a corresponding Machine'),
      Array(3).fill(refused(/2 of 4 members .*old: it has no Machine/)),
    ],
    [
      'only the one that a control plane blames',
      'TalosControlPlane',
      [{}, {}, {}],
      says('EtcdClusterHealthyCondition', 'cp-1-node: service "etcd" not in expected state'),
      [noMajority, 'ok', noMajority],
    ],
    [
      'only the one that a control plane blames, of five that it may not all have checked',
      'TalosControlPlane',
      [{}, {}, {}, {}, {}],
      says('EtcdClusterHealthyCondition', 'cp-0-node: service is not healthy: etcd'),
      ['ok', ...Array(4).fill(refused(/blames cp-0, and may have checked no further/))],
    ],
    [
      'none, if a control plane counts other members',
      'TalosControlPlane',
      [{}, {}, {}],
      says('EtcdClusterHealthyCondition', 'cp-1-node: expected to have 3 members, got 4'),
      Array(3).fill(refused(/other members than these Machines/)),
    ],
    [
      'none, if an unknown control plane complains and blames nobody',
      'AcmeControlPlane',
      [{}, {}, {}],
      says('EtcdReady', 'no leader'),
      Array(3).fill(refused(/reports EtcdReady=False: "no leader"/)),
    ],
    [
      'only the one that RKE2 calls unhealthy',
      'RKE2ControlPlane',
      [votes(), votes('Unhealthy'), votes()],
      {},
      [noMajority, 'ok', noMajority],
    ],
    ['a K3s server that is no member', 'KThreesControlPlane', [votes(), votes('NotAMember')], {}, [joining, 'ok']],
    ['either of two, with an external etcd', KCP, [{}, {}], external, ['ok', 'ok']],
    ['not the last, with an external etcd', KCP, [{}, dead], external, [lastApiServer, 'ok']],
    [
      "Rancher's API servers, but not its one etcd member",
      'RKEControlPlane',
      [rancher(true, true), rancher(false, true), rancher(false, true)],
      {},
      [refused(/only etcd member/), 'ok', 'ok'],
    ],
    [
      "any of Rancher's three etcd-only Machines, but not its one API server",
      'RKEControlPlane',
      [...Array(3).fill(rancher(true, false)), rancher(false, true)],
      {},
      ['ok', 'ok', 'ok', lastApiServer],
    ],
    [
      'neither of two etcd Machines, however many API servers there are',
      KCP,
      [store, store, {}, {}, {}],
      {},
      [refused(/1 of 2/), refused(/1 of 2/), 'ok', 'ok', 'ok'],
    ],
    ["any of a hosted control plane's", 'K0smotronControlPlane', [{ role: undefined, owner: undefined }], {}, ['ok']],
    [
      'no other while a deletion is announced',
      KCP,
      [announced, kcp, kcp],
      {},
      ['ok', ...Array(2).fill(refused(/^(?!.*already being deleted).*hook is on cp-0: .* about to .* interrupted/))],
    ],
    [
      'both of two in five that are deleting already',
      KCP,
      [kcp, kcp, kcp, ...[announced, kcp].map((hooks) => ({ ...hooks, deleting: 'pre-terminate-hooks' }))],
      {},
      [...Array(3).fill(refused(/cp-3 and cp-4 are already being deleted/)), 'ok', 'ok'],
    ],
    [
      'one of two that is deleting, once its member has been removed',
      KCP,
      [kcp, { ...hook('kubectl-machine'), deleting: 'pre-terminate-hooks' }],
      {},
      [refused(/already being deleted/), 'ok'],
    ],
    [
      'not one that is deleting, once another has died',
      KCP,
      [kcp, { ...kcp, ...dead }, { ...announced, deleting: 'pre-terminate-hooks' }],
      {},
      [refused(/already/), refused(/already/), noMajority],
    ],
  ])('%s', async (_, kind, members, fields, expected) => {
    expect(await verdicts(controlPlane(kind, members, fields))).toEqual(expected);
  });

  test("none while the control plane's controller cannot remove a member, except one that is deleting already", async () => {
    const infrastructureRef = { apiVersion: CAPI.infrastructure, kind: 'LabMachineTemplate', name: 'large' };
    const fields = { spec: { machineTemplate: { infrastructureRef } } };
    const fleet = controlPlane(KCP, [kcp, kcp, kcp], fields);
    expect(await verdicts(fleet)).toEqual(Array(3).fill(refused(/LabMachineTemplate large does not exist/)));
    fleet.manage(namespaced(CAPI.infrastructure, 'LabMachineTemplate', 'large'));
    expect(await verdicts(fleet)).toEqual(['ok', 'ok', 'ok']);

    const labels = { 'cluster.x-k8s.io/provider': 'control-plane-kubeadm' };
    fleet.manage(deployment('kcp-manager', { namespace: 'kcp-system', labels, ready: 0 }));
    expect(await verdicts(fleet)).toEqual(Array(3).fill(refused(/kcp-manager.* is not running/)));
    fleet.change('Machine', 'cp-0', { metadata: { deletionTimestamp: ago('1m') } });
    expect((await verdicts(fleet))[0]).toBe('ok');
  });

  test('a batch counts its earlier Machines as lost', async () => {
    expect((await verdicts(controlPlane(KCP, [kcp, kcp, kcp]), ['cp-0']))[1]).toMatch(
      /1 of 3.*cp-0: it is deleted first/,
    );
    expect((await verdicts(controlPlane(KCP, Array(5).fill(kcp)), ['cp-0']))[1]).toBe('ok');
  });

  test("k0smotron's controllers have no Nodes, and are judged by its list of members", async () => {
    const fleet = controlPlane('K0sControlPlane', Array(3).fill({ stage: 'provisioned' }));
    const bootstrap = { configRef: { apiVersion: CAPI.bootstrap, kind: 'K0sControllerConfig', name: 'k0s' } };
    for (const name of ['cp-0', 'cp-1', 'cp-2']) fleet.change('Machine', name, { spec: { bootstrap } });
    expect(await verdicts(fleet)).toEqual(['ok', 'ok', 'ok']);

    const status = { conditions: [condition('Joined', true)] };
    const listed = (name: string) => object('etcd.k0sproject.io/v1beta1', 'EtcdMember', name, { status });
    fleet.add(listed('cp-0'), listed('cp-1'));
    expect(await verdicts(fleet)).toEqual([refused(/cp-2: etcd does not list it/), noMajority, 'ok']);
    fleet.add(listed('cp-2'), listed('forgotten'));
    expect((await verdicts(fleet))[0]).toMatch(/2 of 4.*forgotten: it has no Machine/);
  });

  test.each([
    ['3 members are available', ['ok', 'ok', 'ok']],
    ['2 of 3 members are available, cp-2-node is unhealthy', [noMajority, noMajority, 'ok']],
    ['3 of 4 members are available, old-master is unhealthy', Array(3).fill(refused(/2 of 4/))],
    ['2 members are available', Array(3).fill(refused(/not which of the 3 masters/))],
    ['1 of 2 members are available, cp-2-node is unhealthy', Array(3).fill(refused(/other members than these/))],
    ['2 of 3 members are available, NAME-PENDING-10.0.0.5 has not started', [joining, joining, 'ok']],
    ['5 members are available', Array(3).fill(refused(/other members than these Machines/))],
  ])("OpenShift's etcd operator says: %s", async (message, expected) => {
    const fleet = controlPlane(undefined, [{}, {}, {}], {}, 'openshift');
    const status = { conditions: reports('EtcdMembersAvailable', message, true) };
    fleet.manage(object('operator.openshift.io/v1', 'Etcd', 'cluster', { status }));
    expect(await verdicts(fleet)).toEqual(expected);
  });

  test.each([
    ['no healthy member', [{}, {}, {}], Array(3).fill(refused(/would create no successor: it is Degraded/))],
    ['a member too many', [{}, {}, {}, {}], Array(4).fill('ok')],
    [
      'the replacement that failed',
      [{}, {}, {}, { stage: 'provisioning', failure: 'no quota' }],
      [...Array(3).fill(refused(/no successor/)), 'ok'],
    ],
  ])('under a Degraded ControlPlaneMachineSet, %s may go', async (_, members, expected) => {
    const set = namespaced(
      'machine.openshift.io/v1',
      'ControlPlaneMachineSet',
      'cluster',
      { spec: { state: 'Active', replicas: 3 }, status: { conditions: reports('Degraded', 'unmanaged', true) } },
      { namespace: 'openshift-machine-api' },
    );
    const fleet = controlPlane(
      undefined,
      members.map((member) => ({ ...member, owner: set })),
      {},
      'openshift',
    );
    fleet.manage(set);
    expect(await verdicts(fleet)).toEqual(expected);
  });
});

describe('for any control plane', () => {
  const STATES = {
    healthy: {},
    dead,
    silent: { leaseRanOut: true },
    crashing: { conditions: reports('EtcdPodHealthy', 'CrashLoopBackOff') },
    uninspected: { conditions: reports('EtcdMemberHealthy', 'Failed to connect', 'Unknown') },
    booting: { stage: 'provisioned' },
    unborn: { stage: 'provisioning' },
    deleting: { deleting: 'drain' },
    announced: hook('kubectl-machine'),
  };
  const state = fc.oneof({ arbitrary: fc.constant('healthy'), weight: 3 }, fc.constantFrom(...Object.keys(STATES)));
  const planes = fc.record({
    states: fc.array(state, { minLength: 1, maxLength: 7 }),
    strays: fc.oneof({ arbitrary: fc.constant(0), weight: 3 }, fc.nat(2)),
    hasHook: fc.boolean(),
    replicas: fc.constantFrom(1, 3, 5),
  });

  test('a deletion that is let through leaves a healthy majority, and the cure is let through', () =>
    fc.assert(
      fc.asyncProperty(planes, async ({ states, strays, hasHook, replicas }) => {
        const message = Array.from(
          { length: strays },
          (_, n) => `Etcd member x${n} does not have a corresponding Machine`,
        );
        const fields = { spec: { replicas }, ...(strays > 0 && says('EtcdClusterHealthy', message.join('; '))) };
        const members = states.map((name) => merge(hasHook ? kcp : {}, STATES[name]));
        const voters = strays + states.filter((name) => name !== 'unborn').length;

        for (const [index, verdict] of (await verdicts(controlPlane(KCP, members, fields))).entries()) {
          const [own, others] = [states[index], states.toSpliced(index, 1)];
          const healthy = others.filter((name) => name === 'healthy').length;
          if (own === 'deleting') continue;
          if (own === 'unborn' || (strays === 0 && healthy === others.length && healthy >= 2)) {
            expect(verdict).toBe('ok');
          }
          if (own === 'unborn' || verdict !== 'ok') continue;
          const leavesFirst = hasHook && (own === 'healthy' || own === 'announced');
          expect(2 * healthy).toBeGreaterThan(leavesFirst ? voters - 1 : voters);
          expect(others.filter((name) => name === 'deleting' || name === 'announced')).toEqual([]);
        }
      }),
      { seed: SEED, numRuns: 100 },
    ));
});

describe('a hook on a deleting member', () => {
  const waiting = (hooks: Raw, options = {}) => ({ ...hooks, deleting: 'pre-terminate-hooks', ...options });
  const findingOn = async (fleet: Fleet) =>
    (await diagnose(fleet)).findings.find(({ check, subject }) => check === 'hook-pending' && subject.name === 'cp-3')!;
  const offers = async (fleet: Fleet) => (await findingOn(fleet)).actions.map(({ action }) => action);

  test.each([
    ['TalosControlPlane', '/tcp-cleanup', '', []],
    ['KThreesControlPlane', '', 'k3s', []],
    ['AcmeControlPlane', '/acme', '', []],
    ['AcmeControlPlane', '/finish', 'acme-controller', []],
    ['AcmeControlPlane', '/remove-member', '', []],
    ['AcmeControlPlane', '/backup', 'velero', ['remove-hook']],
  ])('of a %s, named "%s" by "%s", gets the offers %j', async (kind, suffix, value, expected) => {
    const annotations = { [CAPI.preTerminate + suffix]: value };
    expect(await offers(controlPlane(kind, [{}, {}, {}, waiting({ annotations })]))).toEqual(expected);
  });

  test("that is this plugin's own is released while a later deletion waits behind it", async () => {
    const fleet = controlPlane(KCP, [kcp, kcp, kcp, waiting(announced), waiting(kcp, { since: ago('15m') })]);
    expect(await offers(fleet)).toEqual(['release-guard']);
  });

  test('is explained when the Node that it works through is gone', async () => {
    const rke2 = hook('rke2-cleanup');
    const finding = await findingOn(
      controlPlane('RKE2ControlPlane', [rke2, rke2, rke2, waiting(rke2, { node: false })]),
    );
    expect(finding).toMatchObject({ evidence: [expect.stringContaining('Node cp-3-node is gone')], actions: [] });
  });
});

test.each(['wait-completed', 'WaitCompleted', 'Wait-Completed'])('a pod labelled %s is waited for', async (value) => {
  const fleet = new Fleet('v1beta2');
  fleet.machine('m', { deleting: 'drain' });
  fleet.add(pod('job', 'm-node', { labels: { 'cluster.x-k8s.io/drain': value } }));
  expect((await diagnose(fleet)).findings).toMatchObject([
    { summary: expect.stringMatching(/waits for default\/job/), actions: [] },
  ]);
});
