import { budget, CCM_TAINT, daemonSet, deployment, event, lease, pod } from '../builders/builtin.ts';
import type { Fleet } from '../builders/fleet.ts';
import {
  claimEvent,
  KARPENTER,
  met,
  nodeClass,
  nodePool,
  POOL,
  turnedTrue,
  unmet,
  unschedulable,
} from '../builders/karpenter.ts';
import { ago, condition, type Raw } from '../builders/object.ts';
import { type Case, casesOf } from './case.ts';

const on = (check: Parameters<typeof casesOf>[0]) => casesOf(check, ['karpenter']);
const held = on('drain-held');
const silent = on('controller-silent');
const uninitialized = on('never-initialized');
const blocked = on('disruption-blocked');
const notReady = on('pool-not-ready');
const atLimit = on('pool-at-limit');
const loop = on('launch-loop');

const asks = (value: string, options: Raw = {}) =>
  pod('job', 'm-node', {
    annotations: { [KARPENTER.doNotDisrupt]: value },
    status: { startTime: ago('1h') },
    ...options,
  });
const draining = (fleet: Fleet, job: Raw, options: Raw = {}) => {
  fleet.machine('m', { deleting: 'drain', ...options });
  fleet.add(job);
};
const drifted = (fleet: Fleet, options: Raw = {}, since = ago('1h')) =>
  fleet.machine('m', { conditions: [condition('Drifted', true, { reason: 'AMIDrift', since })], ...options });
const strictlyBudgeted = () => [deployment('web'), pod('web', 'm-node'), budget('web')];
const pool = (fleet: Fleet, options: Raw) => fleet.change('NodePool', POOL, nodePool(POOL, options));
const budgets = (fleet: Fleet, ...all: Raw[]) => pool(fleet, { spec: { disruption: { budgets: all } } });
const OFFICE_HOURS = { nodes: '0', schedule: '0 9 * * mon-fri', duration: '8h' };
const limited = (fleet: Fleet, used: string, spec: Raw = {}) =>
  pool(fleet, { spec: { limits: { cpu: 8 }, ...spec }, status: { resources: { cpu: used } } });
const wants = (cpu: string, spec: Raw = {}) =>
  unschedulable('web', { spec: { containers: [{ resources: { requests: { cpu } } }], ...spec } });
const nominated = (node: string) =>
  event(wants('1'), 'Nominated', `Pod should schedule on: nodeclaim/m, node/${node}`, 'Normal');
const noCapacity = (age: string) =>
  claimEvent(`${POOL}-${age}`, 'InsufficientCapacityError', 'no spot capacity', ago(age));
const unregistered = (since: string) => ({
  conditions: [condition('NodeRegistrationHealthy', false, { reason: 'RegistrationFailed', since })],
});
const controller = (renewed: string) => lease('kube-system', 'karpenter-leader-election', ago(renewed), 15);
const ofPool = { subject: POOL };

