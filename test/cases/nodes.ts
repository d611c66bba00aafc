import {
  ATTACH_DETACH,
  attachment,
  BOOTSTRAP_TAINT,
  CCM_TAINT,
  deployment,
  event,
  lease,
  node,
  pod,
  volume,
} from '../builders/builtin.ts';
import { capiObject, templateOf } from '../builders/cluster-api.ts';
import { CLUSTER_API, type Fleet, MACHINE_APIS } from '../builders/fleet.ts';
import { KUBERMATIC } from '../builders/kubermatic.ts';
import { ago, condition } from '../builders/object.ts';
import { casesOf } from './case.ts';

const WITH_IDS = [...CLUSTER_API, 'openshift', 'gardener', 'karpenter'] as const;
const late = casesOf('late-node', [...CLUSTER_API, 'openshift', 'karpenter']);
const orphan = casesOf('orphan-node');
const stale = casesOf('stale-node');
const missing = casesOf('node-missing');
const unready = casesOf('node-not-ready');
const returned = casesOf('host-returned');
const outOfService = (fleet: Fleet, timeAdded?: string, node = {}) =>
  fleet.machine('m', {
    node: {
      annotations: { 'kubectl-machine/tainted': JSON.stringify({ at: ago('1h') }) },
      taints: [{ key: 'node.kubernetes.io/out-of-service', effect: 'NoExecute', timeAdded }],
      ...node,
    },
  });
const unmanaged = casesOf('attach-detach-unmanaged');
const unannotated = (fleet: Fleet, kubelet?: boolean, labels = {}) => {
  fleet.machine('m', { node: { annotations: { [ATTACH_DETACH]: null }, labels } });
  if (kubelet !== undefined) fleet.workloadSource.kubelets = { 'm-node': { enableControllerAttachDetach: kubelet } };
};
const dangling = casesOf('dangling-attachment');
const uninitialized = casesOf('ccm-uninitialized');
/** Only a provider ID ties a Node to a NodeClaim, so Karpenter's kubelets are started with one. */
const tainted = (fleet: Fleet) => {
  const node = { taints: [CCM_TAINT], ...(fleet.name !== 'karpenter' && { providerId: null }) };
  fleet.machine('m', { stage: 'provisioned', node });
};
const ccmLease = (fleet: Fleet, renewed: string, name = 'cloud-controller-manager', namespace = 'kube-system') =>
  fleet.add(lease(namespace, name, renewed, 15));
const ccmPod = (status: object) =>
  pod('aws-cloud-controller-manager-x', undefined, { namespace: 'kube-system', phase: 'Pending', status });
const handoff = casesOf('ccm-handoff', ['kubermatic']);
const deferring = (fleet: Fleet, node = {}) =>
  fleet.machine('m', { annotations: { [KUBERMATIC.externalCcm]: 'true' }, node: { ready: 'Unknown', ...node } });
const down = casesOf('ccm-down');

