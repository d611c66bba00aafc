import { BOOTSTRAP_TAINT, event, lease } from '../../builders/builtin.ts';
import { capiObject } from '../../builders/cluster-api.ts';
import type { Fleet } from '../../builders/fleet.ts';
import {
  beingDeleted,
  clusterReports,
  controlPlane,
  failing,
  find,
  infrastructureCluster,
  machineDeployment,
  machinePool,
  machineSet,
  providerManager,
  providerObject,
  stillCreating,
  waiting,
} from '../../builders/graph.ts';
import { ago, condition, namespaced, object } from '../../builders/object.ts';
import { names, type Report, testHealthy, testStalls } from './report.ts';

const HOURS = { created: ago('2h') };
const WAITS_FOR_API = {
  stage: 'provisioning',
  ...HOURS,
  bootstrap: {
    status: { ready: false, conditions: [waiting('DataSecretAvailable', 'WaitingForControlPlaneAvailable')] },
  },
} as const;
const NOT_UP = { status: { ready: false, version: null }, ...HOURS };
const healthCheck = (fleet: Fleet, conditions = []) =>
  fleet.manage(
    capiObject(fleet.version, 'MachineHealthCheck', 'workers', {
      spec: { clusterName: 'shop', selector: {}, unhealthyConditions: [{ type: 'Ready', status: 'Unknown' }] },
      status: { conditions },
    }),
  );
const deletedWith = (kind: string, conditions) => (fleet: Fleet) => {
  beingDeleted(fleet);
  infrastructureCluster(fleet, kind, {
    deleted: ago('50m'),
    finalizers: ['awscluster.infrastructure.cluster.x-k8s.io'],
    status: { ready: true, conditions },
  });
};
const topology =
  (reason: string, message: string, more = {}) =>
  (fleet: Fleet) => {
    controlPlane(fleet);
    fleet.change('Cluster', 'shop', { spec: { topology: { version: 'v1.34.1' } } });
    clusterReports(fleet, failing('TopologyReconciled', reason, message, { severity: 'Info', ...more }));
  };
const onHost =
  (state: string, errorMessage = '', machine = {}) =>
  (fleet: Fleet) => {
    fleet.machine('m', { infrastructure: { kind: 'Metal3Machine' }, ...machine });
    providerObject(fleet, 'BareMetalHost', 'rack-3', {
      apiVersion: 'metal3.io/v1alpha1',
      spec: { consumerRef: { kind: 'Metal3Machine', name: 'm' } },
      status: { provisioning: { state }, errorMessage },
    });
  };
const DEPROVISIONING = { deleting: 'infrastructure', since: ago('40m'), node: false };

