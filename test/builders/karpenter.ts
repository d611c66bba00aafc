import { event, type PodOptions, pod } from './builtin.ts';
import { commonOf, FOREIGN_FINALIZER, type MachineApi, type MachineState } from './machine-api.ts';
import { ago, type Common, condition, merge, object, ownerReference, type Raw, withConditions } from './object.ts';

export const KARPENTER = {
  apiVersion: 'karpenter.sh/v1',
  classGroup: 'karpenter.lab.example.com',
  finalizer: 'karpenter.sh/termination',
  poolLabel: 'karpenter.sh/nodepool',
  doNotDisrupt: 'karpenter.sh/do-not-disrupt',
  deadline: 'karpenter.sh/nodeclaim-termination-timestamp',
  taint: { key: 'karpenter.sh/disrupted', effect: 'NoSchedule' },
};

export const POOL = 'general';
const nodeClassRef = { group: KARPENTER.classGroup, kind: 'LabNodeClass', name: 'default' };

/** A condition as Karpenter writes it. One that is True has its own type as its reason. */
export const met = (type: string, since?: string) => condition(type, true, { reason: type, message: '', since });
export const unmet = (type: string, reason: string, message = reason, since?: string) =>
  condition(type, 'Unknown', { reason, message, since });

const withRequiredFields = (one: Raw) => ({ ...one, reason: one.reason ?? one.type, message: one.message ?? '' });

export function nodePool(name = POOL, { conditions, ...common }: Common & { conditions?: Raw[] } = {}) {
  const healthy = ['ValidationSucceeded', 'NodeClassReady', 'Ready'].map((type) => met(type));
  const fields = {
    spec: {
      disruption: { budgets: [{ nodes: '10%' }], consolidateAfter: 'Never' },
      template: { spec: { nodeClassRef, requirements: [] } },
    },
    status: { conditions: withConditions(healthy, conditions).map(withRequiredFields) },
  };
  return object(KARPENTER.apiVersion, 'NodePool', name, fields, common);
}

export function nodeClass(name = 'default', { conditions, ...common }: Common & { conditions?: Raw[] } = {}) {
  const status = { conditions: withConditions([met('Ready')], conditions) };
  return object(`${KARPENTER.classGroup}/v1`, 'LabNodeClass', name, { status }, common);
}

/** A pod that the scheduler has found no Node for. */
export function unschedulable(name: string, { since = ago('30m'), ...options }: PodOptions & { since?: string } = {}) {
  const conditions = [condition('PodScheduled', false, { reason: 'Unschedulable', since })];
  return merge(pod(name, undefined, { phase: 'Pending', ...options }), { status: { conditions } });
}

/** An Event on a NodeClaim, which need not exist any more. */
export function claimEvent(name: string, reason: string, message: string, at = ago('1m')) {
  const type = reason.endsWith('Error') ? 'Warning' : 'Normal';
  return { ...event(object(KARPENTER.apiVersion, 'NodeClaim', name), reason, message, type), lastTimestamp: at };
}

export const turnedTrue = (name: string, type: string, at: string) =>
  claimEvent(name, type, `Status condition transitioned, Type: ${type}, Status: Unknown -> True, Reason: ${type}`, at);

function conditionsOf({ stage, deleting, error, since, created = ago('1d') }: MachineState): Raw[] {
  const waiting = (type: string) => unmet(type, 'AwaitingReconciliation', 'object is awaiting reconciliation', created);
  const coming = {
    provisioning: [error ? unmet('Launched', 'LaunchFailed', error, created) : waiting('Launched')],
    provisioned: [
      met('Launched', created),
      unmet('Registered', 'NodeNotFound', 'Node not registered with cluster', created),
    ],
    running: ['Launched', 'Registered', 'Initialized', 'Ready'].map((type) => met(type, created)),
  }[stage];
  const done = (...types: string[]) => types.map((type) => met(type, since));
  const going = {
    drain: [unmet('Drained', 'Draining', undefined, since)],
    detach: [...done('Drained'), unmet('VolumesDetached', 'AwaitingVolumeDetachment', undefined, since)],
    infrastructure: done('Drained', 'VolumesDetached', 'InstanceTerminating'),
  }[deleting ?? ''];
  return [...coming, ...(going ?? [])];
}

export const karpenter: MachineApi = {
  dialect: 'karpenter',
  namespace: '',
  clusterName: () => 'karpenter',
  sharesCluster: true,
  base: () => [nodePool(), nodeClass()],
  /** `owner` is its NodePool. */
  machine(name, { owner = nodePool(), ...state }) {
    const { stage, deleting, providerId, nodeName } = state;
    const fields = {
      metadata: {
        labels: { [KARPENTER.poolLabel]: owner.metadata.name },
        ownerReferences: [ownerReference(owner, false)],
        finalizers: [deleting === 'finalizers' ? FOREIGN_FINALIZER : KARPENTER.finalizer],
      },
      spec: { nodeClassRef, requirements: [], expireAfter: '720h' },
      status: {
        providerID: stage === 'provisioning' ? undefined : providerId,
        nodeName: stage === 'running' ? nodeName : undefined,
        conditions: withConditions(conditionsOf(state), state.conditions),
      },
    };
    return [object(KARPENTER.apiVersion, 'NodeClaim', name, fields, { ...commonOf(state), namespace: undefined })];
  },
  /** Once it has begun on a deletion, the Node is deleting and tainted, and never cordoned. */
  provenance({ metadata, status }) {
    const hasBegun = status?.conditions.some(({ type }) => type === 'Drained');
    return {
      labels: { [KARPENTER.poolLabel]: metadata.labels?.[KARPENTER.poolLabel] ?? POOL },
      finalizers: [KARPENTER.finalizer],
      owner: { apiVersion: KARPENTER.apiVersion, kind: 'NodeClaim', metadata },
      cordoned: false,
      ...(hasBegun && { deleted: metadata.deletionTimestamp, taints: [KARPENTER.taint] }),
    };
  },
  controller: {
    lease: ['kube-system', 'karpenter-leader-election'],
    deployment: ['karpenter', { namespace: 'kube-system', labels: { 'app.kubernetes.io/name': 'karpenter' } }],
  },
};
