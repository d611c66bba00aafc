import { expect, test } from 'vitest';
import { PLAIN } from '../../../src/ui/style.ts';
import { reportLines } from '../../../src/ui/text/report.ts';
import { ATTACH_DETACH, attachment, budget, deployment, lease, pod, volume } from '../../builders/builtin.ts';
import { capiObject } from '../../builders/cluster-api.ts';
import { Fleet } from '../../builders/fleet.ts';
import {
  controlPlane,
  failing,
  infrastructureCluster,
  machineDeployment,
  machineSet,
  stillCreating,
} from '../../builders/graph.ts';
import { ago, condition, namespaced } from '../../builders/object.ts';
import { diagnose } from '../support/offline.ts';
import { names, testHealthy, testStalls } from './report.ts';

/** Reports whose cause shows only beside the stalled object: in an annotation, another pod, or another project's object. */

const DEAD = { node: { ready: 'Unknown', since: ago('3h') } } as const;
const MARKED = failing('HealthCheckSucceeded', 'UnhealthyNode');
const UNSCHEDULABLE = {
  phase: 'Pending',
  status: { conditions: [condition('PodScheduled', false, { message: '0/1 nodes are available' })] },
};

const openShiftCheck = (fleet: Fleet) =>
  fleet.manage(
    namespaced(
      'machine.openshift.io/v1beta1',
      'MachineHealthCheck',
      'workers',
      { spec: { selector: {}, unhealthyConditions: [{ type: 'Ready', status: 'Unknown', timeout: '30m' }] } },
      { namespace: fleet.api.namespace },
    ),
  );

const broker = (since: string) => (fleet: Fleet) => {
  fleet.machine('m', { deleting: 'drain', since });
  const owner = namespaced('core.strimzi.io/v1beta2', 'StrimziPodSet', 'kafka');
  fleet.add(pod('kafka-0', 'm-node', { app: 'kafka', owner }), budget('kafka', { minAvailable: 3, pods: 3 }));
};

function stopped(fleet: Fleet, annotations = {}) {
  const [name, common] = fleet.api.controller.deployment;
  fleet.manage(
    deployment(name, { ...common, replicas: 0, annotations }),
    lease(...fleet.api.controller.lease, ago('1h')),
  );
}

