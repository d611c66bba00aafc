import { CONTAINERS, CSI_DRIVER } from './builtin.ts';
import { object, type Raw } from './object.ts';

/** Parts of a pod's spec that the scheduler reads. */

export const HOSTNAME = 'kubernetes.io/hostname';
export const ZONE = 'topology.kubernetes.io/zone';

export const asking = (requests: Raw, more: Raw = {}) => ({
  containers: [{ ...CONTAINERS[0], resources: { requests }, ...more }],
});

export const term = (app: string, topologyKey = HOSTNAME, more: Raw = {}) => ({
  topologyKey,
  labelSelector: { matchLabels: { app } },
  ...more,
});

export const awayFrom = (...terms: Raw[]) => ({
  affinity: { podAntiAffinity: { requiredDuringSchedulingIgnoredDuringExecution: terms } },
});

export const beside = (...terms: Raw[]) => ({
  affinity: { podAffinity: { requiredDuringSchedulingIgnoredDuringExecution: terms } },
});

export const spread = (...terms: Raw[]) => ({
  topologySpreadConstraints: terms.map((one) => ({ maxSkew: 1, whenUnsatisfiable: 'DoNotSchedule', ...one })),
});

export const nodesWith = (key: string, ...values: string[]) => ({
  nodeSelectorTerms: [{ matchExpressions: [{ key, operator: 'In', values }] }],
});

export function csiNode(nodeName: string, { limit, name = CSI_DRIVER }: { limit?: number; name?: string } = {}) {
  const driver = { name, nodeID: nodeName, allocatable: limit === undefined ? undefined : { count: limit } };
  return object('storage.k8s.io/v1', 'CSINode', nodeName, { spec: { drivers: [driver] } });
}
