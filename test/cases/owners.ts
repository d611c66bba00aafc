import { BOOTSTRAP_TAINT, event } from '../builders/builtin.ts';
import { capiObject } from '../builders/cluster-api.ts';
import { type ApiName, CLUSTER_API, type Fleet } from '../builders/fleet.ts';
import {
  beingDeleted,
  clusterReports,
  conditionsFor,
  controlPlane,
  failing,
  find,
  infrastructureCluster,
  machineDeployment,
  machineSet,
  providerManager,
  providerObject,
  stillCreating,
  waiting,
} from '../builders/graph.ts';
import { ago, condition, NOW } from '../builders/object.ts';
import { casesOf } from './case.ts';

const WITH_DEPLOYMENTS: ApiName[] = [...CLUSTER_API, 'kubermatic', 'gardener'];
const WITH_SETS: ApiName[] = [...WITH_DEPLOYMENTS, 'openshift'];

const rollout = casesOf('rollout-stalled', WITH_DEPLOYMENTS);
const scaling = casesOf('scaling-stalled', WITH_SETS);
const plane = casesOf('control-plane-unhealthy', CLUSTER_API);
const provider = casesOf('provider-not-ready', CLUSTER_API);
const cluster = casesOf('cluster-stalled', CLUSTER_API);
const teardown = casesOf('teardown-stuck', CLUSTER_API);
const loop = casesOf('replacement-loop', [...CLUSTER_API, 'kubermatic', 'openshift']);
const unhealthy = casesOf('machine-unhealthy', CLUSTER_API);
const update = casesOf('update-stuck', CLUSTER_API);
const taint = casesOf('taint-stuck', WITH_SETS);
const missing = casesOf('dependency-missing', [...CLUSTER_API, 'gardener']);
const paused = casesOf('paused', CLUSTER_API);
const stuck = casesOf('infrastructure-stuck', ['openshift']);
const down = casesOf('controller-down', CLUSTER_API);

const halfRolled =
  (options = {}, next = {}) =>
  (fleet: Fleet) =>
    machineDeployment(fleet, 'md', {
      replicas: 1,
      sets: { old: { machines: { a: {} } }, next: { machines: { b: next } } },
      ...options,
    });
const short =
  (options = {}) =>
  (fleet: Fleet) =>
    machineSet(fleet, 'set', { replicas: 3, machines: { a: {} }, ...options });
const reporting =
  (...conditions) =>
  (fleet: Fleet) => {
    fleet.machine('m', { role: 'control-plane' });
    fleet.change('Machine', 'm', { status: { conditions: conditionsFor(fleet, conditions) } });
  };
const discarding = (reason: string) => (fleet: Fleet) => {
  machineSet(fleet, 'set', { machines: { 'set-c': { stage: 'provisioning', created: ago('2m') } } });
  const current = find(fleet, 'Machine', 'set-c');
  for (const name of ['set-a', 'set-b']) {
    const gone = { ...current, metadata: { ...current.metadata, name, uid: name } };
    fleet.manage(
      ...[event(gone, 'DetectedUnhealthy', 'no Node'), event(gone, reason, 'gone')].map((one) => ({
        ...one,
        lastTimestamp: ago('25m'),
      })),
    );
  }
};
const unreadySince = (since: string) => (fleet: Fleet) => {
  const machines = { m: { stage: 'provisioned', created: ago('4m') } } as const;
  machineSet(fleet, 'set', { machines, conditions: [failing('MachinesReady', 'NotReady', 'no Node', { since })] });
  fleet.manage(
    capiObject(fleet.version, 'MachineHealthCheck', 'all', {
      spec: { clusterName: 'shop', selector: { matchLabels: { 'cluster.x-k8s.io/cluster-name': 'shop' } } },
    }),
  );
};
const onHost = (status: object) => (fleet: Fleet) => {
  fleet.machine('m', { deleting: 'infrastructure', node: false });
  providerObject(fleet, 'BareMetalHost', 'rack-3', {
    apiVersion: 'metal3.io/v1alpha1',
    spec: { consumerRef: { name: 'm' } },
    status: { provisioning: { state: 'deprovisioning' }, ...status },
  });
};
const scaleDownTaint = (since: string) => (fleet: Fleet) =>
  fleet.machine('m', {
    node: {
      taints: [{ key: 'ToBeDeletedByClusterAutoscaler', value: `${Date.parse(since) / 1000}`, effect: 'NoSchedule' }],
    },
  });