testStalls([
  [
    'HyperShift: only the NodePool knows that ignition was never reached',
    'v1beta1',
    (fleet) => {
      machineDeployment(fleet, 'md', {
        annotations: { 'hypershift.openshift.io/nodePool': 'clusters/workers' },
        status: { readyReplicas: 0 },
        machines: { m: { stage: 'provisioned', created: ago('2h') } },
      });
      const status = { conditions: [failing('ReachedIgnitionEndpoint', 'ignitionNotReached')] };
      fleet.manage(
        namespaced('hypershift.openshift.io/v1beta1', 'NodePool', 'workers', { status }, { namespace: 'clusters' }),
      );
    },
    names('m', 'NodePool workers: ReachedIgnitionEndpoint=False'),
  ],
  [
    'HyperShift: an in-place upgrade stops at one Node, while every Machine runs',
    'v1beta1',
    (fleet) =>
      machineSet(fleet, 'workers', {
        annotations: {
          'hypershift.openshift.io/nodePoolUpgradeInProgressFalse':
            'Node b-node in nodepool degraded: content mismatch',
        },
        machines: { a: {}, b: {} },
      }),
    names('b', 'update-stuck', 'content mismatch', 'machine-config-daemon-b-node'),
  ],
  [
    'k0smotron: an infrastructure cluster that it manages and its control plane wait for each other',
    'v1beta2',
    (fleet) => {
      stillCreating(fleet);
      infrastructureCluster(fleet, 'AWSCluster', { annotations: { 'cluster.x-k8s.io/managed-by': 'k0smotron' } });
      const conditions = [failing('Available', 'NotAvailable', 'the connection is down')];
      controlPlane(fleet, { kind: 'K0smotronControlPlane', hosted: true, status: { ready: false }, conditions });
    },
    names('cp', 'managed externally by k0smotron'),
  ],
  [
    'an annotation from an old remediation blocks the next',
    'v1beta1',
    (fleet) => {
      const annotations = { 'controlplane.cluster.x-k8s.io/remediation-in-progress': '{}' };
      controlPlane(fleet, { annotations, machines: { 'cp-1': {}, 'cp-2': { ...DEAD, conditions: [MARKED] } } });
      const spec = { clusterName: 'shop', selector: {}, unhealthyConditions: [{ type: 'Ready', status: 'Unknown' }] };
      fleet.manage(capiObject('v1beta1', 'MachineHealthCheck', 'all', { spec }));
    },
    { ...names('cp-2', 'remediation-in-progress', 'remove the annotation'), count: 2 },
  ],
  [
    "a health check's remediation template does not exist",
    'v1beta2',
    (fleet) => {
      const external = failing('ExternallyRemediated', 'RemediationTemplateNotFound', 'reboot-once not found');
      machineSet(fleet, 'set', { machines: { m: { ...DEAD, conditions: [MARKED, external] } } });
      fleet.manage(capiObject('v1beta2', 'MachineHealthCheck', 'all', { spec: { clusterName: 'shop', selector: {} } }));
    },
    { ...names('m', 'reboot-once not found'), count: 2 },
  ],
  [
    "a backup tool's finalizer keeps a VolumeAttachment",
    'v1beta2',
    (fleet) => {
      fleet.machine('m', { deleting: 'detach' });
      fleet.add(volume('pv', 'data'), attachment('pv', 'm-node', { deleted: ago('20m'), finalizers: ['backup/hold'] }));
    },
    names('m', 'held by the finalizer backup/hold'),
  ],
  [
    "a restore has dropped the owner references of a control plane's Machines",
    'v1beta1',
    (fleet) => {
      controlPlane(fleet, { status: { replicas: 0, readyReplicas: 0 } });
      fleet.change('Machine', 'cp-0', { metadata: { ownerReferences: null } });
    },
    names('cp', 'cp-0, which has lost the owner reference', 'delete none'),
  ],
  [
    "a restore has dropped the owner references of a set's Machines",
    'v1beta2',
    (fleet) => {
      machineSet(fleet, 'set', { replicas: 1 });
      fleet.machine('m', { labels: { 'cluster.x-k8s.io/set-name': 'set' } });
    },
    names('set', 'm, which has lost the owner reference'),
  ],
  [
    'Gardener: its role may not delete a VolumeAttachment',
    'gardener',
    (fleet) => {
      fleet.machine('m', { deleting: 'detach', error: 'volumeattachments is forbidden' });
      fleet.add(volume('pv', 'data'), attachment('pv', 'm-node'));
    },
    names('m', 'volume-detach-stuck', 'is forbidden'),
  ],
  [
    'Gardener: a preserved Machine fills the surge',
    'gardener',
    (fleet) => {
      const preserved = { failure: 'it never joined', annotations: { 'node.machine.sapcloud.io/preserve': 'now' } };
      machineDeployment(fleet, 'md', {
        replicas: 1,
        sets: { old: { machines: { a: {} } }, next: { machines: { b: preserved } } },
      });
    },
    names('b', 'preserved', 'holds up MachineDeployment md'),
  ],
  [
    'Gardener: a Machine is Terminating, and nobody has deleted it',
    'gardener',
    (fleet) => fleet.machine('m', { status: { currentStatus: { phase: 'Terminating' } } }),
    names('m', 'no deletionTimestamp'),
  ],
  [
    'Gardener: the watchdog has stopped the controller to save the Nodes',
    'gardener',
    (fleet) => stopped(fleet, { 'dependency-watchdog.gardener.cloud/meltdown-protection-active': '' }),
    names('machine-controller', 'watchdog', 'Started by hand'),
  ],
  [
    'somebody has scaled the controller to zero',
    'v1beta2',
    (fleet) => stopped(fleet),
    { must: [{ check: 'controller-down', says: ['scaled to zero', 'describe deployment'] }] },
  ],
  [
    'OpenShift: a power cycle is asked for, and never happens',
    'openshift',
    (fleet) => {
      openShiftCheck(fleet);
      machineSet(fleet, 'set', {
        machines: { m: { ...DEAD, annotations: { 'host.metal3.io/external-remediation': '' } } },
      });
    },
    { ...names('m', 'power cycle'), neverSays: ['will replace it'] },
  ],
  [
    'a health check has let its timeout pass',
    'openshift',
    (fleet) => {
      openShiftCheck(fleet);
      machineSet(fleet, 'set', { machines: { m: DEAD } });
    },
    names('m', 'has not acted'),
  ],
  [
    'a health check has time left',
    'openshift',
    (fleet) => {
      openShiftCheck(fleet);
      machineSet(fleet, 'set', { machines: { m: { node: { ready: 'Unknown', since: ago('20m') } } } });
    },
    names('m', 'will replace it if this lasts'),
  ],
  [
    'OpenShift: a master is deleted, and nothing creates its replacement',
    'openshift',
    (fleet) => {
      const hooks = { preDrainHooks: { EtcdQuorumOperator: 'clusteroperator/etcd' } };
      fleet.machine('cp-1', { role: 'control-plane' });
      fleet.machine('cp-2', { role: 'control-plane', deleting: 'pre-drain-hooks', node: false, ...hooks });
    },
    { ...names('cp-2', 'Create a new control-plane Machine'), neverSays: ['RKE2'] },
  ],
  [
    "the budget's other pod has nowhere to run",
    'v1beta2',
    (fleet) => {
      fleet.machine('m', { deleting: 'drain' });
      fleet.add(
        pod('router-a', 'm-node', { app: 'router' }),
        pod('router-b', undefined, { app: 'router', ...UNSCHEDULABLE }),
        pod('bystander', undefined, UNSCHEDULABLE),
        budget('router', { pods: 2, healthy: 1 }),
      );
    },
    { ...names('m', 'router-b is unschedulable', '0/1 nodes'), neverSays: ['bystander'] },
  ],
  [
    'the drain has moved the CSI controller, which cannot start',
    'v1beta2',
    (fleet) => {
      fleet.machine('m', { deleting: 'detach' });
      const detaching = { deleted: ago('20m'), finalizers: ['external-attacher'] };
      fleet.add(
        volume('pv', 'data'),
        attachment('pv', 'm-node', detaching),
        deployment('disk-csi-controller', { ready: 0 }),
      );
    },
    names('m', 'Get Deployment default/disk-csi-controller running'),
  ],
  [
    "Strimzi's Drain Cleaner hangs",
    'v1beta2',
    broker(ago('1h')),
    { ...names('m', 'Drain Cleaner'), neverOffers: ['delete-pod', 'skip-drain'], neverSays: ['Raise the replicas'] },
  ],
  [
    'a tool has stripped the annotations of every Node',
    'v1beta2',
    (fleet) => {
      const node = { annotations: { [ATTACH_DETACH]: null } };
      machineSet(fleet, 'set', { machines: { a: { node }, b: { node }, c: { node } } });
    },
    names('set', 'attach-detach-unmanaged', 'one of 3 Machines'),
  ],
]);