const STALLS: Report[] = [
  [
    'a topology fails on the webhook of a provider that is not running',
    'v1beta2',
    (fleet) => {
      const error = 'failed calling webhook "default.kubeadmcontrolplane.controlplane.cluster.x-k8s.io": refused';
      topology('ReconcileFailed', error, { severity: 'Error' })(fleet);
      providerManager(fleet, 'control-plane-kubeadm', { downSince: ago('1h') });
    },
    names('control-plane-kubeadm-manager', 'holds up Cluster shop'),
  ],
  [
    "a provider's Deployment has only just noticed that it is down",
    'v1beta2',
    (fleet) => {
      controlPlane(fleet);
      providerManager(fleet, 'control-plane-kubeadm', { downSince: ago('1h') });
      const { status } = find(fleet, 'Deployment', 'control-plane-kubeadm-manager');
      status.conditions = [condition('Available', false, { since: ago('1s') })];
    },
    names('control-plane-kubeadm-manager', 'is not running'),
  ],
  [
    'GKE: the error of a node pool that cannot be deleted is in its Deleting condition',
    'v1beta1',
    (fleet) => {
      const going = { deleted: ago('5h'), finalizers: ['machinepool.cluster.x-k8s.io'] };
      const error = failing('GKEMachinePoolDeleting', 'ReconciliationFailed', 'permission denied', {
        severity: 'Error',
      });
      machinePool(fleet, 'GCPManagedMachinePool', {
        ...going,
        infrastructure: { ...going, status: { conditions: [error] } },
      });
    },
    names('pool', 'permission denied'),
  ],
  [
    'Gardener: only the deployment says why its set creates nothing',
    'gardener',
    (fleet) => {
      const conditions = [condition('ReplicaFailure', true, { reason: 'FailedCreate', message: 'exceeded quota' })];
      machineDeployment(fleet, 'md', { replicas: 3, machines: { a: {} }, conditions });
    },
    names('md-a', 'exceeded quota'),
  ],
  [
    'AWS: a leftover network interface keeps the security group, and so the Cluster',
    'v1beta1',
    deletedWith('AWSCluster', [
      waiting('LoadBalancerReady', 'Deleted'),
      failing('ClusterSecurityGroupsReady', 'DeletingFailed', 'cannot delete sg-0a1: DependencyViolation', {
        severity: 'Warning',
      }),
    ]),
    names('shop', 'AWSCluster', 'DependencyViolation'),
  ],
  [
    'AWS: the account has no VPC left to give, so nothing is created',
    'v1beta1',
    (fleet) => {
      stillCreating(fleet);
      infrastructureCluster(fleet, 'AWSCluster', {
        ...HOURS,
        status: {
          conditions: [
            failing('Ready', 'VpcReconciliationFailed', '0 of 8 completed', { since: ago('1m') }),
            failing('VpcReady', 'VpcReconciliationFailed', 'VpcLimitExceeded, request 77ab', { since: ago('1m') }),
          ],
        },
      });
      controlPlane(fleet, { replicas: 3, ...NOT_UP });
      machineDeployment(fleet, 'md', { machines: { a: WAITS_FOR_API, b: WAITS_FOR_API } });
    },
    names('shop', 'AWSCluster', 'VpcLimitExceeded'),
  ],
  [
    'AWS: an EKS node group cannot be deleted, and holds the Cluster',
    'v1beta1',
    (fleet) => {
      controlPlane(fleet, { kind: 'AWSManagedControlPlane' });
      beingDeleted(fleet);
      const going = { deleted: ago('1h'), finalizers: ['example.cluster.x-k8s.io'] };
      machinePool(fleet, 'AWSManagedMachinePool', { ready: 0, ...going, infrastructure: going });
      fleet.manage(
        event(
          find(fleet, 'AWSManagedMachinePool', 'pool'),
          'FailedDeleteEKSNodegroup',
          'Ec2SecurityGroupDeletionFailure',
        ),
      );
    },
    names('pool', 'Ec2SecurityGroupDeletionFailure'),
  ],
  [
    'AWS: the Cluster was deleted while a Machine with a bad key pair had no instance',
    'v1beta1',
    (fleet) => {
      beingDeleted(fleet);
      infrastructureCluster(fleet, 'AWSCluster', { status: { ready: true } });
      fleet.machine('m', {
        role: 'control-plane',
        stage: 'provisioning',
        deleting: 'infrastructure',
        error: 'InvalidKeyPair.NotFound',
      });
    },
    { must: [{ check: 'infrastructure-stuck', names: ['m'], says: ['InvalidKeyPair'] }] },
  ],
  [
    'vSphere: the Node of the new Machine gets no provider ID, and the rollout stops',
    'v1beta1',
    (fleet) =>
      machineDeployment(fleet, 'md', {
        replicas: 2,
        status: { updatedReplicas: 1 },
        sets: {
          old: { machines: { a: {}, b: {} } },
          next: {
            machines: {
              m: {
                stage: 'provisioned',
                ...HOURS,
                node: { providerId: '', taints: [BOOTSTRAP_TAINT] },
              },
            },
          },
        },
      }),
    { ...names('m', 'provider ID', 'MachineDeployment md'), quiet: ['a', 'b'] },
  ],
  [
    'vSphere: the VM is up and has a Node, and the provider has stopped looking',
    'v1beta1',
    (fleet) => {
      fleet.machine('m', {
        stage: 'provisioning',
        ...HOURS,
        nodeName: 'm',
        infrastructure: { kind: 'VSphereMachine' },
        node: {},
      });
      providerObject(fleet, 'VSphereVM', 'm', {
        owner: find(fleet, 'VSphereMachine', 'm'),
        status: { conditions: [waiting('VMProvisioned', 'WaitingForIPAllocation')] },
      });
    },
    { ...names('m', 'VSphereMachine', 'Node m', 'WaitingForIPAllocation'), keepNodes: ['m'] },
  ],
  [
    'vSphere: the control plane stays at one of three, and says only that it is scaling',
    'v1beta1',
    (fleet) =>
      controlPlane(fleet, {
        replicas: 3,
        conditions: ['Ready', 'Resized'].map((type) =>
          failing(type, 'ScalingUp', 'Scaling up control plane to 3 replicas (actual 1)', { severity: 'Warning' }),
        ),
      }),
    { ...names('cp', '1 of 3'), quiet: ['cp-0'] },
  ],
  [
    "Azure: a scale set's new instances have an expired token, and never join",
    'v1beta1',
    (fleet) =>
      machinePool(fleet, 'AzureMachinePool', {
        replicas: 4,
        ready: 2,
        status: {
          replicas: 4,
          conditions: [waiting('ReplicasReady', 'WaitingForReplicasReady', { since: ago('40m') })],
        },
      }),
    names('pool', '2 of 4'),
  ],
  [
    'Azure: a zone has no capacity, while the scale set still says that it is ready',
    'v1beta1',
    (fleet) =>
      machinePool(fleet, 'AzureMachinePool', {
        replicas: 5,
        ready: 3,
        infrastructure: {
          status: {
            conditions: [failing('ScaleSetRunning', 'Failed', 'ZonalAllocationFailed', { severity: 'Error' })],
          },
        },
      }),
    names('pool', 'ZonalAllocationFailed'),
  ],
  [
    "Azure: a pool's Nodes stay on the old version",
    'v1beta1',
    (fleet) => {
      machinePool(fleet, 'AzureMachinePool', {
        infrastructure: {
          status: {
            conditions: [
              failing('ScaleSetModelUpdated', 'ScaleSetModelOutOfDate', undefined, {
                severity: 'Info',
                since: ago('5h'),
              }),
            ],
          },
        },
      });
    },
    names('pool', 'ModelOutOfDate'),
  ],
  [
    'Azure: a pool has no Ready Node, since no network plugin is installed',
    'v1beta1',
    (fleet) => {
      machinePool(fleet, 'AzureMachinePool', {
        replicas: 1,
        status: { readyReplicas: 0 },
        infrastructure: {
          status: { ready: false, conditions: [waiting('ScaleSetRunning', 'ScaleSetUpdating', { since: ago('3h') })] },
        },
      });
      fleet.change('Node', 'pool-0', {
        status: { conditions: [failing('Ready', 'KubeletNotReady', 'cni plugin not initialized')] },
      });
    },
    { ...names('pool', 'cni plugin not initialized'), keepNodes: ['pool-0'] },
  ],
  [
    'OpenStack: one 502 from the load balancer service fails the first Machine for good',
    'v1beta1',
    (fleet) => {
      stillCreating(fleet);
      const first = { stage: 'provisioning', ...HOURS, failure: 'LoadBalancerMember cannot be reconciled' };
      controlPlane(fleet, { replicas: 3, ...NOT_UP, machines: { first } });
      machineDeployment(fleet, 'md', { machines: { a: WAITS_FOR_API, b: WAITS_FOR_API } });
    },
    { must: [{ check: 'machine-failed', names: ['first'], says: ['LoadBalancerMember'] }] },
  ],
  [
    "Hetzner: the first Node has no provider ID, while the provider's cluster waits for the control plane",
    'v1beta1',
    (fleet) => {
      fleet.change('Machine', 'cp-0', null);
      fleet.change('LabMachine', 'cp-0', null);
      fleet.change('Node', 'cp-0-node', null);
      infrastructureCluster(fleet, 'HetznerCluster', {
        status: {
          ready: true,
          conditions: ['Ready', 'TargetClusterReady'].map((type) =>
            waiting(type, 'TargetClusterControlPlaneNotReady', {
              message: 'target cluster not ready',
              since: ago('2h'),
            }),
          ),
        },
      });
      controlPlane(fleet, {
        replicas: 3,
        machines: { first: { stage: 'provisioned', ...HOURS, node: { providerId: '' } } },
      });
    },
    names('first', 'provider ID'),
  ],
  [
    'KubeVirt: kubeadm init has failed in a VM that runs',
    'v1beta1',
    (fleet) => {
      stillCreating(fleet);
      const infrastructure = {
        kind: 'KubevirtMachine',
        status: {
          conditions: [
            failing('BootstrapExecSucceeded', 'BootstrapFailed', 'VM not bootstrapped yet', { severity: 'Warning' }),
          ],
        },
      };
      controlPlane(fleet, { ...NOT_UP, machines: { first: { stage: 'provisioning', ...HOURS, infrastructure } } });
      providerObject(fleet, 'VirtualMachine', 'first', {
        apiVersion: 'kubevirt.io/v1',
        status: {
          printableStatus: 'Running',
          conditions: [
            condition('Ready', true),
            failing('LiveMigratable', 'DisksNotLiveMigratable', 'cannot migrate VMI: its disk is not shared'),
          ],
        },
      });
    },
    { ...names('first', '"summary":"[^"]*BootstrapExecSucceeded') },
  ],
  [
    'KubeVirt: no worker registers, and the health check is over its limit',
    'v1beta1',
    (fleet) => {
      const silent = {
        stage: 'provisioned',
        ...HOURS,
        conditions: [failing('HealthCheckSucceeded', 'NodeStartupTimeout')],
      };
      machineDeployment(fleet, 'md', { machines: { a: silent, b: silent, c: silent } });
      healthCheck(fleet, [
        failing('RemediationAllowed', 'TooManyUnhealthy', 'total: 3, unhealthy: 3, maxUnhealthy: 50%'),
      ]);
    },
    {
      must: [
        { check: 'never-joined', names: ['c'] },
        { check: 'remediation-blocked', names: ['b'], says: ['maxUnhealthy'] },
      ],
      count: 2,
    },
  ],
  [
    'EKS Anywhere: the health check deletes each Machine before it has booted',
    'v1beta1',
    (fleet) => {
      machineDeployment(fleet, 'md', {
        machines: { 'md-a-ok': {}, 'md-a-4': { stage: 'provisioned', created: ago('4m') } },
      });
      healthCheck(fleet);
      for (const [index, at] of ['34m', '24m', '14m'].entries()) {
        const gone = capiObject('v1beta1', 'Machine', `md-a-${index}`, {});
        fleet.manage({
          ...event(gone, 'MachineMarkedUnhealthy', 'Node failed to report startup in 10m0s', 'Normal'),
          lastTimestamp: ago(at),
        });
      }
    },
    names('md-a', 'startup in 10m'),
  ],
  [
    'Rancher: expired certificates fail the probes of a server whose Node is Ready',
    'v1beta1',
    (fleet) => {
      const message =
        'configuring bootstrap node(s) server-1: waiting for probes: kube-controller-manager, kube-scheduler';
      controlPlane(fleet, {
        kind: 'RKEControlPlane',
        hosted: true,
        status: { externalManagedControlPlane: null },
        conditions: ['Ready', 'Reconciled'].map((type) =>
          condition(type, 'Unknown', { reason: 'Waiting', message, since: ago('40m') }),
        ),
      });
      machineDeployment(fleet, 'servers', {
        machines: {
          'server-1': {
            role: 'control-plane',
            conditions: [
              condition('Reconciled', 'Unknown', {
                reason: 'Waiting',
                message: 'waiting for probes: kube-controller-manager, kube-scheduler',
                since: ago('40m'),
              }),
            ],
          },
        },
      });
    },
    names('server-1', 'waiting for probes'),
  ],
  [
    'Rancher: the control plane waits for Nodes that are all there',
    'v1beta1',
    (fleet) => {
      controlPlane(fleet, {
        kind: 'RKEControlPlane',
        hosted: true,
        conditions: [
          condition('Ready', 'Unknown', {
            reason: 'Waiting',
            message: 'waiting for at least one control plane, etcd, and worker node to be registered',
            since: ago('3d'),
          }),
        ],
      });
      fleet.machine('server-1', { role: 'control-plane' });
    },
    { ...names('cp', 'waiting for at least one'), quiet: ['server-1'] },
  ],
  [
    'Gardener: a MachineSet stays frozen after its deployment has thawed',
    'gardener',
    (fleet) =>
      machineDeployment(fleet, 'md', {
        replicas: 3,
        sets: {
          'md-a': {
            replicas: 3,
            labels: { freeze: 'True' },
            machines: { a: {} },
            conditions: [condition('Frozen', true, { reason: 'OverShootingReplicaCount' })],
          },
        },
      }),
    names('md-a', 'frozen'),
  ],
  [
    'Gardener: a new class and a larger size at once, and no new set is made',
    'gardener',
    (fleet) =>
      machineDeployment(fleet, 'md', {
        replicas: 3,
        status: { updatedReplicas: null, observedGeneration: 0 },
        sets: { 'md-a': { machines: { a: {} } }, 'md-b': { machines: { b: {} } } },
      }),
    names('md', 'rollout'),
  ],
  [
    "Gardener: the new set's Machines are Unknown and are never failed",
    'gardener',
    (fleet) =>
      machineDeployment(fleet, 'md', {
        replicas: 2,
        sets: {
          old: { machines: { a: {}, b: {} } },
          next: { machines: { m: { node: { ready: 'Unknown' }, status: { currentStatus: { phase: 'Unknown' } } } } },
        },
      }),
    { must: [{ check: 'node-not-ready', names: ['m'], says: ['MachineDeployment md'] }] },
  ],
  [
    'Kubermatic: a rolling update surges and then stops',
    'kubermatic',
    (fleet) =>
      machineDeployment(fleet, 'md', {
        replicas: 3,
        status: { updatedReplicas: 1 },
        sets: { old: { machines: { a: {}, b: {}, c: {} } }, next: { machines: { d: {} } } },
      }),
    names('md', '4 Machines and wants 3'),
  ],
  [
    'a runtime extension blocks the upgrade',
    'v1beta1',
    topology('LifecycleHookBlocking', 'hook "BeforeClusterUpgrade" is blocking: the backup has not finished'),
    names('shop', 'BeforeClusterUpgrade', 'backup'),
  ],
  [
    'the init lock names a Machine that is gone',
    'v1beta1',
    (fleet) => {
      stillCreating(fleet);
      controlPlane(fleet, { ...NOT_UP, machines: { second: WAITS_FOR_API } });
      fleet.manage(
        namespaced('v1', 'ConfigMap', 'shop-lock', { data: { 'lock-information': '{"machineName":"first"}' } }),
      );
    },
    names('second', 'shop-lock'),
  ],
  [
    'Metal3: cleaning fails on a host whose controller does not answer',
    'v1beta1',
    onHost('deprovisioning', 'Cleaning failed: IPMI call failed', DEPROVISIONING),
    { must: [{ check: 'infrastructure-stuck', names: ['m'], says: ['rack-3', 'IPMI'] }] },
  ],
  [
    'Metal3: a deletion waits for a host that is never deprovisioned',
    'v1beta1',
    onHost('externally provisioned', '', DEPROVISIONING),
    { must: [{ check: 'infrastructure-stuck', names: ['m'], says: ['rack-3', 'externally provisioned'] }] },
  ],
];