export const NODE_CASES = [
  returned.fires('this plugin added the taint', (fleet) => outOfService(fleet, ago('1h'), { since: ago('1s') }), {
    severity: 'warning',
    offers: ['return-to-service:safe'],
  }),
  returned.fires('someone has added it again since', (fleet) => outOfService(fleet), { severity: 'info', offers: [] }),
  returned.not(
    'the host is still down',
    (fleet) => outOfService(fleet, ago('1h'), { ready: 'Unknown' }),
    'node-not-ready',
  ),
  missing.on(['kubermatic']).not('the CCM removed it seconds ago', (fleet) => {
    fleet.machine('m', { node: false });
    fleet.add({ ...event(node('m-node'), 'RemovingNode', 'Removing Node m-node'), lastTimestamp: ago('5s') });
  }),
  unready.not("a dump dropped the Node's status", (fleet) => fleet.machine('m', { node: { status: null } })),

  late.fires(
    'it carries the provider ID',
    (fleet) => fleet.machine('m', { stage: 'provisioned', deleting: 'infrastructure', since: ago('2m'), node: {} }),
    {
      related: 'm-node',
      offers: [],
    },
  ),
  late.not('the controller has linked it', (fleet) =>
    fleet.machine('m', { deleting: 'infrastructure', since: ago('2m') }),
  ),
  late.not('a Node merely has its name', (fleet) =>
    fleet.machine('m', {
      stage: 'provisioned',
      deleting: 'infrastructure',
      since: ago('2m'),
      node: { providerId: null },
    }),
  ),

  orphan.fires('it names a Machine, and is dead and empty', (fleet) => fleet.orphan('m'), {
    severity: 'warning',
    offers: ['delete-node:disruptive'],
    says: /aws:\/\/\/zone-a\/i-m/,
  }),
  orphan.fires('it still heartbeats', (fleet) => fleet.orphan('m', { ready: true }), {
    offers: ['delete-node:dangerous'],
  }),
  orphan.fires('unready, but its Lease is fresh', (fleet) => fleet.orphan('m', { ready: false }), {
    offers: ['delete-node:dangerous'],
  }),
  orphan.fires('a volume is attached', (fleet) => [fleet.orphan('m'), fleet.add(attachment('pv', 'm'))], {
    offers: ['delete-node:dangerous'],
  }),
  orphan.fires(
    'it may be an etcd member',
    (fleet) => fleet.orphan('m', { labels: { 'node-role.kubernetes.io/etcd': 'true' } }),
    { offers: ['delete-node:dangerous'] },
  ),
  orphan.fires('dead, but names no Machine', (fleet) => fleet.node('m', { ready: 'Unknown' }), {
    severity: 'info',
    offers: ['delete-node:dangerous'],
    also: ['node-not-ready'],
  }),
  orphan
    .on(CLUSTER_API)
    .fires(
      'only the bootstrap taint shows its origin',
      (fleet) => fleet.node('m', { ready: 'Unknown', taints: [BOOTSTRAP_TAINT] }),
      {
        offers: ['delete-node:disruptive'],
      },
    ),
  orphan.not('joined by hand', (fleet) => fleet.node('m')),
  orphan.not('it registered seconds ago', (fleet) => fleet.orphan('m', { ready: true, created: ago('5s') })),
  orphan
    .on([...CLUSTER_API, 'kubermatic', 'openshift'])
    .not('a Machine has its address', (fleet) => fleet.orphan('m', { ip: '10.0.0.1' })),
  orphan
    .on([...WITH_IDS])
    .not('a Machine has its provider ID in another spelling', (fleet) =>
      fleet.orphan('m', { providerId: 'aws:///I-CP-0' }),
    ),
  orphan.on(CLUSTER_API).not(
    "a pool's, by provider ID",
    (fleet) => {
      fleet.orphan('m');
      const spec = { clusterName: 'shop', template: templateOf(fleet.version), providerIDList: ['aws:///zone-a/i-m'] };
      fleet.manage(capiObject(fleet.version, 'MachinePool', 'pool', { spec }));
    },
    'node-not-ready',
  ),
  orphan
    .on(CLUSTER_API)
    .not("a pool's, by its annotation", (fleet) =>
      fleet.orphan('m', { annotations: { 'cluster.x-k8s.io/owner-kind': 'MachinePool' } }),
    ),
  orphan
    .on(CLUSTER_API)
    .not('it names another cluster', (fleet) =>
      fleet.orphan('m', { annotations: { 'cluster.x-k8s.io/cluster-name': 'other' } }),
    ),
  orphan
    .on(['openshift'])
    .not('it names another namespace', (fleet) =>
      fleet.orphan('m', { annotations: { 'machine.openshift.io/machine': 'other/m' } }),
    ),
  orphan.on(['kubermatic']).not(
    'a Machine of another dialect refers to it',
    (fleet) => {
      const state = {
        namespace: 'other',
        stage: 'running',
        since: ago('1h'),
        providerId: 'aws:///zone-a/i-m',
        nodeName: 'm',
      } as const;
      fleet.manage(...MACHINE_APIS.openshift.machine('theirs', state));
      fleet.orphan('m');
    },
    'node-not-ready',
  ),

  // A NodeClaim has no address by which a Node could be taken for its own.
  stale
    .on([...WITH_IDS])
    .except('karpenter')
    .fires(
      'another provider ID',
      (fleet) => fleet.machine('m', { stage: 'provisioned', node: { providerId: 'aws:///zone-a/i-old' } }),
      {
        says: /i-m.*i-old.*restart the kubelet/s,
        offers: ['delete-node:dangerous'],
      },
    ),
  stale
    .on([...CLUSTER_API, 'kubermatic', 'openshift'])
    .fires('no InternalIP in common', (fleet) => fleet.machine('m', { node: { ip: '10.9.9.9', created: ago('9d') } }), {
      says: /10.9.9.9/,
    }),
  stale
    .on([...WITH_IDS])
    .fires(
      "its nodeRef names another Machine's Node",
      (fleet) => fleet.machine('m', { nodeName: 'cp-0-node', node: false }),
      { says: /belongs to Machine cp-0/, offers: [] },
    ),
  stale.not('the ID is only spelled differently', (fleet) =>
    fleet.machine('m', { node: { providerId: 'aws:///I-M' } }),
  ),
  stale.not("the ID is the Node's name", (fleet) => fleet.machine('m', { node: { providerId: 'k3s://m-node' } })),
  stale.not('the addresses are of different families', (fleet) => fleet.machine('m', { node: { ip: 'fd00::7' } })),
  stale
    .on([...WITH_IDS])
    .not('the same instance reports a second network', (fleet) => fleet.machine('m', { node: { ip: '192.168.7.7' } })),

  missing.fires('it is gone', (fleet) => fleet.machine('m', { node: false }), {
    related: 'm-node',
    says: /nothing will replace it|recreates its instance|Karpenter removes it only once/,
  }),
  missing.not('the Machine is late in its deletion', (fleet) =>
    fleet.machine('m', { deleting: 'infrastructure', since: ago('1m'), node: false }),
  ),
  missing.on([...CLUSTER_API, 'gardener']).not("these are another cluster's Nodes", (fleet) => {
    fleet.machine('m', { node: false });
    fleet.change('Node', 'cp-0-node', null);
    fleet.node('stranger');
  }),

  unready.fires(
    'it is silent, and an application is down',
    (fleet) => [
      fleet.machine('m', { node: { ready: 'Unknown' } }),
      fleet.add(pod('web', 'm-node', { ready: false }), deployment('web', { ready: 0 })),
    ],
    { severity: 'error', down: 'web' },
  ),
  unready.fires('its kubelet says so', (fleet) => fleet.machine('m', { node: { ready: false } }), {
    severity: 'warning',
  }),
  unready.not('for only a minute', (fleet) => fleet.machine('m', { node: { ready: false, since: ago('1m') } })),
  unready.not('the Machine is deleting', (fleet) =>
    fleet.machine('m', { deleting: 'infrastructure', since: ago('1m'), node: { ready: 'Unknown' } }),
  ),

  unmanaged.fires("the kubelet's configuration confirms it", (fleet) => unannotated(fleet, true), {
    severity: 'warning',
    offers: ['enable-attach-detach:safe'],
  }),
  unmanaged.fires(
    'a pod waits, and the kubelet cannot be asked',
    (fleet) => [
      unannotated(fleet),
      fleet.add(pod('db', 'm-node', { claim: 'db', phase: 'Pending' }), deployment('db', { ready: 0 })),
    ],
    { severity: 'error', offers: ['enable-attach-detach:dangerous'], down: 'db' },
  ),
  unmanaged.not('the kubelet attaches by itself', (fleet) => unannotated(fleet, false)),
  unmanaged.not('the Node is virtual', (fleet) => unannotated(fleet, undefined, { type: 'virtual-kubelet' })),

  dangling.fires(
    'its Node is gone, and no Machine refers to it',
    (fleet) => fleet.add(volume('pv', 'db'), attachment('pv', 'gone')),
    {
      subject: 'csi-pv',
      related: 'gone',
      offers: ['delete-attachment:disruptive'],
    },
  ),
  dangling.fires(
    'a Machine still refers to that Node',
    (fleet) => [fleet.machine('m', { node: false }), fleet.add(attachment('pv', 'm-node'))],
    {
      subject: 'csi-pv',
      offers: ['delete-attachment:dangerous'],
      also: ['node-missing'],
    },
  ),
  dangling.fires(
    'the detach fails',
    (fleet) => fleet.add(attachment('pv', 'gone', { deleted: ago('1h'), error: 'no such instance' })),
    {
      subject: 'csi-pv',
      says: /no such instance/,
      offers: [],
    },
  ),
  dangling.not('its Node exists', (fleet) => fleet.add(attachment('pv', 'cp-0-node'))),
  dangling.not('the detach has only begun', (fleet) => fleet.add(attachment('pv', 'gone', { deleted: ago('1m') }))),

  uninitialized.fires('no CCM is installed', (fleet) => tainted(fleet), { says: /seems absent/, offers: [] }),
  uninitialized.fires(
    'the CCM is unschedulable',
    (fleet) => [
      tainted(fleet),
      fleet.add(ccmPod({ conditions: [condition('PodScheduled', false, { message: 'untolerated taint' })] })),
    ],
    { says: /unschedulable.*untolerated taint/ },
  ),
  uninitialized.fires(
    'the CCM crashes',
    (fleet) => [
      tainted(fleet),
      fleet.add(ccmPod({ containerStatuses: [{ state: { waiting: { reason: 'CrashLoopBackOff' } } }] })),
    ],
    { says: /failing.*CrashLoopBackOff/ },
  ),
  uninitialized
    .on(CLUSTER_API)
    .not(
      "it is Cluster API's taint",
      (fleet) => fleet.machine('m', { node: { taints: [BOOTSTRAP_TAINT] } }),
      'taint-stuck',
    ),
  uninitialized.not('the Node is new', (fleet) =>
    fleet.machine('m', { node: { taints: [CCM_TAINT], created: ago('1m') } }),
  ),

  handoff.fires('the CCM is alive', (fleet) => [deferring(fleet), ccmLease(fleet, ago('1s'))], {
    severity: 'warning',
    says: /partition/,
    offers: ['delete-node:dangerous'],
    also: ['node-not-ready'],
  }),
  handoff.fires('the CCM is down', (fleet) => [deferring(fleet), ccmLease(fleet, ago('1h'))], {
    severity: 'error',
    also: ['node-not-ready', 'ccm-down'],
  }),
  handoff.on(['openshift']).fires(
    'the instance is gone, and the CCM has not acted',
    (fleet) => [
      fleet.machine('m', {
        conditions: [condition('InstanceExists', false, { reason: 'InstanceMissing' })],
        node: { ready: 'Unknown' },
      }),
      ccmLease(fleet, ago('1s')),
    ],
    { severity: 'error', also: ['node-not-ready'] },
  ),
  casesOf('ccm-handoff').not(
    'there is no external CCM',
    (fleet) => fleet.machine('m', { node: { ready: 'Unknown' } }),
    'node-not-ready',
  ),
  handoff
    .on([...WITH_IDS])
    .not(
      'the controller does not wait for the CCM, and the instance may exist',
      (fleet) => [fleet.machine('m', { node: { ready: 'Unknown' } }), ccmLease(fleet, ago('1s'))],
      'node-not-ready',
    ),
  handoff.not('the kubelet is alive', (fleet) => deferring(fleet, { ready: false }), 'node-not-ready'),
  handoff.not(
    'the CCM has marked it shut down',
    (fleet) =>
      deferring(fleet, { taints: [{ key: 'node.cloudprovider.kubernetes.io/shutdown', effect: 'NoSchedule' }] }),
    'node-not-ready',
  ),
  handoff.not(
    "the controller's own flags say that it does not wait",
    (fleet) => [deferring(fleet), fleet.manage(deployment('machine-controller', { namespace: 'kube-system' }))],
    'node-not-ready',
  ),

  down.fires('its Lease is stale', (fleet) => ccmLease(fleet, ago('1h')), { subject: '*' }),
  down.fires(
    'under a name and namespace of its own',
    (fleet) => ccmLease(fleet, ago('1h'), 'cloud-controller-manager-talos', 'talos'),
    { subject: '*' },
  ),
  down.not('there is no Lease', () => {}),
  down.not('an old Lease lies beside a fresh one', (fleet) => [
    ccmLease(fleet, ago('9d'), 'old-ccm'),
    ccmLease(fleet, ago('1s')),
  ]),
  down.not("it is the operator's Lease", (fleet) =>
    ccmLease(fleet, ago('1h'), 'cluster-cloud-controller-manager-leader'),
  ),
];