testHealthy([['Strimzi is about to move its broker', 'v1beta2', broker(ago('2m')), {}]]);

test('a stopped controller comes first, and says what will block once it runs', async () => {
  const fleet = new Fleet('v1beta2');
  stopped(fleet);
  fleet.machine('dead', DEAD);
  fleet.machine('m', { deleting: 'drain' });
  fleet.add(pod('web', 'dead-node'), deployment('web', { ready: 0 }), pod('db', 'm-node'), budget('db'));
  const { findings } = await diagnose(fleet);
  expect(findings.map(({ check }) => check)).toEqual(['controller-down', 'node-not-ready']);
  expect(findings[0].symptoms.map(({ summary }) => summary)).toEqual([
    expect.stringMatching(/^PodDisruptionBudget default\/db needs/),
  ]);
});

test('a stopped controller says which drain it will force once it runs', async () => {
  const fleet = new Fleet('gardener');
  stopped(fleet);
  fleet.machine('m', { deleting: 'drain' });
  fleet.add(pod('db', 'm-node'), budget('db'));
  expect(reportLines(await diagnose(fleet), PLAIN, false).join('\n')).toMatch(
    /controller-down\n[^]* {4}m .* drain-blocked\n.*Budget default\/db.*\n.*the controller deletes the pods.*\n.*application's owner/,
  );
  const { timelines } = await diagnose(fleet, { names: ['m'] });
  expect(timelines[0].blocksNext.join()).toContain('Budget default/db');
});

test('a wait that is not late yet comes with the command that diagnoses it now', async () => {
  const fleet = new Fleet('v1beta2');
  fleet.machine('m', { stage: 'provisioning', created: ago('2m') });
  expect((await diagnose(fleet)).next.command).toBe('kubectl machine doctor -A --from fleet --stuck-after 1s');
});
