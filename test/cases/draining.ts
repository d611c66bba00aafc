import { attachment, budget, daemonSet, deployment, event, pod, volume } from '../builders/builtin.ts';
import { CAPI, capiObject } from '../builders/cluster-api.ts';
import { CLUSTER_API, type Fleet } from '../builders/fleet.ts';
import { ago, condition, namespaced } from '../builders/object.ts';
import { casesOf } from './case.ts';

const drain = casesOf('drain-blocked');
const draining = (fleet: Fleet, options = {}) => fleet.machine('m', { deleting: 'drain', ...options });
const web = (fleet: Fleet, podOptions = {}, budgetOptions = {}) => {
  draining(fleet);
  fleet.add(pod('web', 'm-node', podOptions), deployment('web'), budget('web', budgetOptions));
};
const launcher = () => pod('vm', 'm-node', { labels: { 'kubevirt.io': 'virt-launcher' } });
const drainFailsWith = (fleet: Fleet, message: string) => {
  const since = ago('20m');
  const conditions = [
    condition('Deleting', true, { reason: 'DrainingNode', message, since }),
    condition('DrainingSucceeded', false, { reason: 'DrainingFailed', message, since }),
  ];
  draining(fleet, { status: { conditions: conditions.slice(fleet.name === 'v1beta2' ? 0 : 1) } });
};
const DENIED = 'admission webhook "pods.db.example.com" denied the request: the shard is moving';
const rule = (fleet: Fleet, behavior: string, pods: object[]) =>
  fleet.manage(capiObject(fleet.version, 'MachineDrainRule', 'rule', { spec: { drain: { behavior }, pods } }));

const repeated = casesOf('drain-repeated', CLUSTER_API);
const failedDrain = condition('DrainingSucceeded', false, {
  reason: 'DrainingFailed',
  message: 'connection is down',
  since: ago('5m'),
});
const detached = condition('VolumeDetachSucceeded', true, { since: ago('19m') });
const unreachable = (fleet: Fleet) => Object.assign(fleet.workloadSource, { error: 'connection refused' });
const record = (deletion: string) => ({
  'kubectl-machine/drained': JSON.stringify({ at: ago('19m'), nodeUid: 'u', deletion }),
});

const detach = casesOf('volume-detach-stuck', [...CLUSTER_API, 'kubermatic', 'gardener', 'karpenter']);
const detaching = (fleet: Fleet, options = {}, error?: string) => {
  fleet.machine('m', { deleting: 'detach', ...options });
  fleet.add(volume('pv-db', 'db'), attachment('pv-db', 'm-node', { error }));
};

