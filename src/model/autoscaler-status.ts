import { KINDS } from './kinds.ts';
import { message } from './secrets.ts';
import { flag, type Kept, number, type ObjectOf, required, text, time } from './shape.ts';

/** What the cluster autoscaler shows of itself. It has no kinds of its own. */

export const STATUS_MAP_NAME = 'cluster-autoscaler-status';

const STATE = { status: text, lastTransitionTime: time };

const HEALTH = {
  ...STATE,
  nodeCounts: {
    registered: { total: number, ready: number, notStarted: number, unready: { total: number } },
    unregistered: number,
    longUnregistered: number,
  },
};

const GROUP = {
  name: required(text),
  health: { ...HEALTH, cloudProviderTarget: number, minSize: number, maxSize: number },
  scaleUp: { ...STATE, backoffInfo: { errorCode: text, errorMessage: message } },
  scaleDown: { ...STATE, candidates: number },
};

/** The fields of its YAML, from 1.30 on. */
export const STATUS = {
  time,
  autoscalerStatus: text,
  message,
  clusterWide: {
    health: HEALTH,
    scaleUp: STATE,
    // `neverProbed` stands for a `lastProbeTime` of zero.
    scaleDown: { ...STATE, candidates: number, neverProbed: flag },
  },
  nodeGroups: [GROUP],
};

export type AutoscalerStatus = Kept<typeof STATUS>;
export type GroupStatus = Kept<typeof GROUP>;

/** Sources parse the text of `data.status` into these fields. No other data of any ConfigMap is kept. */
export const STATUS_MAP = { ...KINDS.configMap, fields: { data: { status: STATUS } } };

export interface StatusMap extends ObjectOf<typeof STATUS_MAP> {}

/** The flags of its Deployment that are kept, as alternatives of a regular expression. */
export const AUTOSCALER_FLAGS = {
  switches:
    'write-status-configmap|scale-down-(unready-)?enabled|skip-nodes-with-(local-storage|system-pods|custom-controller-pods)|ignore-(daemonsets|mirror-pods)-utilization',
  amounts:
    'scale-down-((gpu-)?utilization-threshold|(unneeded|unready)-time|delay-after-add)|expendable-pods-priority-cutoff|blocking-system-pod-distruption-timeout',
};
