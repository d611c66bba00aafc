import { expect, test } from 'vitest';
import { attachment, event, pod, volume } from '../../builders/builtin.ts';
import { Fleet } from '../../builders/fleet.ts';
import {
  beingDeleted,
  controlPlane,
  failing,
  find,
  infrastructureCluster,
  machineDeployment,
  machineSet,
  providerObject,
  waiting,
} from '../../builders/graph.ts';
import { ago } from '../../builders/object.ts';
import { diagnose, plan } from '../support/offline.ts';
import { names, testHealthy, testStalls } from './report.ts';

const JUST_NOW = { since: ago('20s') };
const OWN_FINALIZER = 'openstackcluster.infrastructure.cluster.x-k8s.io';
const tearingDown = (fleet: Fleet, conditions, finalizers = [OWN_FINALIZER]) => {
  beingDeleted(fleet, ago('3h'));
  const status = { ready: true, conditions };
  return infrastructureCluster(fleet, 'OpenStackCluster', { deleted: ago('3h'), finalizers, status });
};
const joining = (fleet: Fleet, kind: string, message: string, since: string, age = '15m') =>
  controlPlane(fleet, {
    kind,
    replicas: 2,
    machines: { 'cp-new': { stage: 'provisioned', created: ago(age), since: ago(age) } },
    conditions: [failing('EtcdClusterHealthy', 'NotHealthy', message, { since })],
  });
const host = (fleet: Fleet, name: string, state: string, errorMessage = '') =>
  providerObject(fleet, 'BareMetalHost', name, {
    apiVersion: 'metal3.io/v1alpha1',
    status: { provisioning: { state }, errorMessage },
  });
const NO_INSTANCE = { stage: 'provisioning', created: ago('2h') } as const;
const NO_HOST = { ...NO_INSTANCE, status: { errorMessage: 'No available BareMetalHost found' } };
const keptBy = (message: string) => (fleet: Fleet) => {
  const status = { conditions: [failing('VMProvisioned', 'DeletionFailed', message)] };
  fleet.machine('m', { deleting: 'infrastructure', node: { ready: 'Unknown' }, infrastructure: { status } });
  fleet.add(pod('db', 'm-node', { claim: 'db', deleted: ago('1h') }), volume('pv', 'db'), attachment('pv', 'm-node'));
};

testStalls([
  [
    'each retry of a teardown rewrites the conditions of the steps before the one that fails',
    'v1beta1',
    (fleet) =>
      tearingDown(fleet, [
        waiting('RouterReady', 'Deleted', JUST_NOW),
        failing('NetworkReady', 'DeletingFailed', 'ports are still in use on the network', JUST_NOW),
      ]),
    names('shop', 'ports are still in use', 'load balancer of a Service'),
  ],
  [
    'the same, where only an Event has the error',
    'v1beta1',
    (fleet) => {
      const infrastructure = tearingDown(fleet, [waiting('RouterReady', 'Deleted', JUST_NOW)]);
      fleet.manage(event(infrastructure, 'FailedDeleteNetwork', 'ports are still in use on the network'));
    },
    names('shop', 'ports are still in use'),
  ],
  [
    'etcd had a member too many before the Machine that cannot join was created',
    'v1beta1',
    (fleet) => joining(fleet, 'TalosControlPlane', 'found extra etcd member old-3', ago('3h')),
    { must: [{ check: 'control-plane-unhealthy', says: ['old-3', 'etcdctl member remove'] }] },
  ],
  [
    'etcd had an alarm before the Machine that cannot join was created',
    'v1beta1',
    (fleet) => joining(fleet, 'KubeadmControlPlane', 'Etcd reports alarms: NOSPACE', ago('3h')),
    { must: [{ check: 'control-plane-unhealthy', says: ['NOSPACE'] }] },
  ],
  [
    'etcd only reports the member that is failing to join',
    'v1beta1',
    (fleet) => joining(fleet, 'KubeadmControlPlane', 'Etcd member 1 does not have a corresponding Machine', ago('12m')),
    { must: [{ check: 'never-joined', names: ['cp-new'] }] },
  ],
  [
    'the only free host fails its inspection',
    'openshift',
    (fleet) => [fleet.machine('m', NO_HOST), host(fleet, 'spare', 'inspecting', 'timeout reached')],
    names('m', 'spare', 'timeout reached', 'No available BareMetalHost'),
  ],
  [
    'a Machine fails for another reason, beside a broken free host',
    'openshift',
    (fleet) => [fleet.machine('m', { ...NO_INSTANCE, error: 'no image' }), host(fleet, 'spare', 'registering', '401')],
    { ...names('m', 'no image'), neverSays: ['spare'] },
  ],
  [
    'a provider keeps the instance for a volume that a dead kubelet holds',
    'v1beta1',
    keptBy('the VM still has volumes attached'),
    {
      must: [{ check: 'volume-detach-stuck', says: ['default/db', 'dead kubelet'] }],
      offers: ['force-delete-pod'],
      neverOffers: ['skip-detach'],
    },
  ],
  [
    'a provider cannot log in, whatever is attached',
    'v1beta1',
    keptBy('cannot log in'),
    { must: [{ check: 'infrastructure-stuck', says: ['cannot log in'] }], neverOffers: ['force-delete-pod'] },
  ],
  [
    'a rollout has not begun, and the status leaves out its count of zero',
    'kubermatic',
    (fleet) => machineDeployment(fleet, 'md', { machines: { m: {} }, status: { availableReplicas: 1 } }),
    { must: [{ check: 'rollout-stalled', names: ['md'], says: ['0 of 1 are up to date'] }] },
  ],
  [
    'a stale annotation makes each pass look like a change of size',
    'gardener',
    (fleet) => {
      const set = { machines: { m: {} }, annotations: { 'deployment.kubernetes.io/desired-replicas': '2' } };
      machineDeployment(fleet, 'md', { sets: { old: set }, status: { availableReplicas: 1 } });
    },
    names('md', 'starts no rollout', 'annotate machineset.machine.sapcloud.io/old .*desired-replicas=1 --overwrite'),
  ],
]);

