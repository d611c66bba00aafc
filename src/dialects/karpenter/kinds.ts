import { CONDITIONS, LABEL_SELECTOR, TAINTS } from '../../model/common-shapes.ts';
import { type Kept, number, type ObjectOf, text, textMap } from '../../model/shape.ts';

export const GROUP = 'karpenter.sh';

export const KEYS = {
  finalizer: `${GROUP}/termination`,
  pool: `${GROUP}/nodepool`,
  disrupted: `${GROUP}/disrupted`,
  unregistered: `${GROUP}/unregistered`,
  doNotDisrupt: `${GROUP}/do-not-disrupt`,
  deadline: `${GROUP}/nodeclaim-termination-timestamp`,
} as const;

const CLASS_REFERENCE = { group: text, kind: text, name: text };

export const NODE_CLAIM = {
  group: GROUP,
  kind: 'NodeClaim',
  versions: ['v1'],
  namespaced: false,
  fields: {
    spec: { nodeClassRef: CLASS_REFERENCE, expireAfter: text, terminationGracePeriod: text },
    status: { providerID: text, nodeName: text, lastPodEventTime: text, conditions: CONDITIONS },
  },
};

export const NODE_POOL = {
  group: GROUP,
  kind: 'NodePool',
  versions: ['v1'],
  namespaced: false,
  fields: {
    spec: {
      replicas: number,
      limits: textMap,
      disruption: {
        consolidateAfter: text,
        consolidationPolicy: text,
        budgets: [{ nodes: text, reasons: [text], schedule: text, duration: text }],
      },
      template: {
        metadata: { labels: textMap },
        spec: { nodeClassRef: CLASS_REFERENCE, requirements: LABEL_SELECTOR.matchExpressions, taints: TAINTS },
      },
    },
    status: { nodes: number, resources: textMap, conditions: CONDITIONS },
  },
};

export type ClassReference = Kept<typeof CLASS_REFERENCE>;
export interface NodeClaim extends ObjectOf<typeof NODE_CLAIM> {}
export interface NodePoolObject extends ObjectOf<typeof NODE_POOL> {}
/** Each provider has a kind of its own. */
export interface NodeClass extends ObjectOf<{ fields: { status: { conditions: typeof CONDITIONS } } }> {}
