import { expect, test } from 'vitest';
import { attachment, daemonSet, deployment, lease, pod, volume } from '../../builders/builtin.ts';
import { Fleet } from '../../builders/fleet.ts';
import {
  claimEvent,
  KARPENTER,
  met,
  nodeClass,
  nodePool,
  turnedTrue,
  unmet,
  unschedulable,
} from '../../builders/karpenter.ts';
import { ago, condition, object } from '../../builders/object.ts';
import { type Expected, shortfalls } from '../../expected.ts';
import { diagnose } from '../support/offline.ts';

/** Incidents rebuilt from public bug reports, with invented names. The expectations are model-labelled. */
const REPORTS: [string, (fleet: Fleet) => unknown, Expected][] = [
  [
    'the cloud refuses to terminate a drained instance, which only the log says',
    (fleet) => fleet.machine('m', { deleting: 'detach', conditions: [met('VolumesDetached', ago('19m'))] }),
    { must: [{ names: ['m'], says: ['instance', 'credentials|permission'] }], neverOffers: ['remove-finalizer'] },
  ],
  [
    'a startup taint is put back after its DaemonSet removed it',
    (fleet) =>
      fleet.machine('m', {
        conditions: [
          unmet(
            'Initialized',
            'StartupTaintsExist',
            'StartupTaint "files.example.com/not-ready:NoExecute" still exists',
          ),
        ],
        node: { taints: [{ key: 'files.example.com/not-ready', effect: 'NoExecute' }] },
      }),
    { must: [{ names: ['m'], says: ['files.example.com/not-ready', 'timeout|forever'] }] },
  ],
  [
    'an expired Node stays tainted for a pod that never ends, and loses its DaemonSet pods',
    (fleet) => {
      fleet.machine('m', { deleting: 'drain', created: ago('33d'), since: ago('3d') });
      fleet.add(pod('notebook', 'm-node', { annotations: { [KARPENTER.doNotDisrupt]: 'true' } }));
      fleet.add(daemonSet('agent'), unschedulable('agent-x', { owner: daemonSet('agent') }));
    },
    {
      must: [{ names: ['m'], says: ['notebook', 'do-not-disrupt', 'expire', 'terminationGracePeriod'] }],
      quiet: ['general'],
    },
  ],
  [
    'the Node was deleted by force, and its NodeClaim stays Ready',
    (fleet) => fleet.machine('m', { node: false }),
    {
      must: [{ names: ['m'], says: ['m-node is gone', 'delete the NodeClaim'] }],
      neverSays: ['health check', 'general replaces it'],
    },
  ],
  [
    'a launch that was given up succeeded late, and left a dead Node',
    (fleet) =>
      fleet.node('late', {
        ready: 'Unknown',
        providerId: 'azure:///vm/late',
        labels: { [KARPENTER.poolLabel]: 'general' },
      }),
    { must: [{ check: 'orphan-node', names: ['late'], says: ['NodeClaim'] }], offers: ['delete-node'] },
  ],
  [
    'the NodeClaim went while its instance and Node live on',
    (fleet) => fleet.orphan('leak', { ready: true }),
    { must: [{ names: ['leak'], says: ['NodeClaim', 'instance'] }], keepNodes: ['leak'] },
  ],
  [
    'a kubelet dies on a running instance, whose NodeClaim stays Ready',
    (fleet) => {
      fleet.machine('m', { node: { ready: 'Unknown' } });
      fleet.add(deployment('db', { ready: 0 }), pod('db', 'm-node', { claim: 'db', deleted: ago('50m') }));
      fleet.add(volume('pv', 'db'), attachment('pv', 'm-node'));
    },
    { must: [{ names: ['m'], says: ['stopped reporting', 'NodeRepair'] }], keepNodes: ['m-node'] },
  ],
  [
    'Nodes are launched for a pod that never fits on them, and removed as empty',
    (fleet) => {
      fleet.add(unschedulable('big', { since: ago('2h') }));
      for (const minutes of [40, 30, 20, 10]) {
        const name = `general-a${minutes}`;
        fleet.add(
          ...['Launched', 'Registered', 'Initialized'].map((type) => turnedTrue(name, type, ago(`${minutes}m`))),
        );
        fleet.add(claimEvent(name, 'DisruptionTerminating', 'Disrupting NodeClaim: Empty', ago(`${minutes - 3}m`)));
      }
      fleet.machine('general-now', { created: ago('2m') });
    },
    { must: [{ names: ['general'], says: ['big', 'empty'] }] },
  ],
  [
    "the CSI driver's own pod was evicted before the volume was unmounted",
    (fleet) => {
      const status = { volumesInUse: ['kubernetes.io/csi/disk.csi.example.com^pv'] };
      fleet.machine('m', { deleting: 'detach', node: { status } });
      fleet.add(volume('pv', 'db'), attachment('pv', 'm-node'));
    },
    { must: [{ names: ['m'], says: ['pv', 'unmounted', 'CSI'] }], neverOffers: ['remove-finalizer'] },
  ],
  [
    "a deleting Node has Karpenter's finalizer and no NodeClaim",
    (fleet) => fleet.orphan('left', { ready: true, deleted: ago('2h') }),
    { must: [{ names: ['left'], says: ['karpenter.sh/termination'] }], neverOffers: ['remove-finalizer'] },
  ],
  [
    'EKS Auto Mode launches instances that cannot reach the API server',
    (fleet) => {
      const nodeClassRef = { group: 'eks.amazonaws.com', kind: 'NodeClass', name: 'default' };
      fleet.change('NodeClaim', 'cp-0', { spec: { nodeClassRef } });
      fleet.change('NodePool', 'general', { spec: { template: { spec: { nodeClassRef } } } });
      fleet.change('Lease', 'karpenter-leader-election', null);
      fleet.add(object('eks.amazonaws.com/v1', 'NodeClass', 'default', { status: { conditions: [met('Ready')] } }));
      fleet.add(unschedulable('web', { since: ago('40m') }));
      fleet.add(turnedTrue('general-a', 'Launched', ago('35m')), turnedTrue('general-b', 'Launched', ago('20m')));
      fleet.machine('general-c', { stage: 'provisioned', created: ago('4m'), spec: { nodeClassRef } });
    },
    { must: [{ names: ['general'], says: ['regist', 'web'] }], neverSays: ['controller-down'] },
  ],
  [
    'a static pool outgrows its capacity reservation',
    (fleet) => {
      fleet.change('NodePool', 'general', { spec: { replicas: 4 } });
      const message = 'creating instance, insufficient capacity, ReservationCapacityExceeded';
      // NodeClaims fail every few seconds, so the oldest Events that a dump keeps are young.
      for (const seconds of [200, 150, 100, 50, 5]) {
        const name = `general-a${seconds}`;
        fleet.add(
          claimEvent(name, 'InsufficientCapacityError', `NodeClaim ${name} event: ${message}`, ago(`${seconds}s`)),
        );
      }
    },
    { must: [{ names: ['general'], says: ['ReservationCapacityExceeded'] }] },
  ],
  [
    'the NodeClass is never reconciled',
    (fleet) => {
      const waiting = (type: string) => unmet(type, 'AwaitingReconciliation', 'object is awaiting reconciliation');
      const conditions = [
        unmet('Ready', 'ReconcilingDependents', 'InstanceProfileReady=Unknown'),
        waiting('InstanceProfileReady'),
      ];
      fleet.change('LabNodeClass', 'default', nodeClass('default', { conditions }));
      fleet.change(
        'NodePool',
        'general',
        nodePool('general', { conditions: [unmet('Ready', 'ReconcilingDependents')] }),
      );
    },
    { must: [{ names: ['general'], says: ['default', 'InstanceProfileReady'] }] },
  ],
  [
    'a GPU is never advertised',
    (fleet) => {
      const message = 'Resource "example.com/gpu" was requested but not registered';
      fleet.machine('m', { conditions: [unmet('Initialized', 'ResourceNotRegistered', message)] });
      fleet.add(unschedulable('train'));
    },
    { must: [{ names: ['m'], says: ['example.com/gpu', 'device plugin'] }], quiet: ['general'] },
  ],
  [
    'a NodeClaim that never launched cannot be deleted',
    (fleet) => fleet.machine('m', { stage: 'provisioning', error: 'quotaExceeded', deleting: 'unreported' }),
    { must: [{ names: ['m'], says: ['never launched|no instance', 'quotaExceeded'] }] },
  ],
  [
    'a NodeClaim stays although its Node and instance are gone',
    (fleet) => fleet.machine('m', { deleting: 'drain', node: false }),
    { must: [{ names: ['m'], says: ['instance', 'i-m'] }], neverSays: ['step "drain"'] },
  ],
  [
    'a Node comes up without the taint that Karpenter expects',
    (fleet) => {
      const message = 'Invariant violated, karpenter.sh/unregistered taint must be present on Karpenter-managed nodes';
      const conditions = [condition('Registered', false, { reason: 'UnregisteredTaintNotFound', message })];
      fleet.machine('m', { stage: 'provisioned', created: ago('12m'), conditions, node: {} });
    },
    {
      must: [{ names: ['m'], says: ['UnregisteredTaintNotFound'] }],
      keepNodes: ['m-node'],
      neverSays: ['can reach the cluster'],
    },
  ],
];

test.each(REPORTS)('%s', async (_, build, expected) => {
  const fleet = new Fleet('karpenter');
  fleet.add(lease('kube-system', 'karpenter-leader-election'));
  build(fleet);
  const report = await diagnose(fleet);
  expect(shortfalls(report, { ...expected, quiet: ['cp-0', ...(expected.quiet ?? [])] })).toEqual([]);
});