export const DRAINING_CASES = [
  // Karpenter has no switch that skips its drain.
  drain.except('karpenter').fires('a budget needs every pod', (fleet) => web(fleet), {
    says: /needs 1 of 1 pod.*Scale deploy\/web to 2/s,
    offers: ['delete-pod:dangerous', 'skip-drain:dangerous'],
    related: 'web',
  }),
  drain.fires(
    'the pod is pinned, so scaling is not advised',
    (fleet) => web(fleet, { spec: { nodeSelector: { 'kubernetes.io/hostname': 'm-node' } } }),
    {
      says: /^(?!.*Scale deploy).*pinned to this Node.*Drop the hostname nodeSelector/s,
    },
  ),
  drain.fires(
    'maxUnavailable is 0, so scaling is not advised',
    (fleet) => web(fleet, {}, { spec: { minAvailable: null, maxUnavailable: 0 } }),
    {
      says: /^(?!.*Scale deploy).*at any size/s,
    },
  ),
  drain.fires(
    'a percentage needs more than one extra replica',
    (fleet) => web(fleet, {}, { spec: { minAvailable: '80%' } }),
    { says: /Scale deploy\/web to 5/ },
  ),
  drain.fires(
    'a StatefulSet needs its only pod, so scaling is not advised',
    (fleet) => web(fleet, { owner: namespaced('apps/v1', 'StatefulSet', 'web') }),
    { says: /^(?!.*Scale ).*sts\/web would be a new member.*Relax the budget.*down while/s },
  ),
  drain.fires(
    'a second replica could not mount the volume, so scaling is not advised',
    (fleet) => [web(fleet, { claim: 'db' }), fleet.add(volume('pv-db', 'db'))],
    { says: /^(?!.*Scale ).*ReadWriteOnce claim db.*Relax the budget/s },
  ),
  drain.fires(
    'every replica can mount the volume, so scaling is advised',
    (fleet) => [
      web(fleet, { claim: 'db' }),
      fleet.add(volume('pv-db', 'db', { spec: { accessModes: ['ReadWriteMany'] } })),
    ],
    { says: /Scale deploy\/web to 2/ },
  ),
  drain.fires(
    "the pod's data is on the Node",
    (fleet) => {
      const matchExpressions = [{ key: 'kubernetes.io/hostname', operator: 'In', values: ['m-node'] }];
      web(fleet, { claim: 'db' });
      fleet.add(
        volume('pv-db', 'db', { spec: { nodeAffinity: { required: { nodeSelectorTerms: [{ matchExpressions }] } } } }),
      );
    },
    { says: /own disks.*Copy or replicate/s },
  ),
  drain.fires(
    'an operator manages the pods, so scaling is advised there',
    (fleet) => web(fleet, { owner: namespaced('cache.example.com/v1', 'Redis', 'main') }),
    { says: /Raise the replicas to 2 in Redis main/ },
  ),
  // Karpenter does not cordon, so there a drain is offered.
  drain
    .except('karpenter')
    .fires(
      'a storage operator has not lifted its budget',
      (fleet) => web(fleet, { labels: { 'longhorn.io/component': 'instance-manager' } }),
      { says: /Longhorn holds pod default\/web.*last healthy replica/, offers: [] },
    ),
  drain.fires(
    'a storage operator waits for a pod that cannot leave, which is the cause',
    (fleet) => {
      draining(fleet);
      fleet.add(pod('a', 'm-node', { labels: { 'longhorn.io/component': 'instance-manager' } }), budget('a'));
      fleet.add(pod('web', 'm-node'), budget('web', { minAvailable: 2, pods: 3, healthy: 2 }));
    },
    { says: /^PodDisruptionBudget default\/web needs/, offers: ['delete-pod:dangerous'], neverOffers: ['skip-drain'] },
  ),
  drain.fires(
    'a virtual machine stays, and the controller does not say why',
    (fleet) => {
      draining(fleet);
      fleet.add(launcher());
    },
    { says: /KubeVirt holds pod default\/vm until its virtual machine has migrated/, offers: [] },
  ),
  drain.fires(
    'a virtual machine stays beside a pod under a budget',
    (fleet) => {
      web(fleet);
      fleet.add(launcher());
    },
    { says: /^PodDisruptionBudget default\/web[^]*KubeVirt holds/, neverOffers: ['skip-drain'] },
  ),
  drain.fires(
    "a virtual machine is under somebody else's budget",
    (fleet) => {
      draining(fleet);
      fleet.add(launcher(), budget('vm'));
    },
    { says: /^PodDisruptionBudget default\/vm/, offers: [] },
  ),
  drain.on(CLUSTER_API).fires(
    'an admission policy denies it',
    (fleet) => {
      const denial = "ValidatingAdmissionPolicy 'freeze' with binding 'freeze-all' denied request: month-end close";
      drainFailsWith(fleet, `* Pod default/db: failed to evict Pod, pods "db" is forbidden: ${denial}`);
      fleet.add(pod('db', 'm-node'));
    },
    { says: /^The ValidatingAdmissionPolicy freeze denies the eviction of pod default\/db: "month-end/, offers: [] },
  ),
  ...[
    `* Pods default/other, default/db: failed to evict Pod, ${DENIED}`,
    `error when evicting pods/"db" -n "default": ${DENIED}`,
  ].map((message) =>
    drain.on(CLUSTER_API).fires(
      `a webhook of an unknown operator denies it: ${message.slice(0, 20)}`,
      (fleet) => {
        drainFailsWith(fleet, message);
        fleet.add(pod('db', 'm-node'));
      },
      { says: /^The webhook pods.db.example.com denies the eviction of pod default\/db: "the shard/, offers: [] },
    ),
  ),
  drain.on(CLUSTER_API).fires(
    'a webhook cannot be reached',
    (fleet) => {
      drainFailsWith(fleet, '* Pod default/db: failed calling webhook "pods.db.example.com": connection refused');
      fleet.add(pod('db', 'm-node'));
    },
    { says: /why the webhook pods.db.example.com fails/, offers: ['skip-drain:dangerous'] },
  ),
  drain.not('a storage operator is about to lift its budget', (fleet) => {
    draining(fleet, { since: ago('3m') });
    fleet.add(pod('web', 'm-node', { labels: { 'longhorn.io/component': 'instance-manager' } }), budget('web'));
  }),
  drain.fires('its other pods are unready', (fleet) => web(fleet, {}, { minAvailable: 2, pods: 3, healthy: 2 }), {
    says: /only 2 are Ready/,
  }),
  drain.fires(
    'two budgets select the pod, after only a minute',
    (fleet) => {
      draining(fleet, { since: ago('1m') });
      fleet.add(pod('web', 'm-node'), budget('a', { app: 'web', pods: 3 }), budget('b', { app: 'web', pods: 3 }));
    },
    { says: /under 2 PodDisruptionBudgets, default\/a and default\/b/ },
  ),
  // Karpenter stops waiting for a pod a minute after its grace period.
  drain.except('karpenter').fires(
    'a finalizer holds the pod',
    (fleet) => {
      draining(fleet);
      fleet.add(
        pod('web', 'm-node', { deleted: ago('15m'), finalizers: ['example.com/flush'] }),
        deployment('web', { ready: 0 }),
      );
    },
    { says: /example.com\/flush/, offers: ['remove-finalizer:dangerous'], down: 'web' },
  ),
  drain.except('karpenter').fires(
    'the kubelet was unready, and has fallen silent',
    (fleet) => {
      draining(fleet, { node: { ready: false } });
      fleet.change('Lease', 'm-node', { spec: { renewTime: ago('45s') } });
      fleet.add(pod('web', 'm-node', { deleted: ago('15m') }));
    },
    { says: /kubelet is dead/, offers: ['force-delete-pod:dangerous', 'out-of-service:dangerous'] },
  ),
  drain.fires(
    'the etcd member left before the drain, and a pod sits out a long grace period',
    (fleet) => {
      const conditions = [condition('Ready', 'Unknown'), condition('EtcdIsVoter', false, { reason: 'NotAMember' })];
      draining(fleet, { node: { ready: 'Unknown', status: { conditions } } });
      fleet.add(pod('web', 'm-node', { deleted: ago('-10m') }));
    },
    {
      says: /default\/web cannot finish.*kubelet.*etcd member.*Power the host off/s,
      offers: ['force-delete-pod:dangerous'],
    },
  ),
  drain.fires(
    'an application is down, after only a minute',
    (fleet) => {
      draining(fleet, { since: ago('1m') });
      fleet.add(pod('web', 'm-node', { deleted: ago('20s'), finalizers: ['a.io/b'] }), deployment('web', { ready: 0 }));
    },
    { down: 'web' },
  ),
  drain.on(['openshift']).fires(
    'another control-plane Node is cordoned',
    (fleet) => {
      const labels = { 'node-role.kubernetes.io/master': '' };
      draining(fleet, { role: 'control-plane', node: { labels, cordoned: false } });
      fleet.machine('other', { role: 'control-plane', node: { labels, cordoned: true } });
      fleet.add(pod('web', 'm-node'));
    },
    { says: /one control-plane Node at a time, and other-node is cordoned/, offers: [], related: 'other-node' },
  ),
  // Karpenter leaves a pod alone that tolerates its taint.
  drain.except('karpenter').fires(
    'a pod keeps coming back',
    (fleet) => {
      draining(fleet);
      fleet.add(pod('web', 'm-node', { created: ago('5s'), spec: { tolerations: [{ operator: 'Exists' }] } }));
    },
    { says: /keeps coming back/ },
  ),
  drain.fires(
    'its owner binds a pod to the Node by name',
    (fleet) => [
      draining(fleet),
      fleet.add(pod('web', 'm-node', { created: ago('5s') }), deployment('web', { podSpec: { nodeName: 'm-node' } })),
    ],
    { says: /keeps coming back/ },
  ),
  // Karpenter reports within seconds, so there its silence is the finding.
  drain
    .except('karpenter')
    .fires(
      'the controller reports nothing, and a budget would stop it',
      (fleet) => [fleet.machine('m', { deleting: 'unreported' }), fleet.add(pod('web', 'm-node'), budget('web'))],
      { says: /needs 1 of 1 pod.*may not have begun/s },
    ),
  drain.fires('nothing is in the way, and the controller has not evicted', (fleet) => web(fleet, {}, { pods: 3 }), {
    offers: ['drain:disruptive'],
  }),
  drain.on(CLUSTER_API).fires(
    'a rule has an invalid selector',
    (fleet) => {
      draining(fleet);
      rule(fleet, 'Skip', [{ selector: { matchExpressions: [{ key: 'a', operator: 'In' }] } }]);
    },
    { says: /MachineDrainRule rule has an invalid selector/ },
  ),
  drain.on([...CLUSTER_API, 'openshift']).not(
    'a pre-drain hook comes first',
    (fleet) => {
      fleet.machine('m', { deleting: 'pre-drain-hooks', preDrainHooks: { backup: 'velero' } });
      fleet.add(pod('web', 'm-node'), budget('web'));
    },
    'hook-pending',
  ),
  drain.not('the pod is within its grace period', (fleet) => {
    draining(fleet);
    fleet.add(pod('web', 'm-node', { deleted: ago('-10m') }));
  }),
  drain.not('a budget is recovering in a young drain', (fleet) => {
    draining(fleet, { since: ago('1m') });
    fleet.add(pod('web', 'm-node'), budget('web', { minAvailable: 2, pods: 3, healthy: 2 }));
  }),
  drain.not('no drain is under way', (fleet) => {
    fleet.machine('m');
    fleet.add(pod('web', 'm-node'), budget('web'));
  }),
  // Karpenter evicts DaemonSet pods too.
  drain.except('karpenter').not('only DaemonSet and mirror pods are left', (fleet) => {
    draining(fleet, { since: ago('5m') });
    fleet.add(daemonSet('logs'), pod('logs', 'm-node', { owner: daemonSet('logs') }), budget('logs'));
    fleet.add(pod('proxy', 'm-node', { annotations: { 'kubernetes.io/config.mirror': 'x' } }), budget('proxy'));
  }),
  drain
    .on(CLUSTER_API)
    .not(
      'its label skips the pod',
      (fleet) => web(fleet, { labels: { 'cluster.x-k8s.io/drain': 'Skip' } }),
      'deletion-stuck',
    ),
  drain.on(CLUSTER_API).not(
    'a rule waits for the pod to complete',
    (fleet) => {
      web(fleet);
      rule(fleet, 'WaitCompleted', [{ selector: { matchLabels: { app: 'web' } } }]);
    },
    'deletion-stuck',
  ),

  repeated.fires(
    'the cluster went away after the detach',
    (fleet) => [draining(fleet, { conditions: [failedDrain, detached] }), unreachable(fleet)],
    { says: /VolumeDetachSucceeded=True/, offers: ['mark-drained:safe'], also: ['cluster-unreachable'] },
  ),
  repeated.fires(
    'only the controller has lost the cluster',
    (fleet) => draining(fleet, { conditions: [failedDrain, detached] }),
    {
      offers: ['mark-drained:safe'],
    },
  ),
  repeated.fires('it failed in the second in which it had finished', (fleet) =>
    draining(fleet, { conditions: [{ ...failedDrain, lastTransitionTime: detached.lastTransitionTime }, detached] }),
  ),
  repeated.fires(
    'our record is of this deletion',
    (fleet) => [draining(fleet, { conditions: [failedDrain], annotations: record(ago('20m')) }), unreachable(fleet)],
    { says: /this plugin saw it drained/, also: ['cluster-unreachable'] },
  ),
  repeated.fires(
    'only an Event shows the failure, and the status waits on a lifted hook',
    (fleet) =>
      fleet.manage(
        event(fleet.machine('m', { deleting: 'pre-terminate-hooks' }), 'FailedWaitForVolumeDetach', 'no route'),
      ),
    { says: /no route/ },
  ),
  repeated.not(
    'our record is from before the deletion',
    (fleet) => [draining(fleet, { conditions: [failedDrain], annotations: record('') }), unreachable(fleet)],
    'drain-blocked',
    'cluster-unreachable',
  ),
  repeated.not(
    'only this plugin cannot reach the cluster',
    (fleet) => [
      fleet.machine('m', { deleting: 'pre-terminate-hooks', preTerminateHooks: { a: 'b' } }),
      unreachable(fleet),
    ],
    'hook-pending',
    'cluster-unreachable',
  ),
  repeated.not(
    'pods are back on the Node',
    (fleet) => [draining(fleet, { conditions: [failedDrain, detached] }), fleet.add(pod('web', 'm-node'))],
    'drain-blocked',
  ),
  repeated.not(
    'both exclusions are set',
    (fleet) =>
      draining(fleet, {
        conditions: [failedDrain, detached],
        annotations: { [CAPI.skipDrain]: '', [CAPI.skipDetach]: '' },
      }),
    'deletion-stuck',
  ),

  detach.fires(
    'the driver refuses',
    (fleet) => {
      detaching(fleet, {}, 'volume is busy');
      const podSpec = { volumes: [{ name: 'data', persistentVolumeClaim: { claimName: 'db' } }] };
      fleet.add(pod('db', 'cp-0-node', { claim: 'db', phase: 'Pending' }), deployment('db', { ready: 0, podSpec }));
    },
    { says: /volume is busy.*csi-pv-db -> volume pv-db -> claim default\/db -> pod default\/db/s, down: 'db' },
  ),
  detach.fires(
    "only the Node's status lists it",
    (fleet) =>
      fleet.machine('m', {
        deleting: 'detach',
        node: { status: { volumesAttached: [{ name: 'kubernetes.io/aws-ebs/vol-1', devicePath: '' }] } },
      }),
    { says: /vol-1/ },
  ),
  detach.fires(
    'a volume that several Nodes can mount keeps no application down',
    (fleet) => {
      detaching(fleet, {}, 'busy');
      fleet.change('PersistentVolume', 'pv-db', { spec: { accessModes: ['ReadWriteMany'] } });
      const podSpec = { volumes: [{ name: 'data', persistentVolumeClaim: { claimName: 'db' } }] };
      fleet.add(deployment('db', { ready: 0, podSpec }));
    },
    { says: /Read the log of disk.csi/ },
  ),
  detach.fires(
    'a dead kubelet has it mounted, so the driver is not blamed',
    (fleet) =>
      detaching(fleet, { node: { ready: 'Unknown', status: { volumesInUse: ['kubernetes.io/csi/x^pv-db'] } } }),
    { says: /^(?!.*CSI driver).*dead kubelet.*instance is off/s },
  ),
  detach.fires('nobody has asked the driver', (fleet) => detaching(fleet), { says: /kube-controller-manager/ }),
  detach.fires('the Node is dead', (fleet) => detaching(fleet, { node: { ready: 'Unknown' } }), {
    offers: ['out-of-service:dangerous'],
  }),
  detach.on([...CLUSTER_API, 'openshift']).fires(
    "this plugin's hook holds the instance for it",
    (fleet) =>
      detaching(fleet, {
        deleting: 'pre-terminate-hooks',
        preTerminateHooks: { 'kubectl-machine': 'kubectl-machine' },
      }),
    { offers: ['remove-hook:dangerous'], neverOffers: ['release-guard'] },
  ),
  detach
    .on([...CLUSTER_API, 'gardener'])
    .not(
      "it is a DaemonSet pod's",
      (fleet) => [
        detaching(fleet),
        fleet.add(daemonSet('logs'), pod('logs', 'm-node', { owner: daemonSet('logs'), claim: 'db' })),
      ],
      'deletion-stuck',
    ),
  detach.on([...CLUSTER_API, 'openshift']).not(
    "this plugin's hook holds the instance, and the volume is a DaemonSet pod's",
    (fleet) => [
      detaching(fleet, {
        deleting: 'pre-terminate-hooks',
        preTerminateHooks: { 'kubectl-machine': 'kubectl-machine' },
      }),
      fleet.add(daemonSet('logs'), pod('logs', 'm-node', { owner: daemonSet('logs'), claim: 'db' })),
    ],
    'hook-pending',
  ),
  detach.not('the detach has only begun', (fleet) => detaching(fleet, { since: ago('1m') })),
];