export const KARPENTER_CASES: Case[] = [
  held.fires('a pod that never ends', (fleet) => draining(fleet, asks('true')), {
    says: /default\/job has karpenter.sh\/do-not-disrupt=true[^]*no end/,
    offers: [],
  }),
  held.fires('with a deadline', (fleet) => draining(fleet, asks('true'), { spec: { terminationGracePeriod: '1h' } }), {
    says: /12:40:00Z.*terminationGracePeriod/,
  }),
  held.not('a duration that has yet to run out', (fleet) => draining(fleet, asks('2h'))),
  held.not('a duration that has run out', (fleet) => draining(fleet, asks('30m')), 'drain-blocked'),
  held.not('the value false', (fleet) => draining(fleet, asks('false')), 'drain-blocked'),
  held.not('a NodeClaim that is not deleting', (fleet) => draining(fleet, asks('true'), { deleting: undefined })),

  on('drain-blocked').fires(
    'a budget, on a Node that Karpenter has tainted',
    (fleet) => {
      fleet.machine('m', { deleting: 'drain' });
      fleet.add(...strictlyBudgeted());
    },
    { says: /^(?![^]*not cordoned).*Budget default\/web/, neverOffers: ['skip-drain'] },
  ),
  on('drain-blocked').fires(
    'a budget, before Karpenter had conditions for a deletion',
    (fleet) => {
      fleet.machine('m', { deleting: 'unreported', node: { deleted: ago('20m'), taints: [KARPENTER.taint] } });
      fleet.add(...strictlyBudgeted());
    },
    { says: /Budget default\/web/ },
  ),
  on('drain-blocked').fires("a DaemonSet's pod under a budget", (fleet) => {
    draining(fleet, pod('web', 'm-node', { owner: daemonSet('web') }));
    fleet.add(daemonSet('web'), budget('web'));
  }),
  on('drain-blocked').fires(
    'a pod whose template names the Node, and so passes the taint',
    (fleet) => {
      draining(fleet, pod('web', 'm-node', { created: ago('2s') }));
      fleet.add(deployment('web', { podSpec: { nodeName: 'm-node' } }));
    },
    { says: /keeps coming back/ },
  ),
  on('orphan-node').not(
    'a new Node that waits for the CCM to give it a provider ID',
    (fleet) => {
      fleet.machine('m', { stage: 'provisioned', created: ago('12m') });
      fleet.node('new', { created: ago('11m'), labels: { [KARPENTER.poolLabel]: POOL }, taints: [CCM_TAINT] });
    },
    'ccm-uninitialized',
    'never-joined',
  ),
  on('finalizer-stuck').fires(
    "another's finalizer on the Node, once Karpenter is done with it",
    (fleet) => fleet.machine('m', { deleting: 'infrastructure', node: { finalizers: ['example.com/audit'] } }),
    { says: /example.com\/audit/ },
  ),
  on('deletion-stuck').fires(
    'a deadline that is no time',
    (fleet) => fleet.machine('m', { deleting: 'drain', annotations: { [KARPENTER.deadline]: 'tomorrow' } }),
    { says: /=tomorrow is no RFC 3339 time/, offers: [] },
  ),
  on('remediation-blocked').fires(
    'node repair holds back',
    (fleet) => {
      fleet.machine('m', { node: { ready: 'Unknown' } });
      fleet.add(claimEvent('m', 'NodeRepairBlocked', 'more than 20% nodes are unhealthy in the nodepool'));
    },
    { says: /node repair may not replace it.*20%/, also: ['node-not-ready'] },
  ),
  on('controller-down').fires(
    'a stale Lease, behind which a NodeClaim waits',
    (fleet) => {
      fleet.machine('m', { deleting: 'unreported' });
      fleet.add(controller('1h'));
    },
    { subject: 'karpenter-leader-election', related: 'm' },
  ),
  on('controller-down').not('the Lease that a move to EKS Auto Mode left behind', (fleet) => {
    const nodeClassRef = { group: 'eks.amazonaws.com', kind: 'NodeClass' };
    pool(fleet, { spec: { template: { spec: { nodeClassRef } } } });
    fleet.change('NodeClaim', 'cp-0', { spec: { nodeClassRef } });
    fleet.add(controller('9d'));
  }),

  silent.fires('a deletion that nothing has begun', (fleet) => fleet.machine('m', { deleting: 'unreported' }), {
    says: /has not begun on Node m-node[^]*run by the cloud/,
  }),
  silent.fires(
    'a deleted Node, under a Lease that is renewed',
    (fleet) => {
      fleet.machine('m', { node: { deleted: ago('1h') } });
      fleet.add(controller('2s'));
    },
    { says: /seems to be running/, offers: [] },
  ),
  silent.fires('a pod that gets neither a Node nor a refusal', (fleet) => fleet.add(wants('1')), {
    ...ofPool,
    says: /no condition or Event says why[^]*default\/web/,
  }),
  silent.not('a pod that Karpenter has refused', (fleet) =>
    fleet.add(
      wants('999'),
      event(wants('999'), 'FailedScheduling', 'Failed to schedule pod, no instance type has enough resources'),
    ),
  ),
  silent.not('a pod that waits for one that it has preempted', (fleet) =>
    fleet.add(unschedulable('web', { status: { nominatedNodeName: 'cp-0-node' } })),
  ),
  silent.fires(
    'a nomination that Karpenter has stopped repeating',
    (fleet) => fleet.add(wants('1'), { ...nominated('cp-0-node'), lastTimestamp: ago('25m') }),
    ofPool,
  ),
  on('pod-not-placed').fires(
    'Karpenter keeps nominating a Ready Node',
    (fleet) => fleet.add(wants('1'), nominated('cp-0-node')),
    { ...ofPool, says: /expects pod default\/web to fit on Node cp-0-node/ },
  ),
  on('pod-not-placed').not('the nominated Node has only just joined', (fleet) => {
    fleet.machine('m', { created: ago('2m'), node: { created: ago('1m') } });
    fleet.add(wants('1'), nominated('m-node'));
  }),
  blocked.fires(
    "a DaemonSet's pod asks not to be disrupted",
    (fleet) => {
      drifted(fleet);
      fleet.add(
        daemonSet('agent'),
        asks('true', { owner: daemonSet('agent'), spec: { tolerations: [{ operator: 'Exists' }] } }),
      );
    },
    { says: /default\/job has karpenter.sh\/do-not-disrupt[^]*template of DaemonSet agent/ },
  ),
  blocked.fires(
    "a budget over a DaemonSet's pod",
    (fleet) => {
      drifted(fleet);
      fleet.add(daemonSet('web'), pod('web', 'm-node', { owner: daemonSet('web') }), budget('web'));
    },
    { says: /Budget default\/web/ },
  ),
  blocked.fires(
    'a NodeClaim whose instance is terminating spends no budget',
    (fleet) => {
      drifted(fleet);
      fleet.machine('old', { deleting: 'infrastructure', since: ago('30m') });
    },
    { ...ofPool, says: /Nothing is visibly in the way/, also: ['infrastructure-stuck'] },
  ),
  on('drain-blocked').fires(
    'an operator waits for a cordon, and Karpenter only taints',
    (fleet) => {
      draining(fleet, pod('web', 'm-node', { labels: { 'longhorn.io/component': 'instance-manager' } }));
      fleet.add(budget('web'));
    },
    { says: /Cordon the Node: Longhorn/, offers: ['drain:disruptive'], neverOffers: ['delete-pod'] },
  ),
  silent.not("a pod that keeps off Karpenter's Nodes", (fleet) => {
    const nodeSelectorTerms = [{ matchExpressions: [{ key: KARPENTER.poolLabel, operator: 'DoesNotExist' }] }];
    fleet.add(
      wants('1', {
        affinity: { nodeAffinity: { requiredDuringSchedulingIgnoredDuringExecution: { nodeSelectorTerms } } },
      }),
    );
  }),
  on('scaling-stalled').fires(
    'a static pool that stays short',
    (fleet) => pool(fleet, { spec: { replicas: 3 }, status: { nodes: 1 } }),
    ofPool,
  ),
  on('scaling-stalled').not('a static pool at its size', (fleet) =>
    pool(fleet, { spec: { replicas: 1 }, status: { nodes: 1 } }),
  ),
  silent.not('a deletion of a moment ago', (fleet) => fleet.machine('m', { deleting: 'unreported', since: ago('2s') })),

  uninitialized.fires(
    'a Node that never became Ready',
    (fleet) => {
      const status = { containerStatuses: [{ state: { waiting: { reason: 'CrashLoopBackOff' } } }] };
      fleet.machine('m', { conditions: [unmet('Initialized', 'NodeNotReady')], node: { ready: false } });
      fleet.add(pod('cni', 'm-node', { ready: false, status }));
    },
    { says: /default\/cni \(CrashLoopBackOff\)[^]*network plugin/ },
  ),
  uninitialized.not('a young Node', (fleet) =>
    fleet.machine('m', { created: ago('3m'), conditions: [unmet('Initialized', 'StartupTaintsExist')] }),
  ),

  blocked.fires(
    'a budget',
    (fleet) => {
      drifted(fleet);
      fleet.add(...strictlyBudgeted());
    },
    { says: /drifted \(AMIDrift\).*Budget default\/web/, related: 'web' },
  ),
  blocked.fires(
    "the Node's own annotation",
    (fleet) => drifted(fleet, { node: { annotations: { [KARPENTER.doNotDisrupt]: 'true' } } }),
    {
      says: /m-node has karpenter.sh\/do-not-disrupt=true/,
    },
  ),
  blocked.fires(
    "a pod's annotation",
    (fleet) => {
      drifted(fleet);
      fleet.add(asks('true'));
    },
    { says: /default\/job has/ },
  ),
  blocked.fires(
    'a disruption budget of zero',
    (fleet) => {
      drifted(fleet);
      budgets(fleet, { nodes: '0', reasons: ['Drifted'] });
    },
    { ...ofPool, says: /nodes: 0\) never allows/, related: 'm' },
  ),
  blocked.fires(
    'a schedule that leaves no gap',
    (fleet) => {
      drifted(fleet);
      budgets(fleet, { nodes: '0', schedule: '@daily', duration: '24h' });
    },
    { ...ofPool, says: /@daily.*never allows/ },
  ),
  blocked.fires(
    'a disruption budget that a dead Node has spent',
    (fleet) => {
      drifted(fleet);
      fleet.machine('dead', { node: { ready: 'Unknown' } });
    },
    { ...ofPool, says: /allows 1 at a time, and is spent on dead/, also: ['node-not-ready'] },
  ),
  blocked.fires(
    'limits that leave no room for a replacement',
    (fleet) => {
      drifted(fleet);
      limited(fleet, '8');
    },
    { ...ofPool, says: /no room for a replacement \(cpu 8 of 8\)/ },
  ),
  blocked.fires(
    'a whole week of schedules',
    (fleet) => {
      drifted(fleet, {}, ago('8d'));
      budgets(fleet, OFFICE_HOURS);
    },
    { ...ofPool, says: /mon-fri/ },
  ),
  blocked.not('a wait for the end of office hours', (fleet) => {
    drifted(fleet);
    budgets(fleet, { nodes: '10%' }, OFFICE_HOURS);
  }),
  blocked.not('a pool that keeps replacing', (fleet) => {
    drifted(fleet);
    fleet.machine('next', { created: ago('4m') });
  }),
  blocked.not('a pod that a terminationGracePeriod overrides, in a pool that moves', (fleet) => {
    drifted(fleet, { spec: { terminationGracePeriod: '1h' } });
    fleet.machine('next', { created: ago('4m') });
    fleet.add(asks('true'));
  }),
  blocked.not('a Node that only cannot be consolidated', (fleet) => {
    fleet.machine('m', { conditions: [met('Consolidatable')] });
    fleet.add(...strictlyBudgeted(), claimEvent('m', 'DisruptionBlocked', 'Pdb prevents pod evictions'));
  }),
  blocked.not('a consolidation under way', (fleet) => {
    const conditions = [condition('DisruptionReason', true, { reason: 'Underutilized', since: ago('2m') })];
    fleet.machine('m', { conditions, node: { taints: [KARPENTER.taint] } });
    fleet.machine('next', { stage: 'provisioned', created: ago('2m') });
  }),

  notReady.fires(
    'a NodeClass that finds no subnets, while a pod waits',
    (fleet) => {
      const conditions = [
        condition('Ready', false, { reason: 'UnhealthyDependents' }),
        condition('SubnetsReady', false, {
          reason: 'SubnetsNotFound',
          message: 'SubnetSelector did not match any Subnets',
        }),
      ];
      fleet.change('LabNodeClass', 'default', nodeClass('default', { conditions }));
      fleet.add(unschedulable('web'));
    },
    { ...ofPool, severity: 'error', says: /SubnetsNotFound[^]*default\/web/, related: 'default' },
  ),
  notReady.fires(
    'a NodeClass that is gone',
    (fleet) => {
      fleet.change('LabNodeClass', 'default', null);
      pool(fleet, { conditions: [condition('Ready', false)] });
    },
    { ...ofPool, severity: 'warning', says: /LabNodeClass default does not exist/ },
  ),
  notReady.fires(
    'a NodeClass that is being deleted',
    (fleet) => fleet.change('LabNodeClass', 'default', { metadata: { deletionTimestamp: ago('1h') } }),
    {
      ...ofPool,
      says: /being deleted/,
    },
  ),
  notReady.fires(
    'requirements that no instance type meets',
    (fleet) =>
      fleet.add({ ...event(nodePool(), 'NoCompatibleInstanceTypes', 'filtered out all'), firstTimestamp: ago('1h') }),
    { ...ofPool, says: /no instance type/ },
  ),
  notReady.not('a Ready pool whose NodeClass a dump left out', (fleet) =>
    fleet.change('LabNodeClass', 'default', null),
  ),

  atLimit.fires(
    'a pod that asks for more than is left',
    (fleet) => {
      limited(fleet, '6');
      fleet.add(wants('4'));
    },
    { ...ofPool, says: /cpu 6 of 8[^]*default\/web/ },
  ),
  atLimit.fires(
    'room for the pod, but for no instance type',
    (fleet) => {
      limited(fleet, '6');
      const message = `Failed to schedule pod, all available instance types exceed limits for nodepool: "${POOL}"`;
      fleet.add(wants('1'), event(wants('1'), 'FailedScheduling', message));
    },
    ofPool,
  ),
  atLimit.not('no pod waits', (fleet) => limited(fleet, '8')),
  atLimit.not('a pod that wants another pool', (fleet) => {
    limited(fleet, '8');
    fleet.add(wants('1', { nodeSelector: { team: 'other' } }));
  }),
  atLimit.not('a pod that does not tolerate its taints', (fleet) => {
    limited(fleet, '8', { template: { spec: { taints: [{ key: 'gpu', effect: 'NoSchedule' }] } } });
    fleet.add(wants('1'));
  }),
  atLimit.not('another pool has room', (fleet) => {
    limited(fleet, '8');
    fleet.add(wants('1'), nodePool('spare'));
  }),

  loop.fires(
    'no capacity, again and again',
    (fleet) => fleet.add(noCapacity('14m'), noCapacity('8m'), noCapacity('2m')),
    {
      ...ofPool,
      severity: 'error',
      says: /last 3 NodeClaims.*no spot capacity/,
    },
  ),
  loop.fires(
    'a young NodeClaim in a pool whose Nodes do not register',
    (fleet) => {
      pool(fleet, unregistered(ago('2h')));
      fleet.machine('m', { stage: 'provisioned', created: ago('3m') });
    },
    { ...ofPool, severity: 'error', says: /NodeRegistrationHealthy=False[^]*boot log/, related: 'm' },
  ),
  loop.fires('a pool that has stopped trying', (fleet) => pool(fleet, unregistered(ago('2h'))), {
    ...ofPool,
    severity: 'info',
  }),
  loop.fires(
    'NodeClaims that drift at once',
    (fleet) => {
      for (const age of ['30m', '15m']) {
        fleet.add(...['Launched', 'Registered', 'Drifted'].map((type) => turnedTrue(`${POOL}-${age}`, type, ago(age))));
      }
    },
    { ...ofPool, says: /drifted at once/ },
  ),
  loop.not('a fallback that worked', (fleet) => {
    fleet.add(noCapacity('14m'), noCapacity('13m'));
    fleet.machine('m', { created: ago('12m') });
  }),
  loop.not('short-lived NodeClaims that did their work', (fleet) => {
    for (const age of ['50m', '30m', '15m']) {
      fleet.add(...['Launched', 'Registered'].map((type) => turnedTrue(`${POOL}-${age}`, type, ago(age))));
      fleet.add(claimEvent(`${POOL}-${age}`, 'DisruptionTerminating', 'Disrupting NodeClaim: Empty', ago('10m')));
    }
  }),
];