const HEALTHY: Report[] = [
  [
    "the cloud's autoscaler has grown a pool beyond its spec",
    'v1beta1',
    (fleet) =>
      machinePool(fleet, 'AWSMachinePool', {
        replicas: 2,
        ready: 4,
        annotations: { 'cluster.x-k8s.io/replicas-managed-by': 'external-autoscaler' },
      }),
    {},
  ],
  [
    'a VPC is being deleted',
    'v1beta1',
    deletedWith('AWSCluster', [waiting('NatGatewaysReady', 'Deleting', { since: ago('12m') })]),
    {},
  ],
  [
    'an EKS control plane takes a quarter of an hour, and the workers wait for it',
    'v1beta1',
    (fleet) => {
      const created = ago('16m');
      controlPlane(fleet, {
        kind: 'AWSManagedControlPlane',
        hosted: true,
        created,
        status: { ready: false },
        conditions: [condition('EKSControlPlaneCreating', true, { since: ago('14m') })],
      });
      fleet.machine('cp-0');
      stillCreating(fleet, created);
      infrastructureCluster(fleet, 'AWSManagedCluster', { created });
      machineDeployment(fleet, 'md', { created, machines: { a: { ...WAITS_FOR_API, created } } });
    },
    {},
  ],
  [
    'AKS has been upgrading for half an hour',
    'v1beta1',
    (fleet) => {
      controlPlane(fleet, {
        kind: 'AzureManagedControlPlane',
        hosted: true,
        status: { version: 'v1.32.7' },
        conditions: ['Ready', 'ManagedClusterRunning'].map((type) =>
          waiting(type, 'Updating', { since: ago('30m'), message: 'managedcluster updating' }),
        ),
      });
      machinePool(fleet, 'AzureManagedMachinePool');
    },
    {},
  ],
  ['a pool is scaled to zero', 'v1beta2', (fleet) => machinePool(fleet, 'AWSMachinePool', { replicas: 0 }), {}],
  ['a host is being wiped', 'v1beta1', onHost('deprovisioning', '', DEPROVISIONING), {}],
  [
    'a host is being written',
    'v1beta1',
    onHost('provisioning', '', { stage: 'provisioning', created: ago('25m') }),
    {},
  ],
  [
    'a rollout has run for hours, one Machine after another',
    'v1beta2',
    (fleet) =>
      machineDeployment(fleet, 'md', {
        replicas: 2,
        conditions: [condition('RollingOut', true, { since: ago('6h') })],
        sets: {
          old: { machines: { a: {} } },
          next: { machines: { b: {}, c: { stage: 'provisioning', created: ago('3m') } } },
        },
      }),
    {},
  ],
  [
    'an OnDelete pool rests with two templates',
    'v1beta1',
    (fleet) =>
      machineDeployment(fleet, 'md', {
        onDelete: true,
        status: { updatedReplicas: 1 },
        sets: { old: { template: 'pruned', machines: { a: {} } }, next: { machines: { b: {} } } },
      }),
    {},
  ],
  [
    'the workers are held while the control plane upgrades',
    'v1beta2',
    (fleet) => {
      topology('ClusterUpgrading', 'Cluster is upgrading to v1.34.1', { since: ago('40m') })(fleet);
      fleet.machine('cp-1', {
        role: 'control-plane',
        owner: find(fleet, 'KubeadmControlPlane', 'cp'),
        stage: 'provisioned',
        created: ago('2m'),
      });
      fleet.change('KubeadmControlPlane', 'cp', { spec: { version: 'v1.34.1' }, status: { replicas: 2 } });
      const message =
        'Scaling up from 1 to 2 replicas is blocked because: cp is upgrading ("ControlPlaneIsStable" preflight check failed)';
      machineDeployment(fleet, 'md', {
        replicas: 2,
        sets: { 'md-a': { replicas: 2, machines: { a: {} }, conditions: [condition('ScalingUp', true, { message })] } },
      });
    },
    {},
  ],
  [
    'an annotation defers the rest of an upgrade',
    'v1beta1',
    topology('MachineDeploymentsUpgradeDeferred', 'md rollout to v1.34.1 deferred'),
    {},
  ],
  [
    'one Machine has just been remediated',
    'v1beta1',
    (fleet) => {
      machineDeployment(fleet, 'md', {
        conditions: [failing('Available', 'WaitingForAvailableMachines', undefined, { since: ago('14m') })],
        machines: { 'md-a-2': { stage: 'provisioned', created: ago('3m') } },
      });
      fleet.manage(event(capiObject('v1beta1', 'Machine', 'md-a-1', {}), 'MachineMarkedUnhealthy', 'marked', 'Normal'));
    },
    {},
  ],
  [
    'Hetzner throttles the provider, and every Machine runs',
    'v1beta1',
    (fleet) => {
      const limited = failing('Ready', 'RateLimitExceeded', 'exceeded rate limit', { severity: 'Warning' });
      infrastructureCluster(fleet, 'HetznerCluster', { status: { ready: true, conditions: [limited] } });
      fleet.machine('m', { conditions: [{ ...limited, type: 'InfrastructureReady' }] });
    },
    {},
  ],
  [
    'a provider that no cluster uses is scaled to zero',
    'v1beta1',
    (fleet) => {
      providerManager(fleet, 'infrastructure-lab');
      providerManager(fleet, 'infrastructure-aws', { downSince: ago('3d') });
    },
    {},
  ],
  [
    'a cluster was moved in a minute ago, and has no status yet',
    'v1beta1',
    (fleet) => {
      controlPlane(fleet, { status: null, created: ago('1m') });
      machineSet(fleet, 'set', {
        status: null,
        created: ago('1m'),
        machines: { m: { status: null, created: ago('1m') } },
      });
      fleet.change('Cluster', 'shop', { spec: { paused: true } });
    },
    {},
  ],
  [
    'a hibernated Gardener cluster has its controller scaled down',
    'gardener',
    (fleet) => {
      machineDeployment(fleet, 'md', { namespace: 'shoot--asleep', replicas: 0, sets: {} });
      fleet.manage(lease('shoot--asleep', 'machine-controller', ago('2d')));
    },
    {},
  ],
  [
    "OpenShift's control plane set is inactive, and out of date",
    'openshift',
    (fleet) =>
      fleet.manage(
        object(
          'machine.openshift.io/v1',
          'ControlPlaneMachineSet',
          'cluster',
          { spec: { replicas: 3, state: 'Inactive' }, status: { replicas: 3, updatedReplicas: 0 } },
          { namespace: fleet.api.namespace },
        ),
      ),
    {},
  ],
];

testStalls(STALLS);
testHealthy(HEALTHY);
