import { signingRequest } from '../builders/builtin.ts';
import { CAPI, capiObject, capiStatus } from '../builders/cluster-api.ts';
import { CLUSTER_API, type Fleet } from '../builders/fleet.ts';
import { ago, condition, namespaced } from '../builders/object.ts';
import { casesOf } from './case.ts';

const provisioning = casesOf('provisioning-stuck');
const joined = casesOf('never-joined');
const mismatch = casesOf('provider-id-mismatch', CLUSTER_API);
const spelled = (machineId: string, nodeId: string) => (fleet: Fleet) =>
  fleet.machine('m', { stage: 'provisioned', providerId: machineId, node: { providerId: nodeId } });
const csr = casesOf('csr-pending');
/** Karpenter deletes a NodeClaim that has failed. */
const failed = casesOf('machine-failed').except('karpenter');
const stray = casesOf('orphan-infrastructure', CLUSTER_API);
const strand = (fleet: Fleet, infrastructure = {}) => [
  fleet.machine('m', { node: false, infrastructure }),
  fleet.change('Machine', 'm', null),
];

const remediation = casesOf('remediation-blocked', [...CLUSTER_API, 'openshift']);
function checked(fleet: Fleet, isAllowed: boolean, ready: boolean) {
  const owner = namespaced('example.com/v1', 'WorkerSet', 'md-0');
  fleet.machine('m', { owner, labels: { pool: 'a' }, node: { ready } });
  const conditions = [
    condition('RemediationAllowed', isAllowed, {
      reason: 'TooManyUnhealthy',
      message: 'unhealthy: 3, maxUnhealthy: 1',
    }),
  ];
  const selector = { matchLabels: { pool: 'a' } };
  fleet.manage(
    fleet.name === 'openshift'
      ? namespaced(
          'machine.openshift.io/v1beta1',
          'MachineHealthCheck',
          'workers',
          { spec: { selector }, status: { conditions } },
          { namespace: fleet.api.namespace },
        )
      : capiObject(fleet.version, 'MachineHealthCheck', 'workers', {
          spec: { clusterName: 'shop', selector },
          status: { conditions },
        }),
  );
}

const unreachable = casesOf('cluster-unreachable', [...CLUSTER_API, 'gardener']);
const away = (fleet: Fleet, cause?: string) =>
  Object.assign(fleet.workloadSource, { error: 'connection refused', cause });

