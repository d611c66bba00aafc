import { expect, test } from 'vitest';
import { capiObject } from '../../builders/cluster-api.ts';
import { Fleet } from '../../builders/fleet.ts';
import {
  beingDeleted,
  clusterReports,
  controlPlane,
  failing,
  find,
  machineDeployment,
  machinePool,
  machineSet,
  providerObject,
} from '../../builders/graph.ts';
import { ago, condition, namespaced, object } from '../../builders/object.ts';
import { diagnose } from '../support/offline.ts';
import { names, testHealthy, testStalls } from './report.ts';

/** Reports in which the counts look right, every Machine is young, or the nearest error points the wrong way. */

const YOUNG = { created: ago('4m'), stage: 'provisioning' } as const;

/** A rollout of two Machines, whose new set has one. */
const surging =
  (next, { began = ago('9h'), old = {} } = {}) =>
  (fleet: Fleet) => {
    const spec = { clusterName: 'shop', selector: {}, unhealthyConditions: [{ type: 'Ready', status: 'False' }] };
    if (fleet.name !== 'gardener') fleet.manage(capiObject(fleet.version, 'MachineHealthCheck', 'all', { spec }));
    machineDeployment(fleet, 'md', {
      replicas: 2,
      created: ago('30d'),
      sets: {
        old: { created: ago('30d'), machines: { a: old, b: {} } },
        next: { created: began, machines: { c: next } },
      },
    });
  };

const nodePool =
  (...conditions) =>
  (fleet: Fleet) => {
    machineDeployment(fleet, 'md', {
      annotations: { 'hypershift.openshift.io/nodePool': 'clusters/workers' },
      machines: { m: {} },
    });
    const status = { conditions: [failing('AutorepairEnabled', 'AsExpected'), ...conditions] };
    fleet.manage(
      namespaced('hypershift.openshift.io/v1beta1', 'NodePool', 'workers', { status }, { namespace: 'clusters' }),
    );
  };

const inPlace = (phase: string, since: string) => (fleet: Fleet) =>
  fleet.machine('m', {
    status: { currentStatus: { phase, lastUpdateTime: since }, lastOperation: { description: 'no space left' } },
  });

const otherFormat = (created: string) => (fleet: Fleet) =>
  fleet.machine('m', {
    stage: 'provisioned',
    created: ago('3h'),
    providerId: 'ibm://account/0717',
    node: { providerId: 'ibmvpc://shop/m', created },
  });

const negativeGate = (isRaised: boolean) => (fleet: Fleet) =>
  fleet.machine('m', {
    spec: { readinessGates: [{ conditionType: 'HardwareFault', polarity: 'Negative' }] },
    conditions: [condition('HardwareFault', isRaised)],
  });

const pausedSet = (fleet: Fleet) =>
  machineSet(fleet, 'set', {
    annotations: { 'cluster.x-k8s.io/paused': '' },
    replicas: 2,
    status: { replicas: 2, readyReplicas: 2 },
    machines: { m: {} },
  });