const WEBHOOK = 'admission webhook "quota.example.com" denied the request: too large';
const AT_ETCD_HOOK = { deleting: 'pre-terminate-hooks', preTerminateHooks: { 'kcp-cleanup': '' } } as const;

export const OWNER_CASES = [
  rollout.fires('it has surged, and removes no old Machine', halfRolled(), {
    subject: 'md',
    says: /2 Machines and wants 1[^]*no reason/,
  }),
  rollout.not('its newest Machine is young', halfRolled({}, { created: ago('2m'), node: { created: ago('1m') } })),
  rollout.not('its strategy is OnDelete', halfRolled({ replicas: 2, onDelete: true })),
  rollout.not('it waits out minReadySeconds', halfRolled({ minReadySeconds: 7200 })),
  rollout.not('a Machine explains it', halfRolled({}, { stage: 'provisioned' }), 'never-joined'),

  scaling.fires('it creates no Machine', short(), { subject: 'set', says: /1 of 3 Machines/ }),
  scaling
    .on(CLUSTER_API)
    .fires(
      'a webhook refuses its Machines',
      short({ conditions: [failing('MachinesCreated', 'MachineCreationFailed', WEBHOOK)] }),
      {
        subject: 'set',
        says: /too large[\s\S]*so that the webhook quota.example.com accepts/,
      },
    ),
  scaling.fires(
    'no controller has ever looked at it',
    (fleet) => machineSet(fleet, 'set', { replicas: 2, status: null }),
    { subject: 'set' },
  ),
  scaling.not('its size was changed a minute ago', (fleet) => {
    short()(fleet);
    fleet.change('MachineSet', 'set', {
      metadata: { managedFields: [{ manager: 'kubectl', time: ago('1m'), fieldsV1: { 'f:spec': {} } }] },
    });
  }),
  scaling.not('a dump holds only one of its Machines', short({ status: { replicas: 3 } })),

  plane.fires(
    'etcd has an alarm',
    (fleet) => controlPlane(fleet, { conditions: [failing('EtcdClusterHealthy', 'NotHealthy', 'alarm NOSPACE')] }),
    { subject: 'cp', says: /NOSPACE/ },
  ),
  plane.not('it began a minute ago', (fleet) =>
    controlPlane(fleet, { conditions: [failing('EtcdClusterHealthy', 'NotHealthy', 'x', { since: ago('1m') })] }),
  ),
  plane.not('an optional condition is False', (fleet) =>
    controlPlane(fleet, { conditions: [failing('IAMAuthenticatorConfigured', 'Off')] }),
  ),

  provider.fires(
    'nobody marks an externally managed one ready',
    (fleet) => {
      stillCreating(fleet);
      infrastructureCluster(fleet, 'AWSCluster', { annotations: { 'cluster.x-k8s.io/managed-by': 'terraform' } });
    },
    { subject: 'shop', says: /Whoever manages it/ },
  ),
  provider.fires(
    'its credentials have expired',
    (fleet) =>
      infrastructureCluster(fleet, 'AWSCluster', {
        spec: { identityRef: { kind: 'AWSClusterStaticIdentity', name: 'ops' } },
        status: { ready: true, conditions: [failing('Ready', 'Denied', 'ExpiredToken')] },
      }),
    { subject: 'shop', severity: 'warning', says: /ExpiredToken[\s\S]*AWSClusterStaticIdentity ops/ },
  ),
  provider.not('it has been creating a load balancer for 20 minutes', (fleet) => {
    stillCreating(fleet, ago('25m'));
    infrastructureCluster(fleet, 'AWSCluster', {
      created: ago('25m'),
      status: { conditions: [waiting('Ready', 'WaitForDNSName', { since: ago('20m') })] },
    });
  }),

  cluster.fires(
    'its ClusterClass is gone',
    (fleet) =>
      clusterReports(fleet, failing('TopologyReconciled', 'ReconcileFailed', 'ClusterClass "small" not found')),
    { subject: 'shop', says: /small/ },
  ),
  cluster.fires(
    'the controller has lost its connection',
    (fleet) => clusterReports(fleet, failing('RemoteConnectionProbe', 'ProbeFailed', 'probe failed')),
    { subject: 'shop', says: /shop-kubeconfig/ },
  ),
  cluster.not('its topology failed a minute ago', (fleet) =>
    clusterReports(fleet, failing('TopologyReconciled', 'ReconcileFailed', 'conflict', { since: ago('1m') })),
  ),

  cluster.fires(
    'it is not ready, and nothing below it was read',
    (fleet) => {
      controlPlane(fleet);
      clusterReports(fleet, failing('Ready', 'LoadBalancerFailed', 'no healthy target'));
    },
    { subject: 'shop', severity: 'warning', says: /no healthy target/ },
  ),

  stuck.fires('its host cannot be wiped', onHost({ errorMessage: 'Cleaning failed' }), {
    says: /rack-3.*Cleaning failed/,
  }),
  stuck.not('its host is being wiped', onHost({})),

  teardown
    .on(WITH_SETS)
    .fires(
      'only a finalizer holds a set',
      (fleet) => machineSet(fleet, 'set', { deleted: ago('1h'), finalizers: ['example.com/audit'] }),
      { subject: 'set', says: /example.com\/audit/ },
    ),
  teardown.fires(
    'a lifecycle hook holds the Cluster',
    (fleet) => {
      beingDeleted(fleet);
      clusterReports(fleet, condition('Deleting', true, { reason: 'WaitingForBeforeDeleteHook' }));
    },
    { subject: 'shop', says: /BeforeClusterDelete/ },
  ),
  teardown.not('its Machines are still going', (fleet) => {
    beingDeleted(fleet);
    fleet.machine('m', { deleting: 'infrastructure', since: ago('2m') });
  }),

  loop.fires('two were deleted without a Node', discarding('MachineMarkedUnhealthy'), {
    subject: 'set',
    related: 'set-c',
  }),
  loop
    .on(CLUSTER_API)
    .fires('their Events have expired, and the set has been unready for hours', unreadySince(ago('5h')), {
      subject: 'set',
      severity: 'warning',
    }),
  loop.on(CLUSTER_API).not('it has been unready since one remediation', unreadySince(ago('20m'))),
  loop.not('those two had Nodes', discarding('SuccessfulDrainNode')),

  unhealthy.fires('its scheduler crashes', reporting(failing('SchedulerPodHealthy', 'Failed', 'CrashLoopBackOff')), {
    severity: 'error',
    says: /kube-scheduler/,
  }),
  unhealthy.fires(
    'its Node is Ready and has lost its vote',
    (fleet) =>
      fleet.machine('m', {
        role: 'control-plane',
        node: { status: { conditions: [condition('Ready', true), failing('EtcdIsVoter', 'Unhealthy')] } },
      }),
    { says: /does not vote/ },
  ),
  unhealthy.not('it is merely out of date', reporting(failing('UpToDate', 'NotUpToDate', 'v1.34 required'))),
  unhealthy.not(
    'its Node has recovered, and the condition is old',
    reporting(failing('NodeHealthy', 'NodeConditionsFailed')),
  ),

  update.fires(
    'it fails',
    reporting(condition('Updating', true, { reason: 'InPlaceUpdateFailed', message: 'no disk space' })),
    { says: /no disk space/ },
  ),
  update.not(
    'it has run for 20 minutes',
    reporting(condition('Updating', true, { reason: 'InPlaceUpdating', since: ago('20m') })),
  ),

  taint.fires('the autoscaler has left its taint', scaleDownTaint(ago('3h')), { says: /cluster-autoscaler/ }),
  taint
    .on(CLUSTER_API)
    .fires("Cluster API's taint stays", (fleet) => fleet.machine('m', { node: { taints: [BOOTSTRAP_TAINT] } })),
  taint.not('the autoscaler is draining it', scaleDownTaint(ago('11m'))),
  taint.not('the autoscaler has only just begun', scaleDownTaint(NOW)),

  missing.fires('a set that has to grow has lost its template', short({ template: 'large' }), {
    subject: 'set',
    severity: 'error',
    says: /large does not exist/,
  }),
  missing.fires('a set at rest has lost its template', short({ replicas: 1, template: 'large' }), {
    subject: 'set',
    severity: 'info',
  }),
  missing
    .on(CLUSTER_API)
    .fires(
      'the control plane has lost its template, and so keeps its hook',
      (fleet) => controlPlane(fleet, { template: 'large', machines: { m: AT_ETCD_HOOK } }),
      { subject: 'cp', related: 'm' },
    ),
  missing.on(CLUSTER_API).fires(
    'the control plane of a new Cluster was never applied',
    (fleet) => {
      stillCreating(fleet);
      controlPlane(fleet);
      fleet.change('KubeadmControlPlane', 'cp', null);
    },
    { subject: 'shop', says: /KubeadmControlPlane cp does not exist/ },
  ),

  paused.on(WITH_DEPLOYMENTS).fires('spec.paused holds a rollout', halfRolled({ spec: { paused: true } }), {
    subject: 'md',
    severity: 'warning',
  }),
  paused.fires(
    'a Cluster was left paused, and a set cannot grow',
    (fleet) => [short()(fleet), fleet.change('Cluster', 'shop', { spec: { paused: true } })],
    { subject: 'shop', related: 'set' },
  ),
  paused
    .on(WITH_DEPLOYMENTS)
    .not('a paused deployment has nothing to do', (fleet) =>
      machineDeployment(fleet, 'md', { spec: { paused: true }, machines: { a: {} } }),
    ),

  down.fires(
    'the infrastructure provider is down, and Machines wait for it',
    (fleet) => {
      providerManager(fleet, 'infrastructure-lab', { downSince: ago('2h') });
      fleet.machine('new', { stage: 'provisioning' });
      fleet.machine('old', { deleting: 'infrastructure' });
    },
    { subject: 'infrastructure-lab-manager', related: 'old', says: /no LabCluster or LabMachine is reconciled/ },
  ),
  down.fires(
    'only the label of a CRD tells whose kind it is',
    (fleet) => {
      providerManager(fleet, 'infrastructure-first');
      providerManager(fleet, 'infrastructure-second', { downSince: ago('2h') });
      const definition = { apiVersion: 'apiextensions.k8s.io/v1', kind: 'CustomResourceDefinition' };
      const labels = { 'cluster.x-k8s.io/provider': 'infrastructure-second' };
      fleet.manage({ ...definition, metadata: { name: 'labmachines.infrastructure.cluster.x-k8s.io', labels } });
    },
    { subject: 'infrastructure-second-manager' },
  ),
  down.fires(
    "a provider's outage does not hide a blocked drain",
    (fleet) => {
      providerManager(fleet, 'infrastructure-lab', { downSince: ago('2h') });
      fleet.manage(
        capiObject(fleet.version, 'MachineDrainRule', 'bad', {
          spec: {
            drain: { behavior: 'Skip' },
            pods: [{ selector: { matchExpressions: [{ key: 'a', operator: 'In' }] } }],
          },
        }),
      );
      fleet.machine('m', { deleting: 'drain' });
    },
    { subject: 'infrastructure-lab-manager', also: ['drain-blocked'] },
  ),
];