testHealthy([
  [
    'a dump has dropped the counts',
    'kubermatic',
    (fleet) => machineDeployment(fleet, 'md', { machines: { m: {} } }),
    {},
  ],
  [
    'a long teardown has taken a step since its last error',
    'v1beta1',
    (fleet) =>
      tearingDown(fleet, [
        waiting('RouterReady', 'Deleted', JUST_NOW),
        failing('NetworkReady', 'DeletingFailed', 'ports are still in use', { since: ago('8m') }),
      ]),
    {},
  ],
]);

const THIRD_PARTY = 'example.com/network-inventory';
const removals = async (fleet: Fleet, name: string, finalizer: string) => {
  const { results } = await plan(fleet, { names: [name], allow: [{ action: 'remove-finalizer', what: finalizer }] });
  return results.map(({ action, risk, target }) => `${action} ${risk} ${target.kind}`);
};

test("a third party's finalizer can be taken off an infrastructure cluster, by name", async () => {
  const fleet = new Fleet('v1beta1');
  tearingDown(fleet, [], [THIRD_PARTY]);
  expect(await removals(fleet, 'openstackcluster/shop', THIRD_PARTY)).toEqual([
    'remove-finalizer dangerous OpenStackCluster',
  ]);
  expect((await plan(fleet, { names: ['openstackcluster/shop'] })).results).toEqual([]);
});

test.each([[[OWN_FINALIZER]], [['openstack.example.com/cleanup']], [['cleanup']], [[THIRD_PARTY, OWN_FINALIZER]]])(
  'nothing is offered while the provider may still hold it: %j',
  async (finalizers) => {
    const fleet = new Fleet('v1beta1');
    tearingDown(fleet, [], finalizers);
    const { findings } = await diagnose(fleet);
    expect(findings).toMatchObject([{ check: 'teardown-stuck', actions: [] }]);
  },
);

test("an owner's name reaches its own finalizer, and not those of its Machines", async () => {
  const fleet = new Fleet('kubermatic');
  machineSet(fleet, 'empty', { deleted: ago('1h'), finalizers: [THIRD_PARTY] });
  machineSet(fleet, 'full', { machines: { m: { deleting: 'finalizers' } } });
  expect(await removals(fleet, 'ms/empty', THIRD_PARTY)).toEqual(['remove-finalizer dangerous MachineSet']);
  expect(await removals(fleet, 'ms/full', find(fleet, 'Machine', 'm').metadata.finalizers[0])).toEqual([]);
});