testStalls([
  ['a readiness gate of negative polarity is raised', 'v1beta2', negativeGate(true), names('m', 'HardwareFault=True')],
  [
    'Gardener: each Machine of the surge fails on a quota, and is replaced before it looks old',
    'gardener',
    surging({ ...YOUNG, error: 'Quota exceeded for cores' }),
    names('next', 'replacement-loop', 'Quota exceeded', 'gets no instance'),
  ],
  [
    'Tanzu: each Node of the surge gets no network plugin, and is replaced',
    'v1beta1',
    surging({
      created: ago('8m'),
      node: {
        created: ago('6m'),
        status: {
          conditions: [condition('Ready', false, { since: ago('6m'), message: 'cni plugin not initialized' })],
        },
      },
    }),
    names('next', 'replacement-loop', 'cni plugin'),
  ],
  [
    'Gardener: an in-place update has failed',
    'gardener',
    inPlace('InPlaceUpdateFailed', ago('8h')),
    names('m', 'no space left'),
  ],
  [
    'HyperShift: a NodePool names a ConfigMap that does not exist, so its new size is never passed on',
    'v1beta1',
    nodePool(failing('ValidMachineConfig', 'ValidationFailed', 'configmaps "chrony" not found')),
    names('workers', 'provider-not-ready', 'chrony'),
  ],
  [
    'k0smotron: the bootstrap config of a Machine that runs keeps an error',
    'v1beta2',
    (fleet) => fleet.machine('m', { conditions: [failing('BootstrapConfigReady', 'NotReady', 'no address found')] }),
    names('m', 'no address found'),
  ],
  [
    'a paused MachineSet still counts a Machine that it has lost',
    'v1beta1',
    pausedSet,
    names('set', 'paused', '1 of 2 Machines'),
  ],
  [
    'only the ClusterClass says why its variables are not ready',
    'v1beta2',
    (fleet) => {
      controlPlane(fleet);
      fleet.change('Cluster', 'shop', { spec: { topology: { version: 'v1.34.1', classRef: { name: 'standard' } } } });
      clusterReports(fleet, failing('TopologyReconciled', 'ReconcileFailed', 'ClusterClass is not reconciled'));
      const status = { conditions: [failing('VariablesReady', 'VariableDiscoveryFailed', 'rule compile error')] };
      fleet.manage(capiObject('v1beta2', 'ClusterClass', 'standard', { status }));
    },
    names('shop', 'ClusterClass standard: ', 'rule compile error'),
  ],
  [
    'the namespace was deleted with its Cluster inside, and three instances stay for one reason',
    'v1beta1',
    (fleet) => {
      beingDeleted(fleet);
      fleet.manage(object('v1', 'Namespace', fleet.api.namespace, {}, { deleted: ago('1h') }));
      for (const name of ['a', 'b', 'c']) fleet.machine(name, { deleting: 'infrastructure' });
    },
    names('a', 'Namespace default is being deleted', 'one of 3 Machines'),
  ],
  [
    'Azure: an instance of a pool has no Machine, and holds the pool',
    'v1beta1',
    (fleet) => {
      const going = (finalizer: string) => ({ deleted: ago('5h'), finalizers: [finalizer] });
      const infrastructure = going('foregroundDeletion');
      machinePool(fleet, 'AzureMachinePool', { ready: 0, infrastructure, ...going('machinepool.cluster.x-k8s.io') });
      const owner = find(fleet, 'AzureMachinePool', 'pool');
      providerObject(fleet, 'AzureMachinePoolMachine', 'pool-0', { owner, ...going('azure') });
    },
    names('pool', 'waits for AzureMachinePoolMachine pool-0'),
  ],
  [
    'IBM Cloud: the kubelet writes its provider ID in another format',
    'v1beta2',
    otherFormat(ago('170m')),
    { must: [{ check: 'provider-id-mismatch', names: ['m'] }], neverOffers: ['delete-node'] },
  ],
  [
    "a Node of the Machine's name and address is older than the Machine",
    'v1beta2',
    otherFormat(ago('9d')),
    names('m', 'earlier instance: it has another provider ID'),
  ],
  [
    'Sidero: no server is free, and nothing says so',
    'v1beta1',
    (fleet) => fleet.machine('m', { stage: 'provisioning', infrastructure: { kind: 'MetalMachine' } }),
    names('m', 'no free host'),
  ],
  [
    'Talos: the member that answers is named for the one that has left',
    'v1beta1',
    (fleet) =>
      controlPlane(fleet, {
        kind: 'TalosControlPlane',
        machines: { 'cp-1': {}, 'cp-2': { node: { ready: 'Unknown' } } },
        conditions: [failing('EtcdClusterHealthyCondition', 'Unhealthy', 'cp-1: expected to have 3 members, got 2')],
      }),
    { ...names('cp-2', 'stopped reporting'), quiet: ['cp-1'] },
  ],
]);

testHealthy([
  ['a readiness gate of negative polarity is False', 'v1beta2', negativeGate(false), {}],
  [
    'a paused set has a Machine that the dump lacks, as it lacks the Nodes',
    'v1beta1',
    (fleet) => {
      pausedSet(fleet);
      fleet.workloadSource = { error: 'not collected', cause: 'uncollected' };
    },
    {},
  ],
  ['a rollout has just surged', 'gardener', surging(YOUNG, { began: ago('4m') }), {}],
  [
    'a rollout that waited for a long drain has just created its first Machine',
    'v1beta1',
    surging(YOUNG, { old: { deleting: 'infrastructure', since: ago('5m') } }),
    {},
  ],
  ['Gardener has begun an in-place update', 'gardener', inPlace('InPlaceUpdating', ago('20m')), {}],
  [
    "a NodePool's VMs cannot migrate",
    'v1beta1',
    nodePool(failing('KubeVirtNodesLiveMigratable', 'DisksNotShared')),
    {},
  ],
]);

test('a paused health check is advised to be resumed', async () => {
  const fleet = new Fleet('v1beta1');
  machineSet(fleet, 'set', { machines: { m: { node: { ready: 'Unknown' } } } });
  const spec = { clusterName: 'shop', selector: {} };
  fleet.manage(
    capiObject('v1beta1', 'MachineHealthCheck', 'all', { spec }, { annotations: { 'cluster.x-k8s.io/paused': '' } }),
  );
  const { findings } = await diagnose(fleet);
  expect(findings.find(({ check }) => check === 'remediation-blocked').advice).toContain('remove the annotation');
});