export const PROVISIONING_CASES = [
  provisioning.fires(
    'the cloud refuses',
    (fleet) => fleet.machine('m', { stage: 'provisioning', error: 'quota exceeded' }),
    { says: /quota exceeded/ },
  ),
  provisioning.on(CLUSTER_API).fires(
    'the bootstrap data is not ready',
    (fleet) =>
      fleet.machine('m', {
        stage: 'provisioning',
        bootstrap: {
          status: { conditions: [condition('DataSecretAvailable', false, { reason: 'WaitingForControlPlane' })] },
        },
      }),
    { says: /LabConfig m.*WaitingForControlPlane/ },
  ),
  provisioning.on(CLUSTER_API).fires(
    'an IP claim is starved',
    (fleet) => {
      const poolRef = { apiGroup: 'ipam.cluster.x-k8s.io', kind: 'InClusterIPPool', name: 'lan' };
      const owner = fleet.machine('m', { stage: 'provisioning' });
      fleet.manage(
        namespaced(`ipam.cluster.x-k8s.io/${fleet.version}`, 'IPAddressClaim', 'm-0', { spec: { poolRef } }, { owner }),
      );
    },
    { says: /no address from InClusterIPPool lan/ },
  ),
  provisioning.not('it is young', (fleet) => fleet.machine('m', { stage: 'provisioning', created: ago('2m') })),

  joined.fires('no Node has registered', (fleet) => fleet.machine('m', { stage: 'provisioned' }), { says: /boot log/ }),
  joined
    .on(CLUSTER_API)
    .fires(
      'its Node has no provider ID',
      (fleet) => fleet.machine('m', { stage: 'provisioned', node: { providerId: null } }),
      {
        says: /has no provider ID/,
        offers: [],
      },
    ),
  joined
    .on(['kubermatic', 'openshift', 'gardener', 'karpenter'])
    .not('it is young', (fleet) => fleet.machine('m', { stage: 'provisioned', created: ago('2m') })),
  joined.on(CLUSTER_API).not('its instance is young', (fleet) => {
    const up = [condition('InfrastructureReady', true, { since: ago('2m') })];
    fleet.machine('m', { stage: 'provisioned', status: capiStatus(fleet.version, up, up) });
  }),
  joined
    .on(CLUSTER_API)
    .not('it runs only etcd', (fleet) => fleet.machine('m', { stage: 'provisioned', role: 'etcd' })),

  mismatch.fires(
    "Azure's resource group case",
    spelled('azure:///subscriptions/1/resourceGroups/RG/vm-1', 'azure:///subscriptions/1/resourceGroups/rg/vm-1'),
    {
      says: /case only/,
    },
  ),
  mismatch.fires('no AWS zone', spelled('aws:////i-0123456789abcdef0', 'aws:///us-east-1a/i-0123456789abcdef0'), {
    says: /form/,
  }),
  mismatch.fires(
    "vSphere's byte order",
    spelled('vsphere://4237a1b2-c3d4-e5f6-0123-456789abcdef', 'vsphere://b2a13742-d4c3-f6e5-0123-456789abcdef'),
  ),
  mismatch.fires('a made-up ID', spelled('hcloud://42', 'k3s://m-node')),
  mismatch.not(
    'one name in two zones is two instances',
    spelled('gce://p/zone-a/vm', 'gce://p/zone-b/vm'),
    'stale-node',
  ),
  mismatch
    .on(['openshift'])
    .not('the controller also matches by address', spelled('aws:///i-m', 'aws:///zone-a/i-m'), 'never-joined'),

  csr
    .on([...CLUSTER_API, 'kubermatic', 'openshift', 'gardener'])
    .fires(
      'it cannot join',
      (fleet) => [fleet.machine('m', { stage: 'provisioned' }), fleet.add(signingRequest('csr-1', 'm-node'))],
      { severity: 'error', related: 'csr-1', offers: [] },
    ),
  csr.fires(
    'only its serving certificate is missing',
    (fleet) => [fleet.machine('m'), fleet.add(signingRequest('csr-1', 'm-node', { serving: true }))],
    { severity: 'warning' },
  ),
  csr.not('the request is fresh', (fleet) => [
    fleet.machine('m'),
    fleet.add(signingRequest('csr-1', 'm-node', { created: ago('1m') })),
  ]),
  csr.not('a later request was approved', (fleet) => [
    fleet.machine('m'),
    fleet.add(
      signingRequest('csr-1', 'm-node'),
      signingRequest('csr-2', 'm-node', { approved: true, created: ago('1h') }),
    ),
  ]),
  csr.not("it is another Node's", (fleet) => fleet.add(signingRequest('csr-1', 'stranger'))),

  failed.fires(
    'its Node is dead',
    (fleet) => fleet.machine('m', { failure: 'instance not found', node: { ready: 'Unknown' } }),
    { severity: 'error', says: /instance not found/ },
  ),
  failed.fires('its Node still serves', (fleet) => fleet.machine('m', { failure: 'rate limited' }), {
    severity: 'warning',
    says: /still serves/,
  }),
  failed
    .on(CLUSTER_API)
    .fires('its infrastructure object was deleted', (fleet) => fleet.machine('m', { infrastructure: false }), {
      says: /LabMachine m was deleted/,
    }),
  failed.on(['gardener']).fires(
    'kept on purpose is only info',
    (fleet) =>
      fleet.machine('m', {
        failure: 'unhealthy',
        annotations: { 'node.machine.sapcloud.io/preserve': 'when-failed' },
        node: { ready: 'Unknown' },
      }),
    { severity: 'info' },
  ),
  failed.not('it is being deleted', (fleet) =>
    fleet.machine('m', { failure: 'gone', deleting: 'infrastructure', since: ago('1m') }),
  ),

  stray.fires('its Machine is gone', (fleet) => strand(fleet), {
    says: /aws:\/\/\/zone-a\/i-m may still be billed/,
    offers: [],
  }),
  stray.not('it was just created', (fleet) => strand(fleet, { created: ago('1m') })),
  stray.not(
    'a move is under way',
    (fleet) => [strand(fleet), fleet.change('Cluster', 'shop', { spec: { paused: true } })],
    'paused',
  ),
  stray.not("it is a pool's", (fleet) => {
    const owner = namespaced(CAPI.infrastructure, 'LabMachinePool', 'pool');
    fleet.manage(namespaced(CAPI.infrastructure, 'LabMachine', 'm', { spec: { providerID: 'aws:///i-m' } }, { owner }));
  }),

  remediation.fires('too many are unhealthy', (fleet) => checked(fleet, false, false), {
    says: /maxUnhealthy: 1/,
    related: 'workers',
    also: ['node-not-ready'],
  }),
  remediation.not('the health check may act', (fleet) => checked(fleet, true, false), 'node-not-ready'),
  remediation.not('the Machine is healthy', (fleet) => checked(fleet, false, true)),

  unreachable.fires('it refuses connections', (fleet) => away(fleet), { subject: '*', says: /connection refused/ }),
  unreachable.not('only our role falls short', (fleet) => away(fleet, 'forbidden')),
  unreachable
    .on(CLUSTER_API)
    .not('it is being deleted', (fleet) => [
      away(fleet),
      fleet.change('Cluster', 'shop', { metadata: { deletionTimestamp: ago('1m') } }),
    ]),
  unreachable.on(CLUSTER_API).not('it is being created', (fleet) => {
    away(fleet);
    fleet.change('Cluster', 'shop', { status: null });
    fleet.change('Machine', 'cp-0', null);
    fleet.change('LabMachine', 'cp-0', null);
    fleet.machine('m', { stage: 'provisioning', created: ago('1m') });
  }),
];
